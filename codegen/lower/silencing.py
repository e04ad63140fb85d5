"""Works out which `valid` rules silence which later rules: those that read alike."""

from collections.abc import Iterable

from .. import ir

Path = tuple[str, ...]
"""A part of a call, such as ("input", "shape", "H"). A path covers its extensions."""


class Silencing:
    def __init__(self) -> None:
        self._paths: dict[str, set[Path]] = {}
        self._guards: list[tuple[str, set[Path]]] = []

    def bind(self, variables: Iterable[ir.Var], value: ir.Expr) -> None:
        paths = self.reads(value)
        self._paths.update({variable.name: paths for variable in variables})

    def narrow(self, variable: ir.Var) -> None:
        """Marks a pattern's variable as one entry of what it was taken from."""
        self._paths[variable.name] = {
            (*p, variable.name) for p in self._paths[variable.name]
        }

    def reads(self, *exprs: ir.Expr) -> set[Path]:
        paths: set[Path] = set()
        for expr in exprs:
            match expr:
                case ir.Var():
                    paths |= self._paths.get(expr.name, set())
                case ir.Prim("len", (ir.Field(ir.Argument(name), "shape"),)):
                    paths.add((name, "shape", "#rank"))
                case ir.Field(ir.Argument(name), field):
                    paths.add((name, field))
                case ir.Argument(name):
                    paths.add((name,))
                case ir.Requested(position, field):
                    paths.add((f"#{position}", field))
                case _:
                    paths |= self.reads(*ir.children(expr))
        return paths

    def guard(self, rule: str, paths: set[Path]) -> None:
        self._guards.append((rule, paths))

    def silencers(self, paths: set[Path]) -> tuple[str, ...]:
        return tuple(
            rule
            for rule, guarded in self._guards
            if any(a[: len(b)] == b[: len(a)] for a in paths for b in guarded)
        )
