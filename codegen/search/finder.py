"""Finds a call that meets a query and differs little from a known one.

Repairing a known call is quick, and copes with the products that z3 gives up on. z3
shows that a query can't be met, and finds the calls that no short repair reaches.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from .. import ir
from ..solver import Assignment, structure_of
from .lengths import padded
from .space import CallSpace
from .trial import Problem, Query, Trial

# In steps of the graph, and of z3.
_REPAIR_EFFORT = 4_000
_PROOF_EFFORT = 15_000
_SOLVER_EFFORT = 50_000
_FIRST_EFFORT = 3_000_000
_WIDEST = 12
"""Below this length, the solver's lists grow to reach a limit on them."""
# A padded call is slow to repair, so only a few are, and none of over so many characters.
_LONGEST_REPAIRED = 1000
_MOST_REPAIRED = 6


class Finder:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._spaces: dict[str, CallSpace] = {}
        self._longer: dict[tuple[Trial, int], list[Trial]] = {}
        self.was_refuted = False
        """Whether the solver proved that nothing meets the last query of `find`."""

    def find(
        self, query: Query, bases: Sequence[Trial], spares: Sequence[Trial] = ()
    ) -> Trial | None:
        """The bases lie within the bounds. The spares are tried late, if they do."""
        return _confirmed(query, self._tries(query, bases, spares))

    def glance(self, query: Query, bases: Sequence[Trial]) -> Trial | None:
        """One short repair of each base, which meets most queries."""
        trial = self.space({}).search(query, bases)
        return _confirmed(query, [trial]) or _confirmed(
            query, self._padded(bases[-1], self._long_length(query))
        )

    def repair(
        self, query: Query, bases: Sequence[Trial], spares: Sequence[Trial]
    ) -> Trial | None:
        """Without z3, for a call that would be better but can be done without."""
        starts = [*(t for t in spares if t.is_within_bounds), *bases]
        trial = self.space({}).search(query, starts, _REPAIR_EFFORT)
        return _confirmed(query, [trial]) or self.find_long(
            query, bases[-1], self._long_length(query)
        )

    def find_long(self, query: Query, base: Trial, length: int) -> Trial | None:
        """The solver's lists are short, so a limit on a length is met by padding."""
        longer = self._padded(base, length)
        return _confirmed(query, self._from_padded(query, longer))

    def first(self, query: Query, draft: Trial) -> Trial | None:
        """For a call that others start from, which is worth far more effort."""
        if trial := self.find(query, [draft]):
            return trial
        anywhere = self.space({})
        call = anywhere.ask(query.goal, query.needs, _FIRST_EFFORT).call
        if call is not None:
            trial = anywhere.tidied(query, Trial(self._problem, call), draft)
        return trial if trial and trial.answers(query) else None

    def _tries(
        self, query: Query, bases: Sequence[Trial], spares: Sequence[Trial]
    ) -> Iterator[Trial | None]:
        self.was_refuted = False
        length = self._long_length(query)
        yield self.space({}).search(query, bases[-1:])
        yield from self._from_padded(query, self._padded(bases[-1], length))
        anywhere = self.space({}, length + 1 if 0 < length < _WIDEST else 0)
        answer = anywhere.ask(query.goal, query.needs, _PROOF_EFFORT)
        if answer.status == "unsat":
            self.was_refuted = length < _WIDEST
            return
        starts = [*bases, *(trial for trial in spares if trial.is_within_bounds)]
        # A repaired call is more natural than z3's, so that comes first.
        yield anywhere.search(query, starts, _REPAIR_EFFORT)
        if answer.call:
            yield anywhere.tidied(query, Trial(self._problem, answer.call), bases[0])
        # With a known call's ranks and lengths, only the arithmetic is left to solve.
        likes = {self._like(t): t for t in (starts[-1], bases[-1], bases[0])}
        for like, start in likes.items():
            answer = like.ask(query.goal, query.needs, _SOLVER_EFFORT)
            if answer.status != "unsat":
                yield like.search(query, [start], _REPAIR_EFFORT)
            if answer.call:
                yield like.tidied(query, Trial(self._problem, answer.call), start)
        if answer.status == "unsat":  # That was quick, so there is effort to spare.
            answer = anywhere.ask(query.goal, query.needs, _SOLVER_EFFORT)
            self.was_refuted = answer.status == "unsat" and length < _WIDEST
            if answer.call:
                yield anywhere.tidied(
                    query, Trial(self._problem, answer.call), bases[0]
                )

    def _like(self, trial: Trial) -> CallSpace:
        return self.space(structure_of(self._problem.program, trial.call))

    def space(self, structure: Assignment, length: int = 0) -> CallSpace:
        """Its shapes and lists can be at least this long."""
        key = json.dumps([structure, length])
        if key not in self._spaces:
            usual = self._problem.bounds
            rank, length = max(usual.rank, length), max(usual.length, length)
            bounds = replace(usual, rank=rank, length=length)
            self._spaces[key] = CallSpace(self._problem, structure, bounds)
        return self._spaces[key]

    def _padded(self, base: Trial, length: int) -> list[Trial]:
        if (base, length) not in self._longer:
            calls = (
                {**base.call, "args": a} for a in padded(base.call["args"], length)
            )
            self._longer[base, length] = [Trial(self._problem, call) for call in calls]
        return self._longer[base, length]

    def _from_padded(self, query: Query, longer: list[Trial]) -> Iterator[Trial | None]:
        yield from longer
        for trial in longer[:_MOST_REPAIRED]:
            if len(json.dumps(trial.call)) < _LONGEST_REPAIRED:
                yield self._like(trial).search(query, [trial])

    def _long_length(self, query: Query) -> int:
        """The first constant beyond the bounds that a length is compared with, or 0."""
        bounds = self._problem.bounds
        for node in ir.walk(query.goal[0]) if query.goal else ():
            match node:
                case ir.Prim(_, (subject, ir.Const(int(length))), "bool"):
                    kinds = {part.type for part in ir.children(subject)}
                    reach = bounds.tensors if "tensors" in kinds else bounds.rank
                    if reach <= length and self._problem.is_length(subject):
                        return length
        return 0


def _confirmed(query: Query, tries: Iterable[Trial | None]) -> Trial | None:
    """The interpreter has the last word on what the searches come up with."""
    return next((trial for trial in tries if trial and trial.answers(query)), None)
