"""The judgement of one call."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from .catalog import Basis, Operator
from .logic import same, show
from .tensor import Tensor

Verdict = Literal["supported", "unsupported", "undecided", "unlisted"]

Doubt = tuple[Any, ...]
"""A clause not known to hold: its rule's name, False or an unknown, a message, and the
values for the message's braces."""
Inferred = tuple[str, Sequence[Any] | None, str]
"""An output's dtype, shape and format."""

MAX_OUTPUTS = 100_000
_OUTPUTS_RULE = "valid.outputs"


class Finding(NamedTuple):
    rule: str
    verdict: Verdict
    message: str
    basis: Basis
    source: str = ""
    hint: str = ""

    def to_json(self) -> dict[str, Any]:
        return self._asdict()


class Run(NamedTuple):
    """Outputs whose number depends on the call, built only when asked for."""

    length: Any
    output: Callable[[int], Inferred]


class Result:
    __slots__ = ("_inferred", "findings", "verdict")

    def __init__(
        self,
        verdict: Verdict,
        findings: list[Finding],
        inferred: list[Inferred] | Run,
    ) -> None:
        self.verdict = verdict
        self.findings = findings
        self._inferred = inferred

    @property
    def outputs(self) -> list[Tensor]:
        """Empty for an ill-formed call, and where their number is unknown or huge."""
        inferred = self._inferred
        if isinstance(inferred, Run):
            count = inferred.length if inferred.length <= MAX_OUTPUTS else 0
            inferred = [inferred.output(position) for position in range(count)]
        return [Tensor.inferred(*output) for output in inferred]

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "findings": [finding.to_json() for finding in self.findings],
            "outputs": [output.to_json() for output in self.outputs],
        }

    def __repr__(self) -> str:
        return f"Result({self.verdict!r}, findings={self.findings!r})"


def doubt(doubts: list[Doubt], *clause: Any) -> None:
    doubts.append(clause)


def conclude(
    operator: Operator,
    doubts: list[Doubt],
    requested: Sequence[Tensor],
    inferred: list[Inferred] | Run,
) -> Result:
    """Turns a validator's doubts into findings and a verdict."""
    if not doubts and not requested:
        return Result("supported", [], inferred)
    rules = operator.rules
    failed = {clause[0] for clause in doubts if clause[1] is False}
    if any(rules[name].kind == "valid" for name in failed):
        inferred = []
    else:
        for message in _mismatches(requested, inferred):
            doubts.append((_OUTPUTS_RULE, False, "{}", message))
            failed.add(_OUTPUTS_RULE)

    messages: dict[str, list[str]] = {}
    for name, truth, message, *values in doubts:
        rule = rules[name]
        counts = truth is False if name in failed else rule.kind != "valid"
        if counts and failed.isdisjoint(rule.silenced_by):
            messages.setdefault(name, []).append(message.format(*map(show, values)))

    verdict: Verdict = "unsupported" if failed else "undecided"
    findings = []
    for name, parts in messages.items():
        rule = rules[name]
        findings.append(
            Finding(
                rule.id,
                "unsupported" if name in failed else "undecided",
                ". ".join(parts),
                rule.basis,
                rule.source,
                rule.hint,
            )
        )
    return Result(verdict if findings else "supported", findings, inferred)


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
