"""The calls of one structure, or of any, as a graph that can be searched."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import cycle
from typing import Any

from .. import ir
from ..runtime.dtypes import DTYPES
from ..runtime.tensor import DEFAULT_FORMAT
from ..solver import Answer, Assignment, Bounds, Session, SymbolicCall, Translation
from ..solver.terms import Term, all_of, any_of, negate
from .graph import Graph, State
from .repair import Domain, Repair
from .trial import Need, Problem, Query, Trial

_COMMON_DTYPES = ("float32", "int32", "int16", "int8", "float16", "uint8", "int64")
_OTHER_WORD = "other"
_LARGEST = 2**40
_ENOUGH_FINDS = 4
"""Of this many calls, the one that meets the most hopes is taken."""
_START_COST = 40
"""What copying a state costs, in steps of the graph."""


class CallSpace:
    def __init__(self, problem: Problem, structure: Assignment, bounds: Bounds) -> None:
        self._problem = problem
        self._call = call = SymbolicCall([problem.program], bounds, structure)
        self._meaning = Translation(problem.program, call)
        self._slots = list(call.variables)
        self._graph = Graph(call.variables)
        self._repair = Repair(self._graph, seed=0)
        self._sensible = [self._meaning.holds(problem.sensible), *call.relations]
        self._always = list(map(self._graph.add, self._sensible))
        self._terms: dict[Need, Term] = {}
        self._nodes: dict[Need, int] = {}
        self._starts: dict[Trial, State] = {}
        self._supposed: Sequence[Need] = ()
        # Goals are made of the rules' parts, which are then in the graph already.
        for rule in () if problem.every_call else problem.program.rules:
            self._node(Need("holds", rule.name))

        self._domains = list(map(self._domain, self._slots))
        # Empty tensors make odd calls, so each repair is first tried without them.
        self._filled = [
            Domain(1, _LARGEST) if ".shape." in slot else domain
            for slot, domain in zip(self._slots, self._domains, strict=True)
        ]

    def search(
        self, query: Query, bases: Sequence[Trial], effort: int = 0
    ) -> Trial | None:
        """Repairs the bases in turn: once each, if `effort` is 0."""
        graph = self._graph
        goal = [self._meaning.holds(condition) for condition in query.goal]
        if any(term is False for term in goal):
            return None
        needs = list(map(self._node, query.needs))
        hopes = list(map(self._node, query.hopes))
        starts = [self._start(base) for base in bases]
        found: list[tuple[int, State]] = []
        with graph.scratch():
            required = [*map(graph.add, goal), *needs, *self._always]
            for state, start in self._repaired(starts, required, effort):
                self._tidy(state, start, required, hopes)
                found.append((sum(not graph.value(state, n) for n in hopes), state))
                if found[-1][0] <= 1 or len(found) == _ENOUGH_FINDS:
                    break
        return self._trial(min(found, key=lambda pair: pair[0])[1]) if found else None

    def ask(
        self, goal: Sequence[ir.Expr], needs: Sequence[Need], effort: int
    ) -> Answer:
        terms = list(map(self._meaning.holds, goal))
        if any(term is False for term in terms):
            return Answer("unsat")
        if needs != self._supposed:
            self._supposed = needs
            self._session.suppose(*map(self._term, needs))
        return self._session.check(*terms, effort=effort)

    def decide(
        self, conditions: Mapping[str, ir.Expr], effort: int, eager: bool = False
    ) -> Answer:
        """With a core. It takes a new session, as earlier questions slow z3 down."""
        terms = {name: self._meaning.holds(c) for name, c in conditions.items()}
        for name, term in terms.items():
            if term is False:
                return Answer("unsat", core=(name,))
        session = Session(self._call, eager=eager)
        session.define(terms)
        return session.check(assuming=tuple(terms), effort=effort)

    def tidied(self, query: Query, trial: Trial, base: Trial) -> Trial:
        graph = self._graph
        needs = list(map(self._node, query.needs))
        hopes = list(map(self._node, query.hopes))
        start = self._start(base)
        with graph.scratch():
            goal = [graph.add(self._meaning.holds(part)) for part in query.goal]
            state = graph.state(self._values(trial))
            self._tidy(state, start, goal + needs + self._always, hopes)
        return self._trial(state)

    def _repaired(
        self, starts: list[State], required: list[int], effort: int
    ) -> Iterator[tuple[State, State]]:
        """States that meet the conditions, each with the one that it came from."""
        graph = self._graph
        end = graph.work + effort
        runs = [(start, self._filled) for start in starts]
        runs += [
            (start, self._domains) for start in (starts if effort else starts[-1:])
        ]
        for start, domains in cycle(runs) if effort else runs:
            state = graph.state(start)
            graph.work += len(required) + _START_COST
            if self._repair.run(state, required, domains):
                yield state, start
            if effort and graph.work > end:
                return

    def _tidy(
        self, state: State, start: State, required: list[int], hopes: list[int]
    ) -> None:
        """Takes back each change that turned out not to be needed."""
        graph = self._graph
        kept = required + [node for node in hopes if graph.value(state, node)]
        for variable in [*range(len(self._slots))] * 2:
            changed = state[variable]
            if changed != start[variable]:
                graph.assign(state, variable, start[variable])
                if graph.first_false(state, kept) is not None:
                    graph.assign(state, variable, changed)

    @cached_property
    def _session(self) -> Session:
        natural = [
            any_of(self._call.slot_is(slot, word) for word in self._words(slot))
            for slot in self._slots
            if slot.endswith((".format", ".text")) and self._words(slot)
            if not self._problem.every_call
        ]
        return Session(self._call, *natural, *self._sensible)

    def _term(self, need: Need) -> Term:
        if need not in self._terms:
            outcome = self._meaning.rules[need.rule]
            unwanted = outcome.failed
            if need.kind == "quiet":
                unwanted = any_of([outcome.broken, outcome.undecided])
            elif need.kind == "unmixed":
                unwanted = all_of([outcome.broken, negate(self._meaning.well_formed)])
            self._terms[need] = negate(unwanted)
        return self._terms[need]

    def _node(self, need: Need) -> int:
        if need not in self._nodes:
            self._nodes[need] = self._graph.add(self._term(need))
        return self._nodes[need]

    def _values(self, trial: Trial) -> State:
        values = (self._problem.value(trial.slots, slot) for slot in self._slots)
        return [
            (
                float(value)
                if self._call.kind(slot) == "real"
                else self._call.encoded(value)
            )
            for slot, value in zip(self._slots, values, strict=True)
        ]

    def _start(self, base: Trial) -> State:
        """The base's state, with every need evaluated."""
        state = self._starts.get(base) or self._values(base)
        if len(state) < len(self._graph.ops):
            state = self._graph.state(state)
            for node in self._nodes.values():
                self._graph.value(state, node)
        self._starts[base] = state
        return state

    def _trial(self, state: State) -> Trial:
        values = dict(zip(self._slots, state, strict=False))
        return Trial(self._problem, self._call.to_json(values.__getitem__))

    def _domain(self, slot: str) -> Domain:
        if words := self._words(slot):
            return Domain(choices=tuple(map(self._call.code, dict.fromkeys(words))))
        return Domain(*self._call.ranges.get(slot, ()))

    def _words(self, slot: str) -> Sequence[str]:
        """What a slot for a word may hold: those that mean something, and one more."""
        if slot in self._call.choices:
            return self._call.choices[slot]
        owner, *path = slot.split(".")
        if owner == "#facts" or path[-1] not in ("dtype", "format", "text"):
            return ()
        words: list[Any] = [""] * (owner == "#outputs")
        if path[-1] == "dtype":
            return [*words, *_COMMON_DTYPES, *DTYPES]
        words += [example.get(slot) for example in self._problem.examples]
        if path[-1] == "format":
            words += [DEFAULT_FORMAT, *self._problem.formats]
        else:
            parameter = self._problem.parameters[owner]
            words += [parameter.default, *(parameter.words or self._problem.texts)]
        return [w for w in dict.fromkeys([*words, _OTHER_WORD]) if isinstance(w, str)]
