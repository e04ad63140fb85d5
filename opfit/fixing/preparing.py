"""Makes a model plain: no functions, the user's sizes, and constants worked out."""

import logging
from contextlib import suppress
from math import prod

import numpy as np
import onnx_ir as ir
from onnx_ir.passes import common
from onnxscript import optimizer

from ..graph import Graph
from ..graph.options import Options
from ..readers.onnx import read_onnx
from .editing import data_type
from .files import outline
from .running import evaluate

_LARGEST_READ, _LARGEST_FOLDED = 1 << 24, 1 << 20
"""In entries. A larger constant is stored only if it takes the place of another."""
# It warns of each node that it leaves, and `check` says which of those matter.
logging.getLogger("onnxscript.optimizer").setLevel(logging.ERROR)


def flatten(model: ir.Model) -> None:
    """Afterwards each tensor has a name of its own, and each constant is an initializer."""
    if "ai.onnx" in model.opset_imports:
        model.opset_imports[""] = model.opset_imports.pop("ai.onnx")
    model.ir_version = max(model.ir_version, 4)  # Before, weights had to be inputs too.
    for function in model.functions.values():
        function.opset_imports.update(model.opset_imports)
    for at, output in enumerate(model.graph.outputs):
        if (node := output.producer()) and node.op_type == "Constant":
            # An output can't be made an initializer, but what it copies can.
            copy = ir.val(output.name, type=output.type, shape=output.shape)
            model.graph.append(ir.node("Identity", [output], outputs=[copy]))
            model.graph.outputs[at], output.name = copy, f"{copy.name}/constant"
    ir.passes.Sequential(
        common.TopologicalSortPass(),
        common.InlinePass(),
        common.RemoveInitializersFromInputsPass(),
        common.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0),
        common.NameFixPass(),
    )(model)


def narrow_inputs(model: ir.Model) -> list[str]:
    """Makes int64 inputs int32. Each is widened at once, which a rewrite may undo."""
    wide = [v for v in model.graph.inputs if v.dtype == ir.DataType.INT64]
    for value in (value for value in wide if not value.is_graph_output()):
        widened = ir.val(f"{value.name}/int64", value.dtype, value.shape)
        value.replace_all_uses_with(widened)
        value.type = ir.TensorType(ir.DataType.INT32)
        cast = ir.node("Cast", [value], {"to": ir.DataType.INT64}, outputs=[widened])
        model.graph.insert_before(model.graph[0], cast)
    return [str(value.name) for value in wide if value.dtype == ir.DataType.INT32]


def read(model: ir.Model, options: Options) -> Graph:
    """Reads it as `check` does, and notes each shape in the model."""
    graph = read_onnx(outline(model), options)
    values = ir.convenience.create_value_mapping(model.graph, include_subgraphs=False)
    names = graph.open_sizes.names if graph.open_sizes else ()
    for known in (*graph.inputs, *(v for node in graph.nodes for v in node.outputs)):
        value = values.get(known.name)
        if value is None or known.shape is None:
            continue
        is_end = value.is_graph_input() or value.is_graph_output()
        declared = (
            value.shape
            if is_end and value.shape is not None
            else [None] * len(known.shape)
        )
        value.shape = ir.Shape(
            size if isinstance(size, int) or size in names and not is_end else old
            for size, old in zip(known.shape, declared, strict=False)
        )
        with suppress(KeyError):
            value.dtype = data_type(known.dtype)
    return graph


@np.errstate(all="ignore")  # As in a logarithm of 0 that a Where then drops.
def fold(model: ir.Model, options: Options) -> None:
    """Each round may show shapes that let the next fold more."""
    for node in model.graph.all_nodes():
        for value in node.outputs:
            # The file's may hold for other sizes, but is all there is of a custom node.
            if not value.is_graph_output() and not node.domain:
                value.shape = None
    count = None
    while count != (count := len(model.graph)):
        read(model, options)
        _fold_splits(model)
        optimizer.fold_constants(
            model,
            onnx_shape_inference=True,
            input_size_limit=_LARGEST_READ,
            output_size_limit=_LARGEST_FOLDED,
            should_fold=_is_small_filling,
        )
        tidy(model)
    flatten(model)


def _fold_splits(model: ir.Model) -> None:
    """onnxscript leaves a node of several results, such as attention's joint weights."""
    for node in model.graph:
        if node.op_identifier() == ("", "Split", "") and all(
            value is None or value.const_value is not None for value in node.inputs
        ):
            opset, count = model.opset_imports[""], len(node.outputs)
            parts = evaluate("Split", node.inputs, node.attributes, opset, count)
            made = [ir.node("Constant", [], {"value": ir.Tensor(x)}) for x in parts]
            ir.convenience.replace_nodes_and_values(
                model.graph,
                node,
                [node],
                made,
                node.outputs,
                [n.outputs[0] for n in made],
            )


def _is_small_filling(node: ir.Node) -> bool | None:
    if node.op_type != "ConstantOfShape" or not node.inputs[0]:
        return None
    dims = node.inputs[0].const_value
    return dims is not None and prod(dims.numpy().tolist()) <= _LARGEST_FOLDED


def tidy(model: ir.Model) -> None:
    common.RemoveUnusedNodesPass()(model)
