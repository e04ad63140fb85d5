"""The description of a tensor: everything but its data."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from numbers import Real
from operator import index
from typing import Any, Literal

from .dtypes import BITS, dtype_named
from .errors import CallError, brief, unknown_name
from .logic import UNKNOWN, Unknown

Dim = int | str | None
"""A size, the name of an unknown size, or None for a nameless one."""

DEFAULT_FORMAT = "ND"
"""Plain dense data: what rules read where a call gives no format."""
MAX_RANK = 64
MAX_INTEGER = 2**63 - 1
TRAITS: dict[str, Literal["bool", "int", "real"]] = {
    "constant": "bool",
    "quantized": "bool",
    "per_axis": "bool",
    "zero_point": "int",
    "scale": "real",
}
"""What a compiler reads off a tensor besides its type. Each is unknown unless stated."""
_TRAIT_CLASSES: dict[str, Any] = {
    name: {"bool": bool, "int": int, "real": float}[kind]
    for name, kind in TRAITS.items()
}
_blank = object.__new__
_KEYS = ("dtype", "shape", "format", "range", *TRAITS)
# Text that is a number or a whole shape would pass for the name of one unknown size.
_NUMBER = re.compile(r"[-+]?\d[\d_]*(\.\d*)?(e\+?\d+|k)?", re.IGNORECASE)
_SHAPE = re.compile(
    r"\W*\d+(\W+\d+)*\W*"  # 1*9000, [9000]
    r"|(-?\d+|[A-Z?]|batch)( ?[xX×] ?(\d+|[A-Z?]))+"  # 1x9000, Nx3xHxW
    r"|[\[(]?[\w?-]+( ?[,;] ?[\w?-]+)+[\])]?"  # batch, 9000
)


def is_integer(value: Any) -> bool:
    """NumPy's integers count; truth values don't."""
    return hasattr(value, "__index__") and not isinstance(value, bool)


def as_integer(value: Any) -> int:
    number = index(value)
    if not -MAX_INTEGER - 1 <= number <= MAX_INTEGER:
        raise CallError("an integer must fit in 64 bits")
    return number


def as_dimension(value: Any) -> Any:
    """An integer of either sign, or an Unknown."""
    if type(value) is int and value.bit_length() < 64:
        return value
    if value is None:
        return UNKNOWN
    if type(value) is Unknown:  # A call's JSON is read before its validator reads it.
        return value
    if is_integer(value):
        return as_integer(value)
    if isinstance(value, str) and value.strip():
        return _named_dimension(value)
    raise CallError(
        f"dimension {brief(value)} is no size; write an integer,"
        ' or a name such as "batch" or null for an unknown one'
    )


@lru_cache(256, typed=True)  # A model has few names, and the patterns are slow.
def _named_dimension(name: str) -> Unknown:
    if _NUMBER.fullmatch(name.strip()):
        raise CallError(f"dimension {brief(name)} is text; write it without quotes")
    if _SHAPE.fullmatch(name.strip()):
        raise CallError(
            f"dimension {brief(name)} is a whole shape as text;"
            " write each size as an entry of the list, as in [1, 3]"
        )
    return Unknown(name)


def public_shape(dims: Sequence[Any]) -> tuple[Dim, ...]:
    if Unknown not in map(type, dims):
        return tuple(dims)
    return tuple([dim.name if type(dim) is Unknown else dim for dim in dims])


def _trait_property(name: str) -> Any:
    return property(lambda tensor: tensor.traits.get(name))


class Tensor:
    """An argument needs a dtype and a shape; an output may give any of its parts.

    `range` is the least and the greatest value that the tensor may hold. The
    keywords `constant`, `quantized`, `per_axis`, `zero_point` and `scale` are unknown,
    and read as None, unless they are given.
    """

    __slots__ = ("complete", "dims", "dtype", "format", "range", "shape", "traits")
    constant, quantized, per_axis, zero_point, scale = map(_trait_property, TRAITS)

    def __init__(
        self,
        dtype: str | None = None,
        shape: Sequence[Dim] | None = None,
        format: str | None = None,
        range: Sequence[float] | None = None,
        **traits: bool | int | float | None,
    ) -> None:
        if dtype is not None and not (isinstance(dtype, str) and dtype in BITS):
            dtype = dtype_named(dtype)
        if format is not None and not (isinstance(format, str) and format):
            raise CallError(f'format must be text such as "ND", not {brief(format)}')
        self.dtype: Any = dtype
        self.format = format
        self.range = None if range is None else _value_range(range)
        self.traits: Mapping[str, Any] = _traits(traits) if traits else traits
        self.dims = () if shape is None else _dims(shape)
        self.shape = None if shape is None else public_shape(self.dims)
        self.complete = dtype is not None and shape is not None

    @classmethod
    def inferred(cls, dtype: str, dims: Sequence[Any] | None, format: str) -> "Tensor":
        """An output. Its sizes are computed, so they may pass any bound on input."""
        tensor = cls(dtype or None, None, format or None)
        if dims is not None:
            tensor.dims, tensor.shape = tuple(dims), public_shape(dims)
            tensor.complete = bool(dtype)
        return tensor

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Tensor":
        for key in data:
            if key not in _KEYS:
                raise CallError(unknown_name("tensor key", key, _KEYS))
        return cls(**data)

    def to_json(self) -> dict[str, Any]:
        shape = None if self.shape is None else list(self.shape)
        data: dict[str, Any] = {
            "dtype": self.dtype,
            "shape": shape,
            "format": self.format,
        }
        if self.range:
            data["range"] = list(self.range)
        return {**data, **self.traits}

    @property
    def min(self) -> Any:
        return self.range[0] if self.range else UNKNOWN

    @property
    def max(self) -> Any:
        return self.range[1] if self.range else UNKNOWN

    def _parts(self) -> tuple[object, ...]:
        traits = sorted(self.traits.items())
        return self.dtype, self.shape, self.format, self.range, *traits

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tensor) and self._parts() == other._parts()

    def __hash__(self) -> int:
        return hash(self._parts())

    def __repr__(self) -> str:
        parts = [repr(self.dtype), repr(self.shape)]
        optional = ((key, getattr(self, key)) for key in _KEYS[2:])
        parts += [f"{key}={value!r}" for key, value in optional if value is not None]
        return f"Tensor({', '.join(parts)})"


def plain_tensor(data: dict[str, Any]) -> Tensor | None:
    """`Tensor.from_json`, several times quicker. None for a rare form, or a fault."""
    tensor = _blank(Tensor)
    tensor.traits = rest = data.copy()
    tensor.dtype = dtype = rest.pop("dtype", None)
    shape = rest.pop("shape", None)
    tensor.format = tensor.range = None
    try:
        if dtype not in BITS and dtype is not None:
            tensor.dtype = dtype_named(dtype)
        if rest:
            if type(rest.get("format")) is str and rest["format"]:
                tensor.format = rest.pop("format")
            if "range" in rest:
                tensor.range = _value_range(rest.pop("range"))
            for name, value in rest.items():
                if type(value) is not _TRAIT_CLASSES[name] or not -1e9 < value < 1e9:
                    return None
        if type(shape) is list and len(shape) <= MAX_RANK:
            tensor.dims = tensor.shape = tuple(shape)
            tensor.complete = dtype is not None
            for size in shape:
                if type(size) is not int or size >> 63:  # Negative, or too large.
                    tensor.dims = _dims(shape)
                    tensor.shape = public_shape(tensor.dims)
                    break
        elif shape is None:
            tensor.dims, tensor.shape, tensor.complete = (), None, False
        else:
            return None
    except (CallError, KeyError, TypeError):
        return None
    return tensor


def _dims(shape: object) -> tuple[Any, ...]:
    if not isinstance(shape, list | tuple):
        raise CallError(f"shape must be a list such as [1, 3], not {brief(shape)}")
    if len(shape) > MAX_RANK:
        raise CallError(f"shape has {len(shape)} axes; at most {MAX_RANK} are read")
    dims = tuple(map(as_dimension, shape))
    for dim in dims:
        if type(dim) is int and dim < 0:
            raise CallError(
                f"dimension {dim} is negative; for an unknown one write a name such as"
                ' "batch", or null'
            )
    return dims


def _traits(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are stated, checked."""
    for name in given.keys() - TRAITS:
        raise CallError(unknown_name("tensor key", name, _KEYS))
    return {n: _trait(n, given[n]) for n in TRAITS if given.get(n) is not None}


