"""The report for a person at a terminal: short, with the worst first."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from click import style

from opfit_codegen.runtime.errors import printable

from ..graph import Location
from ..report import VERDICTS, Finding, Report, Verdict
from ..wording import counted, listed
from .grouping import Group, groups

_COLOURS: dict[Verdict, str] = {
    "unsupported": "red",
    "undecided": "yellow",
    "unlisted": "magenta",
    "supported": "green",
}
_MOST_GROUPS = 25
_WIDEST = 100
_DETAIL = "    {:<8}"


def render(report: Report) -> str:
    blocks = [block for verdict in VERDICTS for block in _section(report, verdict)]
    blocks.append([*_remarks(report), *_summary(report)])
    return "\n\n".join("\n".join(block) for block in blocks)


def _section(report: Report, verdict: Verdict) -> Iterator[list[str]]:
    found = groups(report, verdict)
    for group in found[:_MOST_GROUPS]:
        yield list(_group(group, verdict))
    if rest := found[_MOST_GROUPS:]:
        layers = counted(sum(len(group.layers) for group in rest), "more layer")
        yield [f"{_badge(verdict)} {layers}; --format json lists them all"]


def _group(group: Group, verdict: Verdict) -> Iterator[str]:
    first, count = group.layers[0], len(group.layers)
    what = (first.kind or first.op) + (f", {count:,} times" if count > 1 else "")
    paths = style(printable(listed(group.paths, most=3)), bold=True)
    yield f"{_badge(verdict)} {paths} ({printable(what)})"
    for finding in group.findings:
        yield from _finding(finding)
    for label, places in (
        ("built", [layer.built_at for layer in group.layers]),
        ("called", [layer.called_at for layer in group.layers]),
    ):
        if any(places):
            where = listed((_short(place) for place in places if place), most=1)
            yield _DETAIL.format(label) + printable(where)
    for fix in dict.fromkeys(_fixes(group.findings)):
        yield _wrapped(fix, _DETAIL.format("fix"))


def _finding(finding: Finding) -> Iterator[str]:
    yield _wrapped(finding.message, "    ")
    if finding.source:
        rule = f"{finding.rule} ({finding.basis}), from {finding.source}"
        yield style(_wrapped(rule, _DETAIL.format("rule")), dim=True)
    if finding.reason:
        yield style(_wrapped(finding.reason, _DETAIL.format("")), dim=True)


def _fixes(findings: Iterable[Finding]) -> Iterator[str]:
    for finding in findings:
        if finding.fits_in:
            yield f"This layer fits only in {finding.fits_in}."
        for advice in finding.advice:
            yield f"{advice.text} {'Exact' if advice.exact else 'Needs retraining'}."
        if finding.hint and not finding.advice:
            yield finding.hint


def _remarks(report: Report) -> Iterator[str]:
    for note in report.notes:
        yield _wrapped(note, "Note: ")
    if report.assumptions:
        yield style(_wrapped(" ".join(report.assumptions), "Assumed: "), dim=True)


def _summary(report: Report) -> Iterator[str]:
    counts = [f"{n:,} {verdict}" for verdict, n in report.counts.items() if n]
    if report.skipped:
        counts.append(f"{report.skipped:,} skipped")
    if report.folded:
        counts.append(f"{report.folded:,} constant and folded")
    subject = printable(f"{report.model} on {report.target}")
    yield f"{subject}: {_badge(report.verdict)} (layers: {', '.join(counts)})"


def _badge(verdict: Verdict) -> str:
    return style(verdict, fg=_COLOURS[verdict], bold=True)


def _wrapped(text: str, head: str) -> str:
    return textwrap.fill(
        printable(text),
        max(40, min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)),
        initial_indent=head,
        subsequent_indent=" " * len(head),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _short(place: Location) -> str:
    """From the folder that an installed package is in, or else from this one."""
    file = PurePath(place.file)
    installed = [folder for folder in sys.path if folder.endswith("-packages")]
    for folder in (*installed, os.getcwd()):
        if file.is_relative_to(folder):
            return f"{file.relative_to(folder)}:{place.line}"
    return str(place)
