"""Asks rknn-toolkit2 itself. `make test-rk3588` installs it, and names its Python."""

import json
import os

import onnx
import pytest
import rk3588_fixes
from click.testing import CliRunner
from fixing import fixed
from rk3588_graphs import GRAPHS, built

from opfit.cli import main
from opfit.probe.compilers import Limits, vendor


@pytest.fixture(scope="module")
def compiler():
    python, limits = os.environ["OPFIT_RKNN"], Limits(60, 4096)
    with vendor("rknn_toolkit2", "rk3588", python, limits, None) as started:
        yield started


@pytest.mark.parametrize("name", GRAPHS)
def test_the_labels_of_the_patterns_are_the_compilers(name, compiler, tmp_path):
    body, on_cpu = GRAPHS[name]
    onnx.save(built(body), tmp_path / "model.onnx")
    compiled = compiler.compile(tmp_path / "model.onnx", "int8")
    assert compiled.nodes, compiled
    found = [path for path, answer in compiled.nodes if answer.placed == "cpu"]
    assert found == on_cpu.split()


@pytest.mark.parametrize("name", rk3588_fixes.FIXES)
def test_a_fixed_motif_leaves_the_cpu(name, compiler, tmp_path):
    def fits(file):
        nodes = compiler.compile(tmp_path / file, "int8").nodes
        return bool(nodes) and all(answer.placed != "cpu" for _, answer in nodes)

    side, body, _ = rk3588_fixes.FIXES[name]
    fixed(rk3588_fixes.built(side, body), tmp_path, chip=rk3588_fixes.CHIP)
    assert (fits("model.onnx"), fits("fixed.onnx")) == (False, True)


def test_vectors_agree():
    words = "probe --target rk3588 --count 150 --seed 15 --format json --python".split()
    run = CliRunner().invoke(main, [*words, os.environ["OPFIT_RKNN"]])
    outcome = json.loads(run.stdout)
    assert outcome["calls"] == 150
    # The published 96%, less three standard errors of so small a sample.
    assert outcome["agreed"] >= 0.91 * 150, outcome["disagreements"]
