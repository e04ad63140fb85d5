"""The places in a condition where a small change moves what a rule allows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from .. import ir

ORDERINGS = ("lt", "le", "gt", "ge")
EQUALITIES = ("eq", "ne")
NUMBERS = ("int", "real")

Definitions = Mapping[str, ir.Expr]
_CONNECTIVES = ("and", "or", "not", "surely")
_ARITHMETIC = ("add", "sub", "mul", "div", "mod", "lcm")
_WIDEST = 8


class Subexpression(NamedTuple):
    node: ir.Expr
    rebuild: Callable[[ir.Expr], ir.Expr]
    """The whole expression, with something else in this node's place."""
    situate: Callable[[ir.Expr], ir.Expr]
    """A condition on the node, made one on the call: it holds where the node counts."""
    sign: int = 1
    """1 if the whole is the truer for the node being true, -1 if the less, 0 if either."""

    def child(self, position: int) -> "Subexpression":
        def rebuild(new: ir.Expr) -> ir.Expr:
            seen = count()
            parent = ir.map_children(
                self.node, lambda old: new if next(seen) == position else old
            )
            return self.rebuild(parent)

        def situate(condition: ir.Expr) -> ir.Expr:
            return self.situate(_situated(self.node, position, condition))

        sign = self.sign * _sign(self.node, position)
        return Subexpression(ir.children(self.node)[position], rebuild, situate, sign)

    def resolved(self, definitions: Definitions) -> "Subexpression":
        """Through names to what they stand for, so a change affects this use alone."""
        node = self.node
        while isinstance(node, ir.Var) and node.name in definitions:
            node = definitions[node.name]
        return self._replace(node=node)


def whole(expr: ir.Expr) -> Subexpression:
    return Subexpression(expr, lambda new: new, lambda condition: condition)


def _sign(parent: ir.Expr, position: int) -> int:
    match parent:
        case ir.Prim("not"):
            return -1
        case ir.Prim("and" | "or" | "surely"):
            return 1
        case ir.If():
            return int(position > 0)
        case ir.Loop():
            return int(position > len(parent.sources))
    return 0


def _situated(parent: ir.Expr, position: int, condition: ir.Expr) -> ir.Expr:
    match parent:
        case ir.Prim("and" | "or"):
            others = parent.args[:position] + parent.args[position + 1 :]
            deciding = [truth("not", e) if parent.op == "and" else e for e in others]
            undecided = [truth("not", truth("surely", other)) for other in deciding]
            return truth("and", condition, *undecided)
        case ir.If() if position:
            taken = (
                parent.condition if position == 1 else truth("not", parent.condition)
            )
            return truth("and", taken, condition)
        case ir.Loop():
            keep = parent.keep if position > len(parent.sources) else ir.TRUE
            return ir.Loop(
                "any", parent.variables, parent.sources, keep, condition, "bool"
            )
    return condition


def truth(op: str, *args: ir.Expr) -> ir.Expr:
    return ir.Prim(op, args, "bool")


def shifted(expr: ir.Expr, distance: float) -> ir.Expr:
    if not distance:
        return expr
    if _is_number(expr) and isinstance(expr, ir.Const):
        return ir.Const(expr.value + distance, expr.type)
    kind: ir.Type = "int" if isinstance(distance, int) else "real"
    return ir.Prim("add", (expr, ir.Const(distance, kind)), expr.type)


def without_member(member: ir.Prim, position: int) -> ir.Expr:
    """`position` counts the arguments, of which the subject is the first."""
    rest = member.args[:position] + member.args[position + 1 :]
    return truth("member", *rest) if len(rest) > 1 else ir.FALSE


def balanced(statement: ir.Statement) -> ir.Statement:
    """With each wide `and` or `or` as a tree, so that a change to one row of a long
    table rebuilds few nodes."""
    match statement:
        case ir.When(condition, body):
            return ir.When(_nested(condition), tuple(map(balanced, body)))
        case ir.Check(rule, clauses):
            nested = (replace(c, condition=_nested(c.condition)) for c in clauses)
            return ir.Check(rule, tuple(nested))
    return replace(statement, value=_nested(statement.value))


