"""Judges the calls that hang on open dimensions again, at chosen sizes."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field
from math import ceil
from typing import Any, Literal, NamedTuple

from ..graph import Call, OpenSizes
from ..report import Layer
from .validator import Doubts, Validator

Sizes = Mapping[str, int]
_SPREAD = 32


class Sample(NamedTuple):
    outcome: Literal["fits", "breaks", "malformed"]
    """Malformed: the model itself doesn't run at these sizes."""
    why: str = ""


@dataclass(slots=True)
class OpenCall:
    call: Call
    symbols: list[str]
    roots: frozenset[str]
    """The open dimensions that it hangs on."""
    found: Doubts
    """With the sizes left open."""
    standing: Doubts
    """What no choice of sizes would mend, and so is not held against any."""
    layers: list[Layer] = field(default_factory=list)
    answers: dict[tuple[Any, ...], Doubts] = field(default_factory=dict)
    """By the symbols' numbers. Calls that differ only in their symbols share this."""


class Sampler:
    def __init__(
        self, layers: list[Layer], sizes: OpenSizes, validator: Validator
    ) -> None:
        self._sizes = sizes
        self._validator = validator
        self._numbers: dict[tuple[int, ...], dict[str, Any] | None] = {}
        distinct: dict[str, OpenCall] = {}
        answers: dict[str, dict[tuple[Any, ...], Doubts]] = {}
        for layer in layers:
            if layer.call:
                key = repr(layer.call)
                if key not in distinct:
                    distinct[key] = _open_call(layer.call, sizes, validator)
                distinct[key].layers.append(layer)
        self.calls = [call for call in distinct.values() if call.roots]
        for call in self.calls:
            places = {symbol: f"#{at}" for at, symbol in enumerate(call.symbols)}
            form = repr(with_sizes(call.call, places.get))
            call.answers = answers.setdefault(form, {})

    @property
    def tried(self) -> int:
        return len(self._numbers)

    def settle(self, sizes: Sizes) -> None:
        """Learns, at sizes that the model takes, which findings they have no part in."""
        numbers = self._resolve(sizes)
        assert numbers is not None
        for call in self.calls:
            call.standing |= call.found & self._doubts(call, numbers)

    def thinned(self, sizes: Sizes) -> "Sampler":
        """Of many calls that differ only in sizes, a spread from least to greatest."""
        numbers = self._resolve(sizes) or {}
        alike: dict[tuple[int, int], list[tuple[int, int]]] = {}
        for position, call in enumerate(self.calls):
            for place, symbol in enumerate(call.symbols):
                entry = numbers.get(symbol, 0), position
                alike.setdefault((id(call.answers), place), []).append(entry)
        kept = {
            position
            for group in map(sorted, alike.values())
            for _, position in (*group[:: ceil(len(group) / _SPREAD)], group[-1])
        }
        if len(kept) == len(self.calls):
            return self
        fewer = copy(self)
        fewer.calls, fewer._numbers = [self.calls[at] for at in sorted(kept)], {}
        return fewer

    def fits(self, sizes: Sizes) -> bool:
        """Quicker than `at`, as it stops at the first call that doesn't."""
        numbers = self._resolve(sizes)
        return numbers is not None and all(
            self._doubts(call, numbers) <= call.standing for call in self.calls
        )

    def at(self, sizes: Sizes) -> Sample:
        if (numbers := self._resolve(sizes)) is None:
            return Sample("malformed")
        sample = Sample("fits")
        for call in self.calls:
            if not (doubts := self._doubts(call, numbers)):
                continue
            new = doubts - call.standing
            if any(".valid." in rule for rule, _ in new):
                return Sample("malformed")
            if new and not sample.why:
                rule, verdict = max(new, key=lambda doubt: doubt[::-1])
                does = (
                    f"breaks {rule}"
                    if verdict == "unsupported"
                    else f"leaves {rule} undecided"
                )
                sample = Sample("breaks", f"{does} at {call.layers[0].path}")
        return sample

    def _resolve(self, sizes: Sizes) -> dict[str, Any] | None:
        key = tuple(size for _, size in sorted(sizes.items()))
        if key not in self._numbers:
            self._numbers[key] = self._sizes.resolve(sizes)
        return self._numbers[key]

    def _doubts(self, call: OpenCall, numbers: dict[str, Any]) -> Doubts:
        key = tuple(map(numbers.get, call.symbols))
        if key not in call.answers:
            sized = with_sizes(call.call, lambda dim: numbers.get(dim, dim))
            call.answers[key] = self._validator.doubts(sized, keep=False)
        return call.answers[key]


def with_sizes(call: Call, size_of: Callable[[Any], Any]) -> Call:
    """Replaces each size that is unknown. Text on its own is a mode, and not a size."""
    args = call.args.copy()
    for name, argument in args.items():
        if isinstance(argument, (dict, list)):
            args[name] = _sized(argument, size_of)
    return Call(call.op, args, *call[2:])


def _sized(part: Any, size_of: Callable[[Any], Any]) -> Any:
    if isinstance(part, dict):
        shape = [d if type(d) is int else size_of(d) for d in part["shape"]]
        return {**part, "shape": shape}
    if part is None or isinstance(part, str):
        return size_of(part)
    if isinstance(part, (list, tuple)):
        return [p if type(p) is int else _sized(p, size_of) for p in part]
    if isinstance(part, slice):
        start, stop = (end and _sized(end, size_of) for end in (part.start, part.stop))
        return slice(start, stop, part.step)
    return part


def _open_call(call: Call, sizes: OpenSizes, validator: Validator) -> OpenCall:
    seen: list[str | None] = []
    with_sizes(call, seen.append)
    symbols = list(dict.fromkeys(filter(None, seen)))
    roots = frozenset(root for symbol in symbols for root in sizes.roots(symbol))
    found = validator.doubts(call)
    broken = frozenset(doubt for doubt in found if doubt[1] == "unsupported")
    return OpenCall(call, symbols, roots, found, broken)
