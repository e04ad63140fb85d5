"""Builds z3 terms, folding Python constants so that pinned values cost nothing.

It calls z3's C interface: the operators of its Python classes are five times slower.
"""

import operator
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import z3

Term = Any
"""A z3 expression, or a Python bool, int or float."""

_CONTEXT = z3.main_ctx()
_REF = _CONTEXT.ref()


def is_constant(term: Term) -> bool:
    return not isinstance(term, z3.AstRef)


@lru_cache(maxsize=4096, typed=True)
def _literal(value: bool | int | float) -> Any:
    if isinstance(value, bool):
        return z3.BoolVal(value)
    if isinstance(value, int):
        return z3.IntVal(value)
    return z3.RealVal("{}/{}".format(*value.as_integer_ratio()))


def lift(term: Term) -> Any:
    """The term as a z3 expression."""
    return term if isinstance(term, z3.AstRef) else _literal(term)


def _variadic(make: Any, kind: Any, terms: list[Term]) -> Term:
    lifted = list(map(lift, terms))
    array = (z3.Ast * len(lifted))(*(term.ast for term in lifted))
    return kind(make(_REF, len(lifted), array), _CONTEXT)


def _binary(make: Any, kind: Any, left: Term, right: Term) -> Term:
    left, right = lift(left), lift(right)
    return kind(make(_REF, left.ast, right.ast), _CONTEXT)


def _connective(make: Any, decisive: bool, terms: Iterable[Term]) -> Term:
    open_terms = []
    for term in terms:
        if term is decisive:
            return decisive
        if not is_constant(term):
            open_terms.append(term)
    if len(open_terms) > 1:
        return _variadic(make, z3.BoolRef, open_terms)
    return open_terms[0] if open_terms else not decisive


def all_of(terms: Iterable[Term]) -> Term:
    return _connective(z3.Z3_mk_and, False, terms)


def any_of(terms: Iterable[Term]) -> Term:
    return _connective(z3.Z3_mk_or, True, terms)


def negate(term: Term) -> Term:
    if is_constant(term):
        return not term
    return z3.BoolRef(z3.Z3_mk_not(_REF, term.ast), _CONTEXT)


def implies(condition: Term, consequence: Term) -> Term:
    return True if consequence is True else any_of([negate(condition), consequence])


def choose(condition: Term, then: Term, otherwise: Term) -> Term:
    if is_constant(condition):
        return then if condition else otherwise
    if then is otherwise or (
        is_constant(then) and is_constant(otherwise) and then == otherwise
    ):
        return then
    then, otherwise = lift(then), lift(otherwise)
    kind = z3.BoolRef if isinstance(then, z3.BoolRef) else z3.ArithRef
    return kind(z3.Z3_mk_ite(_REF, condition.ast, then.ast, otherwise.ast), _CONTEXT)


def _comparison(
    make: Any, meaning: Callable[[Any, Any], bool]
) -> Callable[[Term, Term], Term]:
    def compare(left: Term, right: Term) -> Term:
        if is_constant(left) and is_constant(right):
            return meaning(left, right)
        if left is right:
            return meaning(0, 0)
        return _binary(make, z3.BoolRef, left, right)

    return compare


equal = _comparison(z3.Z3_mk_eq, operator.eq)
less = _comparison(z3.Z3_mk_lt, operator.lt)
at_most = _comparison(z3.Z3_mk_le, operator.le)


def within(term: Term, low: Term, high: Term) -> Term:
    return all_of([at_most(low, term), at_most(term, high)])


def _associative(make: Any, meaning: Any, neutral: int, terms: Iterable[Term]) -> Term:
    constant, open_terms = neutral, []
    for term in terms:
        if is_constant(term):
            constant = meaning(constant, term)
        else:
            open_terms.append(term)
    if constant != neutral or not open_terms:
        open_terms.insert(0, constant)
    if len(open_terms) == 1:
        return open_terms[0]
    return _variadic(make, z3.ArithRef, open_terms)


def add(*terms: Term) -> Term:
    return _associative(z3.Z3_mk_add, operator.add, 0, terms)


def multiply(*terms: Term) -> Term:
    return _associative(z3.Z3_mk_mul, operator.mul, 1, terms)


def subtract(left: Term, right: Term) -> Term:
    return add(left, multiply(-1, right))


def least(left: Term, right: Term) -> Term:
    return choose(at_most(left, right), left, right)


def greatest(left: Term, right: Term) -> Term:
    return choose(at_most(left, right), right, left)


def magnitude(term: Term) -> Term:
    return greatest(term, multiply(-1, term))


def _negated_if(condition: Term, term: Term) -> Term:
    return term if condition is False else choose(condition, multiply(-1, term), term)


def _by_positive(make: Any, meaning: Any, dividend: Term, divisor: Term) -> Term:
    """z3's division floors only where the divisor is positive, so both change sign."""
    dividend = _negated_if(less(divisor, 0), dividend)
    divisor = greatest(magnitude(divisor), 1)
    if is_constant(dividend) and is_constant(divisor):
        return meaning(dividend, divisor)
    return _binary(make, z3.ArithRef, dividend, divisor)


def divide(dividend: Term, divisor: Term) -> Term:
    return _by_positive(z3.Z3_mk_div, operator.floordiv, dividend, divisor)


def remainder(dividend: Term, divisor: Term) -> Term:
    rest = _by_positive(z3.Z3_mk_mod, operator.mod, dividend, divisor)
    return _negated_if(less(divisor, 0), rest)
