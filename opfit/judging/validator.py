"""Asks the validators about a call, once however often it is made."""

from copy import copy
from types import ModuleType
from typing import TYPE_CHECKING

from ..dialects.restating.pads import evened
from ..graph import Call
from ..report import Finding, Layer, Verdict, worst

if TYPE_CHECKING:
    from opfit_validators import Result, Target

Doubts = frozenset[tuple[str, str]]
"""Findings, each as its rule and its verdict."""


class Validator:
    def __init__(self, validators: ModuleType, target: "Target") -> None:
        self.package = validators
        self.target = target
        self._answers: dict[str, Result | str] = {}

    def __call__(self, call: Call) -> "Result | str":
        """The result, or why the spec can't read a call of this form."""
        key = repr(call)
        if key not in self._answers:
            self._answers[key] = self._ask(call)
        return self._answers[key]

    def verdict(self, call: Call) -> Verdict:
        answer = self(call)
        return "undecided" if isinstance(answer, str) else answer.verdict

    def doubts(self, call: Call, keep: bool = True) -> Doubts:
        """The answer to a call that won't be made again is not worth its `keep`."""
        answer = self(call) if keep else self._ask(call)
        if isinstance(answer, str):
            return frozenset([(f"{self.target.name}.undecided", "undecided")])
        return frozenset((finding.rule, finding.verdict) for finding in answer.findings)

    def cured(self, layer: Layer, call: Call) -> list[Finding]:
        """Those of the layer's findings that it wouldn't have with this other call."""
        assert layer.call
        gone = self.doubts(layer.call) - self.doubts(call)
        return [f for f in layer.findings if (f.rule, f.verdict) in gone]

    def _ask(self, call: Call) -> "Result | str":
        if call.uneven and isinstance(call.args.get("padding"), list):
            return self._ask_evened(call)
        op, args, outputs, facts, _ = call
        asked = {"op": op, "args": args, "outputs": outputs, "facts": facts}
        asked["target"] = self.target.name
        try:
            result: Result = self.package.validate(asked)
        except self.package.CallError as error:
            return str(error)
        return result

    def _ask_evened(self, call: Call) -> "Result | str":
        first, second = map(self, evened(call))
        as_written = self(call._replace(uneven=()))
        if (
            isinstance(first, str)
            or isinstance(second, str)
            or isinstance(as_written, str)
        ):
            return as_written
        found = {finding.rule: finding for finding in first.findings}
        for finding in second.findings:
            # One that the pads have no part in has the true numbers in the second call.
            is_truer = finding.rule not in found or finding in as_written.findings
            if is_truer and ".valid." not in finding.rule:
                found[finding.rule] = finding
        result = copy(first)
        result.findings = list(found.values())
        result.verdict = worst(finding.verdict for finding in result.findings)
        return result
