"""What the edge vectors of a program should show, as conditions on a call.

A call is at the edge of a bound if moving that bound by one changes what the rule says
of it. The same idea gives each member of a set, and each cell of a table. A slip
inside a formula can hide at an edge, as `+ pad` does where the pad is 0, so there is also
an aim for each operand.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

from .. import ir
from ..ir.uncertainty import Uncertainty
from ..runtime.logic import show
from . import subexpressions
from .repair import REAL_STEP
from .subexpressions import Definitions, Subexpression, shifted, truth, whole

_IDLE = {
    ("add", 0): 0, ("add", 1): 0, ("sub", 1): 0, ("mul", 0): 1, ("mul", 1): 1, ("div", 1): 1,
}  # fmt: skip
"""By operation and position: the value with which an operand has no effect."""
_MOST_SLIPS = 100
"""For one clause, since the limits on an operator's size don't count its arithmetic."""
_DISTANCES = (1, 16, 2**16)
"""How far from a bound to look, in turn: a product may have no value next to it."""


Goal = tuple[ir.Expr, ...]
"""Conditions that must all be true."""


@dataclass(frozen=True)
class Aim:
    goals: tuple[Goal, ...]
    """Any will do, but an earlier one is nearer to the edge, and implies the later."""
    rule: str = ""
    """The rule that the call may break. Without one, it should be supported."""
    clause: ir.Clause | None = None
    text: str = ""
    """What to say of the call, where there is no clause to quote."""
    at_bound: bool = False
    shared: Hashable = None
    """Of the aims with one such key, meeting one is enough: they are about one comparison,
    which several rules read through a name or a `when`."""
    breaks: bool = False
    """Only a call that breaks the rule can meet it."""
    optional: bool = False
    """It gets only the cheapest tries, and missing it is not reported."""


class _Change(NamedTuple):
    stand_in: ir.Expr
    """What takes an atom's place."""
    witness: ir.Expr
    """Where the two differ, in a form that leads a search there."""
    sign: int
    """1 if it makes the atom true where it was false, and -1 if the reverse."""


def holds(clauses: list[ir.Expr], conditions: list[ir.Expr]) -> ir.Expr:
    skipped = [truth("not", condition) for condition in conditions]
    return truth("or", *skipped, truth("and", *clauses))


def aims_of(program: ir.Program) -> Iterator[Aim]:
    definitions = subexpressions.definitions_of(program)
    uncertainty = Uncertainty.of(program, unknown_shapes=False)
    rules = {rule.name: rule for rule in program.rules}
    checks = [
        (rules[statement.rule], statement, conditions)
        for statement, conditions in ir.flatten(program.body)
        if isinstance(statement, ir.Check)
    ]
    checks.sort(key=lambda entry: entry[0].kind == "valid")
    seen: set[ir.Expr] = set()
    for rule, check, conditions in checks:
        held = holds([clause.condition for clause in check.clauses], [*conditions])
        failed = truth("not", held)
        yield from _edges(rule, check, conditions, definitions, seen)
        if rule.kind != "silent":
            yield Aim(((failed,),), rule.name, breaks=True)
        if rule.kind != "valid" and uncertainty(held):
            settled = truth("or", truth("surely", held), truth("surely", failed))
            yield Aim(((truth("not", settled),),), rule.name)
    for branch in program.branches:
        text = f"the {'row' if branch.kind == 'row' else 'branch'} {branch.text}"
        yield Aim(((branch.condition,),), text=text)
    yield from _forms(program)


def _edges(
    rule: ir.Rule,
    check: ir.Check,
    conditions: tuple[ir.Expr, ...],
    definitions: Definitions,
    seen: set[ir.Expr],
) -> Iterator[Aim]:
    parts = [*(clause.condition for clause in check.clauses), *conditions]
    split = len(check.clauses)

    def outcome(position: int, part: ir.Expr) -> ir.Expr:
        changed = [*parts[:position], part, *parts[position + 1 :]]
        held = holds(changed[:split], changed[split:])
        return truth("surely", held) if rule.kind == "silent" else held

    def goal(position: int, place: Subexpression, new: ir.Expr, where: ir.Expr) -> Goal:
        return (
            place.situate(where),
            *conditions[: None if position < split else position - split],
            truth("ne", before, outcome(position, place.rebuild(new))),
        )

    before, brief = outcome(0, parts[0]), rule.kind == "valid"
    plain = [Aim((), rule.name, clause) for clause in check.clauses]
    plain += [Aim((), rule.name, text=" and ".join(rule.conditions))] * len(conditions)
    for position, part in enumerate(parts):
        # A part such as `bias is none` has no atoms, and counts as one.
        places = list(subexpressions.atoms(whole(part), definitions))
        if not (places or brief or isinstance(part, ir.Const)):
            places = [whole(part)]
        for place in places:
            for number, ladder in enumerate(_changes(place.node, definitions, brief)):
                widens = position < split and place.sign * ladder[0].sign > 0
                yield replace(
                    plain[position],
                    goals=tuple(goal(position, place, *step[:2]) for step in ladder),
                    at_bound=len(ladder) > 1,
                    shared=(id(place.node), number, brief),
                    breaks=widens and rule.kind != "silent",
                )
        if brief:
            continue
        operations = subexpressions.operations(whole(part), definitions, seen)
        for slip in islice(chain.from_iterable(map(_slips, operations)), _MOST_SLIPS):
            yield replace(
                plain[position], goals=(goal(position, *slip),), optional=True
            )


