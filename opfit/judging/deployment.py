"""Turns a node of a float model into the call that it will be once deployed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from opfit_codegen.runtime.dtypes import bits, type_max, type_min

from ..errors import ModelError
from ..graph import Node, Value
from .calls import Call
from .ranges import Ranges
from .scope import matching

if TYPE_CHECKING:
    from opfit_validators import Operator, Target


class Precisions:
    """The user's choice among the precisions that the target's spec states."""

    def __init__(self, target: "Target", choices: Sequence[str]) -> None:
        self.default = target.precisions[0] if target.precisions else ""
        self.by_glob: list[tuple[str, str]] = []
        for choice in choices:
            glob, _, dtype = choice.rpartition("=")
            if dtype not in target.precisions:
                known = " or ".join(target.precisions) or "the types that they have"
                raise ModelError(
                    f"{target.name} deploys models in {known}, not {dtype!r}"
                )
            if glob:
                self.by_glob.append((glob, dtype))
            else:
                self.default = dtype

    def assign(self, nodes: Sequence[Node]) -> dict[Node, str]:
        chosen = dict.fromkeys(nodes, self.default)
        for glob, dtype in self.by_glob:
            chosen |= dict.fromkeys(matching(nodes, glob, "--precision"), dtype)
        return chosen

    def __str__(self) -> str:
        exceptions = [f"{dtype} in {glob}" for glob, dtype in self.by_glob]
        return ", ".join([self.default, *exceptions])


class Deployment:
    def __init__(self, target: "Target", ranges: Ranges) -> None:
        self._ranges = ranges
        self._integers = sorted(filter(_is_integer, target.precisions), key=bits)
        self.fixed: dict[str, dict[str, dict[str, None]]] = {}
        """By dtype and operator, the parameters seen to have a type of their own."""
        self.narrowed = False
        """Whether an integer tensor was given a narrower type than its own."""

    def call(
        self, node: Node, operator: "Operator", precision: str, facts: dict[str, Any]
    ) -> Call:
        deployed = {p.name: p.deployed for p in operator.parameters if p.deployed}
        args = {}
        for name, argument in node.args.items():
            fixed = deployed.get(name, "")
            args[name] = self._argument(argument, precision, fixed)
            if isinstance(argument, Value) and not argument.quantized and fixed:
                by_operator = self.fixed.setdefault(fixed, {})
                by_operator.setdefault(operator.name, {})[name] = None
        outputs = [
            self._dtype(value, precision, output.deployed)
            for value, output in zip(node.outputs, operator.outputs, strict=False)
        ]
        if outputs and args.get("dtype"):
            args["dtype"] = outputs[0]
        declared = {fact.name for fact in operator.facts}
        known = {name: facts[name] for name in facts if name in declared}
        return Call(node.op, args, outputs, known)

    def _argument(self, argument: Any, precision: str, fixed: str) -> Any:
        if isinstance(argument, list | tuple):
            return [self._argument(entry, precision, fixed) for entry in argument]
        if not isinstance(argument, Value):
            return argument
        tensor: dict[str, Any] = {
            "dtype": self._dtype(argument, precision, fixed),
            "shape": argument.shape,
        }
        # Quantisation rescales a float tensor's values, so its range says nothing.
        if _is_integer(argument.dtype) and (bounds := self._ranges.known(argument)):
            tensor["range"] = bounds
        return tensor

    def _dtype(self, value: Value, precision: str, fixed: str) -> str:
        if value.quantized:
            return value.quantized
        if "float" in value.dtype:
            return fixed or precision or value.dtype
        if _is_integer(value.dtype):
            return fixed or self._narrowest(value, precision)
        return value.dtype

    def _narrowest(self, value: Value, precision: str) -> str:
        """PyTorch makes masks and counters int64, however small their values."""
        bounds = self._ranges.known(value)
        for dtype in self._integers:
            narrower = bits(precision) <= bits(dtype) < bits(value.dtype)
            if narrower and bounds and _holds(dtype, *bounds):
                self.narrowed = True
                return dtype
        return value.dtype


def _is_integer(dtype: str) -> bool:
    return dtype.startswith(("int", "uint"))


def _holds(dtype: str, low: float, high: float) -> bool:
    return type_min(dtype) <= low and high <= type_max(dtype)
