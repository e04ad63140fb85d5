"""Finds the runs of ONNX nodes that exporters write for one function.

A compiler that knows the function replaces the whole run, so a node's place can hang on
being part of one. Each pattern is an expression, matched backwards from its last node:

    ("Mul", "x", ("Sigmoid", "x"))

A tuple is a node with its operands in order, a word is any tensor, and the same word is
the same tensor. A number is a constant of that value, `...` is any constant, and a list
offers alternatives. Casts that change nothing are seen through.

The forms are those of PyTorch's two exporters, and of functions that people spell out.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..graph import Graph, Node, Value

_ROUNDING = 1e-7
"""A float32 constant is this close to the number that it stands for."""


def _either(op: str, a: Any, b: Any) -> list[Any]:
    return [(op, a, b), (op, b, a)]


def _square(base: Any) -> list[Any]:
    return [("Pow", base, 2.0), ("Mul", base, base)]


def _plus_constant(term: Any) -> list[Any]:
    return [*_either("Add", term, ...), term]


def _normalised(top: Any) -> list[Any]:
    variance = _plus_constant(("ReduceMean", _square(top)))
    root = [("Sqrt", variance), ("Pow", variance, 0.5)]
    inverse = [("Div", 1.0, root), ("Pow", variance, -0.5)]
    return [("Div", top, root), *_either("Mul", top, inverse)]


_ERF = ("Add", ("Erf", ("Div", "x", math.sqrt(2))), 1.0)
_LENGTH = [("ReduceL2", "x"), ("Sqrt", ("ReduceSum", _square("x")))]
_CLIPPED_LENGTH = ("Clip", _LENGTH, [0.0, 1e-6])  # F.normalize has 1e-12.
_SCORES: list[Any] = [("MatMul", "queries", "keys")]
_SCORES = [*_SCORES, *_either("Mul", _SCORES, ...), ("Div", _SCORES, ...)]
_SCORES = [*_SCORES, ("Mul", ("Tanh", _SCORES), ...)]
_SCORES = [*_SCORES, *_either("Add", _SCORES, "bias"), ("Where", "mask", _SCORES, ...)]
_SCORES = [*_SCORES, ("Add", _SCORES, "second bias")]
_MASKED = ("Reshape", ("Add", ("Reshape", _SCORES), "window mask"))
_SHARES: list[Any] = [("Softmax", [*_SCORES, _MASKED])]
_SHARES = [*_SHARES, *_either("Mul", _SHARES, "gate")]
_SHARES = [*_SHARES, ("Add", _SHARES, "other shares")]
_ATTENTION = [
    ("MatMul", _SHARES, "values"),
    ("MatMul", "values", ("Transpose", _SHARES)),
]
_SCALED = ["x", ("BatchNormalization", "x"), ("Mul", "x", ...)]
_LINEAR: list[Any] = [(op, _SCALED, ...) for op in ("Gemm", "MatMul")]
_LINEAR = [*_LINEAR, *_either("Add", _LINEAR, ...)]
_LINEAR = [*_LINEAR, ("Mul", _LINEAR, ...)]
_INSTANCE_NORM = ("InstanceNormalization", "x")

PATTERNS: dict[str, list[Any]] = {
    "in_gelu": [
        ("Mul", ("Mul", "x", _ERF), 0.5),
        ("Mul", ("Mul", "x", 0.5), _ERF),
        *_either("Mul", "x", _either("Mul", _ERF, 0.5)),
    ],
    "in_norm": [
        *_normalised("x"),
        *_normalised(("Sub", "x", [("ReduceMean", "x"), "mean"])),
        ("Div", "x", [*_plus_constant(_LENGTH), ("Expand", _CLIPPED_LENGTH)]),
    ],
    "in_group_norm": [("Reshape", ("InstanceNormalization", ("Reshape", "x")))],
    "in_softmax": [("Div", ("Exp", "x"), ("ReduceSum", ("Exp", "x")))],
    "in_mish": [("Mul", "x", ("Tanh", ("Log", ("Add", ("Exp", "x"), 1.0))))],
    "in_clip": [("Min", ("Max", "x", ...), ...), ("Max", ("Min", "x", ...), ...)],
    "in_attention": [*_ATTENTION, ("Reshape", ("Transpose", _ATTENTION))],
    "in_twin_heads": [("Add", _LINEAR, _LINEAR)],
    "pads_instance_norm": [
        ("Pad", _INSTANCE_NORM),
        *(("Pad", (op, _INSTANCE_NORM)) for op in ("Relu", "LeakyRelu", "Sigmoid")),
    ],
}
"""By the name of the fact that holds for each of their nodes."""


class _Match(NamedTuple):
    names: dict[str, Value]
    nodes: frozenset[Node]


def members(graph: Graph, forms: list[Any]) -> set[Node]:
    """The nodes of each run whose inner results nothing else reads."""
    readers, found = graph.readers(), set[Node]()
    for last in graph.nodes:
        for form in (form for form in forms if last.op == f"onnx.{form[0]}"):
            for match in _matches(form, last.outputs[0], _Match({}, frozenset())):
                inner = [node.outputs[0] for node in match.nodes - {last}]
                if all(
                    value not in graph.outputs
                    and match.nodes.issuperset(readers[value])
                    for value in inner
                ):
                    found |= match.nodes
    return found


def _matches(pattern: Any, value: Value, match: _Match) -> Iterator[_Match]:
    while (node := value.producer) and _is_idle_cast(node):
        if isinstance(pattern, tuple | list):
            match = match._replace(nodes=match.nodes | {node})
        value = node.inputs[0]
    if isinstance(pattern, list):
        for alternative in pattern:
            yield from _matches(alternative, value, match)
    elif isinstance(pattern, str):
        if match.names.get(pattern, value) is value:
            yield match._replace(names=match.names | {pattern: value})
    elif not isinstance(pattern, tuple):
        if value.constant and (pattern is ... or _equals(value, pattern)):
            yield match
    elif (
        node
        and node.op == f"onnx.{pattern[0]}"
        and len(node.inputs) >= len(pattern) - 1
    ):
        partial = [match._replace(nodes=match.nodes | {node})]
        for part, operand in zip(pattern[1:], node.inputs, strict=False):
            partial = [m for p in partial for m in _matches(part, operand, p)]
        yield from partial


def _is_idle_cast(node: Node) -> bool:
    return node.op == "onnx.Cast" and node.inputs[0].dtype == node.outputs[0].dtype


def _equals(value: Value, number: float) -> bool:
    entry, *rest = value.entries or [None]
    return (
        not rest and isinstance(entry, int | float) and abs(entry - number) < _ROUNDING
    )
