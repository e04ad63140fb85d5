"""Lays out generated Python as black does.

black takes milliseconds for a line, so validators are given to it line by line: most
lines need nothing done, and many of the others recur.
"""

import re
from collections.abc import Iterator
from functools import cache

_WIDTH = 88
_NOT_PLAIN = re.compile(r'\\|\[.*:.*\]|(^if|^elif|^return| =) \([^,]*\):?$|""" | """')
"""What black may change in a line that fits: quotes, slices, spare brackets or spaces."""
_CALL = re.compile(r"(rt\.doubt\(|return rt\.conclude\()(.*)\)$")
_MARK = re.compile(r'"[^"]*"|[][(){},]')
_IN_SIGNATURE = re.compile(r".*[(,]$|\)")


def format_source(source: str, width: int = _WIDTH) -> str:
    import black  # Slow to import, and needless when everything is cached.
    from black.mode import TargetVersion

    mode = black.Mode(target_versions={TargetVersion.PY310}, line_length=width)
    # `format_str` formats its own result again, which doubles the time. black is pinned,
    # and `make lint` shows that the second pass would change nothing.
    return black._format_str_once(source, mode=mode)


def format_lines(source: str) -> str:
    """For source with a statement, or a function's parameter, on each line."""
    return "".join(map(_format_line, re.findall(r".*\n", source)))


@cache
def _format_line(line: str) -> str:
    text = line.lstrip(" ")
    indent = line.removesuffix(text)
    width, is_plain = _WIDTH - len(indent), not _NOT_PLAIN.search(text)
    if is_plain and len(text) <= width + 1 or _IN_SIGNATURE.match(text):
        return line
    if is_plain and (call := _CALL.match(text)):
        rows = [call[2]] if len(call[2]) <= width - 4 else list(_arguments(call[2]))
        if max(map(len, rows)) <= width - 4:
            body = "".join(f"{indent}    {row}\n" for row in rows)
            return f"{indent}{call[1]}\n{body}{indent})\n"
    before, after = _surroundings(text)
    lines = format_source(before + text + after, width).split("\n")
    own = lines[before.count("\n") : -1 - after.count("\n")]
    return "".join(f"{indent}{part}\n" for part in own)


def _arguments(text: str) -> Iterator[str]:
    """Each with a comma after it."""
    depth = start = 0
    for mark in _MARK.finditer(text := f"{text}, "):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if mark[0] == "," and not depth:
            yield text[start : mark.end()]
            start = mark.end() + 1


def _surroundings(text: str) -> tuple[str, str]:
    """What makes a whole program of the line."""
    before = "if 0:\n    pass\n" * text.startswith("elif ")
    return before, "    pass\n" * text.endswith(":\n")
