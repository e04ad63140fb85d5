"""Reads spec files into the model, going on past syntax errors to find the rest."""

import re
from collections.abc import Iterator
from functools import cache, partial
from importlib.resources import files
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import cast

import lark
from lark import Lark, Token, UnexpectedInput
from lark.lark import PostLex

from ..base.cache import Cache
from ..base.diagnostics import Diagnostic, Location, SourceFile, SpecError, fault
from ..base.digests import package_digest, work_digest
from ..base.sources import read_sources
from . import model as m
from .syntax_errors import diagnose
from .transform import ToModel

MAX_NESTING = 60
_MAX_FAULTS = 50
_DECLARATION = re.compile(r"^(?:document|let|def|rules|operator|target|limits)\b", re.M)
_RULE_LINE = re.compile(r"\s+(?:valid|require|let|hint|label|fact|use|note)\b")


class _WholeWords(PostLex):
    """Makes the lexer read a whole name everywhere, so `inside` is not `in side`."""

    always_accept = ("NAME",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


@cache
def _parser() -> Lark:
    return Lark.load(BytesIO(Cache().get_or_make(_key(lark.__version__), _tables)))


def _key(*inputs: object) -> str:
    return work_digest(parse, package_digest("opfit_grammar"), *inputs)


def _tables() -> bytes:
    grammar = (files("opfit_grammar") / "opfit.lark").read_text("utf-8")
    parser = Lark(grammar, parser="lalr", postlex=_WholeWords(), transformer=ToModel())
    parser.save(saved := BytesIO())
    return saved.getvalue()


def read_folder(folder: Path, bundled: bool = False) -> list[m.File]:
    """Every spec file below the folder."""
    return list(map(parse_once, read_sources(folder, bundled)))


def parse_once(source: SourceFile) -> m.File:
    """From the cache, if it was parsed before."""
    return Cache().get_or_make(_key(source, source.text), partial(parse, source))


def parse(source: SourceFile) -> m.File:
    try:
        return m.File(source=source, declarations=_declarations(source, source.text))
    except SpecError:
        return _salvage(source)


def _declarations(
    source: SourceFile, text: str
) -> tuple[m.Declaration | m.Limits, ...]:
    parser = _parser()
    cast(ToModel, parser.options.transformer).file = source
    try:
        parsed: object = parser.parse(text)
    except UnexpectedInput as error:
        raise SpecError([diagnose(error, parser, source)]) from None
    assert isinstance(parsed, tuple)
    level: list[m.Node] = list(parsed)
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in node.children()]
    if level:
        raise fault(level[0].at, f"this is nested more than {MAX_NESTING} deep")
    return parsed


def _salvage(source: SourceFile) -> m.File:
    """Parses each declaration alone, and again without each faulty one-line rule."""
    text = source.text
    starts = sorted({0, len(text), *(d.start() for d in _DECLARATION.finditer(text))})
    declarations: list[m.Declaration | m.Limits] = []
    faults: list[Diagnostic] = []
    skipped: list[str] = []
    for start, stop in pairwise(starts):
        lines = [""] * text.count("\n", 0, start) + text[start:stop].split("\n")
        retried = False
        while len(faults) < _MAX_FAULTS:
            try:
                declarations += _declarations(source, "\n".join(lines))
                break
            except SpecError as error:
                found = error.diagnostics[0]
            line = lines[found.at.line - 1]
            removable = _is_whole_rule(line, found.at)
            # After a removal, any other error may be only the rest of that rule.
            if removable or not retried:
                faults.append(found)
            if not removable:
                skipped.append(text[start:stop])
                break
            skipped.append(line)
            lines[found.at.line - 1], retried = "", True
    return m.File(
        source=source,
        declarations=tuple(declarations),
        faults=tuple(faults),
        skipped="\n".join(skipped),
    )


def _is_whole_rule(line: str, at: Location) -> bool:
    keyword = _RULE_LINE.match(line)
    return bool(keyword and at.column > keyword.end())
