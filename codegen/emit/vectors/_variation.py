"""Random changes to a call. They know nothing of the rules, which then judge them."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ._arrays import integer_range, tensors_of

Call = dict[str, Any]
Chance = Callable[[], float]
Item = TypeVar("Item")

_Place = tuple[Any, Any]
"""A list or a dict, and an index or a key of it."""

_USUAL_SIZES = (12, 14, 16, 24, 28, 32, 48, 56, 64, 96, 112, 128, 224, 256, 512, 768)
_LONGEST_PART = 400


def _pick(items: Sequence[Item], chance: Chance) -> Item:
    return items[int(chance() * len(items))]


class Variation:
    """Draws on an operator's edge cases for dtypes and for whole arguments."""

    def __init__(self, parameters: Sequence[Any], edges: list[Call]) -> None:
        self._defaults = [
            (parameter.name, json.dumps(parameter.default))
            for parameter in parameters
            if parameter.default is not None and not isinstance(parameter.default, str)
        ]
        dtypes: dict[str, None] = {}
        parts: dict[tuple[str, str], None] = {}
        for edge in [edge for edge in edges if not edge["breaks"]] or edges:
            dtypes |= {tensor["dtype"]: None for _, tensor in tensors_of(edge)}
            for key in ("outputs", "facts"):
                if key in edge:
                    parts[key, json.dumps(edge[key])] = None
            for name, value in edge["args"].items():
                if len(text := json.dumps({name: value})) < _LONGEST_PART:
                    parts["args", text] = None
        self._dtypes = list(dtypes)
        self._parts = list(parts)
        self._moves = [
            *[_resize] * 7,
            *[self._retype] * 2,
            *[self._borrow] * 2,
            self._state_default,
            _change_argument,
            _change_axes,
            _scale_sizes,
        ]

    def change(self, call: Call, chance: Chance) -> None:
        _pick(self._moves, chance)(call, chance)

    def _retype(self, call: Call, chance: Chance) -> None:
        tensors = [tensor for _, tensor in tensors_of(call)]
        if not tensors or not self._dtypes:
            return
        chosen, dtype = _pick(tensors, chance), _pick(self._dtypes, chance)
        alike = [tensor for tensor in tensors if tensor["dtype"] == chosen["dtype"]]
        for tensor in alike if chance() < 0.5 else [chosen]:
            ends, fits = tensor.get("range"), integer_range(dtype)
            if not (ends and fits) or fits[0] <= ends[0] and ends[1] <= fits[1]:
                tensor["dtype"] = dtype

    def _borrow(self, call: Call, chance: Chance) -> None:
        if self._parts:
            key, text = _pick(self._parts, chance)
            part = json.loads(text)
            call[key] = call[key] | part if key == "args" else part

    def _state_default(self, call: Call, chance: Chance) -> None:
        if self._defaults:
            name, text = _pick(self._defaults, chance)
            call["args"][name] = json.loads(text)
            _change_scalar(_scalars({name: call["args"][name]}, call["args"]), chance)


def _sizes(call: Call) -> list[_Place]:
    shapes = (tensor["shape"] for _, tensor in tensors_of(call))
    return [(shape, axis) for shape in shapes for axis in range(len(shape))]


def _scalars(chosen: dict[str, Any], args: dict[str, Any]) -> list[_Place]:
    """The numbers and truth values among the chosen arguments."""
    places: list[_Place] = []
    for name, value in chosen.items():
        if isinstance(value, list):
            places += [(value, index) for index in range(len(value))]
        else:
            places.append((args, name))
    return [(home, key) for home, key in places if isinstance(home[key], int | float)]


def _resize(call: Call, chance: Chance) -> None:
    """Changes a size, and mostly the others that equal it, since they may be tied."""
    sizes = _sizes(call)
    if not sizes:
        return _change_argument(call, chance)
    shape, axis = _pick(sizes, chance)
    old, kind = shape[axis], chance()
    if kind < 0.4:
        new = 1 + int(chance() * 9)
    elif kind < 0.6:
        new = _pick(_USUAL_SIZES, chance)
    elif kind < 0.8:
        new = 1 + int(chance() * 100)
    else:
        new = max(1, _pick((old + 1, old - 1, old // 2, old + old // 2), chance))
    reach = chance()
    places = [(shape, axis)]
    if reach < 0.2 or old == 1 and reach < 0.8:
        places = [(other, at) for other, at in sizes if at == axis]
    elif reach < 0.55:
        places = sizes
    elif reach < 0.8:
        places = sizes + _scalars(call["args"], call["args"])
    for home, key in places:
        if home[key] == old and type(home[key]) is int:
            home[key] = new


def _scale_sizes(call: Call, chance: Chance) -> None:
    """Doubles or halves the sizes of two values, as one may be a multiple of the other."""
    if sizes := _sizes(call):
        values = [shape[axis] for shape, axis in (_pick(sizes, chance) for _ in "ab")]
        grow = chance() < 0.5
        for shape, axis in sizes:
            if shape[axis] in values:
                shape[axis] = shape[axis] * 2 if grow else (shape[axis] + 1) // 2


def _change_argument(call: Call, chance: Chance) -> None:
    _change_scalar(_scalars(call["args"], call["args"]), chance)


def _change_scalar(places: list[_Place], chance: Chance) -> None:
    if not places:
        return
    home, key = _pick(places, chance)
    old = home[key]
    if isinstance(old, bool):
        home[key] = not old
    elif isinstance(old, float):
        home[key] = (old or 0.25) * _pick((0.5, 0.75, 1.5, 2.0), chance)
    else:
        home[key] = old + _pick((-2, -1, 1, 1, 2, 3), chance)


def _change_axes(call: Call, chance: Chance) -> None:
    """Adds, drops or swaps axes, alike in the tensors of one rank."""
    shapes = [tensor["shape"] for _, tensor in tensors_of(call)]
    if not shapes:
        return
    rank, kind = len(_pick(shapes, chance)), chance()
    first, second = int(chance() * rank), int(chance() * rank)
    size = 1 + int(chance() * 4)
    for shape in (shape for shape in shapes if len(shape) == rank):
        if kind < 0.3 or not rank:
            shape.insert(first, size)
        elif kind < 0.6:
            del shape[first]
        else:
            shape[first], shape[second] = shape[second], shape[first]
