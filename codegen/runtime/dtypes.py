"""The element types."""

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


def bits(dtype: str) -> int:
    return BITS.get(dtype, 0)


def type_min(dtype: str) -> int:
    """The least value of an integer type; 0 for any other."""
    return -(1 << BITS[dtype] - 1) if dtype.startswith("int") else 0


def type_max(dtype: str) -> int:
    """The greatest value of an integer type, up to int64's; 0 for any other."""
    if dtype.startswith("uint"):
        return (1 << min(BITS[dtype], 63)) - 1
    return -type_min(dtype) - 1 if dtype.startswith("int") else 0
