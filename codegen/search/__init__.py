"""Finds calls that meet conditions written in the IR.

There is one search, `finder.Finder`. It starts from a call that is known, and changes one
value at a time until the conditions hold (`repair`, on a `graph` of the solver's terms).
Where that fails it asks z3, which finds a call or proves that there is none. The
interpreter confirms every call (`trial`). Effort is counted in steps and not in seconds,
so every machine finds the same calls.

It has two users. `inquiry` answers the questions of lint and diff. `search` takes a
program and gives its edge vectors: for `require kernel: KH in 1..31`, `aims` asks for
calls on which moving the 31 by one changes the rule's answer, and those have a KH of 31
and of 32. An edge that is neither found nor shown not to exist is reported as unfound.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from .. import ir
from ..base.diagnostics import fault
from ..base.digests import work_digest
from ..base.workers import Workers
from .search import find_vectors
from .subexpressions import EQUALITIES, NUMBERS, ORDERINGS

Call = dict[str, Any]
MAX_RULES = 300
MAX_COMPARISONS = 2_500
_FOLLOWED = ("bool", *NUMBERS)
"""The types of the names in which the search looks for comparisons."""


class Edges(NamedTuple):
    vectors: list[Call]
    """Each has `id`, `expect`, `breaks`, `expect_outputs` and `why`. The first is a
    plain call, which is supported if any is."""
    unfound: list[str]
    """The edges that the effort ran out on, such as `kernel (KH)`."""


def edge_vectors(
    targets: Sequence[ir.Target], workers: Workers
) -> dict[tuple[str, str], Edges]:
    """By the names of target and program."""
    programs = [(t, program) for t in targets for program in t.programs]
    for _, program in programs:
        _check_size(program)
    work = [(anonymous(program), _precision(t)) for t, program in programs]
    found = workers.map("Finding edge cases", find_vectors, work)
    return {
        (program.target, program.name): Edges(
            [_named(program, vector) for vector in edges["vectors"]], edges["unfound"]
        )
        for (_, program), edges in zip(programs, found, strict=True)
    }


def _check_size(program: ir.Program) -> None:
    """Each comparison gives vectors, and each vector is judged by all: that is a square."""
    comparisons = _comparisons(program)
    sizes = ("rules", len(program.rules), MAX_RULES), (
        "comparisons",
        comparisons,
        MAX_COMPARISONS,
    )
    for what, size, most in sizes:
        if size > most:
            raise fault(
                program.at,
                f"{program.name} has {size:,} {what} on {program.target}, and vectors are"
                f" found for at most {most:,}; shorten it, or generate --only python --only c",
            )


def _comparisons(program: ir.Program) -> int:
    """With names written out, as the search visits a comparison once for each use."""
    named: dict[str, int] = {}

    def weight(node: ir.Expr) -> int:
        match node:
            case ir.Var(name):
                return named.get(name, 0)
            case ir.Prim("member", args):
                return len(args) - 1
        return isinstance(node, ir.Prim) and node.op in (*ORDERINGS, *EQUALITIES)

    def within(*roots: ir.Expr) -> int:
        return sum(weight(node) for root in roots for node in ir.walk(root))

    total = 0
    for statement, conditions in ir.flatten(program.body):
        if isinstance(statement, ir.Check):
            total += within(*conditions, *(c.condition for c in statement.clauses))
        elif isinstance(statement, ir.Let) and statement.value.type in _FOLLOWED:
            named[statement.variable.name] = within(statement.value)
        else:
            total += within(statement.value)
    return total


def origin(program: ir.Program, target: ir.Target) -> str:
    """A digest of all that decides a program's vectors."""
    return work_digest(find_vectors, (anonymous(program), _precision(target)))


def anonymous(program: ir.Program) -> ir.Program:
    """Without its names and prose, so that like operators share one search."""
    rules = tuple(
        replace(
            rule,
            id=rule.name,
            basis="documented",
            source="",
            requirements=(),
            reason="",
            page="",
            hint="",
        )
        for rule in program.rules
    )
    prose: dict[str, Any] = dict.fromkeys(
        (
            "target",
            "name",
            "operator",
            "summary",
            "family",
            "source",
            "reason",
            "eager",
        ),
        "",
    )
    prose |= dict.fromkeys(
        ("files", "spellings", "definitions", "notes", "emitted"), ()
    )
    return replace(program, rules=rules, basis="documented", emits="", **prose)


def _precision(target: ir.Target) -> str:
    return target.precisions[0] if target.precisions else "float32"


def _named(program: ir.Program, vector: Call) -> Call:
    ids = {rule.name: rule.id for rule in program.rules}
    return {
        "id": "",
        "target": program.target,
        "op": program.name,
        **vector,
    } | {
        "id": f"{program.target}/{program.name}/{vector['id']}",
        "breaks": [ids[name] for name in vector["breaks"]],
    }
