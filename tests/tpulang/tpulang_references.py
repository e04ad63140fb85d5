"""What each TpuLang interface computes, in plain NumPy.

Written apart from the specs, defaults included, so that the two can disagree. Integer
arrays arrive as int64 and float arrays as float64. A rescaled integer result is left
unrounded, as floats.
"""

import itertools
import math

import numpy as np


def _taps(padded, kernel, stride, dilation):
    """For each kernel position, the entries that it meets as the window slides."""
    counts = [
        (size - d * (k - 1) - 1) // s + 1
        for size, k, s, d in zip(
            padded.shape[2:], kernel, stride, dilation, strict=True
        )
    ]
    for tap in itertools.product(*map(range, kernel)):
        cuts = [
            slice(t * d, t * d + (n - 1) * s + 1, s)
            for t, n, s, d in zip(tap, counts, stride, dilation, strict=True)
        ]
        yield tap, padded[(..., *cuts)]


def _pad(array, pad, value=0):
    """`pad` has every start, then every end."""
    axes = len(pad) // 2
    widths = [(0, 0), (0, 0), *zip(pad[:axes], pad[axes:], strict=True)]
    return np.pad(array, widths, constant_values=value)


def _with_bias(result, bias):
    if bias is None:
        return result
    return result + bias.reshape(-1, *[1] * (result.ndim - 2))


def _centred(array, zero_point):
    points = np.reshape(0 if zero_point is None else zero_point, -1)
    (point,) = set(points.tolist())
    return array - point


def conv(input, weight, bias=None, stride=None, dilation=None, pad=None, group=1, **_):
    ones = [1] * (input.ndim - 2)
    padded = _pad(input, pad or [0, 0] * len(ones))
    filters = weight.reshape(group, -1, *weight.shape[1:])
    total = 0
    for tap, met in _taps(padded, weight.shape[2:], stride or ones, dilation or ones):
        grouped = met.reshape(len(met), group, -1, *met.shape[2:])
        total = total + np.einsum("ngc...,goc->ngo...", grouped, filters[(..., *tap)])
    return _with_bias(total.reshape(len(input), -1, *total.shape[3:]), bias)


conv3d = conv


def conv_int(input, weight, input_zp=None, weight_zp=None, **rest):
    return conv(_centred(input, input_zp), _centred(weight, weight_zp), **rest)


def conv_v2(pad=None, **rest):
    top, bottom, left, right = pad or [0, 0, 0, 0]
    return conv_int(pad=[top, left, bottom, right], **rest)


def deconv(
    input,
    weight,
    bias=None,
    stride=(1, 1),
    dilation=(1, 1),
    pad=(0, 0, 0, 0),
    output_padding=(0, 0),
    group=1,
    **_,
):
    batch, _, height, width = input.shape
    per_group, _, kh, kw = weight.shape
    filters = weight.reshape(group, per_group, -1, kh, kw)
    grouped = input.reshape(batch, group, -1, height, width)
    span_h, span_w = (height - 1) * stride[0] + 1, (width - 1) * stride[1] + 1
    rows = span_h + dilation[0] * (kh - 1) + output_padding[0]
    columns = span_w + dilation[1] * (kw - 1) + output_padding[1]
    full = np.zeros((batch, group, per_group, rows, columns))
    for i, j in itertools.product(range(kh), range(kw)):
        y, x = i * dilation[0], j * dilation[1]
        spread = np.einsum("ngchw,goc->ngohw", grouped, filters[..., i, j])
        full[..., y : y + span_h : stride[0], x : x + span_w : stride[1]] += spread
    top, left, bottom, right = pad
    full = full.reshape(batch, -1, rows, columns)
    return _with_bias(full[..., top : rows - bottom, left : columns - right], bias)


def matmul(
    input,
    right,
    bias=None,
    input_transpose=False,
    right_transpose=False,
    output_transpose=False,
    keep_dims=True,
    do_relu=False,
    relu_limit=-1.0,
    **_,
):
    def turned(array, wanted):
        return array.swapaxes(-1, -2) if wanted else array

    result = turned(input, input_transpose) @ turned(right, right_transpose)
    if bias is not None:
        result = result + bias.reshape(-1)
    if do_relu:
        result = np.clip(result, 0, relu_limit if relu_limit > 0 else None)
    result = turned(result, output_transpose)
    return result if keep_dims else result.reshape(-1, result.shape[-1])


def matmul_int(input, right, input_zp=None, right_zp=None, **rest):
    return matmul(_centred(input, input_zp), _centred(right, right_zp), **rest)


def _windows(input, kernel, stride, pad, ceil_mode, filler):
    """Every window's entries along a new first axis."""
    kernel, stride = kernel or input.shape[2:], stride or [1, 1]
    padded = _pad(input.astype(float), pad or [0, 0, 0, 0], filler)
    if ceil_mode:
        beyond = [
            (k - size) % s
            for size, k, s in zip(padded.shape[2:], kernel, stride, strict=True)
        ]
        padded = _pad(padded, [0, 0, *beyond], filler)
    return np.stack([met for _, met in _taps(padded, kernel, stride, [1, 1])])


def maxpool2d(input, kernel=None, stride=None, pad=None, ceil_mode=False, **_):
    windows = _windows(input, kernel, stride, pad, ceil_mode, math.nan)
    return np.nanmax(windows, axis=0).astype(input.dtype)


def avgpool2d(
    input,
    kernel=None,
    stride=None,
    pad=None,
    ceil_mode=False,
    scale=None,
    zero_point=(0, 0),
    count_include_pad=False,
    round_mode=None,
    **_,
):
    filler = 0 if count_include_pad else math.nan
    windows = _windows(input - zero_point[0], kernel, stride, pad, ceil_mode, filler)
    means = np.nanmean(windows, axis=0)
    if input.dtype.kind == "f":
        return means
    steps = means * scale[0] / scale[1] + zero_point[1]
    # Rounding down gives the integer that is nearest to half a step less.
    lean = {"down": -1, "up": 1, "towards_zero": -np.sign(steps)}.get(round_mode, 0)
    return steps + lean / 2


def add(tensor_i0, tensor_i1, scale=None, zero_point=(0, 0, 0), **_):
    if scale is None:
        return tensor_i0 + tensor_i1
    first = (tensor_i0 - zero_point[0]) * scale[0]
    second = (tensor_i1 - zero_point[1]) * scale[1]
    return (first + second) / scale[2] + zero_point[2]


def softmax(input, axis, **_):
    powers = np.exp(input - input.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def permute(input, order, **_):
    return input.transpose(order)


def tile(input, reps, **_):
    return np.tile(input, reps)
