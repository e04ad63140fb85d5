"""Rockchip's rknn-toolkit2. The configuration is a platform's name, such as `rk3588`.

A verbose build prints a table of the layers that it made, each on the NPU or the CPU.
They are not the model's nodes: the compiler splits, fuses and moves those, and logs
most of these rewrites. It names what it adds after a node or a tensor, so it gets a copy
of the model in which such names are tags, and a layer is traced back by its tag.

The NPU holds tensors in four dimensions. A Reshape on the CPU that only converts the
model's own input or output from another rank counts against no node, unless the model
is nothing but that Reshape.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

_TAG = re.compile(r"tag(\d+)_")
_ROW = re.compile(
    r"RKNN: (?:\[.*?\] )?\d+ +(\S+) +\S+ +(NPU|CPU|GPU) +(\S+) +(\S+) +\S+ +\S+ *(\S*)"
)
_REWRITE = re.compile(r"remove node = \[(.*?)\](?:, add node = \[(.*)\])?")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_CAUSES = (
    r"REGTASK: (.*?limit),",
    r"^\s*what\(\): +(.+)",
    r"^[\w.]*(?:Error|Exception|Fail|Invalid)\w*: (?!Traceback)(.+)",
    r"^E RKNN: (?:\[.*?\] )?(?!Unkown op target)(.+)",
)
_RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")


class Layer(NamedTuple):
    op: str
    place: str
    reads: str
    """The shape of its first input, such as "(1,8,4,4)"."""
    writes: str
    name: str


def load() -> str:
    import_module("rknn.api")
    return version("rknn-toolkit2")


def place(
    model: Path, configuration: str, precision: str, log: Callable[[], str]
) -> list[tuple[str, str, str]]:
    import onnx

    copy = onnx.load(str(model))
    nodes = [(node.name or node.output[0], node.op_type) for node in copy.graph.node]
    _tag(copy.graph)
    onnx.save(copy, "model.onnx")
    # It refuses to quantise a model that has its scales already.
    has_scales = any(op in ("QuantizeLinear", "DequantizeLinear") for _, op in nodes)
    calibrates = precision == "int8" and not has_scales
    dataset = _write_dataset(copy.graph) if calibrates else None
    del copy
    compiler = import_module("rknn.api").RKNN(verbose=True)
    compiler.config(target_platform=configuration)
    if compiler.load_onnx("model.onnx") or compiler.build(bool(dataset), dataset):
        sys.exit(1)
    return read_log(log(), nodes)


def failure(log: str) -> str:
    text = _COLOUR.sub("", log)
    found = (re.findall(cause, text, re.MULTILINE) for cause in _CAUSES)
    return next((str(causes[-1]).strip()[:300] for causes in found if causes), "")


def read_log(log: str, nodes: Sequence[tuple[str, str]]) -> list[tuple[str, str, str]]:
    """Where each node went. `nodes` has the path and the operator that each tag stands for."""
    text = _COLOUR.sub("", log)
    layers = [
        Layer(op, place, _first(reads), _first(writes), name.partition(":")[2])
        for op, place, reads, writes, name in _ROW.findall(text)
    ]
    # After a register overflows, the build still succeeds, and doesn't name the layer.
    if not layers or "REGTASK: The bit width" in text:
        sys.exit(1)
    given = {layer.writes for layer in layers if layer.op == "InputOperator"}
    taken = {layer.reads for layer in layers if layer.op == "OutputOperator"}
    origins = _origins(text)
    answers: dict[int, tuple[str, str]] = {}
    at_edge: set[int] = set()
    for layer in layers:
        if layer.op in ("InputOperator", "OutputOperator"):
            continue
        sources = origins(layer.name)
        if layer.place == "NPU":
            answers = dict.fromkeys(sources, ("npu", "")) | answers
            continue
        reason = f"{layer.op} from {layer.reads} to {layer.writes}"
        # A layer that is named after an input, or not at all, serves a lone node.
        blamed = _blamed(layer, sources, nodes) or ([0] if len(nodes) == 1 else [])
        if layer.op == "Reshape" and any(
            shape in ends and shape.count(",") != 3
            for shape, ends in ((layer.reads, given), (layer.writes, taken))
        ):
            blamed = [index for index in blamed if nodes[index][1] in _RESHAPES]
            if len(nodes) > 1:
                at_edge.update(blamed)
                continue
        answers |= dict.fromkeys(blamed, ("cpu", reason))
    found = [answers.get(index, ("removed", "")) for index in range(len(nodes))]
    return [
        (nodes[index][0], placed, reason)
        for index, (placed, reason) in enumerate(found)
        if placed == "cpu" or index not in at_edge
    ]


def _first(shapes: str) -> str:
    return "".join(shapes.partition(")")[:2])


def _tagged(name: str) -> set[int]:
    return {int(number) for number in _TAG.findall(name)[:1]}


def _origins(log: str) -> Callable[[str], set[int]]:
    """From a layer's name to its nodes: those of all that was removed to make it."""
    made: dict[str, set[int]] = {}

    def origins(name: str) -> set[int]:
        stems = (name[:end] for end in range(len(name), 0, -1))
        return next((made[stem] for stem in stems if stem in made), _tagged(name))

    for lists in _REWRITE.findall(log):
        removed, added = (re.findall(r"'(.*?)'", names) for names in lists)
        sources = {index for name in removed for index in origins(name)}
        # One that keeps its name has only changed places with another.
        made |= {n: sources or origins(n) for n in added if n not in removed}
    return origins


def _blamed(
    layer: Layer, sources: set[int], nodes: Sequence[tuple[str, str]]
) -> list[int]:
    """Of the nodes behind a layer, those of its own kind, or else the one that names it."""
    kinds = _RESHAPES if layer.op == "Reshape" else (layer.op,)
    alike = {index for index in sources if nodes[index][1] in kinds}
    return sorted(alike or sources & _tagged(layer.name) or sources)


def _tag(graph: Any) -> None:
    """An input takes the tag of its first reader."""
    names: dict[str, str] = {}
    for index, node in enumerate(graph.node):
        node.name = f"tag{index}_node"
        for name in filter(None, (*node.input, *node.output)):
            names.setdefault(name, f"tag{index}_tensor{len(names)}_")
    _rename(graph, names)


def _rename(graph: Any, names: dict[str, str]) -> None:
    for value in (*graph.input, *graph.output, *graph.value_info, *graph.initializer):
        value.name = names.get(value.name, value.name)
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _rename(attribute.g, names)


def _write_dataset(graph: Any) -> str:
    """One sample to calibrate on: 0 is a valid index, and a fraction has a logarithm."""
    import numpy as np
    import onnx

    weights = {tensor.name for tensor in graph.initializer}
    inputs = [v.type.tensor_type for v in graph.input if v.name not in weights]
    random = np.random.default_rng(0)
    files = [f"input{index}.npy" for index in range(len(inputs))]
    for file, tensor in zip(files, inputs, strict=True):
        values = random.uniform(0.1, 0.9, [dim.dim_value for dim in tensor.shape.dim])
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        np.save(file, np.asarray(values, dtype))
    Path("dataset.txt").write_text(" ".join(files) + "\n")
    return "dataset.txt"
