"""Short ways through a parameter's pattern, for arguments of the usual form.

Checking a pair's kind, length and entries in general costs as much as all of a
convolution's limits. One test covers the usual form, and the general code the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ... import ir
from ...ir import build
from ...ir.dead_code import reads
from .expressions import Translator
from .names import identifier, sequence
from .statements import targets_of, write

_LONGEST_TUPLE = 4
_Known = Mapping[ir.Expr, ir.Expr]


def write_body(
    body: Sequence[ir.Statement], code: Translator, readings: dict[str, list[str]]
) -> list[str]:
    """`readings` has each argument's check; those that a shortcut covers move here."""
    lines: list[str] = []
    seen: set[str] = set()
    written = 0
    for position, first in enumerate(body):
        pair, names = tuple(body[position : position + 2]), _parameters(first)
        way: list[str] = []
        if isinstance(first, ir.Unpack) and len(names) == 1 and not names & seen:
            (name,) = names
            if isinstance(pair[-1], ir.Check) and pair[-1].rule == f"valid.{name}":
                way = _short_way(code.parameters[name], first, pair[-1])
        if way:
            lines += write(body[written:position], code)
            general = _general(code.parameters[name], pair, code, readings)
            lines += [*way, *(f"    {line}" for line in general)]
            written = position + 2
        seen |= names
    return [*lines, *write(body[written:], code)]


def _general(
    parameter: ir.Parameter,
    pair: tuple[ir.Statement, ...],
    code: Translator,
    readings: dict[str, list[str]],
) -> list[str]:
    unpack, check = pair
    assert isinstance(unpack, ir.Unpack) and isinstance(check, ir.Check)
    if "tensor" not in parameter.types:
        lines = list(write(pair, code))
        name, count = identifier(parameter.name), len(unpack.variables)
        if _takes_one_for_all(parameter, unpack):
            lines[0] = f"{targets_of(unpack)} = rt.spread({name}, {count})"
        return [readings.pop(parameter.name)[-1].strip(), *lines]
    shape = ir.Field(ir.Argument(parameter.name, "tensor"), "shape", "ints")
    usual = build.prim("eq", build.length(shape), build.integer(len(unpack.variables)))
    known: _Known = {usual: ir.FALSE}
    value = _given(unpack.value, known)
    if value == shape:
        value = ir.ListOf((build.integer(0),) * len(unpack.variables), "ints")
    clauses = (replace(c, condition=_given(c.condition, known)) for c in check.clauses)
    pair = replace(unpack, value=value), replace(check, clauses=tuple(clauses))
    return list(write(pair, code))


def _parameters(statement: ir.Statement) -> set[str]:
    nodes = (node for expr in reads(statement) for node in ir.walk(expr))
    return {n.parameter for n in nodes if isinstance(n, ir.Argument | ir.Given)}


def _short_way(
    parameter: ir.Parameter, unpack: ir.Unpack, check: ir.Check
) -> list[str]:
    """Its lines, of which the last opens the block for the general code; or none."""
    name, count = identifier(parameter.name), len(unpack.variables)

    def passes(kind: ir.Type, value: ir.Expr) -> bool:
        known = _knowing(parameter, kind, value, count)
        return (
            kind in parameter.types
            and _given(unpack.value, known) == value
            and all(_given(c.condition, known) == ir.TRUE for c in check.clauses)
        )

    shape = ir.Field(ir.Argument(parameter.name, "tensor"), "shape", "ints")
    if "tensor" in parameter.types:
        if parameter.required and len(parameter.types) == 1 and passes("tensor", shape):
            assignment = f"    {targets_of(unpack)} = {name}.dims"
            return [f"if len({name}.dims) == {count}:", assignment, "else:"]
        return []
    if count > _LONGEST_TUPLE or not passes(
        "ints", ir.Argument(parameter.name, "ints")
    ):
        return []
    entry = name if passes("int", _repeated(parameter, count)) else "None"
    is_tuple = f"type({name}) is tuple and len({name}) == {count}"
    others = (f"type({identifier(v.name)}) is not int" for v in unpack.variables)
    return [
        f"{targets_of(unpack)} = {name} if {is_tuple} else {sequence([entry] * count)}",
        f"if {' or '.join(others)}:",
    ]


def _takes_one_for_all(parameter: ir.Parameter, unpack: ir.Unpack) -> bool:
    value = _repeated(parameter, count := len(unpack.variables))
    known = _knowing(parameter, "int", value, count)
    return "ints" in parameter.types and _given(unpack.value, known) == value


def _repeated(parameter: ir.Parameter, count: int) -> ir.Expr:
    return ir.ListOf((ir.Argument(parameter.name, "int"),) * count, "ints")


def _knowing(
    parameter: ir.Parameter, kind: ir.Type, items: ir.Expr, count: int
) -> _Known:
    """The argument is of this kind, and the list has this many entries."""
    known: dict[ir.Expr, ir.Expr] = {
        ir.Given(parameter.name, other): ir.Const(other == kind, "bool")
        for other in parameter.types
    }
    return known | {build.length(items): build.integer(count)}


def _given(expr: ir.Expr, known: _Known) -> ir.Expr:
    """The expression, folded as far as what is known allows."""
    if expr in known:
        return known[expr]
    match ir.map_children(expr, lambda part: _given(part, known)):
        case ir.If(condition, then, otherwise):
            return build.choose(condition, then, otherwise)
        case ir.Prim("and", args):
            return build.all_of(args)
        case ir.Prim("or", args):
            return build.any_of(args)
        case ir.Prim("not" | "eq" | "ne" as op, args):
            return build.prim(op, *args)
        case other:
            return other
