"""Asks z3, so that the answer depends on nothing but the questions.

Terms are built in a fresh context, where their numbering owes nothing to earlier
work, and effort is counted in z3's own steps. The default solver is avoided because
its tactics for nonlinear arithmetic give up by the clock. So is its complete procedure
for polynomials (nra), where one step can take minutes.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import z3

from . import terms
from .call import SymbolicCall
from .primitives import EXACT_DENOMINATOR
from .terms import Node, Term

EFFORT = 500_000
"""z3's `rlimit` for one question."""

# z3's C interface is five times quicker than its Python classes. It turns an integer
# into a real where one is needed.
_VARIADIC = {
    "and": z3.Z3_mk_and, "or": z3.Z3_mk_or, "add": z3.Z3_mk_add, "mul": z3.Z3_mk_mul,
}  # fmt: skip
_FIXED = {
    "not": z3.Z3_mk_not, "if": z3.Z3_mk_ite, "eq": z3.Z3_mk_eq, "lt": z3.Z3_mk_lt,
    "le": z3.Z3_mk_le, "div": z3.Z3_mk_div, "mod": z3.Z3_mk_mod,
    "floor": z3.Z3_mk_real2int, "whole": z3.Z3_mk_is_int,
}  # fmt: skip


class Answer(NamedTuple):
    status: Literal["sat", "unsat", "unknown"]
    call: dict[str, Any] | None = None
    """If sat: the call's JSON, without `target` and `op`."""
    core: tuple[str, ...] = ()
    """If unsat: assumptions that suffice for that, though maybe not the fewest."""


class Session:
    """For many questions on one call. An answer may depend on the earlier questions."""

    def __init__(
        self, call: SymbolicCall, *conditions: Term, eager: bool = False
    ) -> None:
        """If `eager`, z3 also reasons about terms that it takes to be irrelevant.

        That is slower on the whole, but gives some proofs about products that it misses.
        """
        self._call = call
        self._context = z3.Context()
        self._ref = self._context.ref()
        self._solver = z3.SimpleSolver(ctx=self._context)
        self._solver.set("ctrl_c", False, "arith.nl.nra", False)
        if eager:
            self._solver.set(relevancy=0)
        # A context is slow to delete while it has terms that nothing will release.
        self._kept = z3.AstVector(ctx=self._context)
        self._effort = 0
        self._switches: dict[str, Node] = {}
        self._built: dict[object, Any] = {}
        self._add(terms.all_of([*call.domain, *conditions]))

    def define(self, named: Mapping[str, Term]) -> None:
        """Names conditions, for `check` to assume. Each name is defined once."""
        for name, condition in named.items():
            self._switches[name] = Node("variable", "bool", f"?{name}")
            self._add(terms.implies(self._switches[name], condition))

    def suppose(self, *conditions: Term) -> None:
        """They hold until the next supposition, and z3 prepares them only once."""
        self._solver.pop(self._solver.num_scopes())
        self._solver.push()
        self._add(terms.all_of(conditions))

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
        switches = [self._ast(self._switches[name]) for name in assuming]
        with nullcontext() if condition is True else self._given(condition):
            return self._answer(assuming, switches)

    @contextmanager
    def _given(self, condition: Term) -> Iterator[None]:
        self._solver.push()
        self._add(condition)
        yield
        self._solver.pop()

    def _add(self, condition: Term) -> None:
        z3.Z3_solver_assert(self._ref, self._solver.solver, self._ast(condition))

    def _ast(self, term: Term) -> Any:
        """The term in z3. It lives as long as the session."""
        key = term if type(term) is Node else (term, type(term))
        if key in self._built:
            return self._built[key]
        if type(term) is not Node:
            made = self._constant(term)
        elif term.op == "variable":
            sort = {"bool": z3.Bool, "real": z3.Real}.get(term.args[0], z3.Int)
            made = sort(term.args[1], self._context)
        else:
            made = self._application(term.op, list(map(self._ast, term.args)))
        ast = self._built[key] = getattr(made, "ast", made)
        z3.Z3_ast_vector_push(self._ref, self._kept.vector, ast)
        return ast

    def _constant(self, value: bool | int | float) -> Any:
        if isinstance(value, float):
            return z3.RealVal("{}/{}".format(*value.as_integer_ratio()), self._context)
        return (z3.BoolVal if type(value) is bool else z3.IntVal)(value, self._context)

    def _application(self, op: str, args: list[Any]) -> Any:
        if op in _FIXED:
            return _FIXED[op](self._ref, *args)
        array = (z3.Ast * len(args))(*args)
        if op in _VARIADIC:
            return _VARIADIC[op](self._ref, len(args), array)
        function = z3.Function(op, *[z3.RealSort(self._context)] * (len(args) + 1))
        return z3.Z3_mk_app(self._ref, function.ast, len(args), array)

    def _status(self, switches: list[Any]) -> int:
        array = (z3.Ast * len(switches))(*switches)
        status: int = z3.Z3_solver_check_assumptions(
            self._ref, self._solver.solver, len(switches), array
        )
        return status

    def _answer(self, names: tuple[str, ...], switches: list[Any]) -> Answer:
        status = self._status(switches)
        if status == z3.Z3_L_UNDEF:
            return Answer("unknown")
        if status == z3.Z3_L_FALSE:
            core = {s.ast.value for s in self._solver.unsat_core()} if names else ()
            pairs = zip(names, switches, strict=True)
            return Answer("unsat", core=tuple(n for n, s in pairs if s.value in core))
        call, reals = self._read_model()
        # A real that a double can't hold would be rounded, perhaps across a bound.
        if any((value * EXACT_DENOMINATOR) % 1 for value in reals.values()):
            scaled = (terms.multiply(real, EXACT_DENOMINATOR) for real in reals)
            with self._given(terms.all_of(Node("whole", real) for real in scaled)):
                if self._status(switches) == z3.Z3_L_TRUE:
                    call, _ = self._read_model()
        return Answer("sat", call)

    def _read_model(self) -> tuple[dict[str, Any], dict[Node, float]]:
        model = self._solver.model()
        result = (z3.Ast * 1)()
        reals = {}

        def read(name: str) -> Any:
            variable, kind = self._call.variables[name], self._call.kind(name)
            z3.Z3_model_eval(self._ref, model.model, self._ast(variable), True, result)
            if kind == "bool":
                return z3.Z3_get_bool_value(self._ref, result[0]) == z3.Z3_L_TRUE
            number = z3.Z3_get_numeral_string(self._ref, result[0])
            if kind != "real":
                return int(number)
            reals[variable] = float(Fraction(number))
            return reals[variable]

        return self._call.to_json(read), reals