def _nested(expr: ir.Expr) -> ir.Expr:
    parts = ir.children(expr)
    if isinstance(expr, ir.Prim) and expr.op in ("and", "or") and len(parts) > _WIDEST:
        halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        return truth(expr.op, *(_nested(truth(expr.op, *half)) for half in halves))
    return ir.map_children(expr, _nested)


def definitions_of(program: ir.Program) -> dict[str, ir.Expr]:
    return {
        statement.variable.name: statement.value
        for statement, _ in ir.flatten(program.body)
        if isinstance(statement, ir.Let)
    }


def atoms(place: Subexpression, definitions: Definitions) -> Iterator[Subexpression]:
    """The comparisons and other tests that a condition is put together from."""
    place = place.resolved(definitions)
    node = place.node
    if isinstance(node, ir.Const) or _tests_presence(node):
        return
    if _is_compound(node):
        for position, child in enumerate(ir.children(node)):
            if child.type == "bool":
                yield from atoms(place.child(position), definitions)
        return
    yield place
    if isinstance(node, ir.Prim) and node.op in (*ORDERINGS, *EQUALITIES):
        for part, _ in _limiting(place, definitions):
            if part.node.type == "bool":
                yield from atoms(part, definitions)


def operations(
    place: Subexpression, definitions: Definitions, seen: set[ir.Expr]
) -> Iterator[Subexpression]:
    """The sums, products and so on within an expression, each once. Adds to `seen`."""
    place = place.resolved(definitions)
    node = place.node
    if not ir.children(node) or node in seen:
        return
    seen.add(node)
    is_arithmetic = isinstance(node, ir.Prim) and node.op in _ARITHMETIC
    if is_arithmetic or isinstance(node, ir.If) and node.type == "int":
        yield place
    for position in range(len(ir.children(node))):
        yield from operations(place.child(position), definitions, seen)


class Bound(NamedTuple):
    place: Subexpression
    side: int
    """Which operand of the comparison it is in."""


def bounds(comparison: Subexpression, definitions: Definitions) -> list[Bound]:
    """Each value that the limiting operand may turn out to be."""
    parts = _limiting(comparison, definitions)
    return [part for part in parts if part.place.node.type in NUMBERS]


def _limiting(comparison: Subexpression, definitions: Definitions) -> list[Bound]:
    """The parts of the operand that is made of constants, or else of the right one."""
    sides = [_alternatives(comparison.child(side), definitions) for side in (0, 1)]
    left, right = (
        all(_is_number(part.node) or part.node.type == "bool" for part in parts)
        for parts in sides
    )
    side = 0 if left and not right else 1
    return [Bound(part, side) for part in sides[side]]


def _alternatives(
    place: Subexpression, definitions: Definitions
) -> list[Subexpression]:
    """The values that an operand chooses among, and the conditions that choose.

    A choice among computed values alone counts as one value.
    """
    inner = place.resolved(definitions)
    node = inner.node
    if _is_number(node):
        return [inner]
    if node.type in NUMBERS and (
        isinstance(node, ir.If)
        or isinstance(node, ir.Prim)
        and node.op in ("min", "max")
    ):
        parts = [
            part
            for position in range(len(ir.children(node)))
            for part in _alternatives(inner.child(position), definitions)
        ]
        if any(_is_number(part.node) for part in parts):
            return parts
    return [place]


def _is_number(expr: ir.Expr) -> bool:
    return (
        isinstance(expr, ir.Const) and expr.type in NUMBERS and expr.value is not None
    )


def _is_compound(expr: ir.Expr) -> bool:
    if isinstance(expr, ir.Prim):
        compares_truths = expr.op in EQUALITIES and expr.args[0].type == "bool"
        return expr.op in _CONNECTIVES or compares_truths
    return isinstance(expr, ir.If | ir.Loop)


def _tests_presence(expr: ir.Expr) -> bool:
    """Such tests come from lowering absent values, and are no limit of the spec's."""
    if isinstance(expr, ir.Prim) and expr.op in EQUALITIES:
        return any(isinstance(arg, ir.Const) and arg.value == "" for arg in expr.args)
    return isinstance(expr, ir.Given)
