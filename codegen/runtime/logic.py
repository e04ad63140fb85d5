"""Arithmetic and three-valued logic over values that may be unknown.

An unknown absorbs arithmetic and compares as a falsy unknown. So a condition with no
`not` in it can run as plain Python: if it comes out true, it is known to be true.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from operator import eq
from typing import Any


class Unknown:
    """An unknown number or truth value. Unknowns that share a name are equal."""

    __slots__ = ("name",)

    def __init__(self, name: str | None = None) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name or "?"

    def __bool__(self) -> bool:
        return False

    def __hash__(self) -> int:
        return hash(self.name)

    def _is(self, other: object) -> bool:
        return bool(self.name) and type(other) is Unknown and other.name == self.name

    def __eq__(self, other: object) -> Any:
        return True if self._is(other) else UNKNOWN

    def __ne__(self, other: object) -> Any:
        return False if self._is(other) else UNKNOWN

    def __add__(self, other: object) -> Any:
        return self if other == 0 else UNKNOWN

    def __mul__(self, other: object) -> Any:
        return self if other == 1 else UNKNOWN

    def __mod__(self, other: object) -> Any:
        return UNKNOWN

    def __neg__(self) -> Any:
        return UNKNOWN

    __le__ = __ge__ = __eq__
    __lt__ = __gt__ = __ne__
    __radd__ = __sub__ = __add__
    __rmul__ = __floordiv__ = __mul__
    __rmod__ = __rsub__ = __rfloordiv__ = __mod__


UNKNOWN: Any = Unknown()


def every(truths: Iterable[Any]) -> Any:
    result = True
    for truth in truths:
        if truth is False:
            return False
        if truth is not True:
            result = UNKNOWN
    return result


def some(truths: Iterable[Any]) -> Any:
    result = False
    for truth in truths:
        if truth is True:
            return True
        if truth is not False:
            result = UNKNOWN
    return result


def both(*truths: Any) -> Any:
    return every(truths)


def either(*truths: Any) -> Any:
    return some(truths)


def negate(truth: Any) -> Any:
    return UNKNOWN if type(truth) is Unknown else not truth


def within(value: Any, low: Any, high: Any) -> Any:
    return every((low <= value, value <= high))


def all_at_most(values: Iterable[Any], bound: Any) -> bool:
    """Whether that is known. A loop takes half the time of `all` with a generator."""
    for value in values:
        if not value <= bound:
            return False
    return True


def all_at_least(values: Iterable[Any], bound: Any) -> bool:
    for value in values:
        if not value >= bound:
            return False
    return True


def choose(condition: Any, then: Any, otherwise: Any) -> Any:
    """An unknown condition is settled when both branches agree."""
    if type(condition) is Unknown:
        return then if then == otherwise else UNKNOWN
    return then if condition else otherwise


def same(left: Sequence[Any], right: Sequence[Any]) -> Any:
    if len(left) != len(right):
        return False
    if Unknown in map(type, (*left, *right)):
        return every(map(eq, left, right))
    return tuple(left) == tuple(right)


def div(dividend: Any, divisor: Any) -> Any:
    return dividend if divisor == 0 else dividend // divisor


def mod(dividend: Any, divisor: Any) -> Any:
    return dividend % (1 if divisor == 0 else divisor)


def lcm(value: Any, constant: int) -> Any:
    return UNKNOWN if type(value) is Unknown else math.lcm(value, constant)


def scale(size: Any, factor: float) -> Any:
    """The floor of a product of doubles; 0 where that is no 63-bit number."""
    if type(size) is Unknown:
        return UNKNOWN
    scaled = float(size) * float(factor) if abs(size) < 2**63 else math.inf
    return math.floor(scaled) if abs(scaled) < 2**62 else 0


total: Callable[[Iterable[Any]], Any] = sum
product: Callable[[Iterable[Any]], Any] = math.prod


def least(values: Iterable[Any]) -> Any:
    found = None
    for value in values:
        if type(value) is Unknown:
            return UNKNOWN
        if found is None or value < found:
            found = value
    return 0 if found is None else found


def greatest(values: Iterable[Any]) -> Any:
    found = None
    for value in values:
        if type(value) is Unknown:
            return UNKNOWN
        if found is None or value > found:
            found = value
    return 0 if found is None else found


def at(values: Sequence[Any], position: int, outside: Any = 0) -> Any:
    return values[position] if -len(values) <= position < len(values) else outside


def spread(value: Any, count: int) -> tuple[Any, ...]:
    """A size for each of `count` axes, given one for all or a list; else zeros."""
    sizes = value if type(value) is tuple else (value,) * (type(value) is int)
    sizes *= count if len(sizes) == 1 else 1
    return sizes if len(sizes) == count else (0,) * count


def indices(values: Sequence[Any]) -> tuple[int, ...]:
    return tuple(range(len(values)))


def show(value: Any) -> str:
    """A value as a message prints it."""
    if type(value) is int:
        return f"{value}"
    if type(value) is str:
        return value or "absent"
    if type(value) is tuple:
        return f"[{', '.join(map(repr, value[:16]))}{', ...' * (len(value) > 16)}]"
    if type(value) is Unknown:
        return f"unknown ({value.name})" if value.name else "unknown"
    if type(value) is bool:
        return "true" if value else "false"
    return str(value)
