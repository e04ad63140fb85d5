"""Meets each aim of one program, with a call already found or with a new one."""

import json
from collections import defaultdict, deque
from collections.abc import Hashable
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

from .. import ir
from ..solver.slots import ABSENT
from .aims import Aim, Goal, aims_of
from .explanation import edge_name, explain
from .finder import Finder
from .subexpressions import balanced
from .trial import Need, Problem, Query, Trial

_RECENT = 48
"""How many of a rule's calls are tried on its next aim."""
_NEARBY = 3
"""How many of them are repaired for an optional aim."""


class Search:
    def __init__(self, program: ir.Program, precision: str) -> None:
        self._program = program = replace(
            program, body=tuple(map(balanced, program.body))
        )
        self._problem = Problem(program, precision)
        self._rules = {rule.name: rule for rule in program.rules}
        self._finder = Finder(self._problem)
        self._bases: list[Trial] = []
        self._by_rule: dict[str, deque[Trial]] = defaultdict(deque)
        self._vectors: dict[str, tuple[str, str, Trial]] = {}
        self._met: set[Hashable] = set()
        self._given_up: dict[Hashable, Aim] = {}
        """The aims whose edge was neither found nor shown not to exist."""

    def run(self) -> list[tuple[str, str, Trial]]:
        """Each call, after the rule that it is aimed at and the reason for it."""
        self._start()
        for rule, group in groupby(aims_of(self._program), lambda aim: aim.rule):
            aims = list(group)
            if rule and self._rules[rule].via:
                aims = self._reachable(aims)
            for aim in aims:
                if aim.shared in self._given_up:
                    aim = replace(aim, optional=True)
                if aim.shared not in self._met and self._pursue(aim) and aim.shared:
                    self._met.add(aim.shared)
        return list(self._vectors.values())

    def unfound(self) -> list[str]:
        """After a run: the edges that the effort ran out on."""
        aims = (aim for key, aim in self._given_up.items() if key not in self._met)
        return list(dict.fromkeys(map(edge_name, aims)))

    def _reachable(self, aims: list[Aim]) -> list[Aim]:
        """A rule of an applied operator is often implied, so that is asked just once."""
        for aim in filter(_is_general, aims):
            if not self._find(aim, aim.goals[0], self._demand(aim, alone=False)):
                is_implied = self._finder.was_refuted
                return [
                    a if a.clause and not a.breaks else replace(a, optional=True)
                    for a in aims
                    if not (a.breaks and is_implied)
                ]
        return aims

    def _start(self) -> None:
        """Turns each example into the nearest call that is supported, or well formed."""
        plain = Aim(((),), text="a plain call")
        drafts = self._problem.drafts
        for alone in (True, False):
            demand = self._demand(plain, alone)
            for draft in drafts:
                trial = self._finder.first(demand, draft)
                if trial and self._keep(plain, trial, 0):
                    self._bases.append(trial)
            if self._bases:
                self._bases += self._smallest(self._bases[0], demand)
                return
        self._bases = drafts

    def _smallest(self, base: Trial, demand: Query) -> list[Trial]:
        """The call with sizes of 1, and with every list and tensor that it can take.

        In such a call each axis has a value of its own, and a single size can bring a
        product to any bound.
        """
        problem = self._problem
        ones = {slot: 1 for slot in base.slots if ".shape." in slot}
        small = self._finder.find(demand, [problem.trial({**base.slots, **ones})])
        if small is None:
            return []
        for name, parameter in problem.parameters.items():
            form = small.slots[name]
            if form == "int" and "ints" in parameter.types:
                lengths = range(problem.bounds.length, 1, -1)
                fuller = [{name: "ints", f"{name}.ints": n} for n in lengths]
            elif form == ABSENT and "tensor" in parameter.types:
                vector = {f"{name}.tensor.shape": 1, f"{name}.tensor.shape.0": 1}
                dtypes = problem.value({}, f"{name}.tensor.dtype"), "float32"
                fuller = [
                    {name: "tensor", f"{name}.tensor.dtype": d, **vector}
                    for d in dtypes
                ]
            else:
                continue
            drafts = [problem.trial({**small.slots, **slots}) for slots in fuller]
            small = next((draft for draft in drafts if draft.answers(demand)), small)
        return [small]

    def _pursue(self, aim: Aim) -> bool:
        """Prefers a call at the edge that breaks nothing else; else one of each.

        Returns whether a vector now shows the edge.
        """
        nearest, loosest = aim.goals[0], aim.goals[-1]
        # Being undecided shows only in a call that breaks nothing.
        shows = bool(aim.rule) and not self._is_silent(aim)
        takes_any = _is_general(aim) or aim.optional and shows
        if takes_any and any(trial.meets(nearest) for trial in self._recent(aim)):
            return True
        alone, accompanied = self._demand(aim, True), self._demand(aim, False)
        query = alone._replace(goal=nearest)
        starts = self._bases
        if aim.optional:  # A call at the rule's edge is often one change away.
            recent = (trial for trial in self._recent(aim) if trial.is_within_bounds)
            starts = [*islice(recent, _NEARBY), starts[-1]]
        if trial := self._known(aim, query) or self._finder.glance(query, starts):
            self._keep(aim, trial, 0)
            return True
        # Failing costs the most, so it goes from the easiest demand to the hardest.
        fallback = not aim.optional and self._find(aim, loosest, accompanied)
        if not fallback:
            return False
        if clean := self._find(aim, loosest, alone, fallback, not shows):
            clean, distance = self._closest(aim, alone, clean, not shows)
            self._keep(aim, clean, distance)
            if not distance:
                return True
            if edge := self._find(aim, nearest, accompanied, fallback):
                self._keep(aim, edge, 0)
            return shows and edge is not None
        edge, distance = self._closest(aim, accompanied, fallback, True)
        self._keep(aim, edge, distance)
        return shows and not distance

    def _closest(
        self, aim: Aim, demand: Query, found: Trial, thorough: bool
    ) -> tuple[Trial, int]:
        for distance, goal in enumerate(aim.goals[:-1]):
            if trial := self._find(aim, goal, demand, found, thorough or distance == 1):
                return trial, distance
        return found, len(aim.goals) - 1

    def _demand(self, aim: Aim, alone: bool) -> Query:
        """What the other rules must do. A call that breaks a limit is well formed."""
        valid = self._problem.valid
        others = [name for name in self._rules if name != aim.rule]
        holding = [name for name in others if name in valid]
        if aim.rule in valid:
            holding = list(self._rules[aim.rule].silenced_by)
        needs = [Need("holds", name) for name in holding]
        quiet = [Need("quiet", name) for name in others if name not in holding]
        if alone:
            return Query((), needs + quiet)
        if aim.rule in valid:
            needs += [Need("unmixed", name) for name in others if name not in valid]
        return Query((), needs, quiet)

    def _is_silent(self, aim: Aim) -> bool:
        return bool(aim.rule) and self._rules[aim.rule].kind == "silent"

    def _recent(self, aim: Aim) -> list[Trial]:
        if not aim.rule:
            return [trial for _, _, trial in self._vectors.values()]
        return list(islice(reversed(self._by_rule[aim.rule]), _RECENT))

    def _known(self, aim: Aim, query: Query, *near: Trial) -> Trial | None:
        known = *self._bases, *self._recent(aim), *near
        return next((trial for trial in known if trial.answers(query)), None)

    def _find(
        self,
        aim: Aim,
        goal: Goal,
        demand: Query,
        near: Trial | None = None,
        thorough: bool = True,
    ) -> Trial | None:
        """Unless it is `thorough`, z3 isn't asked."""
        query, spares = demand._replace(goal=goal), [near] if near else []
        if trial := self._known(aim, query, *spares):
            return trial
        # The rule's last supported call has often done half of the work.
        recent = self._recent(aim) if aim.rule else []
        spares += [t for t in recent if not t.reported and t not in self._bases][:1]
        if not thorough:
            return self._finder.repair(query, self._bases, spares)
        trial = self._finder.find(query, self._bases, spares)
        # A call that breaks other rules too can still show the edge.
        is_edge = self._is_silent(aim) or demand == self._demand(aim, alone=False)
        if trial is None and is_edge and not self._finder.was_refuted:
            self._given_up[aim.shared or len(self._given_up)] = aim
        return trial

    def _keep(self, aim: Aim, trial: Trial, distance: int) -> bool:
        """Returns whether the call is new."""
        if trial not in self._by_rule[aim.rule]:
            self._by_rule[aim.rule].append(trial)
        key = json.dumps(trial.call)
        if key in self._vectors:
            return False
        why = explain(aim, self._rules.get(aim.rule), trial, distance == 0)
        self._vectors[key] = aim.rule, why, trial
        return True


def _is_general(aim: Aim) -> bool:
    """Whether it asks only that its rule be broken somehow."""
    return aim.breaks and aim.clause is None


def find_vectors(work: tuple[ir.Program, str]) -> dict[str, Any]:
    """The edge vectors of a program, given the dtype to prefer. Rules go by name."""
    search = Search(*work)
    counts: dict[str, int] = defaultdict(int)
    vectors = []
    for rule, why, trial in search.run():
        label = rule or "plain"
        counts[label] += 1
        vectors.append(
            {
                "id": f"{label}/{counts[label]}",
                **trial.call,
                "expect": trial.judgement.verdict,
                "breaks": list(trial.judgement.broken),
                "expect_outputs": [
                    {key: part for key, part in t.to_json().items() if part is not None}
                    for t in trial.judgement.outputs
                ],
                "why": why,
            }
        )
    return {"vectors": vectors, "unfound": search.unfound()}
