"""Decides whether any call meets some conditions, for lint and diff.

Unlike the search for vectors it leaves no call out, and names the conditions that a proof
rests on.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, islice, product
from typing import Any

from .. import ir
from ..ir.evaluation import Evaluation
from ..solver import EFFORT, Answer, Assignment, structure_of
from ..solver.slots import ABSENT
from .finder import Finder
from .lengths import unbounded, wanted_lengths
from .subexpressions import definitions_of
from .trial import Problem, Query, Trial

Call = Mapping[str, Any]
Conditions = Mapping[str, ir.Expr]
"""By a name of the caller's choice, which an answer's core then uses."""

_UNKNOWN = Answer("unknown")
_QUICK = EFFORT // 5
_EAGER = EFFORT * 4
_THOROUGH = EFFORT * 20
_MAX_CONFLICT = 6
_MAX_SUBSETS = 200_000


class Inquiry:
    """Many questions about one program. Its answers depend only on their order."""

    def __init__(self, program: ir.Program) -> None:
        self.program = program
        self.effort = _THOROUGH
        """For the last tries at a question, when all the cheap ones have failed."""
        self._problem = Problem(program, every_call=True)
        self._finder = Finder(self._problem)
        self._drafts = self._problem.drafts
        self._found: list[Trial] = []

    def exists(self, conditions: Conditions, small_core: bool = False) -> Answer:
        """Any call will do, so those that were found before are tried first."""
        for trial in reversed(self._found):
            if trial.meets(conditions.values()):
                return Answer("sat", trial.call)
        return self.nearest(conditions, small_core=small_core)

    def nearest(
        self, conditions: Conditions, *seeds: Call, small_core: bool = False
    ) -> Answer:
        """A call that differs little from a seed, or else from an example.

        A core may name every condition, unless `small_core`, which costs a second proof.
        """
        query = Query(list(conditions.values()), ())
        starts = (Trial(self._problem, dict(seed)) for seed in seeds)
        bases = [*(t for t in starts if t.is_within_bounds), *self._drafts]
        if trial := self._finder.find(query, bases, self._found[-1:]):
            return self._keep(trial)
        is_settled = self._finder.was_refuted and not small_core
        if is_settled and not any(self._wanted(conditions).values()):
            return Answer("unsat", core=tuple(conditions))
        for fixed, effort, eager in self._attempts():
            answer = self._finder.space(fixed).decide(conditions, effort, eager)
            if answer.call is not None:
                trial = Trial(self._problem, answer.call)
                trial = self._finder.space({}).tidied(query, trial, bases[0])
                if trial.answers(query):
                    return self._keep(trial)
            elif answer.status == "unsat" and not fixed:
                return self._beyond_bounds(conditions, answer)
        return _UNKNOWN

    def conflict(self, conditions: Conditions, given: Conditions) -> tuple[str, ...]:
        """Of conditions that no call meets along with the given ones, the fewest.

        Each call that meets some of them shows a set of which one must be named. If
        the solver gives up on the way, the answer may name more than are needed.
        """
        core = self._refutation(conditions, given)
        unmet: list[set[str]] = []
        for size in range(min(len(core), _MAX_CONFLICT)):
            for names in islice(combinations(conditions, size), _MAX_SUBSETS):
                if all(not missed.isdisjoint(names) for missed in unmet):
                    answer = self.exists({**given, **{n: conditions[n] for n in names}})
                    if answer.status == "unsat":
                        return names
                    if answer.call:
                        trial = Evaluation(self.program, answer.call)
                        unmet.append(
                            {n for n, c in conditions.items() if not trial.holds(c)}
                        )
        return core

    def _refutation(self, conditions: Conditions, given: Conditions) -> tuple[str, ...]:
        """Conditions that conflict, and no longer do if any one is left out."""
        core = tuple(conditions)
        for spare in (None, *conditions):
            if spare is None or spare in core:
                rest = {name: conditions[name] for name in core if name != spare}
                answer = self.exists({**given, **rest}, small_core=True)
                if answer.status == "unsat":
                    core = tuple(name for name in rest if name in answer.core)
        return core

    def _keep(self, trial: Trial) -> Answer:
        self._found.append(trial)
        return Answer("sat", trial.call)

    def _attempts(self) -> Iterator[tuple[Assignment, int, bool]]:
        """For each question to z3: the slots to fix, the effort, and whether eagerly."""
        yield {}, _QUICK, False
        yield {}, min(_EAGER, self.effort), True
        # With strides and the like as constants, and then sizes, little is nonlinear.
        for in_shapes, draft in product((False, True), self._drafts):
            constants = {
                slot: value
                for slot, value in draft.slots.items()
                if type(value) is int and (".shape." in slot) == in_shapes
            }
            yield structure_of(self.program, draft.call) | constants, EFFORT, False
        yield {}, self.effort, False

    def _wanted(self, conditions: Conditions) -> dict[str, set[int]]:
        """The lengths beyond the bounds that each condition asks for."""
        names = definitions_of(self.program)
        return {
            name: wanted_lengths(condition, names, self._problem.bounds)
            for name, condition in conditions.items()
        }

    def _beyond_bounds(self, conditions: Conditions, within: Answer) -> Answer:
        """Nothing within the bounds is no proof, if the conditions ask for more."""
        wanted = self._wanted(conditions)
        if not any(wanted[name] for name in within.core):
            return within
        program, loose = unbounded(self.program, conditions)
        space = Finder(Problem(program, every_call=True)).space({})
        if (proof := space.decide(loose, _QUICK)).status == "unsat":
            return proof
        short = self.nearest({n: c for n, c in conditions.items() if not wanted[n]})
        if not short.call:
            return short
        query = Query(list(conditions.values()), ())
        lengths = sorted(set().union(*wanted.values()))
        for base, length in product(self._to_pad(short.call), lengths):
            if trial := self._finder.find_long(query, base, length):
                return self._keep(trial)
        return _UNKNOWN

    def _to_pad(self, call: Call) -> Sequence[Trial]:
        """The call; with sizes of 1, which keep products small; and with each list."""
        slots = Trial(self._problem, dict(call)).slots
        small = {**slots, **{slot: 1 for slot in slots if ".shape." in slot}}
        fuller = [
            {**slots, p.name: kind, f"{p.name}.{kind}": 1}
            for p in self.program.parameters
            for kind in p.types
            if kind.endswith("s")
            and not slots.get(f"{p.name}.{kind}")
            or kind == "tensor"
            and slots[p.name] == ABSENT
        ]
        return [self._problem.trial(each) for each in (slots, small, *fuller)]
