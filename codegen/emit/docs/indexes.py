"""The pages that look across operators: names, the support matrix and the errata."""

from collections.abc import Sequence
from typing import Any

from ... import ir
from . import markdown as md
from .operators import Departure, departures, page_of

_LINKS_SHOWN = 6


def program_link(label: str, program: ir.Program) -> str:
    return md.link(label, page_of(program), program.name)


def names(targets: Sequence[ir.Target]) -> list[tuple[str, str, str]]:
    """Each name, where it is stated, and what to use for it in eager mode."""
    places: dict[str, list[str]] = {}
    eager: dict[str, list[str]] = {}
    for program in (program for target in targets for program in target.programs):
        for spelling in program.spellings or (ir.Spelling(program.name, False),):
            link = program_link(md.text(program.target), program)
            places.setdefault(spelling.name, []).append(
                link + " (assumed)" * spelling.assumed
            )
            if program.eager:
                eager.setdefault(spelling.name, []).append(md.cell_code(program.eager))
    return [
        (
            md.cell_code(name),
            ", ".join(places[name]),
            ", ".join(dict.fromkeys(eager.get(name, []))),
        )
        for name in sorted(places, key=lambda name: (name.lower(), name))
    ]


def support(targets: Sequence[ir.Target]) -> list[list[str]]:
    by_target = [{p.operator: p for p in target.programs} for target in targets]
    operators = sorted({name for programs in by_target for name in programs})
    return [
        [
            md.cell_code(name),
            *(
                (
                    _support(programs[name])
                    if name in programs
                    else "no" if target.complete else "?"
                )
                for target, programs in zip(targets, by_target, strict=True)
            ),
        ]
        for name in operators
    ]


def _support(program: ir.Program) -> str:
    limits = [rule for rule in program.rules if rule.kind != "valid"]
    if any(rule.kind == "refuse" and not rule.conditions for rule in limits):
        return program_link("refused", program)
    count = f"{len(limits) or 'no'} limit{'s' * (len(limits) != 1)}"
    return program_link(count, program) + " (assumed)" * (program.basis == "assumed")


def errata(targets: Sequence[ir.Target]) -> dict[str, list[dict[str, Any]]]:
    """By source document: each place where it is unclear or wrong, once."""
    found: dict[str, dict[Departure, dict[str, str]]] = {}
    for program in (program for target in targets for program in target.programs):
        own = [
            r
            for r in program.rules
            if not r.via and (r.page or r.basis in ("reading", "observed"))
        ]
        for departure, rules in departures(own).items():
            document = md.text(rules[0].source.partition(": ")[0])
            links = found.setdefault(document, {}).setdefault(departure, {})
            links |= {
                rule.id: program_link(md.cell_code(rule.id), program) for rule in rules
            }
    return {
        document: [
            {"departure": departure, "rules": _few(list(links.values()))}
            for departure, links in entries.items()
        ]
        for document, entries in found.items()
    }


def _few(links: list[str]) -> str:
    more = len(links) - _LINKS_SHOWN
    return "<br>".join(links[:_LINKS_SHOWN] + [f"and {more} more"] * (more > 0))
