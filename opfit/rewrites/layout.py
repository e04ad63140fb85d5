"""Rewrites of operators that repeat, pad or rearrange entries."""

from math import lcm, prod

from ..graph import Value
from ..wording import shape_text
from .build import (
    concat,
    filled,
    fixed,
    op,
    pad,
    reshape,
    shape,
    swap,
    take,
    transpose,
    with_size,
)
from .convolutions import idle_convolution, kept_apart
from .rewrite import (
    MOST_PARTS,
    Candidate,
    Candidates,
    Original,
    cuts,
    divisors,
    rewrites,
    spans,
    split,
)
from .shuffles import is_shuffle


def _growth(node: Original) -> tuple[Value, dict[int, int]]:
    """The input at the output's rank, and how often each axis is repeated."""
    x = reshape(
        node[0], [1] * (len(node.dims) - len(node.shape())) + list(node.shape())
    )
    axes = enumerate(zip(shape(x), node.dims, strict=True))
    return x, {
        a: fixed([new])[0] // fixed([old])[0] for a, (old, new) in axes if old != new
    }


@rewrites("Tile Expand")
def repeat_as_concat(node: Original) -> Candidates:
    x, repeats = _growth(node)
    for axis, count in repeats.items():
        while count > 1:  # In stages, so that no Concat has very many inputs.
            factor = count if count <= MOST_PARTS // 4 else divisors(count)[0]
            x, count = concat([x] * factor, axis), count // factor
    yield Candidate("Concatenate copies of its input.", x)


@rewrites("Tile Expand")
def repeat_by_broadcast(node: Original) -> Candidates:
    x, repeats = _growth(node)
    if "float" not in node.dtype:
        return
    text = "Multiply by ones of the larger shape."
    if all(shape(x)[axis] == 1 for axis in repeats):
        yield Candidate(text, op("Mul", x, filled(node.dims, 1, node.dtype)))
    for axis, count in repeats.items():
        dims = fixed(shape(x))
        x = reshape(x, [1, prod(dims[:axis]), 1, prod(dims[axis:])])
        x = op("Mul", x, filled([1, 1, count, 1], 1, node.dtype))
        x = reshape(x, with_size(dims, axis, dims[axis] * count))
    yield Candidate(text, x)


def _sides(node: Original) -> list[tuple[int, int]]:
    amounts, rank = node.numbers("pads"), len(node.dims)
    axes = node.axes(default=list(range(rank)))
    given = dict(
        zip(axes, zip(amounts, amounts[len(axes) :], strict=False), strict=True)
    )
    return [given.get(axis, (0, 0)) for axis in range(rank)]


@rewrites("Pad")
def crop_first(node: Original) -> Candidates:
    sides = _sides(node)
    x = pad(node[0], [(min(a, 0), min(b, 0)) for a, b in sides])
    pads = [max(side[end], 0) for end in (0, 1) for side in sides]
    text = (
        "List every axis in its pads."
        if x is node[0]
        else "Crop with a Slice, in place of negative pads."
    )
    yield Candidate(text, node.on(x, pads=pads, axes=None) if any(pads) else x)


@rewrites("Pad")
def pad_as_concat(node: Original) -> Candidates:
    sides, mode = _sides(node), node.setting("mode", "constant")
    x = pad(node[0], [(min(a, 0), min(b, 0)) for a, b in sides])
    for axis, (before, after) in enumerate(sides):
        size, edges = shape(x)[axis], list[list[Value]]()
        for amount, is_after in (before, False), (after, True):
            if amount <= 0:
                edges.append([])
            elif mode == "constant":
                number = (node.numbers("constant_value") or [0])[0]
                edges.append(
                    [filled(with_size(shape(x), axis, amount), number, x.dtype)]
                )
            elif amount > min(fixed([size])[0] - 1, MOST_PARTS) and mode != "edge":
                return
            else:
                steps = range(1, amount + 1) if is_after else range(amount, 0, -1)
                depths = [
                    {"edge": 0, "reflect": n, "wrap": size - n}[mode] for n in steps
                ]
                places = [size - 1 - depth if is_after else depth for depth in depths]
                rows = {at: take(x, {axis: slice(at, at + 1)}) for at in places}
                edges.append([rows[at] for at in places])
        x = concat([*edges[0], x, *edges[1]], axis)
    yield Candidate("Concatenate the padding to its input.", x)


@rewrites("Flatten Squeeze Unsqueeze Reshape")
def plain_reshape(node: Original) -> Candidates:
    if 0 not in node.dims:
        yield Candidate("Make it a plain Reshape.", reshape(node[0], node.dims))


