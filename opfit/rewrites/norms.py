"""Rewrites of the layers that normalise."""

from math import gcd, isqrt, prod

from ..graph import Value
from ..wording import shape_text
from .build import (
    cast,
    concat,
    filled,
    fixed,
    make,
    op,
    reduce,
    reshape,
    shape,
    take,
    times,
)
from .convolutions import idle_convolution
from .reductions import widened
from .rewrite import MOST_PARTS, Candidate, Candidates, Original, rewrites, spans


def _normalized(
    x: Value, axes: list[int], epsilon: float, centered: bool = True
) -> Value:
    """In the very nodes that exporters write, which compilers recognise."""
    dtype, x = x.dtype, widened(x)
    if centered:
        x = op("Sub", x, reduce("ReduceMean", x, axes))
    variance = reduce("ReduceMean", op("Pow", x, 2), axes)
    spread = op("Sqrt", op("Add", variance, epsilon))
    return cast(op("Div", x, spread), dtype)


def _affine(x: Value, scale: Value, bias: Value | None, trailing: int = 0) -> Value:
    x = op("Mul", x, reshape(scale, shape(scale) + [1] * trailing))
    return op("Add", x, reshape(bias, shape(bias) + [1] * trailing)) if bias else x


@rewrites("LayerNormalization RMSNormalization InstanceNormalization")
def write_out_norm(node: Original) -> Candidates:
    rank, epsilon = len(node.dims), node.setting("epsilon", 1e-5)
    if node.op == "InstanceNormalization":
        x, trailing = _normalized(node[0], list(range(2, rank)), epsilon), rank - 2
    else:
        axes = list(range(node.setting("axis", -1) % rank - rank, 0))
        x, trailing = (
            _normalized(node[0], axes, epsilon, node.op != "RMSNormalization"),
            0,
        )
    yield Candidate(
        "Write it out with means, a square root and a division.",
        _affine(x, node[1], node["B"], trailing),
    )


@rewrites("LayerNormalization")
def norm_over_last_axis(node: Original) -> Candidates:
    axis = node.setting("axis", -1) % len(node.dims)
    (size,) = fixed([times(*node.dims[axis:])])
    x = reshape(node[0], [*node.dims[:axis], size])
    ones, zeros = (filled([size], number, node.dtype) for number in (1, 0))
    epsilon = node.setting("epsilon", 1e-5)
    if x is node[0]:
        yield Candidate("Give its epsilon explicitly.", node.again(epsilon=epsilon))
    x = node.on(x, shape(x), Scale=ones, B=zeros, axis=-1, epsilon=epsilon)
    yield Candidate(
        "Normalise over one flattened axis, and scale and shift afterwards.",
        _affine(reshape(x, node.dims), node[1], node["B"]),
    )


@rewrites("GroupNormalization")
def groups_as_instances(node: Original) -> Candidates:
    groups = node.setting("num_groups")
    x = reshape(
        node[0], [node.dims[0], groups, times(node.dims[1] // groups, *node.dims[2:])]
    )
    by_group = node.opset < 21  # From then on, there is a scale for each channel.
    neutral = (filled([groups], number, node.dtype) for number in (1, 0))
    affine = (node[1], node[2]) if by_group else neutral
    epsilon = node.setting("epsilon", 1e-5)
    x = op("InstanceNormalization", x, *affine, dims=shape(x), epsilon=epsilon)
    x = reshape(x, node.dims)
    yield Candidate(
        "Normalise each group as an instance.",
        x if by_group else _affine(x, node[1], node[2], len(node.dims) - 2),
    )


@rewrites("Reshape")
def groups_as_planes(node: Original) -> Candidates:
    """PyTorch exports GroupNorm as a norm of long rows between two Reshapes."""
    norm, flattening = node.source("InstanceNormalization", "Reshape")
    x, (batch, groups, *sizes) = flattening.inputs[0], node.shape()
    length = prod(fixed(sizes))
    square = next(n for n in range(isqrt(length), 0, -1) if length % n == 0)
    for width in dict.fromkeys((gcd(length, *fixed(shape(x)[-1:])), square)):
        plane = [length // width, width]
        dims = [batch, groups, *plane]
        args = norm.args | {"input": reshape(x, dims)}
        yield Candidate(
            f"Give each group of the norm before it a plane of {shape_text(plane)},"
            " in place of one row.",
            reshape(make("InstanceNormalization", args, dims, node.dtype), node.dims),
        )


@rewrites("InstanceNormalization Reshape")
def norm_by_groups(node: Original) -> Candidates:
    """A norm of all that a tensor holds needs no other layout."""
    args, x = node.args, node[0]
    if node.op == "Reshape":
        norm, flattening = node.source("InstanceNormalization", "Reshape")
        args, x = norm.args, flattening.inputs[0]
    batch, channels, _, _ = fixed(shape(x))
    groups = shape(args["input"])[1]
    if (
        shape(args["input"])[0] != batch
        or channels % groups
        or not 1 < groups <= MOST_PARTS
    ):
        return
    each = channels // groups
    # Without the convolutions, a compiler flattens the image before it slices it.
    parts = (idle_convolution(take(x, {1: span})) for span in spans(channels, each))
    x = concat([_normalized(p, [1, 2, 3], args.get("epsilon", 1e-5)) for p in parts], 1)
    ones = filled([groups, each], 1, node.dtype)
    scale, bias = (
        reshape(op("Mul", reshape(args[name], [groups, 1]), ones), [channels])
        for name in ("scale", "B")
    )
    yield Candidate(
        f"Normalise each of its {groups} groups of channels alone, and concatenate them.",
        reshape(_affine(x, scale, bias, 2), node.dims),
    )


@rewrites("BatchNormalization")
def scale_and_shift(node: Original) -> Candidates:
    spread = op("Sqrt", op("Add", node["input_var"], node.setting("epsilon", 1e-5)))
    scale = op("Div", node["scale"], spread)
    shift = op("Sub", node["B"], op("Mul", node["input_mean"], scale))
    if not node.setting("training_mode"):
        yield Candidate(
            "Make it a Mul and an Add.",
            _affine(node[0], scale, shift, len(node.dims) - 2),
        )
