"""Rewrites the layers of a model that don't fit, in rounds, and finds what that spoilt."""

from collections import deque
from collections.abc import Collection, Iterator

import onnx_ir as ir

from ..dialects.restating import stated_for
from ..graph import Graph, Node
from ..graph.options import Options
from ..judging import Validator, judge_graph
from ..report import Layer, Report
from ..rewrites import Planner
from ..rewrites.cost import cost_of
from ..rewrites.cut import unfit_layers
from ..rewrites.planner import broken_rules
from ..rewrites.search import Plan, sources_of
from . import preparing
from .editing import Editor
from .opsets import versions_of
from .outcome import Change

_ROUNDS = 8
# A rewrite is costly if it adds more than all three of these.
_TIMES_THE_NODE = 10
_SHARE_OF_MODEL = 0.25
_NEGLIGIBLE = 1 << 26

Ban = tuple[str, str]
"""A node's path, or "" for every node, and the words of a plan not to use on it."""


class Mending:
    """One attempt, on a copy of the model."""

    def __init__(
        self,
        model: ir.Model,
        planner: Planner,
        options: Options,
        bans: Collection[Ban],
        costly: bool,
    ) -> None:
        self.model = model.clone()
        self._planner, self._options, self._bans, self._costly = (
            planner,
            options,
            bans,
            costly,
        )
        self.changes: list[Change] = []
        self.offered: dict[str, Change] = {}
        self._made_by: dict[str, Change] = {}
        """By the name of a new node's first output."""
        self._judge()
        self._unfit_at_first = {node.outputs[0].name for node in self.unfit}
        self._size = sum(cost_of(*self.graph.nodes)[:2])
        for _ in range(_ROUNDS):
            if not (steps := self._steps()):
                break
            self._apply(steps)
            self._judge()

    def _judge(self) -> None:
        self.graph, self.report = judged(
            self.model, self._planner.validator, self._options
        )
        self.unfit = unfit_layers(self.report)

    def _steps(self) -> dict[Node, tuple[Plan, Layer]]:
        """For each node to replace, its plan and the layer that this mends."""
        steps: dict[Node, tuple[Plan, Layer]] = {}
        skipped = set(self.report.skipped_paths)
        for node in (node for node in self.graph.nodes if node.path not in skipped):
            # A node's rewrite may take in an earlier one that has none of its own.
            for unfit in (node, *sources_of(node).values()):
                is_open = unfit in self.unfit and steps.keys().isdisjoint((node, unfit))
                if is_open and (plan := self._plan(node, unfit)):
                    steps[node] = plan, self.unfit[unfit]
        stranded = {n for n in steps if self._planner.is_stranded(steps[n][1])}
        if len(stranded) < len(steps):  # Mending the others may give them a neighbour.
            return {node: step for node, step in steps.items() if node not in stranded}
        # A neighbour after the last of a chain draws in all of it.
        earlier = {producer for node in stranded for producer in node.producers}
        return {node: step for node, step in steps.items() if node not in earlier}

    def _plan(self, node: Node, unfit: Node) -> Plan | None:
        layer = self.unfit[unfit]
        if unfit.outputs[0].name in self._made_by and not self._planner.is_stranded(
            layer
        ):
            return None  # Its context is at fault, which more rewrites would only hide.
        plans = self._planner.plans(node, layer, guess=True)
        if unfit is not node:
            plans = [plan for plan in plans if plan.reads(node) <= {*unfit.inputs}]
        if not self._planner.is_stranded(layer):
            plans = sorted(plans, key=lambda plan: plan.cost.total)
        old = sum(cost_of(node)[:2])
        allowed = max(_TIMES_THE_NODE * old, _SHARE_OF_MODEL * self._size, _NEGLIGIBLE)
        for plan in plans:
            if (node.path, plan.text) in self._bans or ("", plan.text) in self._bans:
                continue
            if self._costly or sum(plan.cost[:2]) - old <= allowed:
                return plan
            self.offered[node.path] = Change.of(node, sorted(broken_rules(layer)), plan)
            break
        return None

    def _apply(self, steps: dict[Node, tuple[Plan, Layer]]) -> None:
        opset = versions_of(self.model).opset
        editor = Editor(self.model, opset, opset)
        at = len(self.changes)
        # From the last, as a plan may take in earlier nodes, which then need none.
        for node, (plan, layer) in reversed(steps.items()):
            if editor.is_needed(node):
                change = Change.of(node, sorted(broken_rules(layer)), plan)
                self.changes.insert(at, change)
                self._made_by |= dict.fromkeys(editor.replace(node, plan), change)
        preparing.tidy(self.model)

    def spoilt(self) -> Iterator[Change]:
        """The changes that left a new node unfit, or lie nearest to one that did fit."""
        readers = self.graph.readers()
        for unfit in self.unfit:
            name = unfit.outputs[0].name
            if name in self._unfit_at_first and name not in self._made_by:
                continue
            waiting, seen = deque([unfit]), {unfit}
            while (
                waiting
                and (node := waiting.popleft()).outputs[0].name not in self._made_by
            ):
                beside = [
                    *node.producers,
                    *(n for v in node.outputs for n in readers[v]),
                ]
                waiting += [other for other in beside if other not in seen]
                seen.update(beside)
            if change := self._made_by.get(node.outputs[0].name):
                yield change


def judged(
    model: ir.Model, validator: Validator, options: Options
) -> tuple[Graph, Report]:
    graph = read_with_indices(model, options)
    return graph, judge_graph(
        stated_for(graph, validator.target.names), validator, options
    )


def read_with_indices(model: ir.Model, options: Options) -> Graph:
    """The reader leaves out long lists of indices, and a rewrite needs them."""
    graph = preparing.read(model, options)
    for node in graph.nodes:
        indices = node.args.get("indices")
        if indices and indices.range and not indices.entries:
            value = model.graph.initializers.get(indices.name)
            if value and value.const_value is not None:
                indices.entries = tuple(value.const_value.numpy().ravel().tolist())
    return graph
