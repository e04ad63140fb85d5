"""Rewrites whose need, or whose failure, shows only among the nodes around."""

import pytest
from fixing import assert_same, fixed
from rk3588_fixes import CHIP, FIXES, built


@pytest.mark.parametrize("name", FIXES)
def test_a_motif_is_mended(name, tmp_path):
    side, body, rewrite = FIXES[name]
    report = fixed(built(side, body), tmp_path, chip=CHIP)
    assert {change["rewrite"] for change in report["changes"]} == {rewrite}
    assert_same(tmp_path, 1, 4, side, side)


def test_a_guess_that_completes_no_norm_is_undone(tmp_path):
    lone = built(8, "s = Sigmoid(c) r = Sqrt(s) y = Reciprocal(r)")
    report = fixed(lone, tmp_path, status=1, chip=CHIP)
    assert not report["changes"]
    assert [change["rewrite"] for change in report["undone"]] == ["complete_norm"]


def test_a_skipped_node_takes_in_no_other(tmp_path):
    side, body, _ = FIXES["a group norm whose first Reshape alone is unfit"]
    report = fixed(built(side, body), tmp_path, "--skip", "y", status=1, chip=CHIP)
    assert not report["changes"]
