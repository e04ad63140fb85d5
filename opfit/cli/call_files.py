"""Reads calls from a file: one JSON object, a JSON list, or JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from jiter import from_json

MAX_DOCUMENT_CHARACTERS = 200_000_000
_LOOKAHEAD = 3
_BAD_BYTE = re.compile("[\udc80-\udcff]")
_NOT_UTF8 = "this line is not UTF-8 text; save the file as UTF-8"


class Entry(NamedTuple):
    line: int
    call: Any = None
    error: str = ""


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        keys = [key for key, _ in pairs]
        twice = next(key for key in mapping if keys.count(key) > 1)
        raise ValueError(f"the key {twice[:80]!r} is given twice")
    return mapping


_entry = tuple.__new__
_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys)


def read_calls(lines: Iterable[str]) -> Iterator[Entry]:
    """JSON Lines are streamed, and a bad line doesn't stop the rest.

    Bytes that are not UTF-8 come as surrogates, so that their line can be named.
    """
    numbered = enumerate(lines, 1)
    head: list[tuple[int, str]] = []
    filled = 0
    for number, line in numbered:
        head.append((number, line))
        filled += bool(line.strip())
        if line.startswith("{") and _is_object(line) or filled == _LOOKAHEAD:
            break
    starts = [line.strip() for _, line in head if line.strip()]
    if not starts:
        yield Entry(1, error="the file holds no call")
    elif not starts[0].startswith("[") and (
        _is_object(starts[0]) or _is_whole_call(head[-1][1])
    ):
        for number, line in chain(head, numbered):
            # jiter is twice as quick as `json`, which has the last word on a refusal.
            try:
                call = from_json(line.encode(), catch_duplicate_keys=True)
            except ValueError:
                if _BAD_BYTE.search(line):
                    yield Entry(number, error=_NOT_UTF8)
                elif not line.isspace():
                    yield _line(number, line)
            else:
                yield _entry(Entry, (number, call, ""))
    else:
        yield from _document(line for _, line in chain(head, numbered))


def _is_object(line: str) -> bool:
    return isinstance(_line(0, line).call, dict)


def _is_whole_call(line: str) -> bool:
    """Unlike an indented part of a larger object, such as a tensor."""
    return line.startswith("{") and _is_object(line)


def _line(number: int, line: str) -> Entry:
    try:
        return Entry(number, _DECODER.decode(line.rstrip()))
    except (ValueError, RecursionError) as error:
        return Entry(number, error=_explain(error))


def _explain(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        found = error.doc[error.pos : error.pos + 1]
        where = f"at {found!r}, column {error.colno}" if found else "at the end"
        return f"not JSON: {error.msg.removesuffix(' at').lower()} {where}"
    return (
        "the JSON is nested too deeply"
        if isinstance(error, RecursionError)
        else str(error)
    )


def _document(lines: Iterable[str]) -> Iterator[Entry]:
    """Objects, or lists of them, laid out over any number of lines."""
    kept, size = [], 0
    for line in lines:
        kept.append(line)
        size += len(line)
        if not line.isascii() and _BAD_BYTE.search(line):
            yield Entry(len(kept), error=_NOT_UTF8)
            return
        if size > MAX_DOCUMENT_CHARACTERS:
            limit = f"{MAX_DOCUMENT_CHARACTERS:,} characters"
            yield Entry(
                len(kept),
                error=f"over {limit}; write one call a line, which has no limit",
            )
            return
    cursor = _Cursor("".join(kept))
    try:
        while cursor.peek():
            if cursor.take("["):
                yield from _list_entries(cursor)
            else:
                yield cursor.entry()
    except (ValueError, RecursionError) as error:
        yield Entry(getattr(error, "lineno", cursor.line), error=_explain(error))


def _list_entries(cursor: "_Cursor") -> Iterator[Entry]:
    if cursor.take("]"):
        yield Entry(cursor.line, error="the list holds no call")
        return
    yield cursor.entry()
    while not cursor.take("]"):
        if not cursor.take(","):
            raise json.JSONDecodeError(
                "Expecting ',' or ']'", cursor.text, cursor.position
            )
        yield cursor.entry()


class _Cursor:
    """Decodes one value at a time, since `json.loads` keeps no line numbers."""

    def __init__(self, text: str) -> None:
        self.text, self.position, self.line = text, 0, 1

    def _advance(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def peek(self) -> str:
        while self.text[self.position : self.position + 1].isspace():
            self._advance(self.position + 1)
        return self.text[self.position : self.position + 1]

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self.position += found
        return found

    def entry(self) -> Entry:
        self.peek()
        line = self.line
        call, end = _DECODER.raw_decode(self.text, self.position)
        self._advance(end)
        return Entry(line, call)
