"""The vectors back end: targets in, the package `opfit_vectors` out.

For each target it holds a `.jsonl` file of the edge vectors that `search` finds
(`records`), and a module that serves them and varies them without end. The modules
here whose names start with an underscore are that package's own, and are copied into it.
"""

import json
from importlib.resources import files
from typing import Any

from ..context import Context, banner, render
from ..formatting import format_source
from ..python.names import docstring, literal
from .records import PACKAGE, edge_records

_COPIED = ("_arrays.py", "_generator.py", "_program.py", "_variation.py")


def emit(context: Context) -> dict[str, str]:
    records = edge_records(context, context.targets)
    heading = banner(["the compiler's templates"])
    output = {
        "py.typed": "",
        "__init__.py": render("vectors/package.py.j2", banner=heading),
    }
    for name in _COPIED:
        output[name] = render(
            "python/copy.py.j2",
            banner=banner([f"opfit_codegen/emit/vectors/{name}"]),
            text=files(__name__).joinpath(name).read_text("utf-8"),
        )
    modules = [
        render(
            "vectors/target.py.j2",
            banner=banner(target.files),
            docstring=docstring(
                f"Test vectors for {target.title}. Run it with --help."
            ),
            name=literal(target.name),
        )
        for target in context.targets
    ]
    formatted = context.map("Vector generators", format_source, modules)
    for target, module in zip(context.targets, formatted, strict=True):
        lines: list[Any] = [banner(target.files)]
        for program in target.programs:
            lines += records[target.name, program.name]
        heads = (records[target.name, program.name][0] for program in target.programs)
        if context.warn and (ops := [head["op"] for head in heads if head["unfound"]]):
            others = f" and {len(ops) - 1} more" if ops[1:] else ""
            context.warn(
                f"{target.name}: no vector found for some edges of {ops[0]}{others};"
                " `opfit vectors` names them"
            )
        output[f"{target.identifier}.py"] = module
        output[f"{target.name}.jsonl"] = "".join(
            json.dumps(line, separators=(",", ":")) + "\n" for line in lines
        )
    return {f"{PACKAGE}/{name}": text for name, text in output.items()}
