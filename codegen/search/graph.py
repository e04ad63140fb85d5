"""Terms as a numbered graph, which is quick to evaluate again after a small change."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..solver.terms import Node, Term

State = list[Any]
"""The value of each node, or None while it hasn't been needed."""

_MEANINGS: dict[str, Callable[..., Any]] = {
    "eq": operator.eq,
    "le": operator.le,
    "lt": operator.lt,
    "add": lambda *values: sum(values),
    "mul": lambda *values: math.prod(values),
    "div": operator.floordiv,
    "mod": operator.mod,
    "rounding": lambda *_: 0,  # Of `scale`: here reals are doubles already.
    "floor": math.floor,
    "whole": lambda value: value % 1 == 0,
}
_OF_TWO = {**_MEANINGS, "add": operator.add, "mul": operator.mul}


class Graph:
    """Nodes are numbered as they are added, the variables first."""

    def __init__(self, variables: Mapping[str, Term]) -> None:
        self.ops: list[str] = []
        self.children: list[tuple[int, ...]] = []
        self.reads: list[int] = []
        """A bit for each variable under the node."""
        self.work = 0
        """Steps taken so far: a clock that runs alike on every machine."""
        self._constants: State = []
        self._parents: list[list[int]] = []
        self._nodes: dict[object, int] = {}
        """By term, and by content, so that equal terms are one node."""
        for term in variables.values():
            self._append(term, "variable", (), None)
            self.reads[-1] = 1 << len(self.ops) - 1

    def add(self, term: Term) -> int:
        if type(term) is not Node:
            return self._append((term, type(term)), "constant", (), term)
        if term not in self._nodes:
            children: tuple[int, ...] = tuple(map(self.add, term.args))
            self._nodes[term] = self._append(
                (term.op, children), term.op, children, None
            )
        return self._nodes[term]

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """Forgets what is added within the block."""
        size, keys = len(self.ops), len(self._nodes)
        yield
        for children in self.children[size:]:
            for child in children:
                self._parents[child].pop()
        for column in (
            self.ops,
            self.children,
            self.reads,
            self._constants,
            self._parents,
        ):
            del column[size:]
        while len(self._nodes) > keys:
            self._nodes.popitem()

    def state(self, start: State) -> State:
        """A state that goes on from the variables' values, or from an earlier state."""
        return start + self._constants[len(start) :]

    def value(self, state: State, node: int) -> Any:
        result = state[node]
        if result is not None:
            return result
        self.work += 1
        op, children = self.ops[node], self.children[node]
        # Most children are known, and this is the hottest code: so it looks before it calls.
        if op == "and" or op == "or":
            result = neutral = op == "and"
            for child in children:
                if (truth := state[child]) is None:
                    truth = self.value(state, child)
                if truth is not neutral:
                    result = truth
                    break
        elif op == "if":
            if (truth := state[children[0]]) is None:
                truth = self.value(state, children[0])
            if (result := state[taken := children[1 if truth else 2]]) is None:
                result = self.value(state, taken)
        elif len(children) == 2:
            if (left := state[children[0]]) is None:
                left = self.value(state, children[0])
            if (right := state[children[1]]) is None:
                right = self.value(state, children[1])
            result = _OF_TWO[op](left, right)
        elif op == "not":
            result = not self.value(state, children[0])
        else:
            result = _MEANINGS[op](*[self.value(state, child) for child in children])
        state[node] = result
        return result

    def first_false(self, state: State, conditions: list[int]) -> int | None:
        for node in conditions:
            if state[node] is not True and not self.value(state, node):
                return node
        return None

    def assign(self, state: State, variable: int, value: Any) -> None:
        stale, parents = [variable], self._parents
        for node in stale:
            for parent in parents[node]:
                if state[parent] is not None:
                    state[parent] = None
                    stale.append(parent)
        state[variable] = value

    def _append(
        self, key: object, op: str, children: tuple[int, ...], value: Any
    ) -> int:
        node = self._nodes.setdefault(key, len(self.ops))
        if node == len(self.ops):
            reads = 0
            for child in children:
                reads |= self.reads[child]
                self._parents[child].append(node)
            self.ops.append(op)
            self.children.append(children)
            self.reads.append(reads)
            self._constants.append(value)
            self._parents.append([])
        return node
