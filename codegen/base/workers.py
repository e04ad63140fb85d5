"""Runs slow work on every core, and only once."""

import gc
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import active_children, parent_process
from threading import Thread
from typing import Any, TypeVar

from ..runtime.errors import OpfitError
from .cache import Cache
from .digests import work_digest

Item = TypeVar("Item")
Progress = Callable[[str, int, int], None]
"""Told the name of a step, and how many of how many items are done."""

_CORES = min(os.cpu_count() or 1, 8)


@dataclass(kw_only=True)
class Workers:
    progress: Progress | None = None
    cache: Cache = field(default_factory=Cache)

    def map(
        self, step: str, work: Callable[[Item], Any], items: Sequence[Item]
    ) -> list[Any]:
        """`work` for each item, on every core, and cached by the item's repr.

        `work` is a module-level function that returns plain data. Its results are
        dropped when the code that it runs changes.
        """
        keys = [work_digest(work, item) for item in items]
        results = {key: self.cache.get(key) for key in keys}
        missing = {k: i for k, i in zip(keys, items, strict=True) if results[k] is None}
        for done, (key, result) in enumerate(
            zip(missing, _in_parallel(work, list(missing.values())), strict=True), 1
        ):
            results[key] = self.cache.put(key, result)
            if self.progress:
                self.progress(step, done, len(missing))
        return [results[key] for key in keys]


@contextmanager
def collector_paused(afterwards: Callable[[], object]) -> Iterator[None]:
    """Python's collector would go through the same large trees again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        afterwards()
        if was_enabled:
            gc.enable()


def _run(work: Callable[[Item], Any], item: Item) -> Any:
    with collector_paused(partial(gc.collect, 0)):
        return work(item)


def _in_parallel(work: Callable[[Item], Any], items: list[Item]) -> Iterable[Any]:
    work = partial(_run, work)
    if len(items) < 4 or _CORES == 1:
        yield from map(work, items)
        return
    others = set(active_children())
    with ProcessPoolExecutor(_CORES, initializer=_follow_parent) as pool:
        try:
            # Not `pool.map`: before Python 3.12, its cancelling hangs a broken pool.
            for future in [pool.submit(work, item) for item in items]:
                yield future.result()
        except BrokenExecutor:
            raise OpfitError(
                "a worker was killed, perhaps for lack of memory"
            ) from None
        except BaseException:
            for worker in set(active_children()) - others:
                worker.kill()
            raise


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and ends when that does, even if killed."""

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    gc.freeze()  # Else the first collection would copy every page of a forked parent.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=wait, daemon=True).start()
