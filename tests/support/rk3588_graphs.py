"""Small models, each with the nodes that rknn-toolkit2 leaves on the CPU in int8.

`make test` holds the spec to these labels, and `make test-rk3588` the compiler.
"""

import math
import re

import numpy as np
import onnx
from onnx_graphs import model

CONSTANTS = {
    "root2": math.sqrt(2),
    "rounded": 1.4142,
    "one": 1.0,
    "half": 0.5,
    "two": 2.0,
    "eps": 1e-3,
    "tiny": 1e-12,
    "w": np.linspace(-1, 1, 16 * 16 * 9).reshape(16, 16, 3, 3),
    "gains": np.linspace(1, 2, 16),
    "ones": np.ones(4),
    "zeros": np.zeros(4),
    "image": [1, 16, 14, 14],
    "groups": [1, 4, -1],
    "heads": [1, 2, 8, 196],
    "row": [1, 16, 1, 196],
    "tall": [1, 8, 28, 14],
    "border": [0, 0, 1, 1, 0, 0, 1, 1],
    "plane": [2, 3],
    "channels": [1],
    **{
        name: np.linspace(-1, 1, count * 16).reshape(count, 16, 1, 1)
        for name, count in (("narrow", 8), ("wide", 32), ("triple", 96))
    },
    "halves": [1, 2, -1],
    "wide_image": [1, 32, 14, 14],
    "triple_heads": [1, 2, 48, 196],
    "thirds": [16, 16, 16],
    "pair": np.ones(2),
    "two_images": [2, 16, 14, 14],
    "windows": [1, 16, 2, 8, 2, 8],
    "batch": [4, 16, 8, 8],
    "ends": [99, 99],
    "steps": [2, 2],
    **{f"at{h}{w}": [h, w] for h in (0, 1) for w in (0, 1)},
}
ERF = "a = Div(x, root2) e = Erf(a) b = Add(e, one) "
RMS = "s = Pow(x, two) v = ReduceMean<axes=[-1]>(s) e = Add(v, eps) r = Sqrt(e) "
CENTRED = "m = ReduceMean<axes=[-1]>(x) d = Sub(x, m) " + RMS.replace("(x,", "(d,")
LENGTH = "n = ReduceL2<axes=[1]>(x) c = Clip(n, tiny) "
SLICE = "s{0} = Slice(x, at{0}, ends, plane, steps) "
NORM = "InstanceNormalization<epsilon=0.001>"
CONV = "Conv<pads=[1,1,1,1]>"

GRAPHS = {
    "legacy GELU": (ERF + "c = Mul(x, b) y = Mul(c, half)", ""),
    "dynamo GELU": (ERF + "c = Mul(half, b) y = Mul(x, c)", ""),
    "GELU spelt out": ("c = Mul(x, half) " + ERF + "y = Mul(c, b)", ""),
    "GELU, rounded": (
        ERF.replace("root2", "rounded") + "c = Mul(x, b) y = Mul(c, half)",
        "e",
    ),
    "GELU, reordered": (ERF + "c = Mul(b, x) y = Mul(half, c)", "e"),
    "RMS norm": (RMS + "y = Div(x, r)", ""),
    "legacy rsqrt": (RMS + "i = Div(one, r) y = Mul(x, i)", ""),
    "dynamo rsqrt": (RMS + "i = Reciprocal(r) y = Mul(x, i)", "r i"),
    "RMS norm with casts": (
        "u = Cast<to=1>(x) " + RMS.replace("(x,", "(u,") + "y = Div(u, r)",
        "",
    ),
    "layer norm": (CENTRED + "y = Div(d, r)", ""),
    "norm of a whole image": (CENTRED.replace("[-1]", "[1,2,3]") + "y = Div(d, r)", ""),
    "norm of another tensor": (RMS + "t = Tanh(x) y = Div(t, r)", "r y"),
    "L2 norm": (LENGTH + "e = Expand(c, image) y = Div(x, e)", ""),
    "L2 norm, not expanded": (LENGTH + "y = Div(x, c)", "n y"),
    "softmax": ("e = Exp(x) s = ReduceSum(e, channels) y = Div(e, s)", ""),
    "Mish": ("e = Exp(x) a = Add(e, one) l = Log(a) t = Tanh(l) y = Mul(x, t)", ""),
    "clip": ("a = Max(x, half) y = Min(a, two)", ""),
    "half a clip": ("a = Relu(x) y = Min(a, two)", "y"),
    "space to depth": (
        "".join(map(SLICE.format, ("00", "10", "01", "11")))
        + "y = Concat<axis=1>(s00, s10, s01, s11)",
        "",
    ),
    "every second pixel": (SLICE.format("00"), "s00"),
    "group norm": (
        f"a = Reshape(x, groups) n = {NORM}(a, ones, zeros) b = Reshape(n, image)"
        f" y = {CONV}(b, w)",
        "a b",
    ),
    "reflection after an instance norm": (
        "c = Conv<pads=[1,2,1,2]>(x, w) "
        f'n = {NORM}(c, gains, gains) r = Relu(n) p = Pad<mode="reflect">(r, border)'
        " y = Conv(p, w)",
        "p",
    ),
    "a plane of 196 into heads": ("y = Reshape(x, heads)", "y"),
    "a plane of 196 into a row": ("y = Reshape(x, row)", ""),
    "the same rows": ("y = Reshape(x, tall)", ""),
    "groups of 16 channels": (
        f"c = Conv(x, wide) a = Reshape(c, halves) n = {NORM}(a, pair, pair)"
        " b = Reshape(n, wide_image) y = Relu(b)",
        "",
    ),
    "heads of 16 channels": (
        "c = Conv(x, triple) h = Reshape(c, triple_heads)"
        " q, k, v = Split<axis=2>(h, thirds) r = Transpose<perm=[0,1,3,2]>(q)"
        " s = MatMul(r, k) m = Mul(s, half) p = Softmax<axis=-1>(m)"
        " t = Transpose<perm=[0,1,3,2]>(p) o = MatMul(v, t) y = Reshape(o, wide_image)",
        "",
    ),
    "a repeated batch": ("r = Relu(x) y = Expand(r, two_images)", "y"),
    "a global pool": ("c = Conv(x, narrow) y = ReduceMean<axes=[2,3]>(c)", ""),
    "a global pool, axes reversed": (
        "c = Conv(x, narrow) y = ReduceMean<axes=[-1,-2]>(c)",
        "y",
    ),
    "windows between convolutions": (
        "c = Conv<pads=[2,2,2,2]>(x, w) a = Reshape(c, windows)"
        " t = Transpose<perm=[0,2,4,1,3,5]>(a) b = Reshape(t, batch) y = Conv(b, w)",
        "t",
    ),
}


def built(body):
    """After a convolution, as in a network."""
    body = f"x = {CONV}(input, w) {body}".replace(") ", ")\n")
    words = re.findall(r"\w+", body)
    used = {name: value for name, value in CONSTANTS.items() if name in words}
    made = model("float[1,16,14,14] input", body, **used)
    made.ir_version = 9
    del made.opset_import[1:]
    return onnx.shape_inference.infer_shapes(made, strict_mode=True)
