"""Lowers a parameter's pattern to names and a test of its length and entries."""

from collections.abc import Mapping
from typing import NamedTuple

from .. import ir
from ..base.diagnostics import fault
from ..ir import build
from ..syntax import model as m
from . import printing, prose
from . import values as v
from .comparisons import equal
from .scope import Scope
from .values import Term


class Match(NamedTuple):
    subject: ir.Expr
    clauses: list[ir.Clause]
    requirement: ir.Requirement


def match_pattern(
    parameter: str, kind: m.Kind, options: Mapping[ir.Type, v.Single], scope: Scope
) -> Match:
    pattern = kind.pattern or ()
    loose = [i for i, p in enumerate(pattern) if isinstance(p, m.Starred | m.IfPresent)]
    if len(loose) > 1 or any(isinstance(p, m.IfPresent) for p in pattern[1:]):
        raise fault(kind.at, "a pattern takes one `*rest`, or one `B?` at its start")
    whole = options[v.KINDS[kind.name.id]]
    if isinstance(whole, v.TensorValue):
        assert whole.shape
        subject, items = f"{parameter}.shape", Term(whole.shape.expr, whole.needs)
    else:
        subject, items = parameter, whole
    items = scope.narrowed(items)
    rule_scope = scope.but(absent_holds=True)

    count = len(pattern) - len(loose)
    length = build.length(items.expr)
    number = options.get("int") if isinstance(whole, Term) else None
    lengths, entries = [count + 1, count] if loose else [count], items
    if isinstance(number, Term) and not loose:
        lengths, entries = [count, 1], _repeated(number, items, count, scope)
    fits = build.any_of(build.prim("eq", length, build.integer(n)) for n in lengths)
    if loose and isinstance(pattern[loose[0]], m.Starred):
        fits = build.prim("ge", length, build.integer(count)) if count else ir.TRUE
    bound = _entries(pattern, loose, entries, scope)
    form = m.Items(at=kind.at, items=pattern)
    written = prose.plain(prose.noun(form, scope))
    message = (f"{subject} is ", items.expr, f"; expected {written}")
    clauses = [ir.Clause(rule_scope.settle(fits, items.needs), message)]
    for node, actual in bound:
        wanted = scope.evaluate_as(node, actual.expr.type)
        truth = build.any_of([build.negate(fits), equal(actual.expr, wanted.expr)])
        where: tuple[str | ir.Expr, ...] = ()
        if v.constant(wanted) is None:
            part = prose.plain(prose.noun(node, scope))
            lead = ", which is " if part == written else f", where {part} is "
            where = lead, wanted.expr
        needs = v.joined(actual.needs, wanted.needs)
        clauses.append(ir.Clause(rule_scope.settle(truth, needs), (*message, *where)))
    text = printing.text(form, scope)
    requirement = ir.Requirement(
        f"{subject} matches {text}", ("", subject, " must be of the form ", text)
    )
    return Match(items.expr, clauses, requirement)


def _repeated(number: Term, items: Term, count: int, scope: Scope) -> Term:
    """One integer, or a list of one, standing for every entry."""
    listed = items.expr
    if count > 1:
        first = ir.ListOf((build.entry(listed, build.integer(0)),) * count, "ints")
        single = build.prim("eq", build.length(listed), build.integer(1))
        listed = build.choose(single, first, listed)
    if scope.assuming(build.negate(v.presence(number))).remaining(items.needs):
        zeros = ir.ListOf((build.integer(0),) * count, "ints")
        listed = build.choose(v.presence(items), listed, zeros)
    spread = Term(ir.ListOf((number.expr,) * count, "ints"), number.needs)
    either: Term = scope.narrowed(v.fallback(spread, Term(listed, items.needs)))
    return either


def _entries(
    pattern: tuple[m.Expr, ...], loose: list[int], items: Term, scope: Scope
) -> list[tuple[m.Expr, Term]]:
    """Binds the pattern's new names, and returns the entries that must equal others."""
    builder, source = scope.builder, items.expr
    if not any(isinstance(p, m.IfPresent) or _binds(p, scope) for p in pattern):
        return [(m.Items(at=pattern[0].at, items=pattern), items)] if pattern else []
    nodes = [
        p.operand if isinstance(p, m.Starred | m.IfPresent) else p for p in pattern
    ]
    names = [n.id if isinstance(n, m.Name) and n.id != "_" else "entry" for n in nodes]
    length = build.length(source)
    needs = [items.needs] * len(pattern)
    before = set(builder.taken)
    if not loose:
        exprs = builder.unpack(names, source)
    elif isinstance(pattern[0], m.IfPresent):
        present = build.prim("eq", length, build.integer(len(pattern)))
        padded = build.concat(ir.ListOf((build.integer(1),), "ints"), source)
        exprs = builder.unpack(names, build.choose(present, source, padded))
        needs[0] = v.joined(items.needs, (present,))
    else:
        star, after = loose[0], len(pattern) - loose[0] - 1
        start, stop = build.integer(star), build.integer(-after) if after else length
        exprs = builder.unpack(
            names[:star], build.part(source, build.integer(0), start)
        )
        exprs.append(builder.let(names[star], build.part(source, start, stop)))
        exprs += builder.unpack(names[star + 1 :], build.part(source, stop, length))

    fixed = []
    for node, expr, need in zip(nodes, exprs, needs, strict=True):
        if isinstance(expr, ir.Var) and expr.name not in before:
            builder.silencing.narrow(expr)
        if isinstance(node, m.Name) and _binds(node, scope):
            scope.bind(node, Term(expr, need))
            constant = scope.namespace.find(m.Constant, node.id)
            if constant and constant[1] is scope.namespace:
                message = f"this names the entry, and doesn't hold it to the constant {node.id}"
                builder.suspects.suspect("hidden-constant", node.at, message)
        else:
            fixed.append((node, Term(expr, need)))
    return fixed


def _binds(entry: m.Expr, scope: Scope) -> bool:
    name = entry.operand if isinstance(entry, m.Starred) else entry
    return isinstance(name, m.Name) and name.id not in scope.names
