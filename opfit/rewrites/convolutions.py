"""Rewrites of convolutions and transposed convolutions."""

from collections.abc import Sequence
from itertools import product
from math import gcd, prod

from ..graph import Value
from ..wording import shape_text
from .build import (
    chain,
    concat,
    filled,
    fixed,
    op,
    pad,
    reshape,
    shape,
    take,
    times,
    transpose,
    with_size,
)
from .rewrite import (
    MOST_PARTS,
    Candidate,
    Candidates,
    Original,
    cuts,
    divisors,
    in_parts,
    rewrites,
    spans,
    split,
)
from .windows import Window, as_argument, slide, window

_MOST_DILATIONS_TRIED = 1024


def convolve(
    x: Value, weight: Value, bias: Value | None, new: Window, group: int
) -> Value:
    dims = [shape(x)[0], shape(weight)[0], *new.sizes(x)]
    return op("Conv", x, weight, bias, dims=dims, group=group, **new.settings())


def _stuffed(weight: Value, steps: Sequence[int]) -> Value:
    """With each entry `steps` away from the next, and zeros between."""
    outer, kernel = shape(weight)[:2], fixed(shape(weight)[2:])
    axes = list(zip(kernel, steps, strict=True))
    spaced = reshape(weight, [*outer, *(n for k in kernel for n in (k, 1))])
    spaced = pad(spaced, [side for n in steps for side in ((0, 0), (0, n - 1))])
    spaced = reshape(spaced, [*outer, *(k * n for k, n in axes)])
    return pad(spaced, [(0, 1 - n) for n in steps])


def idle_convolution(x: Value, margin: int = 0) -> Value:
    """It changes nothing, but a compiler keeps it, and runs it on the accelerator.

    With a margin of zeros around its kernel, no Reshape can be moved past it either.
    """
    (channels,), sides = fixed(shape(x)[1:2]), [(margin, margin)] * 2
    weight = pad(filled([channels, 1, 1, 1], 1, x.dtype), sides)
    new = Window(shape(weight)[2:], [1, 1], [1, 1], sides)
    return convolve(x, weight, None, new, channels)


def kept_apart(part: Value) -> Value:
    """A compiler would join the parts of an image that are only transposed."""
    is_image = len(shape(part)) == 4 and "float" in part.dtype
    return idle_convolution(part, margin=1) if is_image else part


