"""The element types."""

from functools import cache

from .errors import CallError, unknown_name

BITS = {
    "bool": 8,
    "int4": 4,
    "int8": 8,
    "uint8": 8,
    "int16": 16,
    "uint16": 16,
    "int32": 32,
    "uint32": 32,
    "int64": 64,
    "uint64": 64,
    "float16": 16,
    "bfloat16": 16,
    "float32": 32,
    "float64": 64,
    "hifloat8": 8,
}
DTYPES = tuple(BITS)
# As PyTorch, NumPy, ONNX and vendors' tools write them. `float` and `int` are PyTorch's.
_OTHER_NAMES = {
    **{"float": "float32", "half": "float16", "double": "float64", "bf16": "bfloat16"},
    **{
        "int": "int32",
        "long": "int64",
        "short": "int16",
        "bool_": "bool",
        "bool8": "bool",
    },
    **{"qint8": "int8", "quint8": "uint8", "qint32": "int32", "hif8": "hifloat8"},
    **{f"{f}{n}": f"float{n}" for f in ("f", "fp") for n in (16, 32, 64)},
    **{f"{i}{n}": f"int{n}" for i in ("s", "si") for n in (8, 16, 32, 64)},
    **{f"i{n}": f"int{n}" for n in (8, 16, 32, 64)},
    **{f"{u}{n}": f"uint{n}" for u in ("u", "ui") for n in (8, 16, 32, 64)},
}
_LIBRARIES = ("", "torch", "np", "numpy", "tf", "tensorproto", "onnx.tensorproto")


def canonical(word: str) -> str:
    """The name here for `fp16`, `INT8` or `torch.int8`. Other words stay as they are."""
    library, _, name = word.strip().lower().rpartition(".")
    name = _OTHER_NAMES.get(name, name)
    return name if name in BITS and library in _LIBRARIES else word


def dtype_named(word: object) -> str:
    """Takes PyTorch's and NumPy's dtype objects too."""
    if (name := canonical(str(word))) not in BITS:
        raise CallError(unknown_name("dtype", word, BITS))
    return name


def bits(dtype: str) -> int:
    return BITS.get(dtype, 0)


@cache
def type_min(dtype: str) -> int:
    """The least value of an integer type; 0 for any other."""
    return -(1 << BITS[dtype] - 1) if dtype.startswith("int") else 0


@cache
def type_max(dtype: str) -> int:
    """The greatest value of an integer type, up to int64's; 0 for any other."""
    if dtype.startswith("uint"):
        return (1 << min(BITS[dtype], 63)) - 1
    return -type_min(dtype) - 1 if dtype.startswith("int") else 0
