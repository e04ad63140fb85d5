"""The bundled specs, of which a user's spec mostly needs only a few files."""

import re
from collections.abc import Sequence
from functools import cache

from ..base.diagnostics import SourceFile
from . import model as m
from .parse import parse_once
from .resolve import D, Namespace

_DECLARED = re.compile(r"\n(?:document|let|def|rules|operator) (\w+)")


class Library(Namespace):
    """Parses a file when one of its names is asked for.

    A target's limits may stand in any file, so asking for a target parses them all.
    """

    def __init__(self, sources: Sequence[SourceFile]) -> None:
        super().__init__(())
        self._unread = sources
        self._parse = cache(parse_once)
        self._homes: dict[str, list[SourceFile]] = {}
        for source in sources:
            for name in _DECLARED.findall(f"\n{source.text}"):
                self._homes.setdefault(name, []).append(source)

    def find(self, kind: type[D], name: str) -> tuple[D, Namespace] | None:
        if kind is m.Target:
            self._read_all()
        for source in self._homes.pop(name, ()):
            for found in self._parse(source).declarations:
                if isinstance(found, m.Declaration):
                    self._declare(found)
        return super().find(kind, name)

    def own(self, kind: type[D]) -> list[D]:
        self._read_all()
        return super().own(kind)

    def _read_all(self) -> None:
        """From the start, so that the order doesn't depend on what was asked before."""
        if sources := self._unread:
            self._unread, self._homes = (), {}
            super().__init__(list(map(self._parse, sources)))
