"""The short ways through the readers give what the general way does."""

from enum import Enum
from types import MappingProxyType

from hypothesis import given, settings
from hypothesis import strategies as st

from opfit_codegen.runtime.arguments import (
    _read,
    read_argument,
    read_facts,
    read_outputs,
)
from opfit_codegen.runtime.catalog import Parameter
from opfit_codegen.runtime.errors import CallError
from opfit_codegen.runtime.tensor import Tensor, plain_tensor

KINDS = [
    ("tensor",),
    ("tensor", "real"),
    ("int", "ints", "text"),
    ("dims",),
    ("real",),
    ("bool", "int"),
    ("text",),
    ("dtype",),
]
SCALARS = st.sampled_from(
    [0, 3, -1, 2**63 - 1, 2**63, -(2**63), -(2**63) - 1, True, 1.0, "N", "int8", None]
)
SHAPES = st.lists(SCALARS, max_size=2) | st.sampled_from([None, [1] * 64, [1] * 65, 3])
TENSORS = st.fixed_dictionaries(
    {"dtype": st.sampled_from(["int8", "fp16", "int9", None, []])},
    optional={"shape": SHAPES, "format": st.just("NCHW"), "shpe": st.just([1])},
)
NUMBERS = SCALARS | st.sampled_from([0.5, float("nan"), float("inf"), False])
FULL_TENSORS = st.fixed_dictionaries(
    {"dtype": st.sampled_from(["int8", "fp16", None]), "shape": SHAPES},
    optional={
        "format": st.sampled_from(["NCHW", "", 1, None]),
        "range": st.lists(NUMBERS, min_size=2, max_size=2) | SCALARS,
        **dict.fromkeys(["scale", "zero_point", "constant"], NUMBERS),
    },
)


def outcome(read, *arguments):
    try:
        return repr(read(*arguments))
    except CallError as error:
        return str(error)


@settings(max_examples=500)
@given(
    st.sampled_from(KINDS),
    (TENSORS | SHAPES | NUMBERS).filter(lambda value: value is not None),
)
def test_an_argument(kinds, value):
    general = outcome(_read, "argument 'x'", kinds, value)
    assert outcome(read_argument, Parameter("x", kinds, ""), value) == general


@given(TENSORS)
def test_an_output(tensor):
    general = outcome(_read, "outputs", ["outputs"], [tensor])
    assert outcome(read_outputs, [tensor]) == general


@settings(max_examples=500)
@given(TENSORS | FULL_TENSORS)
def test_a_tensor(data):
    if quick := plain_tensor(data):
        general = Tensor.from_json(data)
        assert quick == general and repr(quick) == repr(general)
        assert (repr(quick.dims), quick.complete) == (
            repr(general.dims),
            general.complete,
        )


@given(st.dictionaries(st.sampled_from(["last", "count", "lsat"]), NUMBERS))
def test_facts(facts):
    known = {"last": "bool", "count": "int"}
    general = outcome(read_facts, MappingProxyType(facts), known)
    assert outcome(read_facts, facts, known) == general


def test_a_member_of_a_string_enumeration_is_plain_text():
    class Padding(str, Enum):
        SAME = "same"

    word = read_argument(Parameter("padding", ("int", "text"), ""), Padding.SAME)
    assert (type(word), word) == (str, "same")
