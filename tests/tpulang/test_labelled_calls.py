"""The labelled conv_v2 calls, on the real compiler."""

import json
from pathlib import Path

import pytest
import tpulang_references

from opfit_tpulang import bm1684x, testing

LINES = (Path(__file__).parents[1] / "cases/tpulang.jsonl").read_text("utf-8")
CASES = [json.loads(line) for line in LINES.splitlines()]


def labelled(verdict):
    return [pytest.param(c, id=c["id"]) for c in CASES if c["expect"] == verdict]


def arguments_of(case):
    kinds = {
        "input": testing.Input,
        "weight": testing.Constant,
        "bias": testing.Constant,
    }
    return {
        name: kinds[name](**value) if name in kinds else value
        for name, value in case["args"].items()
    }


@pytest.mark.parametrize("case", labelled("supported"))
def test_a_supported_call_gives_the_right_values(case):
    dtype, shape = testing.check_values(
        "bm1684x", bm1684x.conv_v2, arguments_of(case), tpulang_references.conv_v2
    )
    assert [{"dtype": dtype, "shape": shape}] == case["expect_outputs"]


@pytest.mark.parametrize("case", labelled("unsupported"))
def test_an_unsupported_call_never_reaches_the_compiler(case):
    assert testing.check_refusal("bm1684x", bm1684x.conv_v2, arguments_of(case))