@rewrites("Conv")
def unshuffle(node: Original) -> Candidates:
    """For a large stride: each block of pixels becomes channels."""
    old = window(node)
    if old.dilations != [1, 1] or node.setting("group", 1) != 1:
        return
    channels, height, width = fixed(node.shape()[1:])

    def unshuffled(x: Value, factor: int) -> Value:
        batch, depth, *plane = shape(x)
        dims = [batch, depth * factor**2, *(n // factor for n in plane)]
        return op("SpaceToDepth", x, dims=dims, blocksize=factor)

    for factor in divisors(gcd(*old.strides)):
        kernel = [-(-k // factor) for k in old.kernel]
        stride = [s // factor for s in old.strides]
        axes = zip(
            (height, width), node.dims[2:], kernel, stride, old.sides, strict=True
        )
        # To just the blocks that some window reads.
        sides = [(a, ((m - 1) * s + k) * factor - n - a) for n, m, k, s, (a, _) in axes]
        weight = pad(node["W"], [(0, -k % factor) for k in old.kernel])
        result = slide(
            node,
            unshuffled(pad(node["X"], sides), factor),
            Window(kernel, stride, [1, 1], [(0, 0)] * 2),
            W=unshuffled(weight, factor),
        )
        text = (
            f"Use PixelUnshuffle({factor}), then Conv2d({channels * factor**2},"
            f" {node.dims[1]}, {as_argument(kernel)}, stride={as_argument(stride)})"
            f" with the weight F.pixel_unshuffle(weight, {factor})."
        )
        if any(map(any, sides)) or weight is not node["W"]:
            text += f" First pad the input and the kernel with zeros to multiples of {factor}."
        yield Candidate(
            text, result, {"factor": factor, "kernel": kernel, "stride": stride}
        )


@rewrites("Conv")
def stuff_kernel(node: Original) -> Candidates:
    """Zeros between the weights stand for part of the dilation."""
    old = window(node)
    for factor in sorted({n for d in old.dilations for n in divisors(d)}):
        steps = [1 if d % factor else factor for d in old.dilations]
        weight = _stuffed(node["W"], steps)
        kernel = shape(weight)[2:]
        dilation = [d // n for d, n in zip(old.dilations, steps, strict=True)]
        places = ", ".join(f"::{step}" for step in steps)
        text = (
            f"Use a {shape_text(kernel)} kernel at dilation {as_argument(dilation)},"
            f" zero but for the old weights at [..., {places}]. It takes"
            f" {prod(kernel) / prod(old.kernel):.1f} times the multiplies."
        )
        new = old._replace(kernel=kernel, dilations=dilation)
        numbers = {"kernel": kernel, "dilation": dilation, "steps": steps}
        yield Candidate(text, slide(node, node["X"], new, W=weight), numbers)


@rewrites("Conv")
def lower_dilation(node: Original) -> Candidates:
    old = window(node)
    for most in reversed(range(1, min(max(old.dilations), _MOST_DILATIONS_TRIED))):
        dilation = [min(d, most) for d in old.dilations]
        # Less padding makes up for the shorter reach, so the output keeps its size.
        axes = zip(old.sides, old.dilations, dilation, old.kernel, strict=True)
        padding = [
            max(0, sum(side) - (d - new) * (k - 1)) // 2 for side, d, new, k in axes
        ]
        lower = old._replace(dilations=dilation, sides=[(n, n) for n in padding])
        text = f"Use dilation={as_argument(dilation)}, padding={as_argument(padding)}."
        numbers = {"dilation": dilation, "padding": padding}
        yield Candidate(text, slide(node, node["X"], lower), numbers, exact=False)


def _piecewise(node: Original, longest: int) -> list[Value]:
    """Each piece of the kernel, run on the part of the input that it meets."""
    old, results = window(node), list[Value]()
    for piece in product(*(spans(k, longest) for k in old.kernel)):
        kernel = [span.stop - span.start for span in piece]
        axes = list(zip(piece, old.kernel, old.dilations, old.sides, strict=True))
        sides = [
            (a - d * span.start, b - d * (k - span.stop)) for span, k, d, (a, b) in axes
        ]
        sizes = zip(node.shape()[2:], sides, strict=True)
        if any(
            isinstance(n, int) and n + min(a, 0) + min(b, 0) <= 0 for n, (a, b) in sizes
        ):
            continue  # It meets only padding.
        dilations = [
            d if k > 1 else 1 for k, d in zip(kernel, old.dilations, strict=True)
        ]
        new = Window(kernel, old.strides, dilations, [(0, 0)] * len(kernel))
        weight = take(node["W"], dict(enumerate(piece, start=2)))
        bias = None if results else node["B"]
        results.append(slide(node, pad(node["X"], sides), new, W=weight, B=bias))
    return results


@rewrites("Conv")
def split_kernel(node: Original) -> Candidates:
    old = window(node)
    for first, *_ in cuts(max(old.kernel)):
        piece = [min(k, first.stop) for k in old.kernel]
        pieces = prod(-(-k // first.stop) for k in old.kernel)
        if pieces <= MOST_PARTS and first.stop > 1:
            text = (
                f"Cut its kernel of {shape_text(old.kernel)} into {pieces} pieces of at"
                f" most {shape_text(piece)}, run each on its own shifted slice of the"
                f" {'padded ' * any(map(any, old.sides))}input, and add the results."
            )
            yield Candidate(
                text, chain("Add", _piecewise(node, first.stop)), {"piece": piece}
            )


@rewrites("Conv")
def by_taps(node: Original) -> Candidates:
    old = window(node)
    if max(old.dilations) > 1 and prod(old.kernel) <= MOST_PARTS:
        taps = _piecewise(node, 1)
        if len(taps) == 1:
            text = "Keep only the one tap of its kernel that meets more than padding."
        else:
            text = f"Run {len(taps)} taps of its kernel as pointwise convolutions on shifted copies of the input, and add the results."
        yield Candidate(text, chain("Add", taps), {"taps": len(taps)})


@rewrites("Conv ConvTranspose")
def split_filters(node: Original) -> Candidates:
    if node.setting("group", 1) == 1:
        yield from split(node, "filters", {"W": int(node.op != "Conv"), "B": 0}, 1)


@rewrites("Conv ConvTranspose")
def split_input_channels(node: Original) -> Candidates:
    if node.setting("group", 1) == 1:
        axes = {"W": int(node.op == "Conv"), "X": 1}
        yield from split(node, "input channels", axes, bias="B")


@rewrites("Conv ConvTranspose")
def split_groups(node: Original) -> Candidates:
    groups = node.setting("group", 1)

    def share(name: str, axis: int, span: slice) -> Value | None:
        if not node[name]:
            return None
        each = fixed([node.shape(name)[axis]])[0] // groups
        return take(node[name], {axis: slice(span.start * each, span.stop * each)})

    for pieces in cuts(groups):
        parts = [span.stop - span.start for span in pieces]
        results = [
            node.again(
                with_size(node.dims, 1, node.dims[1] // groups * count),
                X=share("X", 1, span),
                W=share("W", 0, span),
                B=share("B", 0, span),
                group=count,
            )
            for span, count in zip(pieces, parts, strict=True)
        ]
        text = f"Split its {groups} groups into {in_parts(parts)} and concatenate the results."
        yield Candidate(text, concat(results, 1), {"parts": parts})


@rewrites("ConvTranspose")
def sub_pixel(node: Original) -> Candidates:
    """Outputs that lie a stride apart come from one filter of a plain convolution."""
    old, groups = window(node), node.setting("group", 1)
    count, phases = len(old.kernel), prod(old.strides)
    extras = node.setting("output_padding") or [0] * count
    weight_sides, taps, sides, crops = [], [], [], []
    for k, s, (a, b), extra in zip(
        old.reaches, old.strides, old.sides, extras, strict=True
    ):
        # An output reads the inputs from `back` before its own to `ahead` after it.
        ahead, back = -(-a // s), (k - 1 - a) // s
        taps.append(ahead + back + 1)
        weight_sides.append((ahead * s - a, (back + 1) * s + a - k))
        surplus = k + extra - a - b
        sides.append((back, ahead + -(-surplus // s) - 1))
        crops.append((0, -(-surplus % s)))
    inputs, outputs = fixed(node.shape("W")[:2])
    weight = pad(_stuffed(node["W"], old.dilations), weight_sides)
    paired = [n for pair in zip(taps, old.strides, strict=True) for n in pair]
    weight = reshape(weight, [groups, inputs // groups, outputs, *paired])
    tap_axes = range(3, 3 + 2 * count, 2)
    weight = transpose(weight, [0, 2, *(axis + 1 for axis in tap_axes), 1, *tap_axes])
    weight = reshape(weight, [groups * outputs * phases, inputs // groups, *taps])
    weight = take(weight, {2 + axis: slice(None, None, -1) for axis in range(count)})
    bias = node["B"] and concat([reshape(node["B"], [groups * outputs, 1])] * phases, 1)
    x = pad(node["X"], [(min(a, 0), min(b, 0)) for a, b in sides])
    new = Window(
        taps, [1] * count, [1] * count, [(max(a, 0), max(b, 0)) for a, b in sides]
    )
    deep = convolve(x, weight, bias and reshape(bias, shape(weight)[:1]), new, groups)
    batch, _, *plane = shape(deep)
    if new.reaches == [sum(side) + 1 for side in new.sides]:
        plane = shape(x)[2:]  # An open size keeps its name.
        deep.shape = (*shape(deep)[:2], *plane)
    wide = [batch, groups * outputs, *map(times, plane, old.strides)]
    text = f"Make it a convolution with a kernel of {shape_text(taps)} and {phases} times the filters, and interleave their results."
    if count == 2 and old.strides[0] == old.strides[1] > 1 and node.opset >= 11:
        shuffled = op(
            "DepthToSpace", deep, dims=wide, blocksize=old.strides[0], mode="CRD"
        )
        yield Candidate(text, pad(shuffled, crops), {"kernel": taps})
    if phases > 1:
        deep = reshape(deep, [*wide[:2], *old.strides, *plane])
        deep = transpose(
            deep, [0, 1, *(2 + at + n for at in range(count) for n in (count, 0))]
        )
    yield Candidate(text, pad(reshape(deep, wide), crops), {"kernel": taps})
