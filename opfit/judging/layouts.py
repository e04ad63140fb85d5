"""Facts about an ONNX node that bear on how a compiler lays its tensors out.

An accelerator holds images with their channels innermost, and runs a matrix product or
a layer norm as a convolution over the last axis. So its compiler transposes around
those, and the model's own Reshapes and Transposes near them merge with what it adds.
At the model's inputs and outputs nothing can merge: there the layout is the file's.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from ..dialects import meaning
from ..graph import Fact, Graph, Node, Value
from .judge import Judge

FACTS = (
    "reads_input",
    "gives_output",
    "beside_product",
    "after_product",
    "channels_first",
    "flattened_channels",
    "flattened_plane",
    "undone_transpose",
    "between_transposes",
    "joined_evenly",
    "before_softmax",
    "in_space_to_depth",
    "idle_cast",
    "omits_defaults",
)
_ON_IMAGES = ("Pool", "Resize", "InstanceNormalization", "GridSample", "DepthToSpace")


def describe(judge: Judge) -> Iterator[Fact]:
    graph = judge.graph
    by_value = graph.readers()
    readers = {n: [r for v in n.outputs for r in by_value[v]] for n in graph.nodes}
    after = _reached(graph.nodes, lambda node: node.producers)
    beside = after | _reached(reversed(graph.nodes), readers.__getitem__)
    images = _images(graph)
    undone = {node for last in graph.nodes for node in _inverse_pair(last)}
    gathered = {node for last in graph.nodes for node in _space_to_depth(last)}
    for node in graph.nodes:
        channels, plane = _flattened(node)
        found = {
            "flattened_channels": channels,
            "flattened_plane": plane,
            "reads_input": any(value in graph.inputs for value in node.inputs),
            "gives_output": any(value in graph.outputs for value in node.outputs),
            "beside_product": node in beside,
            "after_product": not after.isdisjoint(node.producers),
            "channels_first": not images.isdisjoint(node.inputs[:1]),
            "undone_transpose": node in undone,
            "between_transposes": [n.op for n in (*node.producers, *readers[node])]
            == ["onnx.Transpose"] * 2,
            "joined_evenly": any(map(_joins_evenly, readers[node])),
            "before_softmax": [(r.op, r.args.get("axis")) for r in readers[node]]
            == [("onnx.Softmax", 1)],
            "in_space_to_depth": node in gathered,
            "idle_cast": len({v.dtype for v in (*node.inputs, *node.outputs)}) == 1,
            "omits_defaults": not {"axis", "epsilon"} <= node.args.keys(),
        }
        yield from (Fact(node, name, value) for name, value in found.items())


def _on_images(node: Node) -> bool:
    return meaning(node.op).kind == "convolution" or node.op.endswith(_ON_IMAGES)


def _reached(nodes: Iterable[Node], earlier: Callable[[Node], list[Node]]) -> set[Node]:
    """Those that a product or a layer norm reaches with no layer on images in between."""
    found: set[Node] = set()
    for node in nodes:
        is_product = meaning(node.op).kind == "product"
        starts = is_product or node.op == "onnx.LayerNormalization"
        if starts or not _on_images(node) and not found.isdisjoint(earlier(node)):
            found.add(node)
    return found


def _images(graph: Graph) -> set[Value]:
    """What layers on images read and give, for as long as axes 0 and 1 stay in place."""
    found = {node.inputs[0] for node in graph.nodes if _on_images(node) and node.inputs}
    for node in graph.nodes:
        leading = [(v.shape or ())[:2] for v in node.inputs if v in found]
        if _on_images(node) or list(node.args.get("perm") or (0, 1))[:2] == [0, 1]:
            found.update(
                value
                for value in node.outputs
                if _on_images(node) or (value.shape or ())[:2] in leading
            )
    return found


def _flattened(node: Node) -> tuple[int, int]:
    """The channels and the plane of an image that it reads as one row."""
    for made in (made for made in node.producers[:1] if made.inputs):
        source, row = made.inputs[0], made.outputs[0].shape or ()
        sizes = [size for size in source.shape or () if isinstance(size, int)]
        if (
            made.op in ("onnx.Flatten", "onnx.Reshape")
            and (len(sizes), len(row)) == (4, 2)
            and row[0] == 1
            and not (source.producer and source.producer.op == "onnx.Transpose")
        ):
            return sizes[1], sizes[2] * sizes[3]
    return 1, 1


def _inverse_pair(last: Node) -> list[Node]:
    """It and the Transpose that it undoes, if what lies between keeps the shape."""
    if last.op != "onnx.Transpose" or not last.producers:
        return []
    node = last.producers[0]
    while node.op != last.op and node.producers:
        shapes = (value.shape for value in node.inputs)
        if node.outputs[0].shape not in shapes or _on_images(node):
            return []
        node = node.producers[0]
    first, second = (n.args.get("perm", ()) for n in (node, last))
    if len(first) != len(second) or not first:
        return []
    is_inverse = all(first.index(i) == a for i, a in enumerate(second) if i in first)
    return [node, last] if is_inverse else []


def _joins_evenly(node: Node) -> bool:
    """As in a detector's heads, when each level has a multiple of the next one's boxes."""
    if node.op != "onnx.Concat" or node.args.get("axis") != 1:
        return False
    sizes = [size for value in node.inputs for size in (value.shape or ())[1:2]]
    rows = sorted(size for size in sizes if isinstance(size, int) and size)
    return all(more % fewer == 0 for fewer, more in pairwise(rows))


def _space_to_depth(last: Node) -> list[Node]:
    """The Slices of one tensor that a Concat joins so that every element is kept."""
    if last.op != "onnx.Concat" or len(last.producers) != 4:
        return []
    slices, sources = [], set()
    for value in last.inputs:
        while value.producer and value.producer.op == "onnx.Slice":
            slices.append(value.producer)
            value = value.producer.inputs[0]
        sources.add(value)
    before, after = sources.pop().shape or (), last.outputs[0].shape or ()
    ratios = sorted(
        b / a
        for a, b in zip(before, after, strict=False)
        if isinstance(a, int) and isinstance(b, int) and a
    )
    return slices if not sources and ratios == [0.5, 0.5, 1, 4] else []
