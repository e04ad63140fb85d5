"""Makes conditions true by changing one value at a time.

It walks from a false condition down to a variable, working out at each node what the
child would have to be: for a bound, the bound itself; for a product, a quotient or a
divisor. The variable takes the nearest such value, so calls stay close to their start.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from random import Random
from typing import Any, NamedTuple, TypeVar

from .graph import Graph, State

Move = tuple[int, Any]
Item = TypeVar("Item")

REAL_STEP = 0.125
"""How far past a real bound to go. A power of two, so that doubles hold it exactly."""
_STEPS = 16
"""A run that needs more changes has usually lost its way, and a new one does better."""
_TRIED_DIVISORS = 1100
"""Enough to factor any bound up to a little over 2**20 in full."""

# How often a run takes the less likely way, so that the next run differs from it.
_OTHER_BRANCH_THAT_SUITS = 0.2
_OTHER_BRANCH_WHEN_STUCK = 0.5
_LOWER_MULTIPLE = 0.3
_NEXT_DIVISOR_DOWN = 0.4
_ANY_DIVISOR = 0.3
_NO_SECOND_CHANGE = 0.7
"""The share of runs that change each variable at most once, and so can't undo a step."""
_EARLY = 3
"""A chance to this power favours the first entries of a list."""
_VISIT_COST = 3
"""Visiting a node takes about as long as evaluating this many."""