def _slips(place: Subexpression) -> Iterator[tuple[Subexpression, ir.Expr, ir.Expr]]:
    """Each operand, a wrong value for it, and the condition under which they differ.

    A constant is moved by one, and anything else is made to have no effect.
    """
    op = place.node.op if isinstance(place.node, ir.Prim) else ""
    operands = ir.children(place.node)
    for position, operand in enumerate(operands):
        if isinstance(operand, ir.Const) and operand.value is not None:
            for step in (1, -1) if operand.value > 1 else (1,):
                yield place.child(position), shifted(operand, step), ir.TRUE
        elif (op, position) in _IDLE and not isinstance(
            operands[1 - position], ir.Const
        ):
            idle = ir.Const(_IDLE[op, position], "int")
            yield place.child(position), idle, truth("gt", operand, idle)


def _changes(
    atom: ir.Expr, definitions: Definitions, brief: bool
) -> Iterator[list[_Change]]:
    """Each way to change an atom, by ever greater amounts."""
    op = atom.op if isinstance(atom, ir.Prim) else ""
    if isinstance(atom, ir.Prim) and op in subexpressions.ORDERINGS:
        for bound in subexpressions.bounds(whole(atom), definitions):
            yield from _moves(atom, bound)
        return
    is_numeric = (
        op in subexpressions.EQUALITIES
        and ir.children(atom)[0].type in subexpressions.NUMBERS
    )
    if isinstance(atom, ir.Prim) and is_numeric:
        yield from _near_misses(atom, brief)
        return
    if isinstance(atom, ir.Prim) and op == "member":
        for position, word in enumerate(atom.args[1:], 1):
            is_word = truth("eq", atom.args[0], word)
            yield [_Change(subexpressions.without_member(atom, position), is_word, -1)]
    else:
        yield [_Change(ir.FALSE, atom, -1)]
    yield [_Change(ir.TRUE, truth("not", atom), 1)]


def _step(comparison: ir.Prim) -> float:
    return REAL_STEP if any(arg.type == "real" for arg in comparison.args) else 1


def _moves(atom: ir.Prim, bound: subexpressions.Bound) -> Iterator[list[_Change]]:
    """A bound moved inwards, then outwards."""
    node, step = bound.place.node, _step(atom)
    subject = atom.args[1 - bound.side]
    outwards = 1 if (atom.op in ("lt", "le")) == (bound.side == 1) else -1
    for sign in (-outwards, outwards):
        widens = sign == outwards
        moved = [
            bound.place.rebuild(shifted(node, sign * step * d)) for d in _DISTANCES
        ]
        if node is atom.args[bound.side]:
            moved.append(ir.Const(widens, "bool"))
        pairs = [(new, atom) if widens else (atom, new) for new in moved]
        witnesses = [truth("and", truth("not", narrow), wide) for wide, narrow in pairs]
        on_bound = (atom.op in ("le", "ge")) != widens
        edge = atom.args[bound.side]
        # Naming each value lets the search factor it.
        exact = [
            truth("eq", subject, shifted(edge, sign * step * (far - on_bound)))
            for far in range(1, _DISTANCES[1] + 1)
        ]
        witnesses[:2] = exact[0], truth("or", *exact)
        yield [
            _Change(new, bound.place.situate(witness), 1 if widens else -1)
            for new, witness in zip(moved, witnesses, strict=True)
        ]


def _near_misses(atom: ir.Prim, brief: bool) -> Iterator[list[_Change]]:
    """The value itself, then one just above and one just below; if brief, either."""
    left, right = atom.args
    step = _step(atom)

    def change(witness: ir.Expr, equal: bool) -> _Change:
        was_true = equal == (atom.op == "eq")
        new = ir.Const(not was_true, "bool") if equal else truth("ne", atom, witness)
        return _Change(new, witness, -1 if was_true else 1)

    def beside(sign: int, distance: int | None) -> ir.Expr:
        if distance == 1:
            return truth("eq", left, shifted(right, sign * step))
        beyond = truth("gt" if sign > 0 else "lt", left, right)
        if distance is None:
            return beyond
        farthest = shifted(right, sign * step * distance)
        return truth("and", beyond, truth("le" if sign > 0 else "ge", left, farthest))

    yield [change(truth("eq", left, right), equal=True)]
    for signs in [(1, -1)] if brief else [(1,), (-1,)]:
        yield [
            change(truth("or", *(beside(sign, far) for sign in signs)), equal=False)
            for far in (*_DISTANCES, None)
        ]


def _forms(program: ir.Program) -> Iterator[Aim]:
    """Each way to give each argument, whether or not a limit mentions it."""
    for parameter in program.parameters:
        name = parameter.name
        given = [ir.Given(name, kind) for kind in parameter.types]
        optional = not parameter.required and parameter.default is None
        if optional:
            yield Aim(
                ((truth("not", truth("or", *given)),),), text=f"{name} is left out"
            )
        if optional or len(given) > 1:
            for form in given:
                yield Aim(((form,),), text=f"{name} is given as {form.kind}")
        choices = [ir.Const(word, "text") for word in parameter.words]
        for choice in choices + [ir.TRUE, ir.FALSE] * ("bool" in parameter.types):
            argument = ir.Argument(name, choice.type)
            chosen = truth("eq", argument, choice)
            yield Aim(
                ((ir.Given(name, choice.type), chosen),),
                text=f"{name} is {show(choice.value)}",
            )
