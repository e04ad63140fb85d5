"""Asks the solver whether a mutant that no vector noticed changes anything at all."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

from .. import ir
from ..solver import Session, SymbolicCall, Term, Translation, all_of, any_of, negate
from ..vectors.aims import holds
from ..vectors.sites import truth
from ..vectors.trial import Subject, Trial
from .mutants import Mutant

Fate = Literal["noticed", "equivalent", "out of reach", "missed"]
"""The solver proves that an equivalent one changes nothing, and finds a call that a
missed one changes. It can do neither for one that is out of reach."""

_EFFORT = 60_000
_Difference = tuple[Term, dict[str, Term]]
"""A rule answers differently; and what each other rule must do for that to show."""


class Prover:
    """A limit counts only on well-formed calls, and a `valid` rule where it is reported."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._program = subject.program

    @cached_property
    def _meaning(self) -> Translation:
        program = self._program
        return Translation(program, SymbolicCall([program], self._subject.bounds))

    @cached_property
    def _session(self) -> Session:
        return Session(self._meaning.call, self._meaning.holds(self._subject.sensible))

    def fate(self, mutant: Mutant) -> Fate:
        mutated = replace(self._program, body=mutant.body)
        differences = [d for r in mutant.rules for d in self._differences(r, mutated)]
        # Each other rule is added only once a call has run into it.
        heeded: set[str] = set()
        while True:
            shows = any_of(
                all_of([differs, *(term for n, term in needs.items() if n in heeded)])
                for differs, needs in differences
            )
            answer = self._session.check(shows, effort=_EFFORT)
            if answer.call is None:
                proved = answer.status == "unsat" and not self._passes_bounds(mutant)
                return "equivalent" if proved else "out of reach"
            trial = Trial(self._subject, answer.call)
            obstacles = (trial.failed | trial.reported) - heeded
            if not obstacles:
                return "missed" if mutant.changes(trial) else "out of reach"
            heeded |= obstacles

    def _differences(self, name: str, mutated: ir.Program) -> list[_Difference]:
        outcomes, valid = self._meaning.rules, self._subject.valid
        before, after = _holds(self._program, name), _holds(mutated, name)

        def differ(first: ir.Expr, second: ir.Expr) -> Term:
            sure = truth("surely", first), truth("surely", second)
            return self._meaning.holds(truth("ne", *sure))

        (rule,) = (rule for rule in self._program.rules if rule.name == name)
        guards = rule.silenced_by if name in valid else sorted(valid)
        needs = {guard: negate(outcomes[guard].failed) for guard in guards}
        differences = [(differ(truth("not", before), truth("not", after)), needs)]
        if name not in valid:  # Being undecided shows only if nothing else is reported.
            quiet = {
                other: negate(any_of([outcome.failed, outcome.undecided]))
                for other, outcome in outcomes.items()
                if other != name
            }
            differences.append((differ(before, after), quiet))
        return differences

    def _passes_bounds(self, mutant: Mutant) -> bool:
        """Whether it changes a limit on a length that the solver's lists don't reach."""
        kept = set(ir.walk(mutant.new))
        return any(
            isinstance(bound, ir.Const)
            and bound.type == "int"
            and (bound.value or 0) >= self._subject.bounds.rank
            and self._subject.is_length(length)
            for node in ir.walk(mutant.old)
            if isinstance(node, ir.Prim) and len(node.args) == 2 and node not in kept
            for length, bound in (node.args, node.args[::-1])
        )


def _holds(program: ir.Program, rule: str) -> ir.Expr:
    for statement, conditions in ir.flatten(program.body):
        if isinstance(statement, ir.Check) and statement.rule == rule:
            return holds([c.condition for c in statement.clauses], list(conditions))
    return ir.TRUE
