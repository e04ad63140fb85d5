"""Asks the validators about a call, once however often the model makes it."""

from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from ..report import Verdict

if TYPE_CHECKING:
    from opfit_validators import Result


class Call(NamedTuple):
    op: str
    args: dict[str, Any]
    """As in a call's JSON."""
    outputs: list[str]
    """Their dtypes. The validators work out their shapes."""
    facts: dict[str, Any]


class Validator:
    def __init__(self, validators: ModuleType, target: str) -> None:
        self._validators = validators
        self.target = target
        self._answers: dict[str, Result | str] = {}

    def __call__(self, call: Call) -> "Result | str":
        """The result, or why the spec can't read a call of this form."""
        key = repr(call)
        if key not in self._answers:
            try:
                self._answers[key] = self._validators.validate(
                    {
                        "target": self.target,
                        "op": call.op,
                        "args": call.args,
                        "outputs": [{"dtype": dtype} for dtype in call.outputs],
                        "facts": call.facts,
                    }
                )
            except self._validators.CallError as error:
                self._answers[key] = str(error)
        return self._answers[key]

    def verdict(self, call: Call) -> Verdict:
        answer = self(call)
        return "undecided" if isinstance(answer, str) else answer.verdict
