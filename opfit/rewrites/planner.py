"""Finds the plans that make a layer fit a target, by asking its validators."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..dialects import meaning
from ..dialects.restating import stated_for
from ..graph import Graph, Node, Ruling, Value
from ..judging import Validator
from ..judging.deployment import Deployment
from ..judging.facts import PASSES
from ..judging.judge import Judge
from ..report import Layer
from .neighbors import add_neighbor, complete_norm
from .search import DEPTH, Breaches, Plan, Search, drafts

NEIGHBOR = "quantized_neighbor"
NEWEST_OPSET = 23
"""What a node that comes from no file means."""


def broken_rules(layer: Layer) -> frozenset[str]:
    return frozenset(f.rule for f in layer.findings if f.verdict == layer.verdict)


def has_open_size(node: Node) -> bool:
    sizes = (n for v in node.inputs for n in ([None] if v.shape is None else v.shape))
    return not all(isinstance(size, int) for size in sizes)


class Planner:
    def __init__(self, validator: Validator, given: Mapping[str, Any]) -> None:
        """`given` holds the facts that the user states."""
        self.validator, self._given = validator, given
        self._searches: dict[str, Search] = {}

    def plans(
        self,
        node: Node,
        layer: Layer,
        depth: int = DEPTH,
        exact: bool = True,
        guess: bool = False,
    ) -> list[Plan]:
        """`node` is the layer in ONNX's operators.

        With `guess`, the last resort is a plan that only the whole model can confirm.
        """
        if any(value.quantized for value in (*node.inputs, *node.outputs)):
            return []  # New tensors would have no scales.
        opset = node.facts.get("opset", NEWEST_OPSET)
        if self.is_stranded(layer):
            return list(drafts(node, add_neighbor, opset))
        # A doubt that an open size already caused is no fault of a rewrite's.
        is_open = has_open_size(node) and layer.verdict == "unsupported"
        cured = broken_rules(layer) if is_open else None
        context = (
            node.op,
            layer.call.facts if layer.call else {},
            layer.precision,
            opset,
            cured,
        )
        if repr(context) not in self._searches:
            self._searches[repr(context)] = Search(self._breaches(*context), opset)
        search = self._searches[repr(context)]
        found = search.plans(node, broken_rules(layer), depth, exact)
        if guess and not found and [n.op for n in node.producers] == ["onnx.Sqrt"]:
            return list(drafts(node, complete_norm, opset))
        return found

    def is_stranded(self, layer: Layer) -> bool:
        """Whether all that the layer lacks is a neighbour."""
        if not layer.call or layer.call.facts.get(NEIGHBOR) is not False:
            return False
        helped = layer.call._replace(facts=layer.call.facts | {NEIGHBOR: True})
        return self.validator.verdict(helped) == "supported"

    def _breaches(
        self,
        op: str,
        facts: dict[str, Any],
        precision: str,
        opset: int,
        cured: frozenset[str] | None,
    ) -> Breaches:
        target = self.validator.target

        def fits(layer: Layer) -> bool:
            if layer.verdict == "undecided":
                return (
                    cured is not None
                    and cured.isdisjoint(broken_rules(layer))
                    and layer.call is not None
                )
            is_glue = meaning(layer.op).kind == "move" and not target.complete
            return (
                layer.verdict == "supported" or layer.verdict == "unlisted" and is_glue
            )

        def breaches(
            nodes: list[Node], results: list[Value]
        ) -> Iterator[tuple[Node, frozenset[str]]]:
            for node in nodes:
                # Parts of a node stand where it stood, and a neighbour can be added later.
                node.facts = {
                    **(facts if node.op == op else {}),
                    "opset": opset,
                    NEIGHBOR: True,
                }
            graph = stated_for(Graph("", nodes, format="onnx"), target.names)
            rest = Node("", "", {"inputs": results}, (), ruling=Ruling("unlisted"))
            graph.nodes = [*graph.nodes, rest]
            deployment = Deployment(
                target, graph, dict.fromkeys(graph.nodes, precision)
            )
            judge = Judge(
                graph, self.validator, deployment, PASSES, self._given, brief=True
            )
            for node in graph.nodes[:-1]:
                own = node.origin or node
                if not own.ruling and not fits(layer := judge.layer(node)):
                    yield own, broken_rules(layer)

        return breaches
