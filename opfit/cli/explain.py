"""`opfit explain`: what stands behind a name that a report prints."""

import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from opfit_validators import Operator, Rule, Target
from opfit_validators.runtime.errors import did_you_mean

from ..dialects import formats_of
from ..dialects.counterparts import counterparts
from ..report.formats.terminal import wrapped
from ..report.glossary import OWN_RULES
from ..specs import find_target, load_validators
from .common import InputError, find_operator, spec_option


@click.command()
@click.argument("op", metavar="NAME")
@click.option(
    "--target", "-t", help="A name from `opfit targets`. A rule's id needs none."
)
@spec_option
def command(op: str, target: str | None, spec: Path | None) -> None:
    """Explain a name from a report: an operator, a rule's id or a fact.

    For example: torch.nn.Conv2d, ConvTranspose, CONV_2D, TARGET.conv2d.kernel.
    """
    validators = load_validators(spec)
    prefix, _, rest = op.partition(".")
    if rest and prefix in validators.TARGETS:
        # A target that is asked for shows its own rule of that name.
        lines = _rule_page(find_target(validators, target or prefix), rest)
    elif target is None:
        raise click.UsageError("Missing option '--target' / '-t'.")
    else:
        lines = _named_page(find_target(validators, target), op)
    click.echo("\n".join(lines))


def _rule_page(target: Target, name: str) -> Iterator[str]:
    """`name` is the id without its target."""
    rule_id = f"{target.name}.{name}"
    if name in OWN_RULES:
        yield from (_line(rule_id, bold=True), _line(OWN_RULES[name], 2))
        return
    op, _, rest = name.partition(".")
    operator = target.names[find_operator(target, op)][0]
    if not rest:
        yield from _page(operator, target)
        return
    rules = {rule.id: rule for rule in operator.rules.values()}
    if rule_id not in rules:
        raise InputError(f"there is no rule {rule_id!r}{did_you_mean(rule_id, rules)}")
    rule = rules[rule_id]
    yield from _heading(operator, target)
    yield from _section("Rule", list(_rule(rule, operator, target)))
    used = set(re.findall(r"\w+", rule.text))
    for word, _, formula in reversed(operator.definitions):
        if word in used:
            used.update(re.findall(r"\w+", formula))
    yield from _terms(
        operator._replace(
            definitions=tuple(d for d in operator.definitions if d[0] in used),
            facts=tuple(fact for fact in operator.facts if fact.name in used),
        )
    )


def _named_page(target: Target, name: str) -> Iterator[str]:
    # Reports shorten PyTorch's names, as in F.relu and nn.ReLU.
    whole = re.sub(r"^F\.", "nn.functional.", name)
    listed = next((n for n in (name, f"torch.{whole}") if n in target.names), name)
    try:
        operator = target.names[find_operator(target, listed)][0]
    except InputError:
        if not (lines := _restated(target, name) or _fact(target, name)):
            if not (_is_custom(target, name) or _is_operator(name)):
                raise
            title = _line(f"{name} is unlisted on {target.name}", bold=True)
            lines = [title, _line(OWN_RULES["unlisted"], 2)]
        yield from lines
    else:
        yield from _page(operator, target)


def _restated(target: Target, name: str) -> list[str]:
    if "pytorch" not in (formats := formats_of(target.names)):
        is_exported = "onnx" in formats and name.startswith(("torch.", "nn.", "F."))
        text = (
            f"{name} is judged on {target.name} as the ONNX nodes that it is exported"
            " to. Ask for one of those, such as Conv."
        )
        return [_line(text)] if is_exported else []
    listed = (listing.name for listing in target.listings)
    found = counterparts(name.removeprefix("onnx."), listed)
    pages = [line for op in found for line in ("", *_page(target.names[op][0], target))]
    title = f"ONNX's {name} is judged on {target.name} as PyTorch's {', '.join(found)}."
    return pages and [_line(title), *pages]


def _fact(target: Target, name: str) -> list[str]:
    facts = {
        operator.name: fact
        for operator in target.operators
        for fact in operator.facts
        if fact.name == name
    }
    return [
        line
        for fact in dict.fromkeys(facts.values())
        for line in (
            _line(f"{name}, a fact on {target.name} ({fact.kind})", bold=True),
            _line(fact.meaning, 2),
            _line(f"Read by: {', '.join(op for op in facts if facts[op] == fact)}", 2),
            _line(f"Where a model doesn't show it, give --fact {name}=VALUE.", 2),
        )
    ]


