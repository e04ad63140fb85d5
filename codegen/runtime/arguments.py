"""Checks that arguments are of the right kind, and puts them in one form."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

from .catalog import Parameter
from .dtypes import dtype_named
from .errors import CallError, brief, unknown_name
from .tensor import Tensor, as_dimension, as_integer, is_integer, plain_tensor

MAX_LIST = 100_000
_OTHER_KIND: Any = object()
_READY: dict[str | None, type[int]] = {"bool": bool, "int": int}
"""Kinds of fact that need no reading, if they are of this class."""
_Reader = Callable[[Any], Any]


def _any_tensor(value: Any) -> Any:
    if type(value) is dict:
        return plain_tensor(value) or Tensor.from_json(value)
    if isinstance(value, Tensor):
        return value
    return Tensor.from_json(value) if isinstance(value, Mapping) else _OTHER_KIND


def _tensor(value: Any) -> Any:
    tensor = value if type(value) is Tensor else _any_tensor(value)
    if tensor is not _OTHER_KIND and not tensor.complete:
        raise CallError(f"the tensor has no {'shape' if tensor.dtype else 'dtype'}")
    return tensor


def _integer(value: Any) -> Any:
    return as_integer(value) if is_integer(value) else _OTHER_KIND


def _real(value: Any) -> Any:
    if type(value) is float and value == value:
        return value
    if isinstance(value, bool) or not isinstance(value, Real):
        return _OTHER_KIND
    if value != value:
        raise CallError("NaN can't be compared with a limit")
    return as_integer(value) if is_integer(value) else float(value)


def _dtype(value: Any) -> Any:
    return dtype_named(value) if isinstance(value, str) else _OTHER_KIND


def _text(value: Any) -> Any:
    """Plain text, also for a member of a string enumeration."""
    return str.__str__(value) if isinstance(value, str) else _OTHER_KIND


def _subscript(value: Any) -> Any:
    if value is None:
        return None
    if value is ... or isinstance(value, str) and value.strip() == "...":
        return ...
    if isinstance(value, str):
        return _slice(value)
    if isinstance(value, slice):
        parts = (value.start, value.stop, value.step)
        return _slice(":".join("" if part is None else str(part) for part in parts))
    return _integer(value) if is_integer(value) else _tensor(value)


def _slice(text: str) -> slice:
    parts = text.split(":")
    try:
        if len(parts) in (2, 3):
            return slice(*(as_integer(int(p)) if p.strip() else None for p in parts))
    except ValueError:
        pass
    raise CallError(f'{brief(text)} is no slice; write one like "0:16" or "::2"')


def _list_of(read: _Reader) -> _Reader:
    def read_list(value: Any) -> Any:
        if not isinstance(value, (list, tuple)):
            return _OTHER_KIND
        if len(value) > MAX_LIST:
            raise CallError(f"{len(value)} entries; at most {MAX_LIST} are read")
        entries = tuple(map(read, value))
        return _OTHER_KIND if id(_OTHER_KIND) in map(id, entries) else entries

    return read_list


_KINDS: dict[str, tuple[_Reader, str]] = {
    "tensor": (_tensor, "a tensor with a dtype and a shape"),
    "tensors": (_list_of(_tensor), "a list of tensors"),
    "int": (_integer, "an integer"),
    "ints": (_list_of(_integer), "a list of integers"),
    "dims": (_list_of(as_dimension), "a list of sizes"),
    "real": (_real, "a number"),
    "reals": (_list_of(_real), "a list of numbers"),
    "bool": (lambda v: v if isinstance(v, bool) else _OTHER_KIND, "true or false"),
    "text": (_text, "text"),
    "dtype": (_dtype, "the name of a dtype"),
    "subscripts": (_list_of(_subscript), "a list of integers, slices and tensors"),
    "outputs": (_list_of(_any_tensor), "a list of tensors"),
}


def _read(what: str, kinds: Sequence[str], value: Any) -> Any:
    for kind in kinds:
        try:
            result = _KINDS[kind][0](value)
        except (CallError, TypeError) as error:
            raise CallError(f"{what}: {error}") from None
        if result is not _OTHER_KIND:
            return result
    expected = " or ".join(_KINDS[kind][1] for kind in kinds)
    raise CallError(f"{what} must be {expected}, not {brief(value)}")


def read_argument(parameter: Parameter, value: Any) -> Any:
    """The argument in the form that rules read: lists as tuples, None as the default."""
    # The usual forms come first, and need no general reader.
    form, kinds = type(value), parameter.kinds
    if form is dict:
        if "tensor" in kinds and (tensor := plain_tensor(value)) and tensor.complete:
            return tensor
    elif form is int:
        if ("int" in kinds or "real" in kinds) and value.bit_length() < 64:
            return value
    elif form is float:
        if "real" in kinds and value == value:
            return value
    elif form is list or form is tuple:
        if ("ints" in kinds or "dims" in kinds) and len(value) <= MAX_LIST:
            for entry in value:
                if type(entry) is not int or entry.bit_length() > 63:
                    break
            else:
                return tuple(value)
    elif form is bool and "bool" in kinds or form is str and kinds == ("text",):
        return value
    if value is not None:
        return _read(f"argument {parameter.name!r}", parameter.kinds, value)
    if parameter.required:
        raise CallError(f"argument {parameter.name!r} is missing")
    return parameter.default


def read_outputs(outputs: Any) -> tuple[Tensor, ...]:
    if outputs is None:
        return ()
    is_one = type(outputs) is list and len(outputs) == 1 and type(outputs[0]) is dict
    if is_one and (tensor := plain_tensor(outputs[0])):
        return (tensor,)
    requested: tuple[Tensor, ...] = _read("outputs", ["outputs"], outputs)
    return requested


def read_facts(facts: Any, known: Mapping[str, str]) -> dict[str, Any]:
    """The facts that are stated. `known` gives the kind of every fact there is."""
    if facts is None:
        return {}
    if type(facts) is dict:
        for name, value in facts.items():
            if (
                type(value) is not _READY.get(known.get(name))
                or value.bit_length() > 63
            ):
                break
        else:
            return facts.copy()
    elif not isinstance(facts, Mapping):
        raise CallError(f"facts must map names to values, not {brief(facts)}")
    for name in facts:
        if name not in known:
            raise CallError(unknown_name("fact", name, known))
    return {
        name: _read(f"fact {name!r}", [known[name]], value)
        for name, value in facts.items()
        if value is not None
    }


def requested_dtype(outputs: Sequence[Tensor], position: int) -> str:
    return (outputs[position].dtype or "") if position < len(outputs) else ""


def requested_format(outputs: Sequence[Tensor], position: int) -> str:
    return (outputs[position].format or "") if position < len(outputs) else ""
