"""Says in a line what a vector shows, or would have shown."""

from .. import ir
from ..runtime.logic import show
from .aims import Aim
from .trial import Trial

_LONGEST = 160


def explain(aim: Aim, rule: ir.Rule | None, trial: Trial, nearest: bool) -> str:
    return _short(aim.text if rule is None else _of_rule(aim, rule, trial, nearest))


def edge_name(aim: Aim) -> str:
    detail = aim.clause.subject if aim.clause else aim.text and "its condition"
    if not aim.rule:
        return _short(aim.text)
    return _short(f"{aim.rule} ({detail})" if detail else aim.rule)


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST - 3]}..."


def _of_rule(aim: Aim, rule: ir.Rule, trial: Trial, nearest: bool) -> str:
    broken = rule.name in trial.judgement.broken
    hangs = rule.name in trial.judgement.undecided
    if aim.clause is None or rule.kind == "silent":
        state = "is broken" if broken else "is undecided" if hangs else ""
        if not aim.text:
            return f"{rule.name} {state or 'holds'}"
        if state:
            return f"{rule.name} {state}, since {aim.text}"
        return f"{rule.name} applies only when {aim.text}"
    if aim.at_bound and nearest:
        place = "just past the edge" if broken else "at the edge"
    else:
        place = "refused" if broken else "accepted"
    parts = aim.clause.message
    said = (p if isinstance(p, str) else show(trial.machine.evaluate(p)) for p in parts)
    return f"{place}: {''.join(said)}"
