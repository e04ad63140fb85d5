"""C's literals and comments, and the breaking of long lines."""

import math
import re
import textwrap
from collections.abc import Iterator

from ...runtime.errors import printable
from .bounds import INT64_MAX

WIDTH = 100
INDENT = "    "
_MAX_STRING = 4095  # What C99 obliges a compiler to take.
_TRIGRAPH_GAP = r"(?<=\?)(?=\?[=/'()!<>-])"
_TOKEN = re.compile(
    r'"(?:[^"\\]|\\.)*"|[][(){}]|[,;] | (?:[?:+*-]|\|\||&&|[=!<>]=|[<>]) '
)
_BREAKS = (("; ",), (", ",), (" ? ", " : "), (" || ",), (" && ",))
_LAST_BREAKS = (
    (" == ", " != ", " <= ", " >= ", " < ", " > "),
    (" + ", " - "),
    (" * ",),
)


def integer(value: int) -> str:
    """INT64_MIN, which stands for an unknown, is written as its neighbour."""
    if abs(value) >= INT64_MAX:
        return "-INT64_MAX" if value < 0 else "INT64_MAX"
    digits = str(abs(value)) if abs(value) < 2**31 else f"INT64_C({abs(value)})"
    return f"-{digits}" if value < 0 else digits


def real(value: float) -> str:
    return (
        repr(float(value))
        if math.isfinite(value)
        else str(value).replace("inf", "HUGE_VAL")
    )


def string(text: str) -> str:
    data = text.encode()
    if len(data) > _MAX_STRING:
        text = data[: _MAX_STRING - 3].decode(errors="ignore") + "..."
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    if not escaped.isprintable():
        escaped = "".join(c if c.isprintable() else _octal(c) for c in escaped)
    return '"' + re.sub(_TRIGRAPH_GAP, r"\\", escaped) + '"'


def _octal(character: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in character.encode())


def comment(*paragraphs: str, depth: int = 0) -> str:
    """Each paragraph starts a line."""
    indent = INDENT * depth
    lines = []
    for paragraph in paragraphs:
        # Whatever would end the comment, open another or form a trigraph is split.
        text = re.sub(
            rf"(?<=\*)(?=/)|(?<=/)(?=\*)|{_TRIGRAPH_GAP}",
            " ",
            printable(paragraph),
        )
        width = max(WIDTH - len(indent) - 6, 40)
        lines += textwrap.wrap(
            text, width, break_long_words=False, break_on_hyphens=False
        ) or [""]
    body = "".join(f"\n{indent} * {line}".rstrip() for line in lines[1:])
    return f"{indent}/* {lines[0]}{body} */"


def wrap(line: str, depth: int, end: str = "") -> str:
    """One line of code, indented, and broken where its operators bind loosest."""
    return "\n".join(_wrap(line, INDENT * depth, INDENT * (depth + 1), len(end))) + end


def _wrap(text: str, indent: str, hanging: str, reserve: int) -> list[str]:
    if len(indent) + len(text) + reserve <= WIDTH:
        return [indent + text]
    outer = list(_outer_tokens(text))
    for marks in _BREAKS + _LAST_BREAKS:
        # A comma ends its line; an operator starts the next.
        cuts = [
            t.end() if t[0][0] in ",;" else t.start() for t in outer if t[0] in marks
        ]
        if cuts:
            ends = zip([0, *cuts], [*cuts, len(text)], strict=True)
            return _fill([text[a:b].strip() for a, b in ends], indent, hanging, reserve)
    brackets = [token.start() for token in outer if token[0] in "[](){}"]
    pairs = list(zip(brackets[::2], brackets[1::2], strict=True))
    start, stop = max(pairs, key=lambda pair: pair[1] - pair[0], default=(0, 0))
    if stop - start < 2:
        return [indent + text]
    head, inside, tail = text[: start + 1], text[start + 1 : stop], text[stop:]
    if len(head) <= len(INDENT) + 1:
        under = indent + " " * len(head)
        lines = _wrap(inside, under, under, reserve + len(tail))
        lines[0] = indent + head + lines[0].lstrip()
    else:
        deeper = indent + INDENT
        lines = [indent + head, *_wrap(inside, deeper, deeper, reserve + len(tail))]
    lines[-1] += tail
    return lines


def _fill(pieces: list[str], indent: str, hanging: str, reserve: int) -> list[str]:
    lines: list[str] = []
    whole = False
    for position, piece in enumerate(pieces, 1):
        after = reserve if position == len(pieces) else 0
        if whole and len(lines[-1]) + 1 + len(piece) + after <= WIDTH:
            lines[-1] += f" {piece}"
        else:
            start = hanging if lines else indent
            wrapped = _wrap(piece, start, start + INDENT, after)
            whole = len(wrapped) == 1
            lines += wrapped
    return lines


def _outer_tokens(text: str) -> Iterator[re.Match[str]]:
    """The operators and brackets that no bracket or string encloses."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth -= token[0] in ")]}"
        if depth == 0:
            yield token
        depth += token[0] in "([{"
