"""Runs the compiler: from a spec folder to an output folder."""

import gc
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .base.cache import cache_folder, mark_used, prune_once
from .base.digests import compiler_digest, digest
from .base.sources import read_sources
from .base.workers import Progress, collector_paused
from .emit import output
from .emit.manifest import read_manifest
from .runtime.errors import OpfitError, unknown_name

BACK_ENDS = ("python", "c", "vectors", "docs", "tpulang")
"""Each is a module of `emit`, and the folder of the output that it writes."""


def generate(
    spec: Path,
    out: Path,
    back_ends: Sequence[str] = BACK_ENDS,
    check: bool = False,
    progress: Progress | None = None,
    target: str | None = None,
    warn: Callable[[str], None] | None = None,
) -> output.Changes:
    """Updates the output folder, or with `check` only says what would change.

    `check` trusts nothing that the folder says of itself. With a `target`, the other
    targets' vectors are left as they are.
    """
    started, inputs = time.time(), _inputs(spec)
    parts = back_ends if check else _outdated(out, back_ends, inputs)
    earlier = None if check else out
    files = _emit(spec, parts, target, warn, progress=progress, earlier=earlier)
    whole = [part for part in parts if not (target and part == "vectors")]
    changes = output.plan(out, files, whole, inputs)
    if not check:
        output.clear_scratch(out, before=started)
        output.apply(out, changes)
    return changes


def cached_output(
    spec: Path,
    back_ends: Sequence[str],
    progress: Progress | None = None,
    target: str | None = None,
) -> Path:
    """An output folder in the cache, built unless it is there and whole."""
    inputs = _inputs(spec)
    folder = cache_folder() / "output" / digest(inputs, sorted(back_ends), target)

    def is_whole() -> bool:
        with suppress(OpfitError, OSError):
            return not _outdated(folder, back_ends, inputs)
        return False

    mark_used(folder)
    if not is_whole():
        files = _emit(spec, back_ends, target, progress=progress, for_reading=False)
        prune_once(cache_folder())
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            built = Path(scratch, "output")
            output.apply(built, output.plan(built, files, back_ends, inputs))
            if folder.exists() and not is_whole():
                shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):  # Another process built it first.
                built.rename(folder)
    return folder


def _inputs(spec: Path) -> str:
    sources = [(source.name, source.text) for source in read_sources(spec)]
    return digest(compiler_digest(), sources)


def _outdated(out: Path, parts: Sequence[str], inputs: str) -> list[str]:
    manifest = read_manifest(out)
    return [part for part in parts if not manifest.is_current(out, part, inputs)]


@collector_paused(gc.freeze)  # Not even at exit, which would double a short run.
def _emit(
    spec: Path,
    parts: Sequence[str],
    target: str | None,
    warn: Callable[[str], None] | None = None,
    **options: Any,
) -> dict[str, str]:
    """Every generated file's text, by its path in the output folder."""
    if not parts and not target:
        return {}
    # Imported late, since finding that nothing changed takes less time than this.
    from .lower.compile import compile_spec
    from .syntax.parse import read_folder

    compiled = compile_spec(parsed := read_folder(spec))
    if warn:
        from .traps import find_traps

        for trap in find_traps(parsed, compiled):
            warn(str(trap))
    targets = {found.name: found for found in compiled.targets}
    if target and target not in targets:
        raise OpfitError(unknown_name("target", target, targets))
    from .emit.context import Context

    context = Context(tuple(targets.values()), warn=warn, **options)
    files: dict[str, str] = {}
    for part in parts:
        given = context
        if target and part == "vectors":
            given = replace(context, targets=(targets[target],))
        files |= import_module(f"{__package__}.emit.{part}").emit(given)
    return files
