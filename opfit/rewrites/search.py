"""Tries the rewrites on a node, and on the nodes that they build, until all fit."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ..graph import Node, Value
from ..graph.arguments import MALFORMED, NotKnown
from .cost import Cost, cost_of, summed
from .rewrite import REWRITES, Candidate, Original, Rewrite

DEPTH = 3
"""A rewrite's nodes may be rewritten, and theirs once more."""
_NEAR_MISSES = 3
"""A rewrite is given up once so many of its candidates led nowhere."""
_SEEN_THROUGH = ("onnx.Cast", "onnx.Flatten", "onnx.Reshape")
_BETWEEN_RESHAPES = ("onnx.InstanceNormalization", "onnx.Transpose")
"""As in an exported GroupNorm or PixelUnshuffle."""

Breaches = Callable[[list[Node], list[Value]], Iterator[tuple[Node, frozenset[str]]]]
"""Given new nodes and their results, it yields each that doesn't fit, with its rules."""


@dataclass
class Plan:
    """Nodes that compute what one node does. It serves every node of the same form."""

    name: str
    candidate: Candidate
    leaves: list[Value]
    """What the nodes read in place of `leaves_of` the node."""
    nodes: list[Node]
    results: list[Value]
    inner: dict[Node, "Plan"] = field(default_factory=dict)
    """For those of the nodes that are rewritten in turn."""

    @property
    def cost(self) -> Cost:
        kept = (n for n in self.nodes if n not in self.inner)
        own = cost_of(*(node for node in kept if not node.outputs[0].constant))
        return summed([own, *(plan.cost for plan in self.inner.values())])

    @property
    def text(self) -> str:
        steps = (f"Then its {node.kind}: {p.text}" for node, p in self.inner.items())
        return " ".join(dict.fromkeys([self.candidate.text, *steps]))

    def reads(self, node: Node) -> set[Value]:
        """The computed tensors that it needs, in the place of this node."""
        used = {*self.results, *(value for new in self.nodes for value in new.inputs)}
        pairs = zip(self.leaves, leaves_of(node), strict=True)
        return {value for leaf, value in pairs if leaf in used and not leaf.constant}


def sources_of(node: Node) -> dict[Value, Node]:
    """The earlier nodes that a rewrite may take in, by their results."""
    producers = {v: v.producer for v in node.inputs if v.producer and not v.constant}
    found = {v: made for v, made in producers.items() if made.op in _SEEN_THROUGH}
    for value, made in producers.items():
        if made.op in _BETWEEN_RESHAPES and node.op == "onnx.Reshape":
            found |= {value: made, **sources_of(made)}
    return found


def leaves_of(node: Node) -> list[Value]:
    """The tensors that a rewrite of the node may read."""
    earlier = (v for source in sources_of(node).values() for v in source.inputs)
    return list(dict.fromkeys([*node.inputs, *earlier]))


def _mapped(argument: Any, to: Mapping[Value, Any]) -> Any:
    if isinstance(argument, list):
        return [_mapped(entry, to) for entry in argument]
    return to.get(argument, argument) if isinstance(argument, Value) else argument


def form_of(node: Node) -> Hashable:
    """All that a rewrite can see of a node."""
    leaves = leaves_of(node)
    places = {value: f"leaf {at}" for at, value in enumerate(leaves)}
    seen = (node, *sources_of(node).values())
    return (
        repr([(n.op, [*n.args], _mapped([*n.args.values()], places)) for n in seen]),
        tuple((v.dtype, v.shape, v.constant, v.range, v.entries) for v in leaves),
        tuple(places[value] for value in sources_of(node)),
        tuple(value.shape for value in node.outputs),
    )


def _built(results: list[Value]) -> list[Node]:
    """The nodes that give these results, each after those that it reads."""
    nodes: dict[Node, None] = {}
    waiting = [value.producer for value in reversed(results) if value.producer]
    while waiting:
        if earlier := [node for node in waiting[-1].producers if node not in nodes]:
            waiting += reversed(earlier)
        else:
            nodes[waiting.pop()] = None
    return list(nodes)


def drafts(node: Node, rewrite: Rewrite, opset: int) -> Iterator[Plan]:
    """A rewrite's candidates, built on copies so that the model stays as it is."""
    if any(0 in (v.shape or ()) for v in node.inputs if not v.constant):
        return  # Nothing is computed on an empty tensor.
    copies = {value: replace(value, producer=None) for value in leaves_of(node)}

    def detached(old: Node) -> Node:
        return replace(
            old, args={n: _mapped(arg, copies) for n, arg in old.args.items()}
        )

    sources = {
        copies[value]: detached(made) for value, made in sources_of(node).items()
    }
    # An ill-formed node may lack an argument, which then reads as None.
    with suppress(NotKnown, AttributeError, *MALFORMED):
        for found in rewrite(Original(detached(node), opset, sources)):
            results = found.result if isinstance(found.result, list) else [found.result]
            if len(results) == len(node.outputs):
                name = found.name or rewrite.__name__
                yield Plan(name, found, list(copies.values()), _built(results), results)


class Search:
    def __init__(self, breaches: Breaches, opset: int) -> None:
        self._breaches, self._opset = breaches, opset
        self._found: dict[Hashable, list[Plan]] = {}

    def plans(
        self, node: Node, broken: frozenset[str], depth: int = DEPTH, exact: bool = True
    ) -> list[Plan]:
        """For each rewrite that can mend the node, its mildest plan."""
        key = form_of(node), broken, depth, exact
        if key not in self._found:
            found = (
                self._mildest(node, rewrite, broken, depth, exact)
                for rewrite in REWRITES.get(node.op, ())
            )
            self._found[key] = [plan for plan in found if plan]
        return self._found[key]

    def _mildest(
        self,
        node: Node,
        rewrite: Rewrite,
        broken: frozenset[str],
        depth: int,
        exact: bool,
    ) -> Plan | None:
        misses = 0
        for plan in drafts(node, rewrite, self._opset):
            if exact and not plan.candidate.exact or misses == _NEAR_MISSES:
                break
            running = [new for new in plan.nodes if not new.outputs[0].constant]
            unfit = {}
            for new, rules in self._breaches(running, plan.results):
                if depth == 1 or new.op == node.op and rules >= broken:
                    break  # It doesn't answer the breach.
                unfit[new] = rules
            else:
                for new, rules in unfit.items():
                    if not (inner := self.plans(new, rules, depth - 1)):
                        break
                    plan.inner[new] = cheapest(inner)
                else:
                    return plan
                misses += 1
        return None


def cheapest(plans: list[Plan]) -> Plan:
    return min(plans, key=lambda plan: plan.cost.total)
