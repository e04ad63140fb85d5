"""The Python back end: the package `opfit_validators`, a module for each target."""

from importlib.resources import files

from ... import ir
from ..context import Context, banner, render
from .function import format_source, info_name, operator_source
from .names import docstring, literal, sequence

_PACKAGE = "python/opfit_validators"


def emit(context: Context) -> dict[str, str]:
    targets = context.targets
    programs = [program for target in targets for program in target.programs]
    sources = iter(context.map("Python validators", operator_source, programs))
    facts = {fact.name: fact.type for program in programs for fact in program.facts}
    heading = banner(file for target in targets for file in target.files)
    frames = {
        "__init__": render(
            "python/package.py.j2",
            banner=heading,
            modules=literal({target.name: target.identifier for target in targets}),
        ),
        "_facts": render(
            "python/facts.py.j2",
            banner=heading,
            facts=literal(dict(sorted(facts.items()))),
        ),
    }
    operators = {t.identifier: [next(sources) for _ in t.programs] for t in targets}
    frames |= {t.identifier: _frame(t, operators[t.identifier]) for t in targets}
    formatted = context.map("Python modules", format_source, list(frames.values()))

    output = {f"{_PACKAGE}/py.typed": "", **_runtime()}
    for name, frame in zip(frames, formatted, strict=True):
        # Operators are formatted one by one, so that an edit reformats only its own.
        head, marker, tail = frame.partition("\nTARGET = ")
        inserted = "".join(f"\n\n{source}" for source in operators.get(name, []))
        output[f"{_PACKAGE}/{name}.py"] = head + inserted + marker + tail
    return output


def _frame(target: ir.Target, operators: list[str]) -> str:
    return render(
        "python/target.py.j2",
        banner=banner(target.files),
        docstring=docstring(f"Validators for {target.title}."),
        has_operators=bool(operators),
        name=literal(target.name),
        title=literal(target.title),
        complete=target.complete,
        precisions=literal(target.precisions),
        notes=literal(target.notes),
        operators=sequence([info_name(program) for program in target.programs]),
    )


def _runtime() -> dict[str, str]:
    """A copy of the runtime, so that the package stands alone."""
    return {
        f"{_PACKAGE}/runtime/{module.name}": render(
            "python/copy.py.j2",
            banner=banner([f"opfit_codegen/runtime/{module.name}"]),
            text=module.read_text("utf-8"),
        )
        for module in files("opfit_codegen.runtime").iterdir()
        if module.name.endswith(".py")
    }
