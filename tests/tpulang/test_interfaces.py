"""What the generated interfaces do with the caller's tensors and graph."""

import inspect

import numpy as np
import pytest
import tpulang_references as references

from opfit_tpulang import (
    CallError,
    UndecidedCallWarning,
    UnsupportedCallError,
    bm1684x,
    testing,
)
from opfit_tpulang.graph import Tensor, tpul
from opfit_tpulang.testing import Constant, Input


@pytest.fixture(autouse=True)
def graph():
    tpul.init("bm1684x")
    return tpul.get_default_graph()


def image(dtype="int8", **options):
    return Tensor([1, 4, 8, 8], dtype=dtype, **options)


def weight(dtype="int8", shape=(6, 4, 3, 3), **options):
    data = np.ones(shape, dtype)
    return Tensor(list(shape), dtype=dtype, data=data, ttype="coeff", **options)


def test_conv_v2_has_the_signature_of_the_page():
    parameters = inspect.signature(bm1684x.conv_v2).parameters
    assert list(parameters) == [
        "input", "weight", "bias", "stride", "dilation", "pad", "group",
        "input_zp", "weight_zp", "out_dtype", "out_name",
    ]  # fmt: skip
    defaults = [parameter.default for parameter in parameters.values()]
    assert defaults[2:] == [None, None, None, None, 1, None, None, None, None]


def test_a_refusal_names_every_broken_rule_and_changes_nothing(graph):
    x = image()
    with pytest.raises(UnsupportedCallError, match="input_zp.*300") as refusal:
        bm1684x.conv_v2(x, weight(), input_zp=300, out_dtype="float32")
    assert {finding.rule for finding in refusal.value.findings} == {
        "bm1684x.conv_v2.types",
        "bm1684x.conv_v2.input_zp_range",
    }
    assert not x.is_quantized and not graph.operators


def test_a_tensor_keeps_its_own_zero_point_and_one_without_gets_0():
    x, w = image(zero_point=7), weight()
    bm1684x.conv_v2(x, w)
    assert (x.zero_point, w.zero_point) == (7, 0)


def test_a_tensors_own_zero_point_is_validated():
    with pytest.raises(UnsupportedCallError, match="shifted_padding"):
        bm1684x.conv_v2(image(zero_point=7), weight(), pad=[16, 0, 0, 0])


def test_a_conflicting_zero_point_leaves_every_tensor_alone(graph):
    x = image()
    with pytest.raises(UnsupportedCallError, match="weight already has .* 2"):
        bm1684x.conv_v2(x, weight(zero_point=2), input_zp=1, weight_zp=3)
    assert not x.is_quantized and not graph.operators


def test_a_scale_without_a_zero_point_means_0():
    with pytest.raises(UnsupportedCallError, match="already has the zero_point 3"):
        bm1684x.avgpool2d(image(zero_point=3), [2, 2], scale=[0.5, 0.5])


def test_one_tensor_cant_have_two_scales():
    x = image()
    with pytest.raises(UnsupportedCallError, match="already has the scale 0.5"):
        bm1684x.add(x, x, scale=[0.5, 0.25, 1.0])


def test_a_computed_weight_is_refused():
    with pytest.raises(UnsupportedCallError, match="weight must be a constant"):
        bm1684x.conv_v2(image(), Tensor([6, 4, 3, 3], dtype="int8"))


def test_whether_an_operand_is_constant_reaches_the_rules():
    left = Tensor([2, 3, 4], dtype="int8")
    with pytest.raises(UnsupportedCallError, match="shifted_constant"):
        bm1684x.matmul_int(left, weight(shape=(2, 4, 5)), input_zp=3)
    computed = Tensor([2, 4, 5], dtype="int8")
    assert bm1684x.matmul_int(left, computed, input_zp=3).shape == [2, 3, 5]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bm1684x.softmax(np.ones(3), 0), "must be a TpuLang Tensor"),
        (lambda: bm1684x.softmax(None, 0), "'input' is missing"),
        (
            lambda: bm1684x.softmax(tpul.tile(image("float32"), [1] * 4), 1),
            "has no shape",
        ),
        (lambda: bm1684x.tile(image(), "1111"), "must be a list of integers"),
        (lambda: bm1684x.tile(image(name="x"), [1] * 4, "x"), "already a tensor named"),
    ],
)
def test_bad_input_gets_a_clear_error(call, message):
    with pytest.raises(CallError, match=message):
        call()


@pytest.mark.parametrize("start", [tpul.deinit, lambda: tpul.init("bm1688")])
def test_the_graph_must_be_for_this_chip(start):
    start()
    with pytest.raises(CallError, match=r"init\('bm1684x'\)"):
        bm1684x.tile(image(), [1, 1, 1, 2])


def test_an_undecided_call_warns_and_goes_ahead(graph):
    with pytest.warns(UndecidedCallWarning, match="many_runs") as caught:
        bm1684x.permute(Tensor([2] * 7), [6, 5, 4, 3, 2, 1, 0])
    assert caught[0].filename == __file__
    assert len(graph.operators) == 1


def block(library, x, w):
    features = library.conv_v2(input=x, weight=w, pad=[0, 2, 1, 1])
    pooled = library.maxpool2d(library.add(features, x), [2, 2], [2, 2])
    return library.softmax(library.permute(pooled, [0, 2, 3, 1]), -1)


def generated_block(x, w):
    return block(bm1684x, x, w)


def test_interfaces_chain_into_a_model():
    tensors = {
        "x": Input("float32", [1, 4, 8, 8]),
        "w": Constant("float32", [4, 4, 3, 3]),
    }
    assert testing.check_values(
        "bm1684x", generated_block, tensors, lambda x, w: block(references, x, w)
    ) == ("float32", [1, 4, 4, 4])


def misshapen_tile(input, reps):
    output = bm1684x.tile(input, reps)
    output.shape.reverse()
    return output


def test_the_compiler_notices_a_wrong_shape(capfd):
    arguments = {"input": Input("float32", [2, 3]), "reps": [1, 2]}
    with pytest.raises(RuntimeError, match="shape-infer"):
        testing.check_values("bm1684x", misshapen_tile, arguments, references.tile)
    assert "Shape Verify failed" in "".join(capfd.readouterr())


@pytest.mark.parametrize(("dtype", "error"), [("int8", 1), ("float32", 1e-3)])
def test_the_comparison_notices_one_wrong_value(dtype, error):
    def nearly(input, reps):
        result = references.tile(input, reps)
        result[0, 0] += error
        return result

    arguments = {"input": Input(dtype, [2, 3]), "reps": [1, 2]}
    with pytest.raises(AssertionError, match="Mismatched elements: 1 / 12"):
        testing.check_values("bm1684x", bm1684x.tile, arguments, nearly)
