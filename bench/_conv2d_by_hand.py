"""The S100's Conv2d rules written twice by hand, as baselines for python_check.py.

Both take known shapes only. The limits are retyped on purpose, and the benchmark
checks them against the generated validator before it times anything.
"""

from math import lcm
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, model_validator

QUANTIZED = ("int8", "int16")


def bare(
    x: Any,
    weight: Any,
    bias: Any = None,
    stride: tuple[int, int] = (1, 1),
    padding: tuple[int, int] = (0, 0),
    dilation: tuple[int, int] = (1, 1),
    groups: int = 1,
    output_dtype: str = "int8",
    last_conv: bool = False,
) -> bool:
    """Says yes or no, and trusts the kinds of its arguments."""
    if len(x.shape) != 4 or len(weight.shape) != 4:
        return False
    b, c, h, w = x.shape
    n, cg, kh, kw = weight.shape
    (sh, sw), (ph, pw), (dh, dw) = stride, padding, dilation
    if not (
        x.dtype in QUANTIZED
        and weight.dtype in QUANTIZED
        and output_dtype in ("int8", "int16", "int32")
        and (bias is None or (bias.dtype == "float32" and bias.shape == (n,)))
        and 1 <= b <= 4096
        and 1 <= c <= 65536
        and 1 <= h <= 65536
        and 1 <= w <= 65536
        and 1 <= cg <= 8192
        and 1 <= kh <= 31
        and 1 <= kw <= 31
        and 1 <= n <= (65536 if last_conv else 8192)
        and kh * kw * cg <= 65536
        and 1 <= sh <= 256
        and 1 <= sw <= 256
        and 0 <= ph <= 256
        and 0 <= pw <= 256
        and 1 <= dh <= 18
        and 1 <= dw <= 18
        and groups >= 1
        and c == cg * groups
        and n % groups == 0
        and 1 <= (h + 2 * ph - dh * (kh - 1) - 1) // sh + 1 <= 65536
        and 1 <= (w + 2 * pw - dw * (kw - 1) - 1) // sw + 1 <= 65536
        and (sh == sw == 1 or dh == dw == 1)
    ):
        return False
    if groups == 1:
        return True
    ng = n // groups
    if kh * kw * cg * min(lcm(ng * (lcm(cg, 4) // cg), 8) // ng, groups) > 65535:
        return False
    depthwise = x.dtype == "int16" and groups == c
    return not depthwise or all(s % 2 == 1 or s == 2 for s in stride)


def _between(low: int, high: int) -> Any:
    return Annotated[int, Field(ge=low, le=high)]


Size, Kernel, Stride = _between(1, 65536), _between(1, 31), _between(1, 256)
Pad, Dilation = _between(0, 256), _between(1, 18)


class Conv2d(BaseModel):
    input_dtype: Literal["int8", "int16"]
    input_shape: tuple[_between(1, 4096), Size, Size, Size]
    weight_dtype: Literal["int8", "int16"]
    weight_shape: tuple[Size, _between(1, 8192), Kernel, Kernel]
    bias_dtype: Literal["float32"] | None = None
    bias_shape: tuple[int] | None = None
    stride: tuple[Stride, Stride] = (1, 1)
    padding: tuple[Pad, Pad] = (0, 0)
    dilation: tuple[Dilation, Dilation] = (1, 1)
    groups: _between(1, 65536) = 1
    output_dtype: Literal["int8", "int16", "int32"] = "int8"
    last_conv: bool = False

    @model_validator(mode="after")
    def _relations(self) -> "Conv2d":
        _, c, h, w = self.input_shape
        n, cg, kh, kw = self.weight_shape
        (sh, sw), (ph, pw), (dh, dw) = self.stride, self.padding, self.dilation
        groups = self.groups
        if self.bias_shape not in (None, (n,)):
            raise ValueError(f"bias has shape {self.bias_shape}; expected {(n,)}")
        if c != cg * groups or n % groups:
            raise ValueError(f"{groups} groups don't divide {c} and {n} channels")
        if n > (65536 if self.last_conv else 8192):
            raise ValueError(f"{n} filters are too many")
        if kh * kw * cg > 65536:
            raise ValueError(f"a filter has {kh * kw * cg} weights")
        oh = (h + 2 * ph - dh * (kh - 1) - 1) // sh + 1
        ow = (w + 2 * pw - dw * (kw - 1) - 1) // sw + 1
        if not (1 <= oh <= 65536 and 1 <= ow <= 65536):
            raise ValueError(f"the output is {oh} by {ow}")
        if (dh > 1 or dw > 1) and (sh != 1 or sw != 1):
            raise ValueError("a dilated convolution needs strides of 1")
        if groups > 1:
            ng = n // groups
            merged = cg * min(lcm(ng * (lcm(cg, 4) // cg), 8) // ng, groups)
            if kh * kw * merged > 65535:
                raise ValueError(f"merged groups have {kh * kw * merged} weights")
            depthwise = self.input_dtype == "int16" and groups == c
            if depthwise and not all(s % 2 == 1 or s == 2 for s in self.stride):
                raise ValueError("an int16 depthwise stride must be odd or 2")
        return self
