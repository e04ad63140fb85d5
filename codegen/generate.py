"""Runs the compiler: from a spec folder to an output folder."""

import hashlib
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from . import output
from .cache import cache_folder, compiler_hash
from .compile import compile_specs
from .emit.context import Context, Progress

BACK_ENDS = ("python", "c")
"""Each is a module of `emit`, and the folder of the output that it writes."""


def build(
    spec: Path, back_ends: Sequence[str] = BACK_ENDS, progress: Progress | None = None
) -> dict[str, str]:
    """Every generated file's text, by its path in the output folder."""
    context = Context(compile_specs(spec))
    if progress:
        context.progress = progress
    files: dict[str, str] = {}
    for name in back_ends:
        files |= import_module(f"{__package__}.emit.{name}").emit(context)
    return files


def generate(
    spec: Path,
    out: Path,
    back_ends: Sequence[str] = BACK_ENDS,
    check: bool = False,
    progress: Progress | None = None,
) -> output.Changes:
    """Updates the output folder; with `check`, only says what would change."""
    changes = output.plan(out, build(spec, back_ends, progress), back_ends)
    if not check:
        output.apply(out, changes)
    return changes


def cached_output(spec: Path, back_ends: Sequence[str]) -> Path:
    """An output folder in the cache, built unless these specs were built before."""
    digest = hashlib.sha256(f"{compiler_hash()} {sorted(back_ends)}".encode())
    for file in sorted(path for path in spec.rglob("*.op") if path.is_file()):
        digest.update(repr((file.relative_to(spec).parts, file.read_bytes())).encode())
    folder = cache_folder() / "output" / digest.hexdigest()[:24]
    if not (folder / output.MANIFEST).exists():
        generate(spec, folder, back_ends)
    return folder