class Domain(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[int, ...] = ()
    """If the variable holds a word: their codes, the most natural first."""


class Repair:
    def __init__(self, graph: Graph, seed: int) -> None:
        self._graph = graph
        # Only `random` gives the same numbers in every version of Python.
        self._chance = Random(seed).random
        self._state: State = []
        self._domains: Sequence[Domain] = ()
        self._free = 0
        self._visited: set[int] = set()
        self._options: dict[int, list[int]] = {}

    def run(
        self, state: State, conditions: list[int], domains: Sequence[Domain]
    ) -> bool:
        """Changes the state. A step may not touch the variable that the last one set."""
        self._state, self._domains = state, domains
        self._value = partial(self._graph.value, state)
        self._options.clear()
        last, changed, made = 0, 0, set()
        keeps = self._chance() < _NO_SECOND_CHANGE
        for _ in range(_STEPS):
            false = self._graph.first_false(state, conditions)
            if false is None:
                return True
            self._free, self._visited = ~(changed if keeps else last), set()
            move = self._flip(false)
            if move is None or move in made:  # It is stuck, or going round in circles.
                return False
            made.add(move)
            self._graph.assign(state, *move)
            last = 1 << move[0]
            changed |= last
        return self._graph.first_false(state, conditions) is None

    def _enter(self, node: int) -> bool:
        if node in self._visited or not self._graph.reads[node] & self._free:
            return False
        self._visited.add(node)
        self._graph.work += _VISIT_COST
        return True

    def _rotated(self, items: Sequence[Item]) -> list[Item]:
        start = int(self._chance() * len(items))
        return [*items[start:], *items[:start]]

    def _flip(self, node: int) -> Move | None:
        """A move towards the opposite truth value."""
        if not self._enter(node):
            return None
        op, children = self._graph.ops[node], self._graph.children[node]
        now = self._value(node)
        if op == "variable":
            return node, not now
        if op == "if":
            return self._choice(children, not now, not now)
        if op in ("and", "or") and now == (op == "or"):
            wrong = [child for child in children if self._value(child) == now]
            stuck = any(not self._graph.reads[child] & self._free for child in wrong)
            return None if stuck else self._flip(wrong[0])
        if op == "not":
            return self._flip(children[0])
        if op == "whole":
            return None
        if isinstance(self._value(children[0]), bool):
            # An alternative may take several steps, so a run keeps to its first choice.
            if node not in self._options:
                self._options[node] = self._rotated(children)
            return next(filter(None, map(self._flip, self._options[node])), None)
        targets = self._rotated(list(self._comparison(op, children, not now)))
        return next(filter(None, (self._reach(*target) for target in targets)), None)

    def _comparison(
        self, op: str, children: tuple[int, ...], wanted: bool
    ) -> Iterator[tuple[int, Any, Any]]:
        left, right = children
        for side, other in ((left, right), (right, left)):
            if not self._graph.reads[side] & self._free:
                continue
            bound = self._value(other)
            real = isinstance(bound, float) or isinstance(self._value(side), float)
            step = REAL_STEP if real else 1
            if op == "eq" and wanted:
                yield side, bound, bound
            elif op == "eq":
                yield side, bound + step, math.inf
                yield side, -math.inf, bound - step
            else:
                gap = step if (op == "lt") == wanted else 0
                if wanted == (side == left):
                    yield side, -math.inf, bound - gap
                else:
                    yield side, bound + gap, math.inf

    def _choice(self, children: tuple[int, ...], low: Any, high: Any) -> Move | None:
        condition, taken, other = children
        if not self._value(condition):
            taken, other = other, taken
        suits = low <= self._value(other) <= high
        if (
            suits
            and self._chance() < _OTHER_BRANCH_THAT_SUITS
            and (move := self._flip(condition))
        ):
            return move
        truth = isinstance(low, bool)
        move = self._flip(taken) if truth else self._reach(taken, low, high)
        if move is None and (
            suits
            or self._graph.reads[other]
            and self._chance() < _OTHER_BRANCH_WHEN_STUCK
        ):
            return self._flip(condition)
        return move

    def _reach(self, node: int, low: Any, high: Any) -> Move | None:
        """A move towards a value in this range."""
        if low > high or not self._graph.reads[node] & self._free:
            return None
        op, children = self._graph.ops[node], self._graph.children[node]
        now = self._value(node)
        if low <= now <= high:
            return None
        if op == "variable":
            return self._settle(node, low, high)
        if not self._enter(node):
            return None
        if op == "if":
            return self._choice(children, low, high)
        for position in self._rotated(range(len(children))):
            if self._graph.reads[children[position]] & self._free:
                operands = [self._value(child) for child in children]
                for ends in self._operand_ranges(op, operands, position, low, high):
                    if move := self._reach(children[position], *ends):
                        return move
        return None

    def _settle(self, variable: int, low: Any, high: Any) -> Move | None:
        domain, now = self._domains[variable], self._state[variable]
        low, high = max(low, domain.low), min(high, domain.high)
        if domain.choices:
            fitting = [code for code in domain.choices if low <= code <= high]
            place = int(self._chance() ** _EARLY * len(fitting))
            return (variable, fitting[place]) if fitting else None
        if not isinstance(now, float):
            low, high = _ceil(low), _floor(high)
        if low > high:
            return None
        return variable, type(now)(low if now < low else high)

    def _operand_ranges(
        self, op: str, operands: list[Any], position: int, low: Any, high: Any
    ) -> Iterator[tuple[Any, Any]]:
        """Where one operand would bring the result into the range, or nearer to that."""
        others = operands[:position] + operands[position + 1 :]
        if op == "add":
            yield low - sum(others), high - sum(others)
        elif op == "mul":
            yield from self._factors(operands[position], math.prod(others), low, high)
        elif op == "div" and position == 0:
            yield low * others[0], (high + 1) * others[0] - 1
        elif op == "div" and others[0] >= 0 and high >= 0:
            most = others[0] // low if low > 0 else math.inf
            yield _floor(others[0] / (high + 1)) + 1, most
        elif op == "mod":
            yield from self._moduli(
                operands[0], operands[1], position, max(low, 0), high
            )
        elif op == "floor":
            yield low, high + 1 - REAL_STEP

    def _factors(
        self, factor: Any, rest: Any, low: Any, high: Any
    ) -> Iterator[tuple[Any, Any]]:
        if rest == 0:
            if factor == 0:
                yield 1, math.inf
            return
        if rest < 0:
            rest, low, high = -rest, -high, -low
        if isinstance(factor * rest, float):
            yield low / rest, high / rest
            return
        least = _ceil(low) if rest == 1 else -_divided(-low, rest)
        most = _divided(high, rest)
        if least <= most and (most >= 1 or high < 1):
            yield least, most
        if low == high and low > 0:
            divisor = self._divisor(int(low), factor)
            yield divisor, divisor
        elif high >= 1 and factor > 1:
            yield 1, 1

    def _moduli(
        self, dividend: int, divisor: int, position: int, low: Any, high: Any
    ) -> Iterator[tuple[Any, Any]]:
        wanted = min(max(dividend % divisor, low), high)
        if position == 0 and low <= wanted < divisor:
            above = dividend + (wanted - dividend) % divisor
            if above > divisor and self._chance() < _LOWER_MULTIPLE:
                yield above - divisor, above - divisor
            yield above, above
        elif position == 1 and wanted >= divisor:
            yield wanted + 1, math.inf
        elif position == 1 and dividend > wanted >= 0:
            other = self._divisor(dividend - wanted, divisor)
            yield other, other

    def _divisor(self, number: int, now: int) -> int:
        """Often the next one down, as a factor may just have been cut to its limit."""
        divisors, kind = _divisors(number), self._chance()
        if kind < _NEXT_DIVISOR_DOWN and now > 1:
            return divisors[bisect_left(divisors, now) - 1]
        bias = 1 if kind < _NEXT_DIVISOR_DOWN + _ANY_DIVISOR else _EARLY
        return divisors[int(self._chance() ** bias * len(divisors))]


@lru_cache(maxsize=1024)
def _divisors(number: int) -> list[int]:
    small = [d for d in range(1, min(number, _TRIED_DIVISORS) + 1) if number % d == 0]
    return sorted({*small, *(number // d for d in small)})


def _floor(number: Any) -> Any:
    return number if abs(number) == math.inf else math.floor(number)


def _ceil(number: Any) -> Any:
    return -_floor(-number)


def _divided(number: Any, divisor: int) -> Any:
    return number if abs(number) == math.inf else math.floor(number) // divisor
