"""Results of slow work, kept on disk by a hash of everything that they depend on."""

import hashlib
import inspect
import json
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs

_COMPILER = Path(__file__).parent
_CORE = ("ir.py", "primitives.py", "interpret.py", "uncertainty.py", "runtime")


def cache_folder() -> Path:
    return Path(os.environ.get("OPFIT_CACHE") or platformdirs.user_cache_dir("opfit"))


def cpu_count() -> int:
    return min(os.cpu_count() or 1, 8)


def ignore_interrupts() -> None:
    """For workers: their parent alone answers Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@cache
def _code_hash(folder: Path) -> str:
    digest = hashlib.sha256(f"{version('black')} {version('z3-solver')}".encode())
    for root in (folder, *(_COMPILER / name for name in _CORE)):
        for file in sorted(root.rglob("*.py")) if root.is_dir() else [root]:
            digest.update(file.read_bytes())
    return digest.hexdigest()


class Cache:
    """Losing it, or being unable to write it, costs only time."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = (folder or cache_folder()) / "work"

    def key(self, work: Callable[..., Any], text: str) -> str:
        code = _code_hash(Path(inspect.getfile(work)).parent)
        return hashlib.sha256(f"{code} {work.__name__} {text}".encode()).hexdigest()

    def get(self, key: str) -> Any:
        try:
            return json.loads((self._folder / key).read_bytes())
        except (OSError, ValueError):
            return None

    def put(self, key: str, result: Any) -> Any:
        """Stores the result, and returns it as `get` will."""
        text = json.dumps(result)
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / key).write_text(text, "ascii")
        return json.loads(text)
