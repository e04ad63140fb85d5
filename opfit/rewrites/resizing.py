"""Rewrites of operators that resample an image."""

from typing import Any

from ..graph import Value
from .build import eye, fixed, matmul, op, reshape, shape, swap, take
from .convolutions import convolve
from .rewrite import Candidate, Candidates, Original, divisors, rewrites
from .windows import Window


def _resizes(node: Original) -> dict[int, Value]:
    """For each axis that changes, the matrix that resamples a row along it."""
    old, new = fixed(node.shape()), fixed(node.dims)
    axes = node.axes(default=list(range(len(old))))
    scales = dict(zip(axes, node.numbers("scales") or (), strict=False))
    matrices = {}
    for axis, size in enumerate(old):
        if size != new[axis] or scales.get(axis, 1) != 1:
            # Resizing the identity gives it, whatever the mode and the rounding.
            rows, dims = reshape(eye(size, node.dtype), [1, size, 1, size]), [
                1,
                size,
                1,
                new[axis],
            ]
            wanted: dict[str, Any] = (
                {"scales": [1.0, 1.0, 1.0, scales[axis]]} if scales else {"sizes": dims}
            )
            settings = {
                name: node.setting(name)
                for name in ("coordinate_transformation_mode", "nearest_mode")
            }
            resized = node.on(rows, dims, roi=None, axes=None, **settings, **wanted)
            matrices[axis] = reshape(resized, [size, new[axis]])
    return matrices


def _is_separable(node: Original) -> bool:
    crops = node.setting("coordinate_transformation_mode") == "tf_crop_and_resize"
    stretches = node.setting("keep_aspect_ratio_policy", "stretch") == "stretch"
    return "float" in node.dtype and stretches and not crops


@rewrites("Resize")
def list_every_axis(node: Original) -> Candidates:
    if node["axes"] and _is_separable(node):
        scales = dict(zip(node.axes(), node.numbers("scales") or (), strict=False))
        every = [scales.get(axis, 1.0) for axis in range(len(node.dims))]
        wanted = {"scales": every} if scales else {"sizes": fixed(node.dims)}
        yield Candidate("List every axis.", node.again(axes=None, roi=None, **wanted))


@rewrites("Resize")
def resize_as_products(node: Original) -> Candidates:
    if not _is_separable(node):
        return
    text = "Multiply each resized axis by a constant interpolation matrix."
    matrices, last = _resizes(node), len(node.dims) - 1
    direct = swapped = node[0]
    for axis in sorted(
        matrices, key=lambda axis: (node.dims[axis] / node.shape()[axis], -axis)
    ):
        swapped = swap(matmul(swap(swapped, axis, last), matrices[axis]), axis, last)
        if axis == last - 1:
            direct = matmul(swap(matrices[axis], 0, 1), direct)
        else:
            direct = swap(matmul(swap(direct, axis, last), matrices[axis]), axis, last)
    yield Candidate(text, swapped)
    yield Candidate(text, direct)


@rewrites("Resize")
def enlarge_by_convolution(node: Original) -> Candidates:
    """By a whole factor, each pixel becomes a block in the same way."""
    batch, channels, *plane = fixed(node.shape())
    factor = fixed(node.dims)[-1] // plane[-1]
    dims = [batch, channels, *(size * factor for size in plane)]
    reach = {"linear": 1, "cubic": 2}.get(node.setting("mode"))
    shifts = "half_pixel", "pytorch_half_pixel", "asymmetric"
    if (
        not (reach and _is_separable(node) and factor > 1 and len(plane) == 2)
        or node.setting("coordinate_transformation_mode", shifts[0]) not in shifts
        or node.setting("exclude_outside")
        or node.setting("antialias")
        or not all(scale.is_integer() for scale in node.numbers("scales") or ())
        or node.dims != dims
        or node.opset < 11
    ):
        return
    # The block that each impulse leaves in the middle of an image is a tap of the kernel.
    side = 2 * reach + 1
    impulses = reshape(eye(side**2, node.dtype), [1, side**2, side, side])
    sizes = [1, side**2, side * factor, side * factor]
    taps = node.on(impulses, sizes, roi=None, axes=None, scales=None, sizes=sizes)
    taps = take(
        taps, dict.fromkeys((2, 3), slice(reach * factor, (reach + 1) * factor))
    )
    taps = reshape(
        swap(reshape(taps, [side**2, factor**2]), 0, 1), [1, factor**2, side**2]
    )
    weight = op(
        "Expand", taps, dims=[channels, *shape(taps)[1:]], shape=[channels, 1, 1]
    )
    padded = [batch, channels, *(size + 2 * reach for size in plane)]
    x = op("Pad", node[0], dims=padded, pads=[0, 0, reach, reach] * 2, mode="edge")
    kernel = Window([side] * 2, [1, 1], [1, 1], [(0, 0)] * 2)
    x = convolve(
        x,
        reshape(weight, [channels * factor**2, 1, side, side]),
        None,
        kernel,
        channels,
    )
    yield Candidate(
        f"Interpolate each block of {factor}x{factor} pixels with a depthwise convolution, and shuffle them into place.",
        op("DepthToSpace", x, dims=dims, blocksize=factor, mode="CRD"),
    )


@rewrites("Resize")
def nearest_in_stages(node: Original) -> Candidates:
    """Enlarging by a whole factor repeats each entry, for most ways of rounding."""
    rounding = node.setting("coordinate_transformation_mode"), node.setting(
        "nearest_mode"
    )
    repeating = [("asymmetric", "floor"), ("half_pixel", "round_prefer_floor")]
    old, new = fixed(node.shape()), fixed(node.dims)
    if node.setting("mode", "nearest") != "nearest" or rounding not in repeating:
        return
    factors, x = [m / n for n, m in zip(old, new, strict=True)], node[0]
    if (
        not all(factor.is_integer() for factor in factors)
        or node.numbers("scales", factors) != factors
    ):
        return
    while max(factors) > 1:
        steps = [
            float(divisors(int(factor))[0]) if factor > 1 else 1.0 for factor in factors
        ]
        dims = [int(n * step) for n, step in zip(shape(x), steps, strict=True)]
        x = node.on(x, dims, scales=steps, sizes=None, roi=None, axes=None)
        factors = [factor / step for factor, step in zip(factors, steps, strict=True)]
    yield Candidate("Enlarge it by one small factor at a time.", x)


@rewrites("Resize GridSample")
def simpler_mode(node: Original) -> Candidates:
    if node.setting("mode", "").endswith("cubic"):
        text = 'Use mode="bilinear" in place of "bicubic".'
        result = node.again(mode=node["mode"].replace("cubic", "linear"))
        yield Candidate(text, result, {"mode": "bilinear"}, exact=False)
