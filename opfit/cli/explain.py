import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from opfit_validators import Operator, Rule
from opfit_validators.runtime.errors import printable

from .common import (
    find_operator,
    find_target,
    spec_option,
    target_option,
    validators_for,
)


@click.command()
@click.argument("op")
@target_option
@spec_option
def command(op: str, target: str, spec: Path | None) -> None:
    """Show the limits of an operator, given by any of its names."""
    found = find_target(validators_for(spec), target)
    click.echo("\n".join(_page(found.names[find_operator(found, op)][0])))


def _line(text: str, indent: int = 0, **style: Any) -> str:
    margin, width = " " * indent, max(40, shutil.get_terminal_size((100, 0)).columns)
    wrapped = click.wrap_text(printable(text), width, margin, margin)
    return click.style(wrapped, **style) if style else wrapped


def _section(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield from ("", _line(title, bold=True), *lines)


def _page(operator: Operator) -> Iterator[str]:
    yield _line(f"{operator.name} on {operator.target}", bold=True)
    listed = [s.name for s in operator.spellings if not s.assumed]
    assumed = [s.name for s in operator.spellings if s.assumed]
    heading = {
        "": operator.summary,
        "Source: ": operator.source,
        f"{operator.basis.capitalize()}: ": operator.reason,
        "Names: ": ", ".join(listed),
        "Assumed names: ": ", ".join(assumed),
        "In eager mode, use: ": operator.eager,
    }
    yield from (_line(label + text) for label, text in heading.items() if text)
    yield from _section(
        "Arguments", [_line(f"{p.name}: {p.text}", 2) for p in operator.parameters]
    )
    yield from _section(
        "Facts", [_line(f"{f.name}: {f.meaning}", 2) for f in operator.facts]
    )
    limits = [rule for rule in operator.rules.values() if rule.kind != "valid"]
    described = [line for rule in limits for line in _rule(rule, operator)]
    yield from _section("Limits", described or [_line("None.", 2)])
    valid = [rule for rule in operator.rules.values() if rule.kind == "valid"]
    yield from _section(
        "A well-formed call", [line for r in valid for line in _rule(r, operator)]
    )
    meanings = [
        _line(
            f"{name}{f' ({label})' if label else ''}{f' = {text}' if text else ''}", 2
        )
        for name, label, text in operator.definitions
    ]
    yield from _section("Where", meanings)
    yield from _section("Not checked", [_line(note, 2) for note in operator.notes])


def _rule(rule: Rule, operator: Operator) -> Iterator[str]:
    outcome = {"silent": " (undecided)", "refuse": " (unsupported)"}.get(rule.kind, "")
    yield _line(f"{rule.id}{outcome}", 2, fg="cyan")
    yield _line(rule.text, 4)
    details = {
        "The source says": rule.page,
        rule.basis.capitalize(): rule.reason if rule.reason != operator.reason else "",
        "Source": (
            rule.source
            if rule.source != operator.source and rule.kind != "valid"
            else ""
        ),
        "Hint": rule.hint,
    }
    yield from (
        _line(f"{label}: {text}", 4, dim=True)
        for label, text in details.items()
        if text
    )
