"""The front end as a whole: from spec files to lowered targets."""

import keyword
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import opfit_spec

from .. import ir
from ..base.diagnostics import Diagnostic, SourceFile, SpecError, collecting, fault
from ..base.sources import read_sources
from ..syntax import model as m
from ..syntax.library import Library
from ..syntax.parse import parse, read_folder
from ..syntax.resolve import Namespace
from .functions import BUILT_IN
from .program import check_constant, lower_program
from .suspects import Suspects
from .target import lower_target

BUNDLED = Path(opfit_spec.__file__).resolve().parent
_PACKAGE_NAMES = {
    "callerror", "compare", "errata", "finding", "get_target", "names", "operator", "readme",
    "result", "rule", "runtime", "support", "target", "targets", "tensor", "validate",
}  # fmt: skip


class Spec(NamedTuple):
    targets: tuple[ir.Target, ...]
    """Those that the files declare, by name."""
    unlimited: tuple[ir.Program, ...]
    """The operators that no target limits."""
    namespace: Namespace
    suspects: Suspects


@cache
def _bundled() -> Namespace:
    return Library(read_sources(BUNDLED, bundled=True))


def compile_specs(folder: Path) -> tuple[ir.Target, ...]:
    return compile_spec(read_folder(folder)).targets


def compile_text(text: str, name: str = "spec.op") -> tuple[ir.Target, ...]:
    return compile_spec([parse(SourceFile(name, name, text))]).targets


def compile_spec(files: Sequence[m.File], allow_shared_names: bool = False) -> Spec:
    """Raises SpecError with every fault."""
    namespace, suspects = Namespace(files, _bundled), Suspects()
    faults = list(namespace.faults)
    targets: list[ir.Target] = []
    for function in namespace.own(m.Function):
        if function.name.id in BUILT_IN:
            faults.append(Diagnostic(function.at, f"{function.name.id!r} is built in"))
    for constant in namespace.own(m.Constant):
        with collecting(faults):
            check_constant(constant, namespace, suspects)
    for target in sorted(namespace.own(m.Target), key=lambda found: found.name.id):
        with collecting(faults):
            targets.append(lower_target(target, namespace, faults, suspects))
            _check_distinct(targets, target)
    unlimited = []
    lowered = {program.operator for target in targets for program in target.programs}
    for operator in namespace.own(m.Operator):
        if operator.name.id not in lowered:
            with collecting(faults):
                unlimited.append(lower_program(operator, namespace, suspects))
    faults += _fact_conflicts(targets)
    if not allow_shared_names:
        faults += [found for t in targets for found in _name_conflicts(t.programs)]

    syntax_faults = [found for file in files for found in file.faults]
    if syntax_faults or faults:
        # A name may be missing only because its text didn't parse.
        lost = {word for file in files for word in re.findall(r"[\w-]+", file.skipped)}
        raise SpecError(syntax_faults + [f for f in faults if f.missing not in lost])
    return Spec(tuple(targets), tuple(unlimited), namespace, suspects)


def _check_distinct(targets: list[ir.Target], last: m.Target) -> None:
    """Targets name files and C symbols, where case and `-` against `_` are lost."""
    identifier = targets[-1].identifier
    if keyword.iskeyword(identifier) or identifier.lower() in _PACKAGE_NAMES:
        raise fault(last.at, "this name is taken in generated packages; choose another")
    names = [name for target in targets for name in (target.name, *target.aliases)]
    for name in (last.name.id, *targets[-1].aliases):
        if names.count(name) > 1:
            raise fault(last.at, f"two targets are called {name}")
    for other in targets[:-1]:
        if other.identifier.lower() == targets[-1].identifier.lower():
            raise fault(
                last.at, f"this name is too like that of the target {other.name}"
            )


def _name_conflicts(programs: Sequence[ir.Program]) -> Iterator[Diagnostic]:
    owners: dict[str, ir.Program] = {}
    for program in programs:
        for name in (program.name, *(spelling.name for spelling in program.spellings)):
            owner = owners.setdefault(name, program)
            if owner is not program:
                yield Diagnostic(
                    program.at,
                    f"the name {name!r} is claimed by two operators on {program.target}:"
                    f" {owner.operator} and {program.operator}",
                )


def _fact_conflicts(targets: list[ir.Target]) -> Iterator[Diagnostic]:
    kinds: dict[str, ir.Type] = {}
    for program in (program for target in targets for program in target.programs):
        for fact in program.facts:
            if kinds.setdefault(fact.name, fact.type) != fact.type:
                yield Diagnostic(
                    program.at, f"the fact {fact.name!r} has another kind elsewhere"
                )