def _is_custom(target: Target, name: str) -> bool:
    """A model's own operator, or one of another ONNX domain: no list can confirm it."""
    if name.startswith(("torch.ops.", "tflite.CUSTOM.")):
        return True
    known = {"nn", *(listed.partition(".")[0] for listed in target.names)}
    in_domain = re.fullmatch(r"([a-z]\w*)[\w.]*\.[A-Z]\w*", name.removeprefix("onnx."))
    return bool(in_domain and in_domain[1] not in known)


def _is_operator(name: str) -> bool:
    """Whether a model format that is installed has it. If not, it may be a slip."""
    with suppress(ImportError, AttributeError, ValueError):
        if name.startswith(("torch.", "torchvision.")):
            return callable(pkgutil.resolve_name(name))
        if pkgutil.resolve_name("onnx.defs:has")(name.removeprefix("onnx.")):
            return True
    with suppress(ImportError):
        codes = pkgutil.resolve_name("tflite:BuiltinOperator")
        return hasattr(codes, name.removeprefix("tflite."))
    return False


def _line(text: str, indent: int = 0, **style: Any) -> str:
    lines = wrapped(text, " " * indent, widest=sys.maxsize)
    return click.style(lines, **style) if style else lines


def _section(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield from ("", _line(title, bold=True), *lines)


def _heading(operator: Operator, target: Target) -> Iterator[str]:
    yield _line(f"{operator.name} on {operator.target}", bold=True)
    listed = [s.name for s in operator.spellings if not s.assumed]
    assumed = [s.name for s in operator.spellings if s.assumed]
    heading = {
        "": operator.summary,
        "Source: ": operator.source,
        "Link: ": target.link(operator.source),
        f"{operator.basis.capitalize()}: ": operator.reason,
        "Names: ": ", ".join(listed),
        "Assumed names: ": ", ".join(assumed),
        "In eager mode, use: ": operator.eager,
    }
    yield from (_line(label + text) for label, text in heading.items() if text)


def _page(operator: Operator, target: Target) -> Iterator[str]:
    yield from _heading(operator, target)
    yield from _section(
        "Arguments", [_line(f"{p.name}: {p.text}", 2) for p in operator.parameters]
    )
    limits: list[str] = []
    valid: list[str] = []
    for rule in operator.rules.values():
        lines = valid if rule.kind == "valid" else limits
        lines += _rule(rule, operator, target)
    yield from _section("Limits", limits or [_line("None.", 2)])
    yield from _section("A well-formed call", valid)
    yield from _terms(operator)
    yield from _section("Not checked", [_line(note, 2) for note in operator.notes])


def _terms(operator: Operator) -> Iterator[str]:
    meanings = [
        f"{name}{f' ({label})' if label else ''}{f' = {text}' if text else ''}"
        for name, label, text in operator.definitions
    ]
    yield from _section("Where", [_line(meaning, 2) for meaning in meanings])
    yield from _section(
        "Facts", [_line(f"{f.name}: {f.meaning}", 2) for f in operator.facts]
    )


def _rule(rule: Rule, operator: Operator, target: Target) -> Iterator[str]:
    outcome = {"silent": " (undecided)", "refuse": " (unsupported)"}.get(rule.kind, "")
    yield _line(f"{rule.id}{outcome}", 2, fg="cyan")
    yield _line(rule.text, 4)
    is_limit = rule.kind in ("require", "refuse")
    own_source = rule.source != operator.source and rule.kind != "valid"
    own_link = target.link(rule.source) != target.link(operator.source)
    details = {
        "A breach": "fails the compile" * (is_limit and rule.effect == "error"),
        "The source says": rule.page,
        rule.basis.capitalize(): rule.reason if rule.reason != operator.reason else "",
        "Source": rule.source * own_source,
        "Link": target.link(rule.source) * (own_source and own_link),
        "Hint": rule.hint,
    }
    yield from (
        _line(f"{label}: {text}", 4, dim=True)
        for label, text in details.items()
        if text
    )
