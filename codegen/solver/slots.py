"""A call as a flat mapping from slots to scalars, and back.

A slot is named by its path: `input` holds the kind of that argument, `input.tensor.dtype`
its dtype, `input.tensor.shape` its rank and `input.tensor.shape.0` a size. Facts are under
`#facts` and the requested outputs under `#outputs`. A fact or a trait has two slots:
`input.tensor.scale` says whether it is stated, and `input.tensor.scale.value` holds it.
Only the traits that rules read have slots.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from .. import ir
from ..runtime.tensor import DEFAULT_FORMAT, MAX_INTEGER, TRAITS

Assignment = Mapping[str, Any]
Reader = Callable[[str], Any]

ABSENT = "absent"
SUBSCRIPT_KINDS = ("slice", "int", "ellipsis", "new axis", "tensor")
OUTPUT_FIELDS = ("dtype", "format")
WHOLE_SLICE = {"start": 0, "stop": MAX_INTEGER, "step": 1}

_CLASSES: dict[str, tuple[type, ...]] = {
    "bool": (bool,),
    "int": (int,),
    "real": (int, float),
    "text": (str,),
    "dtype": (str,),
    "tensor": (dict,),
}
_LENGTHS = ("shape", "ints", "reals", "tensors", "subscripts")
_Slot = tuple[str, Any]


def is_structural(slot: str) -> bool:
    """Whether it holds the kind of an argument or a subscript, a rank or a length."""
    owner, *path = slot.split(".")
    if not path or owner.startswith("#"):
        return not path
    return path[-1] in _LENGTHS or path[:-1] == ["subscripts"]


def structure_of(program: ir.Program, call: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in _slots(program, call) if is_structural(name)}


def assignment_of(program: ir.Program, call: Mapping[str, Any]) -> dict[str, Any]:
    """The slots that a call fills. Its arguments go by the operator's own names."""
    return {name: value for name, value in _slots(program, call) if value is not None}


def output_count(programs: Iterable[ir.Program]) -> int:
    return max(len(program.outputs) for program in programs)


def traits_read(programs: Sequence[ir.Program]) -> list[str]:
    return [name for name in TRAITS if any(name in p.traits for p in programs)]


def _stated(path: str, names: Iterable[str], given: Any) -> Iterator[_Slot]:
    for name in names:
        yield f"{path}.{name}", given.get(name) is not None
        yield f"{path}.{name}.value", given.get(name)


def _read_stated(path: str, names: Iterable[str], read: Reader) -> dict[str, Any]:
    return {n: read(f"{path}.{n}.value") for n in names if read(f"{path}.{n}")}


def _slots(program: ir.Program, call: Mapping[str, Any]) -> Iterator[_Slot]:
    for parameter in program.parameters:
        value = call["args"].get(parameter.name)
        value = parameter.default if value is None else value
        kind = _kind(parameter, value)
        yield parameter.name, kind
        if kind != ABSENT:
            path = f"{parameter.name}.{kind}"
            yield from _flattened(path, kind, value)
            for place, tensor in _tensors(path, kind, value):
                yield from _stated(place, program.traits, tensor)
    facts = (fact.name for fact in program.facts)
    yield from _stated("#facts", facts, call.get("facts", {}))
    outputs = dict(enumerate(call.get("outputs", ())))
    for position in range(len(program.outputs)):
        for field in OUTPUT_FIELDS:
            value = outputs.get(position, {}).get(field) or ""
            yield f"#outputs.{position}.{field}", value
        given = outputs.get(position, {})
        yield from _stated(f"#outputs.{position}", program.traits, given)


def _tensors(path: str, kind: str, value: Any) -> list[_Slot]:
    """The tensors of an argument, with their paths."""
    if kind == "tensors":
        return [(f"{path}.{index}", entry) for index, entry in enumerate(value)]
    return [(path, value)] if kind == "tensor" else []


def _kind(parameter: ir.Parameter, value: Any) -> str:
    return next((kind for kind in parameter.types if _is(kind, value)), ABSENT)


