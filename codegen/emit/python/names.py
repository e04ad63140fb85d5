"""Spec names and constants as Python."""

import keyword
from json.encoder import encode_basestring
from typing import Any

from ...runtime.errors import printable

_USED = """
    bool float int isinstance len list str tuple type zip globals annotations
    Any Callable FACTS Mapping Result Sequence TARGET Tensor TYPE_CHECKING
    rt doubts facts outputs requested requested_traits stated
"""
_RESERVED = {*keyword.kwlist, *_USED.split()}


def identifier(name: str) -> str:
    """Different names stay different, and none hides what generated code uses."""
    return f"{name}_" if name.rstrip("_") in _RESERVED or name.startswith("_") else name


def literal(value: Any) -> str:
    if isinstance(value, str):
        return printable(encode_basestring(value))
    if isinstance(value, tuple):
        return sequence([literal(entry) for entry in value])
    if isinstance(value, dict):
        return (
            f"{{{', '.join(f'{literal(k)}: {literal(v)}' for k, v in value.items())}}}"
        )
    return repr(value).replace("e+", "e")


def sequence(entries: list[str]) -> str:
    """A tuple of these expressions."""
    return f"({', '.join(entries)}{',' * (len(entries) == 1)})"


def docstring(text: str) -> str:
    return f'""{literal(text)}""'
