"""Seeded variations of the test vectors, on the real compiler.

TPULANG_VARIATIONS sets how many each interface gets.
"""

import os
from itertools import islice

import pytest
import tpulang_references

import opfit_validators
from opfit_tpulang import bm1684x, testing
from opfit_vectors.bm1684x import variations

COUNT = int(os.environ.get("TPULANG_VARIATIONS", 5))
MAX_BYTES = 200_000
INTERFACES = [
    operator.name
    for operator in opfit_validators.get_target("bm1684x").operators
    if hasattr(bm1684x, operator.name)
]
CONSTANCY = {"right": "constant_right", "tensor_i1": "constant_i1"}


def calls(name):
    """Those that are supported as an interface is given them, without `outputs`."""
    for vector in variations(name, expect="supported", max_bytes=MAX_BYTES):
        stated = vector.get("facts", {})
        facts = {fact: bool(stated.get(fact)) for fact in CONSTANCY.values()}
        call = vector | {"outputs": None, "facts": facts | {"constant_i0": False}}
        shapes = [v["shape"] for v in call["args"].values() if isinstance(v, dict)]
        sized = all(type(size) is int for shape in shapes for size in shape)
        if sized and opfit_validators.validate(call).verdict == "supported":
            yield call


def argument(call, name):
    value = call["args"][name]
    if not isinstance(value, dict):
        return value
    is_constant = name in ("weight", "bias") or call["facts"].get(CONSTANCY.get(name))
    kind = testing.Constant if is_constant else testing.Input
    return kind(value["dtype"], value["shape"])


@pytest.mark.parametrize(
    "call",
    [call for name in INTERFACES for call in islice(calls(name), COUNT)],
    ids=lambda call: call["id"],
)
def test_a_supported_variation_gives_the_right_values(call):
    given = [name for name, value in call["args"].items() if value is not None]
    testing.check_values(
        "bm1684x",
        getattr(bm1684x, call["op"]),
        {name: argument(call, name) for name in given},
        getattr(tpulang_references, call["op"]),
    )