def _trait(name: str, value: Any) -> Any:
    kind = TRAITS[name]
    if isinstance(value, bool):
        if kind == "bool":
            return value
    elif kind != "bool" and is_integer(value):
        return as_integer(value) if kind == "int" else float(as_integer(value))
    elif kind == "real" and isinstance(value, Real) and value == value:
        return float(value)
    wanted = {"bool": "true or false", "int": "an integer", "real": "a number"}[kind]
    raise CallError(f"{name} must be {wanted}, not {brief(value)}")


def _value_range(bounds: Any) -> tuple[int, int]:
    """Rules read whole numbers, so a fractional range is widened to them."""
    if type(bounds) is list and len(bounds) == 2:
        low, high = bounds
        if (
            type(low) is type(high) is int
            and -MAX_INTEGER <= low <= high <= MAX_INTEGER
        ):
            return low, high
    if (
        isinstance(bounds, list | tuple)
        and len(bounds) == 2
        and all(is_integer(bound) or isinstance(bound, float) for bound in bounds)
        and -MAX_INTEGER - 1 <= bounds[0] <= bounds[1] <= MAX_INTEGER
    ):
        return int(bounds[0] // 1), -int(-bounds[1] // 1)
    raise CallError(f"range must be [min, max] within 64 bits, not {brief(bounds)}")


NO_TENSOR = Tensor(None, ())
"""What an absent tensor reads as."""
NO_TENSOR.dtype = ""
