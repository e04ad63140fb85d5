"""Judges a call given as JSON."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from .arguments import read_argument
from .catalog import Operator, Spelling
from .errors import CallError, brief, nearest, unknown_name
from .result import Finding, Result
from .target import Target

_KEYS = ("id", "target", "op", "args", "outputs", "facts")
_REMEMBERED = 4096
"""Calls in a stream share their keys and names, and looking for a typo is slow."""


def judge(call: Mapping[str, Any], find_target: Callable[[str], Target]) -> Result:
    if type(call) is not dict and not isinstance(call, Mapping):
        raise CallError(f"a call must be a JSON object, not {brief(call)}")
    _check_keys(*call)
    chip, name = call.get("target"), call.get("op")
    target = find_target(chip if type(chip) is str else _text(call, "target"))
    if type(name) is not str:
        name = _text(call, "op")
    if (binder := _binder(target, name)) is None:
        return unlisted(target, name)
    keywords = binder.keywords(call.get("args"))
    keywords["outputs"], keywords["facts"] = call.get("outputs"), call.get("facts")
    return binder.check(**keywords)


def unlisted(target: Target, name: str) -> Result:
    return Result("unlisted", [_unlisted_finding(target, name)], [])


@lru_cache(_REMEMBERED)
def _unlisted_finding(target: Target, name: str) -> Finding:
    if target.complete:
        message = f"{name} is not among the operators of {target.name}"
    else:
        message = f"the spec of {target.name} is partial and doesn't cover {name}"
    # It may well be a real operator, as torch.sort is beside torch.sqrt.
    if near := nearest(name, target.names, closeness=0.8):
        message += f"; the nearest listed name is {near}"
    rule = f"{target.name}.unlisted"
    return Finding(rule, "unlisted", message, "documented", effect=target.effect)


@lru_cache(_REMEMBERED)
def _check_keys(*keys: str) -> None:
    """Calls may carry notes of their own, but a typo must not drop `facts` silently."""
    missing = [known for known in _KEYS[1:] if known not in keys]
    for key in keys:
        near = [known for known in missing if abs(len(known) - len(str(key))) <= 1]
        if key not in _KEYS and near and nearest(key, near, closeness=0.8):
            raise CallError(unknown_name("key", key, _KEYS))


def _text(call: Mapping[str, Any], key: str) -> str:
    value = call.get(key)
    if value is None:
        raise CallError(f"the call has no {key!r}")
    if not isinstance(value, str):
        raise CallError(f"{key!r} must be text, not {brief(value)}")
    return value


class _Binder:
    """Turns `args` into a validator's keywords, for one name of an operator."""

    def __init__(self, operator: Operator, spelling: Spelling) -> None:
        self.check = operator.check
        self._spelling = spelling
        own = {p.name: (p.keyword or p.name, p) for p in operator.parameters}
        self._parameters = own | {word: own[n] for word, n in spelling.renames.items()}
        self._renames = {word for word, n in spelling.renames.items() if word != n}
        self._defaults = {
            keyword: read_argument(parameter, spelling.defaults[name])
            for name, (keyword, parameter) in own.items()
            if spelling.defaults.get(name) is not None
        }
        self._required = [pair for pair in own.values() if pair[1].required]

    def keywords(self, args: Any) -> dict[str, Any]:
        if args is None:
            args = {}
        if type(args) is not dict and not isinstance(args, Mapping):
            raise CallError(f"'args' must map names to values, not {brief(args)}")
        keywords, parameters = self._defaults.copy(), self._parameters
        renames = self._renames
        for word, value in args.items():
            if word not in parameters:
                what = f"{self._spelling.name} argument"
                raise CallError(unknown_name(what, word, parameters))
            keyword, parameter = parameters[word]
            if word in renames and args.get(parameter.name) is not None:
                both = f"{word!r} and {parameter.name!r}"
                raise CallError(f"{both} are one argument; give it once")
            if value is not None:
                keywords[keyword] = read_argument(parameter, value)
        for keyword, parameter in self._required:
            if keyword not in keywords:
                read_argument(parameter, None)  # Raises.
        return keywords


@lru_cache(_REMEMBERED)
def _binder(target: Target, name: str) -> _Binder | None:
    return _Binder(*target.names[name]) if name in target.names else None
