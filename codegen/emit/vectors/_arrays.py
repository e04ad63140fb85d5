"""A vector's tensors: how much room they take, and random data for them."""

import math
import re
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

MAX_BYTES = 2**20

_STAND_INS = {"int4": "int8", "bfloat16": "float32", "hifloat8": "float32"}
"""For the dtypes that NumPy lacks."""
_UNSTATED_DTYPE = "float32"


def tensors_of(call: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The tensors among the arguments, named like `input`, or `tensors.0` in a list."""
    for name, value in call["args"].items():
        if isinstance(value, dict):
            yield name, value
        elif isinstance(value, list):
            for index, entry in enumerate(value):
                if isinstance(entry, dict):
                    yield f"{name}.{index}", entry


def _bits(dtype: str) -> int:
    return int(re.sub(r"\D", "", dtype) or 8)


def integer_range(dtype: str) -> tuple[int, int] | None:
    if dtype.startswith("int"):
        return -(2 ** (_bits(dtype) - 1)), 2 ** (_bits(dtype) - 1) - 1
    if dtype.startswith("uint"):
        return 0, 2 ** _bits(dtype) - 1
    return (0, 1) if dtype == "bool" else None


def size_in_bytes(vector: Mapping[str, Any]) -> int:
    """Of the arguments and the expected outputs. An empty or unknown axis counts as 1."""
    tensors = [tensor for _, tensor in tensors_of(vector)]
    return sum(
        math.prod(size or 1 for size in tensor.get("shape", ()))
        * max(_bits(tensor.get("dtype", _UNSTATED_DTYPE)) // 8, 1)
        for tensor in (*tensors, *vector.get("expect_outputs", ()))
    )


def arrays(
    vector: Mapping[str, Any], seed: int = 0, max_bytes: int = MAX_BYTES
) -> dict[str, Any]:
    """A random NumPy array for each tensor argument. Raises ValueError above the cap.

    Values lie in the tensor's `range`; without one, integers span their type and
    floats -1 to 1.
    """
    import numpy

    if (size := size_in_bytes(vector)) > max_bytes:
        raise ValueError(f"the call takes {size} bytes; max_bytes is {max_bytes}")
    source = zlib.crc32(f"{seed} {vector.get('id')}".encode())
    random = numpy.random.default_rng(source)
    result = {}
    for name, tensor in tensors_of(vector):
        dtype, shape = tensor["dtype"], tensor["shape"]
        stored = _STAND_INS.get(dtype, dtype)
        if ends := integer_range(dtype):
            low, high = (
                min(max(end, ends[0]), ends[1]) for end in tensor.get("range", ends)
            )
            result[name] = random.integers(low, high, shape, stored, endpoint=True)
            continue
        low, high = tensor.get("range", (-1, 1))
        values = numpy.asarray(random.uniform(low, high, shape), stored)
        if dtype == "bfloat16":  # The upper half of a float32.
            values.view("uint32")[...] &= 0xFFFF0000
        result[name] = values
    return result
