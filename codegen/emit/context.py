"""What every back end is given: the targets, templates, a cache and a progress bar."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from .. import ir
from ..base.workers import Workers
from .manifest import BANNER_MARK


@cache
def _templates() -> jinja2.Environment:
    """`c/call.h.j2` is the template `call.h.j2` of the back end `c`."""
    folders = Path(__file__).parent.glob("*/templates")
    return jinja2.Environment(
        loader=jinja2.PrefixLoader(
            {folder.parent.name: jinja2.FileSystemLoader(folder) for folder in folders}
        ),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def banner(sources: Iterable[str]) -> list[str]:
    """The lines that head a generated file, without comment marks."""
    names = sorted(set(sources))
    if len(names) > 3:
        names = sorted({n.split("/")[0] + "/" if "/" in n else n for n in names})
    return [
        BANNER_MARK,
        f"Source: {', '.join(ascii(name)[1:-1] for name in names)}",
    ]


@dataclass
class Context(Workers):
    targets: tuple[ir.Target, ...]
    for_reading: bool = True
    """False where the output is only to be run, so that its layout doesn't matter."""
    earlier: Path | None = None
    """An output folder whose vectors may be kept, if they are still the right ones."""
    warn: Callable[[str], None] | None = None
    """Told what the user should know, though it stops nothing."""
