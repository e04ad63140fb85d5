"""Finds the rules that two programs state alike, which need no search.

Each distinct expression gets a number, and a variable gets that of its value. So two
conditions have one number if they differ only in their variables' names.
"""

from dataclasses import replace

from .. import ir
from .pair import Side


class _Numbering:
    def __init__(self, *sides: Side) -> None:
        self._numbers: dict[object, ir.Var] = {}
        self._variables: dict[str, ir.Var] = {}
        for side in sides:
            for statement, _ in ir.flatten(side.program.body):
                if isinstance(statement, ir.Let):
                    self._variables[statement.variable.name] = self.of(statement.value)
                elif isinstance(statement, ir.Unpack):
                    self._bind(statement.variables, self.of(statement.value))

    def of(self, expr: ir.Expr, depth: int = 0) -> ir.Var:
        """`depth` tells apart the variables of nested loops."""
        if isinstance(expr, ir.Var):
            return self._variables[expr.name]
        if isinstance(expr, ir.Loop):
            depth += 1
            expr = replace(expr, variables=self._bind(expr.variables, depth))
        return self._number(ir.map_children(expr, lambda part: self.of(part, depth)))

    def _bind(self, variables: tuple[ir.Var, ...], key: object) -> tuple[ir.Var, ...]:
        for position, variable in enumerate(variables):
            number = self._number((key, position, len(variables)))
            self._variables[variable.name] = number
        return tuple(self._variables[variable.name] for variable in variables)

    def _number(self, key: object) -> ir.Var:
        return self._numbers.setdefault(key, ir.Var(str(len(self._numbers)), "int"))


def rules_alike(a: Side, b: Side) -> list[set[str]]:
    """For each side, its rules that fail and succeed just when one of the other's does."""
    number = _Numbering(a, b).of
    first, second = (
        {r: (number(side.fails[r]), number(side.succeeds[r])) for r in side.fails}
        for side in (a, b)
    )
    common = set(first.values()) & set(second.values())
    return [{rule for rule in own if own[rule] in common} for own in (first, second)]
