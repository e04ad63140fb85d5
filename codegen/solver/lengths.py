"""Reaches past a search's bounds, to the long lists that a condition asks for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .. import ir
from .bounds import Bounds

_LONGEST_TRIED = 10_000
_UNIT = {"dtype": "float32", "shape": [1]}
_MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}
_LEAST_EXCESS = {
    ("gt", True): 1, ("ge", True): 0, ("eq", True): 0,
    ("le", False): 1, ("lt", False): 0, ("ne", False): 0,
}  # fmt: skip
"""By how much a length must pass a constant, for a comparison to have a truth value."""


def wanted_lengths(
    condition: ir.Expr, values: Mapping[str, ir.Expr], bounds: Bounds
) -> set[int]:
    """The lengths beyond the bounds that could make the condition true."""
    limits = {"tensors": bounds.tensors, "subscripts": bounds.subscripts}
    wanted: set[int] = set()
    seen: set[tuple[int, bool]] = set()
    pending = [(condition, True)]
    while pending:
        node, truth = pending.pop()
        if (id(node), truth) in seen:
            continue
        seen.add((id(node), truth))
        match node:
            case ir.Var(name) if name in values:
                pending.append((values[name], truth))
            case ir.Prim("and" | "or" | "surely" | "not", operands):
                pending += [(part, truth != (node.op == "not")) for part in operands]
            case _:
                pending += [(c, t) for c in ir.children(node) for t in (True, False)]
        if isinstance(node, ir.Prim) and node.op in _MIRRORED:
            sides = [
                values.get(a.name, a) if isinstance(a, ir.Var) else a for a in node.args
            ]
            for op, pair in ((node.op, sides), (_MIRRORED[node.op], sides[::-1])):
                match pair, _LEAST_EXCESS.get((op, truth)):
                    case [ir.Prim("len", (items,)), ir.Const(int(n))], int(excess):
                        if n + excess > limits.get(items.type, bounds.length):
                            wanted.add(n + excess)
    return wanted


def stretched(
    call: Mapping[str, Any], length: int, parameters: Sequence[ir.Parameter]
) -> Iterator[dict[str, Any]]:
    """The call with one list or shape at this length, and then with every shape.

    Some of them pass an argument of the wrong kind.
    """
    if length > _LONGEST_TRIED:
        return
    args = call["args"]
    for name in (parameter.name for parameter in parameters):
        value = args.get(name, _UNIT)
        entries = value if isinstance(value, list) else []
        longer = (
            entries + [filler] * (length - len(entries))
            for filler in (*entries[-1:], 1, _UNIT)
        )
        for changed in (_widened(value, length), *longer):
            yield {**call, "args": {**args, name: changed}}
    yield {**call, "args": {name: _widened(v, length) for name, v in args.items()}}


def shrunk(value: Any) -> Any:
    """A call, or a part of one, with every size 1: a long list of them is still small."""
    if isinstance(value, list):
        return [shrunk(entry) for entry in value]
    if not isinstance(value, dict):
        return value
    if "dtype" in value and "shape" in value:
        return {**value, "shape": [1] * len(value["shape"])}
    return {key: shrunk(part) for key, part in value.items()}


def _widened(value: Any, rank: int) -> Any:
    if isinstance(value, list):
        return [_widened(entry, rank) for entry in value]
    if isinstance(value, dict):
        return {**value, "shape": [1] * (rank - len(value["shape"])) + value["shape"]}
    return value


def unbounded(
    program: ir.Program, conditions: Mapping[str, ir.Expr]
) -> tuple[ir.Program, dict[str, ir.Expr]]:
    """With a free number for each argument's length, so that no bound is in its way.

    This allows more than calls can do, so only "unsat" means anything.
    """
    lengths: dict[ir.Expr, ir.Fact] = {}

    def freed(expr: ir.Expr) -> ir.Expr:
        match expr:
            case ir.Prim("len", (ir.Argument() | ir.Field(ir.Argument()),)):
                return lengths.setdefault(expr, ir.Fact(f"#{len(lengths)}", "int"))
        return ir.map_children(expr, freed)

    statements = (statement for statement, _ in ir.flatten(program.body))
    body = tuple(
        replace(s, value=freed(s.value))
        for s in statements
        if not isinstance(s, ir.Check)
    )
    loose = {name: freed(condition) for name, condition in conditions.items()}
    for length in lengths.values():
        loose[length.name] = ir.Prim("ge", (length, ir.Const(0, "int")), "bool")
    facts = (ir.FactInfo(length.name, "int", "") for length in lengths.values())
    return replace(program, body=body, facts=(*program.facts, *facts)), loose
