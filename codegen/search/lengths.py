"""Reaches past a search's bounds, to the long lists that a condition asks for."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from .. import ir
from ..runtime.tensor import MAX_RANK
from ..solver import Bounds

_LONGEST_TRIED = 4097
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


def padded(args: dict[str, Any], length: int) -> Iterator[dict[str, Any]]:
    """With longer shapes, longer lists, or both. An output may have more axes or fewer."""
    if not 0 < length <= _LONGEST_TRIED:
        return
    lists = [name for name, value in args.items() if isinstance(value, list)]
    ranks = {
        n: len(value["shape"]) for n, value in args.items() if isinstance(value, dict)
    }
    deepest = [name for name in ranks if ranks[name] == max(ranks.values())]
    holders = [name for name in lists if any(isinstance(e, dict) for e in args[name])]
    shaped = [[], deepest + holders, *([name] for name in ranks), [*ranks, *holders]]
    seen = [args]
    sizes = length, length + 1, length - 1, length - 2
    for size in sizes[: 2 if length > MAX_RANK else None]:
        for listed in [[], *([name] for name in lists), lists]:
            for tensors in shaped if size <= MAX_RANK else [[]]:
                longer = {
                    name: _pad(value, size * (name in tensors), size * (name in listed))
                    for name, value in args.items()
                }
                if longer not in seen:
                    seen.append(longer)
                    yield longer


def _pad(value: Any, shapes: int, lists: int) -> Any:
    if isinstance(value, dict):
        return {**value, "shape": value["shape"] + [1] * (shapes - len(value["shape"]))}
    if not isinstance(value, list) or not value:
        return value
    entries = [_pad(entry, shapes, 0) for entry in value]
    if all(axis in entries for axis in range(len(entries))):  # An order of axes.
        return entries + list(range(len(entries), lists))
    filler = 1 if isinstance(entries[-1], int) else entries[-1]
    return entries + [filler] * (lists - len(entries))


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
