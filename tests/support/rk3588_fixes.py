"""Small models that the RK3588 doesn't take, each with the rewrites that mend it.

`make test` holds `opfit fix` to these, and `make test-rk3588` has the compiler judge it.
"""

import numpy as np
from fixing import model, weight

CHIP = ("-t", "rk3588")
NORM = "InstanceNormalization<epsilon=0.001>"
LEVEL = "t{0} = Transpose<perm=[0,2,3,1]>({0}) r{0} = Reshape(t{0}, boxes) "
CONSTANTS = {
    "groups": [1, 2, -1],
    "large": [1, 8, 132, 132],
    "blocks": [1, 8, 15, 2, 15, 2],
    "deep": [1, 32, 15, 15],
    "boxes": [1, -1, 4],
    "pair": weight(2),
    "gains": weight(8),
    "v": weight(10, 6),
    "w": weight(10, 6) + 1,
    "classes": weight(8 * 14 * 14, 4),
    "mix": weight(4, 8, 3, 3),
    "two": 2.0,
    "eps": 1e-3,
    "double": np.array([1.0, 1, 2, 2]),
}
FIXES = {
    "a large instance norm": (
        100,
        f"n = {NORM}(c, gains, gains) y = Conv(n, mix)",
        "norm_by_groups",
    ),
    "a group norm whose first Reshape alone is unfit": (
        132,
        f"a = Reshape(c, groups) n = {NORM}(a, pair, pair) y = Reshape(n, large)",
        "norm_by_groups",
    ),
    "a pixel unshuffle": (
        30,
        "a = Reshape(c, blocks) t = Transpose<perm=[0,1,3,5,2,4]>(a) y = Reshape(t, deep)",
        "unshuffle_as_convolution",
    ),
    "a classifier": (14, "f = Flatten(c) y = Gemm(f, classes)", "as_convolution"),
    "a global pool": (14, "y = ReduceMean<axes=[-1,-2]>(c)", "sort_axes"),
    "twin heads": (10, "a = MatMul(c, v) b = MatMul(c, w) y = Add(a, b)", "add_as_sub"),
    "a bicubic enlargement": (
        40,
        'y = Resize<mode="cubic">(c, , double)',
        "enlarge_by_convolution",
    ),
    "an RMS norm with a reciprocal": (
        8,
        "s = Pow(c, two) m = ReduceMean<axes=[-1]>(s) e = Add(m, eps) r = Sqrt(e)"
        " i = Reciprocal(r) y = Mul(c, i)",
        "complete_norm",
    ),
    "a detector's heads": (
        5,
        "p = MaxPool<kernel_shape=[3,3]>(c) "
        + "".join(map(LEVEL.format, "cp"))
        + "y = Concat<axis=1>(rc, rp)",
        "cut_rows",
    ),
}
"""By name: the side of the image, what follows a convolution, and the rewrite."""


def built(side, body):
    body = f"b0 = Conv(x, k) c = Relu(b0) {body}".replace(") ", ")\n")
    used = {name: value for name, value in CONSTANTS.items() if f" {name}" in body}
    made = model(f"float[1,4,{side},{side}] x", body, 17, k=weight(8, 4, 1, 1), **used)
    made.ir_version = 8
    return made
