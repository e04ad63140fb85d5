"""The judgement of one call."""

from collections.abc import Callable, Sequence
from json import dumps
from json.encoder import encode_basestring_ascii as _quoted
from typing import Any, Literal, NamedTuple

from .logic import Unknown
from .tensor import Tensor, public_shape

Verdict = Literal["supported", "unsupported", "undecided", "unlisted"]
Basis = Literal["documented", "reading", "observed", "assumed"]
Effect = Literal["cpu", "error"]
"""What a breach does: the operator falls back to the CPU, or the compile fails."""
Inferred = tuple[str, Sequence[Any] | None, str]
"""An output's dtype, shape and format."""

MAX_OUTPUTS = 100_000


class Finding(NamedTuple):
    rule: str
    verdict: Verdict
    message: str
    basis: Basis
    source: str = ""
    hint: str = ""
    effect: Effect = "cpu"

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
        return [Tensor.inferred(*output) for output in self._listed()]

    def _listed(self) -> list[Inferred]:
        inferred = self._inferred
        if not isinstance(inferred, Run):
            return inferred
        count = inferred.length if inferred.length <= MAX_OUTPUTS else 0
        return [inferred.output(position) for position in range(count)]

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "findings": [finding.to_json() for finding in self.findings],
            "outputs": [output.to_json() for output in self.outputs],
        }

    def json_line(self, id: Any) -> str:
        """`json.dumps({"id": id, **self.to_json()})` and a newline, in a third of the time."""
        findings, outputs = [], []
        for rule, verdict, message, basis, source, hint, effect in self.findings:
            findings.append(
                f'{{"rule": {_quoted(rule)}, "verdict": "{verdict}",'
                f' "message": {_quoted(message)}, "basis": "{basis}",'
                f' "source": {_quoted(source)}, "hint": {_quoted(hint)},'
                f' "effect": "{effect}"}}'
            )
        for dtype, dims, format in self._listed():
            if dims is None:
                shape = "null"
            elif Unknown in map(type, dims):
                shape = dumps(public_shape(dims))
            else:
                shape = repr([*dims])
            outputs.append(
                f'{{"dtype": {_quoted(dtype) if dtype else "null"}, "shape": {shape},'
                f' "format": {_quoted(format) if format else "null"}}}'
            )
        label = "null" if id is None else _quoted(id) if type(id) is str else dumps(id)
        return (
            f'{{"id": {label},'
            f' "verdict": "{self.verdict}", "findings": [{", ".join(findings)}],'
            f' "outputs": [{", ".join(outputs)}]}}\n'
        )

    def __repr__(self) -> str:
        return f"Result({self.verdict!r}, findings={self.findings!r})"