def _is(kind: ir.Type, value: Any) -> bool:
    if kind in _CLASSES:
        return type(value) in _CLASSES[kind]
    return isinstance(value, list | tuple) and (
        kind == "subscripts" or all(_is(ir.ENTRY_TYPE[kind], v) for v in value)
    )


def _entry_kind(kind: str) -> str:
    """Each kind of list is named by the plural of its entries' kind."""
    return kind.removesuffix("s")


def _flattened(path: str, kind: str, value: Any) -> Iterator[_Slot]:
    if kind == "tensor":
        yield f"{path}.dtype", value.get("dtype")
        yield from _flattened(f"{path}.shape", "ints", value["shape"])
        yield f"{path}.format", value.get("format") or DEFAULT_FORMAT
        yield f"{path}.range", bool(value.get("range"))
        for end, number in zip(("min", "max"), value.get("range") or (), strict=False):
            yield f"{path}.{end}", number
    elif kind == "subscript":
        yield from _flattened_subscript(path, value)
    elif kind in _CLASSES:
        yield path, value
    else:
        yield path, len(value)
        for index, entry in enumerate(value):
            yield from _flattened(f"{path}.{index}", _entry_kind(kind), entry)


def _flattened_subscript(path: str, value: Any) -> Iterator[_Slot]:
    if value is None or value == "...":
        yield path, "ellipsis" if value else "new axis"
    elif isinstance(value, str):
        yield path, "slice"
        parts = [*value.split(":"), ""]
        for (name, whole), part in zip(WHOLE_SLICE.items(), parts, strict=False):
            yield f"{path}.{name}", int(part) if part.strip() else whole
    elif isinstance(value, int):
        yield path, "int"
        yield f"{path}.start", value
    else:
        yield path, "tensor"
        yield from _flattened(f"{path}.tensor", "tensor", value)


def call_of(programs: Sequence[ir.Program], read: Reader) -> dict[str, Any]:
    """The call's JSON, without `target` and `op`, and without what goes by default."""
    args, traits = {}, traits_read(programs)
    for parameter in programs[0].parameters:
        kind = read(parameter.name)
        if kind != ABSENT:
            path = f"{parameter.name}.{kind}"
            value = _assembled(path, kind, read)
            for place, tensor in _tensors(path, kind, value):
                tensor |= _read_stated(place, traits, read)
            plain = tuple(value) if isinstance(value, list) else value
            if (kind, plain) != (
                _kind(parameter, parameter.default),
                parameter.default,
            ):
                args[parameter.name] = value
    outputs = [
        {f: text for f in OUTPUT_FIELDS if (text := read(f"#outputs.{position}.{f}"))}
        | _read_stated(f"#outputs.{position}", traits, read)
        for position in range(output_count(programs))
    ]
    while outputs and not outputs[-1]:
        outputs.pop()
    facts = _read_stated("#facts", (f.name for p in programs for f in p.facts), read)
    optional = {"outputs": outputs, "facts": facts}
    return {"args": args, **{key: part for key, part in optional.items() if part}}


def _assembled(path: str, kind: str, read: Reader) -> Any:
    if kind == "tensor":
        shape = _assembled(f"{path}.shape", "ints", read)
        tensor = {"dtype": read(f"{path}.dtype"), "shape": shape}
        if (layout := read(f"{path}.format")) != DEFAULT_FORMAT:
            tensor["format"] = layout
        if read(f"{path}.range"):
            tensor["range"] = [read(f"{path}.min"), read(f"{path}.max")]
        return tensor
    if kind == "subscript":
        return _assembled_subscript(path, read)
    if kind in _CLASSES:
        return read(path)
    entry = _entry_kind(kind)
    return [_assembled(f"{path}.{i}", entry, read) for i in range(read(path))]


def _assembled_subscript(path: str, read: Reader) -> Any:
    match read(path):
        case "int":
            return read(f"{path}.start")
        case "tensor":
            return _assembled(f"{path}.tensor", "tensor", read)
        case "slice":
            ends = ((read(f"{path}.{name}"), w) for name, w in WHOLE_SLICE.items())
            parts = ("" if end == whole else str(end) for end, whole in ends)
            return ":".join(parts).removesuffix(":")
        case "ellipsis":
            return "..."
    return None
