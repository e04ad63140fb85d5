"""Rewrites of operators that turn blocks of pixels into channels, or back."""

from .build import eye, fixed, op, reshape, shape, transpose, with_size
from .convolutions import convolve
from .rewrite import Candidate, Candidates, Original, rewrites
from .windows import Window

# Where the axes of [batch, channels, height, block, width, block] lie when deep.
_CHANNELS_FIRST, _BLOCKS_FIRST = [0, 1, 3, 5, 2, 4], [0, 3, 5, 1, 2, 4]


@rewrites("DepthToSpace SpaceToDepth")
def write_out_shuffle(node: Original) -> Candidates:
    block, is_up = node.setting("blocksize"), node.op == "DepthToSpace"
    batch, channels, height, width = node.dims if is_up else node.shape()
    height, width = (size // block for size in fixed([height, width]))
    order = _CHANNELS_FIRST if node.setting("mode") == "CRD" else _BLOCKS_FIRST
    wide = [batch, channels, height, block, width, block]
    if is_up:
        x = reshape(node[0], [wide[axis] for axis in order])
        x = transpose(x, map(order.index, range(6)))
    else:
        x = transpose(reshape(node[0], wide), order)
    yield Candidate("Write it out with Reshape and Transpose.", reshape(x, node.dims))


@rewrites("DepthToSpace")
def shuffle_by_masks(node: Original) -> Candidates:
    """For a size of block that a chip lacks."""
    block, (_, channels, *plane) = node.setting("blocksize"), node.dims
    if "float" not in node.dtype:
        return
    first = int(node.setting("mode") == "CRD")  # The axis of a block's rows.
    inner = [channels, block, block] if first else [block, block, channels]
    count = fixed([channels])[0] * block**2
    dims = with_size(node.dims, 1, count)
    scales = [1.0, 1.0, float(block), float(block)]
    rounding = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    x = op("Resize", node[0], dims=dims, mode="nearest", scales=scales, **rounding)
    for axis, size in enumerate(fixed(plane)):
        # Of each block's rows, and then of its columns, a channel keeps its own.
        own_dims = with_size([1, 1, 1, 1, block], first + axis, block)
        whole = [*inner, size // block, block]
        own = reshape(eye(block, node.dtype), own_dims)
        mask = op("Expand", own, dims=whole, shape=whole)
        x = op("Mul", x, reshape(mask, with_size([1, count, 1, 1], 2 + axis, size)))
    same_dims = with_size([channels, 1, 1, 1], 1 if first else 3, channels)
    same, whole = reshape(eye(channels, node.dtype), same_dims), [channels, *inner]
    weight = op("Expand", same, dims=whole, shape=whole)
    weight = reshape(weight, [channels, count, 1, 1])
    yield Candidate(
        "Repeat each pixel, mask all but each channel's own place, and add the channels.",
        convolve(x, weight, None, Window([1, 1], [1, 1], [1, 1], [(0, 0)] * 2), 1),
    )


@rewrites("SpaceToDepth Transpose Reshape")
def unshuffle_as_convolution(node: Original) -> Candidates:
    """Also for the Reshape, Transpose and Reshape that exporters write for it."""
    x, order = node[0], _BLOCKS_FIRST
    if node.op == "SpaceToDepth":
        block = node.setting("blocksize")
    else:
        *moves, cutting = node.source(
            *["Transpose"] * (node.op == "Reshape"), "Reshape"
        )
        x, order = cutting.inputs[0], list((moves[0] if moves else node).args["perm"])
        block = shape(cutting.outputs[0])[-1]
    batch, channels, height, width = fixed(shape(x))
    wide = [batch, channels, height // block, block, width // block, block]
    if node.op != "SpaceToDepth" and shape(cutting.outputs[0]) != wide:
        return
    if order in (_BLOCKS_FIRST, _CHANNELS_FIRST) and "float" in node.dtype:
        count = channels * block**2
        weight = reshape(eye(count, node.dtype), [channels, block, block, count])
        inner = [1, 2, 0] if order == _BLOCKS_FIRST else [0, 1, 2]
        weight = reshape(
            transpose(weight, [*inner, 3]), [count, channels, block, block]
        )
        blocks = Window([block] * 2, [block] * 2, [1, 1], [(0, 0)] * 2)
        yield Candidate(
            f"Gather its blocks of {block}x{block} pixels with a convolution of zeros and ones.",
            reshape(convolve(x, weight, None, blocks, 1), node.dims),
        )


def is_shuffle(node: Original) -> bool:
    """A compiler knows this Transpose, and would join its steps or parts again."""
    perm, dims = list(node["perm"] or ()), node.dims
    spreading = ([*map(o.index, range(6))] for o in (_BLOCKS_FIRST, _CHANNELS_FIRST))
    gathers = perm == _BLOCKS_FIRST and dims[1] == dims[2]
    is_known = gathers or perm in spreading and dims[3] == dims[5]
    return is_known and "float" in node.dtype and node[0] in node.sources
