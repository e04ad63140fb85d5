"""Holds the RK3588's spec to labels that its compiler gave."""

import json
import os
from collections import Counter
from pathlib import Path

import onnx.parser
import pytest
from onnx_graphs import model
from rk3588_graphs import GRAPHS, built

import opfit
from opfit.probe.results import agrees

CASES = Path(os.environ.get("OPFIT_SHARED", "/"), "compilers", "rk3588", "cases.jsonl")


def refused(proto, **options):
    layers = opfit.check(proto, target="rk3588", **options).layers
    assert all(layer.verdict != "undecided" for layer in layers)
    return {layer.path: layer for layer in layers if layer.verdict != "supported"}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_node_is_judged_within_its_pattern(name):
    body, on_cpu = GRAPHS[name]
    assert list(refused(built(body))) == on_cpu.split()


def test_a_pattern_whose_inner_result_is_read_elsewhere_is_none():
    body, _ = GRAPHS["RMS norm"]
    assert list(refused(built(body + " z = Mul(y, r)"))) == ["r", "y"]


def test_a_large_softmax_fits_only_within_an_attention():
    inputs = "float[1,2,200,32] q, float[1,2,32,200] k, float[1,2,200,32] v"
    body = "a = MatMul(q, k)\ns = Softmax<axis=-1>(a)\n"
    assert not refused(model(inputs, body + "y = MatMul(s, v)"))
    assert list(refused(model(inputs, body + "y = Tanh(s)"))) == ["s"]


@pytest.mark.parametrize(
    ("sizes", "on_cpu"), [((16, 8), []), ((5, 3, 1), ["r5", "r3"])]
)
def test_a_detectors_heads_fit_if_their_levels_divide(sizes, on_cpu):
    inputs = ", ".join(f"float[1,30,{n},{n}] x{n}" for n in sizes)
    head = "t{0} = Transpose<perm=[0,2,3,1]>(x{0})\nr{0} = Reshape(t{0}, boxes)\n"
    join = f"y = Concat<axis=1>({', '.join(f'r{n}' for n in sizes)})"
    heads = model(inputs, "".join(map(head.format, sizes)) + join, boxes=[1, -1, 5])
    assert list(refused(heads))[:2] == on_cpu


def test_heads_that_dont_fill_the_lanes_need_a_plane_that_does():
    body = "h = Reshape(x, heads)\ny = MatMul(h, k)"
    for side, on_cpu in (14, ["h"]), (16, []):
        inputs = f"float[1,16,{side},{side}] x, float[1,2,{side**2},8] k"
        assert list(refused(model(inputs, body, heads=[1, 2, 8, -1]))) == on_cpu


def test_two_linear_heads_that_are_added_stop_the_compiler():
    body = "x = Relu(i)\na = MatMul(x, v)\nb = MatMul(x, w)\ns = Add(a, b)"
    parts = "float[1,32] i", "float[32,32] v, float[32,32] w"
    (finding,) = refused(model(parts[0], body, parts[1]))["s"].findings
    assert (finding.rule, finding.effect) == ("rk3588.Add.twin_heads", "error")
    assert not refused(model(parts[0], body.replace("x, w", "i, w"), parts[1]))


@pytest.mark.parametrize(
    ("side", "effects"), [(90, []), (100, ["cpu"]), (128, []), (160, ["error"])]
)
def test_an_instance_norms_limit_hangs_on_its_rows(side, effects):
    norm = model(
        f"float[1,16,{side},{side}] x",
        "n = InstanceNormalization(x, s, s)\ny = Relu(n)",
        "float[16] s",
    )
    assert [f.effect for y in refused(norm).values() for f in y.findings] == effects


def test_an_overflow_is_an_error():
    conv = model(
        "float[1,8,64,64] x", "y = Conv<strides=[9,9]>(x, w)", "float[8,8,3,3] w"
    )
    (finding,) = refused(conv)["y"].findings
    assert (finding.rule, finding.effect) == ("rk3588.Conv.stride", "error")


def test_a_new_opset_is_said_once_and_the_nodes_are_still_judged():
    found = refused(model("float[1,8,4,4] x", "a = Relu(x)\ny = Sin(a)", opset=20))
    assert {layer.op for layer in found.values()} == {"onnx.Model", "onnx.Sin"}


def without_weights(case):
    proto = onnx.parser.parse_model(case["onnx"])
    graph = proto.graph
    for value in [value for value in graph.input if value.name in case["constants"]]:
        tensor = value.type.tensor_type
        graph.initializer.add(
            name=value.name,
            data_type=tensor.elem_type,
            dims=[dim.dim_value for dim in tensor.shape.dim],
            data_location=onnx.TensorProto.EXTERNAL,
            external_data=[{"key": "location", "value": "missing.data"}],
        )
        graph.input.remove(value)
    return proto


@pytest.mark.skipif(not CASES.exists(), reason="OPFIT_SHARED has no labelled cases")
def test_labelled_cases():
    cases = list(map(json.loads, CASES.read_text("utf-8").splitlines()))
    wrong = Counter()
    for case in cases:
        found = refused(without_weights(case), precision=case["precision"])
        layer = found.get(case["node"]) or found.get("(model)")
        verdict = layer.verdict if layer else "supported"
        wrong[verdict] += not agrees(verdict, case["placed"])
    assert len(cases) > 2000 and wrong.total() <= len(cases) // 200, wrong
