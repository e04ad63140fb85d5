"""Turns the clauses that a validator found wanting into a result."""

from collections.abc import Iterable, Sequence
from typing import Any

from .catalog import Operator
from .logic import UNKNOWN, Unknown, same, show
from .result import Finding, Inferred, Result, Run
from .tensor import Tensor

Doubt = tuple[str, str, bool, tuple[Any, ...]]
"""A clause not known to hold: its rule, its key among the operator's messages, whether
it is known to be false, and the values for the message's braces."""
_OUTPUTS_RULE = "valid.outputs"
_blank, _tuple = object.__new__, tuple.__new__


def doubt(doubts: list[Doubt], clause: str, *values: Any, holds: Any = None) -> None:
    """Notes that `clause`, which is `rule` or `rule/part`, isn't known to hold.

    `holds` is False or an unknown. Left out, it is unknown just if the first value is.
    """
    if holds is None:
        holds = bool(values) and type(values[0]) is Unknown and UNKNOWN
    doubts.append((clause.partition("/")[0], clause, holds is False, values))


def conclude(
    operator: Operator,
    doubts: list[Any],
    requested: Sequence[Tensor],
    inferred: list[Inferred] | Run,
) -> Result:
    """Turns a validator's doubts into findings and a verdict."""
    result = _blank(Result)  # This runs for every call, and __init__ would double it.
    result.verdict = "supported"
    result.findings = doubts  # Empty, or replaced below.
    result._inferred = inferred
    if doubts or requested and _states_more_than_types(requested, inferred):
        _add_findings(result, operator, doubts, requested)
    return result


def _states_more_than_types(
    requested: Sequence[Tensor], inferred: list[Inferred] | Run
) -> bool:
    """Else no given output can be at odds with the inferred ones."""
    is_one = type(inferred) is list and len(requested) == 1 <= len(inferred)
    return not is_one or requested[0].shape is not None


def _add_findings(
    result: Result, operator: Operator, doubts: list[Doubt], requested: Sequence[Tensor]
) -> None:
    findings: list[Finding] = []
    result.findings, inferred, rules = findings, result._inferred, operator.rules
    failed = set()
    for name, _, broken, _ in doubts:
        if broken:
            failed.add(name)
            if rules[name].kind == "valid":
                result._inferred = []
    is_well_formed = result._inferred is inferred
    if requested and is_well_formed and _states_more_than_types(requested, inferred):
        for message in _mismatches(requested, inferred):
            doubts.append((_OUTPUTS_RULE, "", True, (message,)))
            failed.add(_OUTPUTS_RULE)

    for name, clause, broken, values in doubts:
        rule = rules[name]
        if not broken and (rule.kind == "valid" or name in failed):
            continue
        if not failed.isdisjoint(rule.silenced_by):
            continue
        message = operator.messages.get(clause, "{}").format(*map(show, values))
        if findings and findings[-1].rule == rule.id:  # A rule's clauses are adjacent.
            message = f"{findings.pop().message}. {message}"
        verdict = "unsupported" if broken else "undecided"
        row = rule.id, verdict, message, rule.basis, rule.source, rule.hint, rule.effect
        findings.append(_tuple(Finding, row))
    if findings:
        result.verdict = "unsupported" if failed else "undecided"


def _mismatches(
    requested: Sequence[Tensor], inferred: list[Inferred] | Run
) -> Iterable[str]:
    if not isinstance(inferred, Run):
        inferred = Run(len(inferred), inferred.__getitem__)
    if len(requested) > inferred.length:
        yield f"{len(requested)} outputs are given; the call has {inferred.length}"
        return
    for position, given in enumerate(requested):
        dims = None if given.shape is None else inferred.output(position)[1]
        if dims is not None and same(given.dims, dims) is False:
            yield (
                f"output {position} is given the shape {show(given.dims)};"
                f" the arguments make it {show(dims)}"
            )
