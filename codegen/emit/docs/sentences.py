"""A rule in words, as Markdown for a table's cell."""

import re

from ... import ir
from . import markdown as md

_WORD = r'(?:-?\w+(?:\.\w+)?|"[^",]*")'
_RANGE = re.compile(rf"({_WORD})\.\.({_WORD})")
_SET = re.compile(rf"\{{({_WORD}(?:, {_WORD})*)\}}")
_RELATIONS = {
    "in": "in", "not in": "not in", "==": "", "!=": "not", "<": "below",
    "<=": "at most", ">": "above", ">=": "at least", "matches": "of the form",
}  # fmt: skip
_OUTCOMES = {"silent": "**Undecided.**", "refuse": "**Unsupported.**"}


def rule_in_words(rule: ir.Rule) -> str:
    if rule.kind in _OUTCOMES:
        stated = f"{_OUTCOMES[rule.kind]} {md.text(rule.requirements[0].text)}"
    else:
        stated = " ".join(map(_sentence, rule.requirements))
    if rule.conditions:
        return f"When {_conditions(rule.conditions)}: {stated}"
    return stated


def values_in_words(allowed: str, plain_range: bool = True) -> str | None:
    """A simple range, set or value; None for anything that reads better as code."""
    if bounds := _RANGE.fullmatch(allowed):
        return md.text(f"{'from ' * plain_range}{bounds[1]} to {bounds[2]}")
    if members := _SET.fullmatch(allowed):
        return md.text(md.series(members[1].split(", "), "or"))
    return md.text(allowed) if re.fullmatch(_WORD, allowed) else None


def table_cell(allowed: str) -> str:
    if allowed in ("_", "none"):
        return "any" if allowed == "_" else "absent"
    return values_in_words(allowed, plain_range=False) or md.cell_code(allowed)


def _claim(text: str, verb: str) -> str | None:
    """A simple test in words, such as "`bias` is given"."""
    if presence := re.fullmatch(rf"({_WORD}) is (not )?none", text):
        return (
            f"{md.cell_code(presence[1])} {verb} {'given' if presence[2] else 'absent'}"
        )
    simple = re.fullmatch(rf"({_WORD}) (==|!=|[<>]=?|in) (.*)", text)
    if simple and (words := values_in_words(simple[3])):
        relation = _RELATIONS[simple[2]].removesuffix("in")
        return " ".join(filter(None, [md.cell_code(simple[1]), verb, relation, words]))
    return None


def _conditions(conditions: tuple[str, ...]) -> str:
    claims = [_claim(part, "is") for text in conditions for part in text.split(" and ")]
    if None in claims:
        return md.cell_code(ir.conjunction(conditions))
    return md.series([claim for claim in claims if claim])


def _subject(subject: str) -> str:
    """Code, or a label and then code."""
    labelled = re.fullmatch(r"([a-z][\w ,'-]*?) (?:([A-Z]\w*)|\((\w+)\))", subject)
    if labelled and not re.search(r"\b(if|else|not|and|or|in)$", labelled[1]):
        return f"{md.text(labelled[1])} {md.cell_code(labelled[2] or labelled[3])}"
    return md.cell_code(subject)


def _sentence(requirement: ir.Requirement) -> str:
    subjects = [_subject(subject) for subject in requirement.subjects]
    if not subjects:
        claim = _claim(requirement.text, "must be")
        return f"{claim or md.cell_code(requirement.text) + ' must hold'}."
    if requirement.rows:
        verb = (
            "must match a row" if requirement.relation == "in" else "must match no row"
        )
        return f"{md.series(subjects)} {verb} of the table below."
    words = values_in_words(requirement.allowed)
    relation = _RELATIONS[requirement.relation]
    if words and requirement.relation.endswith("in"):
        relation = relation.removesuffix("in").strip()
    subject = "each entry of " * requirement.each + md.series(subjects)
    verb = "must be" if len(subjects) == 1 or requirement.each else "must each be"
    parts = [subject, verb, relation, words or md.cell_code(requirement.allowed)]
    sentence = re.sub(
        r"must (each )?be not\b", "must not be", " ".join(filter(None, parts)), count=1
    )
    return f"{sentence[0].upper()}{sentence[1:]}."
