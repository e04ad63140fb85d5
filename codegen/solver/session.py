"""Asks z3, so that the answer depends on nothing but the questions.

Terms are copied into a fresh context, where their numbering owes nothing to earlier
work, and effort is counted in z3's own steps. The default solver is avoided because
its tactics for nonlinear arithmetic give up by the clock.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, Literal, NamedTuple

import z3

from . import terms
from .call import SymbolicCall
from .primitives import EXACT_DENOMINATOR
from .terms import Term

EFFORT = 500_000
"""z3's `rlimit` for one question."""


class Answer(NamedTuple):
    status: Literal["sat", "unsat", "unknown"]
    call: dict[str, Any] | None = None
    """If sat: the call's JSON, without `target` and `op`."""
    core: tuple[str, ...] = ()
    """If unsat: assumptions that suffice for that, though maybe not the fewest."""


def solve(call: SymbolicCall, *conditions: Term, effort: int = EFFORT) -> Answer:
    """Looks for a call that meets all the conditions."""
    if any(condition is False for condition in conditions):
        return Answer("unsat")
    return Session(call, *conditions).check(effort=effort)


class Session:
    """For many questions on one call. An answer may depend on the earlier questions."""

    def __init__(self, call: SymbolicCall, *conditions: Term) -> None:
        self._call = call
        self._context = z3.Context()
        self._solver = z3.SimpleSolver(ctx=self._context)
        self._solver.set(ctrl_c=False)
        self._effort = 0
        self._switches: dict[str, Any] = {}
        self._variables: dict[str, Any] = {}
        self._add(terms.all_of([*call.domain, *conditions]))

    def define(self, named: Mapping[str, Term]) -> None:
        """Names conditions, for `check` to assume. Each name is defined once."""
        for name, condition in named.items():
            assert name not in self._switches, name
            self._switches[name] = z3.Bool(f"?{name}", self._context)
            self._add(terms.implies(z3.Bool(f"?{name}"), condition))

    @contextmanager
    def given(self, *conditions: Term, assuming: Iterable[str] = ()) -> Iterator[None]:
        """Takes these for granted within the block, which must define nothing."""
        self._solver.push()
        try:
            self._add(terms.all_of(conditions))
            for name in assuming:
                self._assert(self._switches[name])
            yield
        finally:
            self._solver.pop()

    def check(
        self, *conditions: Term, assuming: tuple[str, ...] = (), effort: int = EFFORT
    ) -> Answer:
        """The conditions, and the defined ones that it assumes, count only this once."""
        condition = terms.all_of(conditions)
        if condition is False:
            return Answer("unsat")
        if effort != self._effort:
            self._solver.set(rlimit=effort)
            self._effort = effort
        switches = [self._switches[name] for name in assuming]
        with nullcontext() if condition is True else self.given(condition):
            return self._answer(assuming, switches)

    def _add(self, condition: Term) -> None:
        self._assert(terms.lift(condition).translate(self._context))

    def _assert(self, copy: Any) -> None:
        z3.Z3_solver_assert(self._context.ref(), self._solver.solver, copy.ast)

    def _status(self, switches: list[Any]) -> int:
        array = (z3.Ast * len(switches))(*(switch.ast for switch in switches))
        status: int = z3.Z3_solver_check_assumptions(
            self._context.ref(), self._solver.solver, len(switches), array
        )
        return status

    def _answer(self, names: tuple[str, ...], switches: list[Any]) -> Answer:
        status = self._status(switches)
        if status == z3.Z3_L_UNDEF:
            return Answer("unknown")
        if status == z3.Z3_L_FALSE:
            core = {switch.ast.value for switch in self._solver.unsat_core()}
            pairs = zip(names, switches, strict=True)
            return Answer(
                "unsat", core=tuple(n for n, s in pairs if s.ast.value in core)
            )
        call, reals = self._read_model()
        # A real that a double can't hold would be rounded, perhaps across a bound.
        if any((value * EXACT_DENOMINATOR) % 1 for value in reals.values()):
            self._solver.push()
            for name in reals:
                self._add(z3.IsInt(self._call.variables[name] * EXACT_DENOMINATOR))
            if self._status(switches) == z3.Z3_L_TRUE:
                call, _ = self._read_model()
            self._solver.pop()
        return Answer("sat", call)

    def _read_model(self) -> tuple[dict[str, Any], dict[str, float]]:
        model = self._solver.model()
        context = self._context.ref()
        result = (z3.Ast * 1)()
        reals = {}

        def read(name: str) -> Any:
            variable = self._call.variables[name]
            if name not in self._variables:
                copy = variable.translate(self._context)
                self._variables[name] = copy, copy.sort().kind()
            copy, sort = self._variables[name]
            z3.Z3_model_eval(context, model.model, copy.ast, True, result)
            if sort == z3.Z3_BOOL_SORT:
                return z3.Z3_get_bool_value(context, result[0]) == z3.Z3_L_TRUE
            if sort == z3.Z3_INT_SORT:
                return int(z3.Z3_get_numeral_string(context, result[0]))
            number = model.eval(copy, model_completion=True)
            if z3.is_algebraic_value(number):
                number = number.approx()
            reals[name] = float(number.as_fraction())
            return reals[name]

        return self._call.to_json(read), reals
