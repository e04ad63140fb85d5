"""IR statements as lines of Python, before black lays them out."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from ... import ir
from ...ir import build
from .expressions import Translator
from .names import identifier, literal, sequence

_NAME = re.compile(r"[A-Za-z][\w.]*")


def write(body: Sequence[ir.Statement], code: Translator) -> Iterator[str]:
    for condition, run in groupby(body, lambda found: _choice_of(found, code)):
        statements = list(run)
        if condition and len(statements) > 1:
            yield from _write_choice(condition, statements, code)
        else:
            yield from _write_each(statements, code)


def _write_each(body: Sequence[ir.Statement], code: Translator) -> Iterator[str]:
    for statement in body:
        match statement:
            case ir.Let(variable, value):
                yield f"{identifier(variable.name)} = {code.value(value)}"
            case ir.Unpack(variables, value):
                entries = code.entries(value, len(variables))
                # Linters ask that each name be read only if its entry is written out.
                if variables[1:] and entries == sequence(["0"] * len(variables)):
                    entries = f"(0,) * {len(variables)}"
                yield f"{targets_of(statement)} = {entries}"
            case ir.Check():
                for key, clause in _keyed(statement).items():
                    yield from _clause(key, clause, code)
            case ir.When(condition, inner):
                yield f"if {code.test(condition)}:"
                yield from (
                    f"    {line}" for line in write(inner, code.given(condition))
                )


def _choice_of(statement: ir.Statement, code: Translator) -> ir.Expr | None:
    """The known condition by which the statement picks one of two integers, if it does."""
    match statement:
        case ir.Let(_, ir.If(condition, type="int")) if not code.uncertain(condition):
            return condition
    return None


def _write_choice(
    condition: ir.Expr, lets: Sequence[ir.Statement], code: Translator
) -> Iterator[str]:
    """One `if` for several statements that `_choice_of` gives this condition for."""
    for head, side in (f"if {code.test(condition)}:", "then"), ("else:", "otherwise"):
        yield head
        inner = code.given(condition if side == "then" else build.negate(condition))
        for let in lets:
            assert isinstance(let, ir.Let)
            value = inner.value(getattr(let.value, side))
            yield f"    {identifier(let.variable.name)} = {value}"


def targets_of(unpack: ir.Unpack) -> str:
    names = [identifier(variable.name) for variable in unpack.variables]
    return f"({names[0]},)" if len(names) == 1 else ", ".join(names)


def messages(body: tuple[ir.Statement, ...]) -> dict[str, str]:
    """Each clause's message by its key, with braces where the values go."""
    return {
        key: "".join(map(_template, clause.message))
        for check, _ in ir.flatten(body)
        if isinstance(check, ir.Check)
        for key, clause in _keyed(check).items()
    }


def _template(part: str | ir.Expr) -> str:
    return part.replace("{", "{{").replace("}", "}}") if isinstance(part, str) else "{}"


def _keyed(check: ir.Check) -> dict[str, ir.Clause]:
    """`kernel/KH`, or `kernel/1` where the subjects don't tell the clauses apart."""
    rule, clauses = check.rule, check.clauses
    if len(clauses) == 1:
        return {rule: clauses[0]}
    named = {f"{rule}/{c.subject}": c for c in clauses if _NAME.fullmatch(c.subject)}
    numbered = {f"{rule}/{number}": c for number, c in enumerate(clauses, 1)}
    return named if len(named) == len(clauses) else numbered


def _clause(key: str, clause: ir.Clause, code: Translator) -> Iterator[str]:
    ways = build.parts("or", clause.condition)
    settled = build.any_of(way for way in ways if not code.uncertain(way))
    unsettled = build.any_of(way for way in ways if code.uncertain(way))
    failing = code.given(build.negate(settled))
    values = [part for part in clause.message if not isinstance(part, str)]
    arguments = [literal(key), *map(failing.value, values)]
    if not _hangs_on_first(unsettled, values, code):
        arguments.append(f"holds={failing.value(unsettled)}")
    if test := code.fails(settled, unsettled):
        yield f"if {test}:"
    yield f"{'    ' * bool(test)}rt.doubt(doubts, {', '.join(arguments)})"


def _hangs_on_first(
    condition: ir.Expr, values: list[ir.Expr], code: Translator
) -> bool:
    """Whether the condition is unknown exactly when the first value is."""
    first = values[0] if values and values[0].type in ("int", "real", "bool") else None
    if condition == ir.FALSE:
        return first is None or not code.uncertain(first)
    match condition:
        case ir.Prim("and" | "or" | "not", parts):
            return all(
                p != ir.FALSE and _hangs_on_first(p, values, code) for p in parts
            )
        case ir.Prim("eq" | "ne" | "lt" | "le" | "gt" | "ge", sides):
            return [side for side in sides if code.uncertain(side)] == [first]
    return condition == first