@rewrites("Reshape")
def reshape_in_steps(node: Original) -> Candidates:
    """Each step keeps either the rows or the planes."""
    old, new = fixed(node.shape()), fixed(node.dims)
    if not len(old) == len(new) == 4:
        return  # A compiler holds other ranks in a layout of its own choice.
    planes = (lcm(old[-1], new[-1]) << doubling for doubling in range(8))
    planes = (n for n in planes if prod(old) % n == 0 and "float" in node.dtype)
    # About as many channels as a plane has entries, so that neither is extreme.
    for plane in sorted(planes, key=lambda n: max(n, prod(old) // n)):
        x = node[0]
        for width in dict.fromkeys((old[-1], new[-1])):
            dims = [1, prod(old) // plane, plane // width, width]
            x = idle_convolution(reshape(x, dims), margin=1)
        yield Candidate(
            f"Reshape it by way of planes of {plane} entries, with a convolution that"
            " changes nothing after each step, so that no compiler merges them.",
            reshape(x, new),
        )


@rewrites("Reshape")
def cut_rows(node: Original) -> Candidates:
    """As in a detector's head, where each pixel's row holds the boxes of several anchors."""
    old, width = fixed(node.shape()), fixed(node.dims)[-1]
    count, rest = divmod(prod(old[3:]), width)
    if (
        len(old) < 4
        or rest
        or not 1 < count <= MOST_PARTS // 4
        or "float" not in node.dtype
    ):
        return
    x = reshape(node[0], [*old[:3], count * width])
    dims = [old[0] * old[1], old[2], 1, width]
    parts = (reshape(take(x, {3: span}), dims) for span in spans(count * width, width))
    x = concat([idle_convolution(part, margin=1) for part in parts], 2)
    for pieces in ([slice(None)], *cuts(dims[0])):
        parts = (take(x, {0: span}) for span in pieces)
        planes = (reshape(p, [1, 1, prod(shape(p)[:3]), width]) for p in parts)
        joined = concat([idle_convolution(plane, margin=1) for plane in planes], 2)
        yield Candidate(
            f"Cut each row in {count}, and stack the pieces, with a convolution that"
            " changes nothing after each step, so that no compiler merges them.",
            reshape(joined, node.dims),
        )


@rewrites("Shape")
def slice_of_shape(node: Original) -> Candidates:
    whole = node.again([len(node.shape())], start=None, end=None)
    yield Candidate(
        "Take a Slice of the whole shape.",
        take(whole, {0: slice(node["start"], node["end"])}),
    )


def _merged(node: Original) -> tuple[list[int], list[int]]:
    """A Transpose's sizes and order, once axes that stay together are one."""
    dims = fixed(node.shape())
    given = node.setting("perm") or range(len(dims))[::-1]
    kept, runs = [a for a in range(len(dims)) if dims[a] != 1], list[list[int]]()
    for axis in (axis for axis in given if axis in kept):
        if runs and kept.index(axis) == kept.index(runs[-1][-1]) + 1:
            runs[-1].append(axis)
        else:
            runs.append([axis])
    sizes = [prod(dims[axis] for axis in run) for run in sorted(runs)]
    return sizes, [sorted(runs).index(run) for run in runs]


@rewrites("Transpose")
def transpose_in_four_axes(node: Original) -> Candidates:
    """Each step swaps two neighbouring blocks of axes."""
    if is_shuffle(node) or len(node.dims) == 4:
        return
    sizes, order = _merged(node)
    if len(sizes) <= 4:
        for at in range(len(sizes) + 1) if len(sizes) < 4 else [0]:
            extra = 4 - len(sizes)
            x = reshape(node[0], [*sizes[:at], *[1] * extra, *sizes[at:]])
            perm = [axis + extra * (axis >= at) for axis in order]
            perm[at:at] = range(at, at + extra)
            text = (
                f"Reshape it to {shape_text(shape(x))}, and transpose that by {perm}."
            )
            if len(sizes) <= 1:
                text, x = "Reshape it, as no entry moves.", node[0]
            x = transpose(x, perm) if len(sizes) > 1 else x
            yield Candidate(text, reshape(x, node.dims))
    x, now = node[0], sorted(order)
    for at, axis in enumerate(order):
        if (found := now.index(axis)) > at:
            blocks = now[:at], now[at:found], [axis], now[found + 1 :]
            x = swap(
                reshape(x, [prod(sizes[a] for a in block) for block in blocks]), 1, 2
            )
            now.insert(at, now.pop(found))
    yield Candidate(
        "Transpose it in steps, with four axes each.", reshape(x, node.dims)
    )


@rewrites("Transpose")
def split_transpose(node: Original) -> Candidates:
    dims = fixed(node.dims)
    perm = node.setting("perm") or range(len(dims))[::-1]
    axis = dims.index(max(dims))
    if not is_shuffle(node):
        yield from split(node, "entries", {"data": perm[axis]}, axis, fence=kept_apart)


@rewrites("Concat")
def concat_in_four_axes(node: Original) -> Candidates:
    axis, dims = node.axis(), fixed(node.dims)
    before, after = prod(dims[:axis]), prod(dims[axis + 1 :])
    parts = [reshape(x, [1, before, shape(x)[axis], after]) for x in node["inputs"]]
    yield Candidate("Reshape its inputs to four axes.", reshape(concat(parts, 2), dims))
