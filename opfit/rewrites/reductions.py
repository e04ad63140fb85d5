"""Rewrites of reductions, and of Softmax, which is made of them."""

from math import isqrt, prod

from ..graph import Value
from .build import (
    cast,
    chain,
    concat,
    eye,
    filled,
    fixed,
    matmul,
    op,
    reduce,
    reshape,
    shape,
    swap,
    take,
    times,
    transpose,
)
from .rewrite import (
    Candidate,
    Candidates,
    Original,
    cuts,
    in_parts,
    rewrites,
    spans,
    split,
)

_MOST_BRANCHES = 8
_PLAIN = "ReduceMax ReduceMean ReduceMin ReduceSum"
_GLOBAL = {"GlobalAveragePool": "ReduceMean", "GlobalMaxPool": "ReduceMax"}
_ALL = f"{_PLAIN} {' '.join(_GLOBAL)}"


def _reduced(node: Original) -> tuple[str, list[int]]:
    """The plain reduction that it is, and its axes."""
    every = list(range(len(node.shape())))
    if node.op in _GLOBAL:
        return _GLOBAL[node.op], every[2:]
    unsaid = [] if node.setting("noop_with_empty_axes") else every
    return node.op, sorted(node.axes()) or unsaid


def widened(x: Value) -> Value:
    """Squares overflow in float16, and a small epsilon is lost."""
    return cast(x, "float32") if x.dtype == "float16" else x


def _gathered(x: Value, axes: list[int]) -> tuple[Value, list[int]]:
    """With these axes side by side, and the sizes before, of and after them."""
    if axes != list(range(axes[0], axes[-1] + 1)):
        others = [axis for axis in range(len(shape(x))) if axis not in axes]
        x, axes = transpose(x, others + axes), [len(others), len(shape(x)) - 1]
    dims, start, stop = shape(x), axes[0], axes[-1] + 1
    return x, [times(*dims[:start]), prod(fixed(dims[start:stop])), times(*dims[stop:])]


@rewrites(_PLAIN)
def sort_axes(node: Original) -> Candidates:
    """A compiler may know a pool only by the axes [2, 3]."""
    if node.axes() != (axes := sorted(node.axes())):
        yield Candidate(f"List its axes in order, as {axes}.", node.again(axes=axes))


@rewrites(_ALL)
def axis_by_axis(node: Original) -> Candidates:
    (name, axes), x = _reduced(node), node[0]
    if node.op in _GLOBAL:
        axes = [axis - len(node.dims) for axis in axes]
    for axis in axes:
        x = reduce(name, x, [axis])
    method = {"ReduceMax": "amax", "ReduceMin": "amin"}.get(name, name[6:].lower())
    steps = "".join(f".{method}({axis}, keepdim=True)" for axis in axes)
    text = "Reduce one axis at a time" if len(axes) > 1 else "Keep the reduced axis"
    yield Candidate(f"{text}: x{steps}.", reshape(x, node.dims), {"axes": axes})


@rewrites(_ALL)
def reduce_in_stages(node: Original) -> Candidates:
    name, axes = _reduced(node)
    if not axes:
        return
    x, (before, size, after) = _gathered(node[0], axes)
    rows = next(n for n in range(isqrt(size), 0, -1) if size % n == 0)
    if rows == 1:
        text = "Reshape its input to four axes, and reduce one."
        dims, stages = [1, before, size, after], [2]
    else:
        text = f"Reshape the {size} entries that it reduces to {rows}x{size // rows}, and reduce twice."
        dims, stages = [before, rows, size // rows, after], [2, 1]
    if after == 1:  # Compilers are best at planes.
        dims, stages = [1, *dims[:-1]], [axis + 1 for axis in stages]
    x = reshape(x, dims)
    for axis in stages:
        x = reduce(name, x, [axis])
    yield Candidate(text, reshape(x, node.dims), {"rows": rows})


@rewrites(_ALL)
def reduce_in_parts(node: Original) -> Candidates:
    """For a length that has no good factors."""
    name, axes = _reduced(node)
    size, axis = max(
        zip(fixed(node.shape()[a] for a in axes), axes, strict=True), default=(1, 0)
    )
    for pieces in cuts(size):
        parts = [span.stop - span.start for span in pieces]
        results = [reduce(name, take(node[0], {axis: span}), axes) for span in pieces]
        if name == "ReduceMean":
            results = [
                op("Mul", r, n / size) for r, n in zip(results, parts, strict=True)
            ]
        total = chain(name[6:] if name[6:] in ("Max", "Min") else "Add", results)
        text = (
            f"Reduce its {size} entries in {in_parts(parts)}, and combine the results."
        )
        yield Candidate(text, reshape(total, node.dims), {"parts": parts})


@rewrites("ReduceSum")
def add_branches(node: Original) -> Candidates:
    """For a short axis, on which split attention stacks its branches."""
    (axis,), dims = _reduced(node)[1], fixed(node.shape())
    count, size = dims[axis : axis + 2]
    if count <= _MOST_BRANCHES:
        x = reshape(node[0], [*dims[:axis], count * size, *dims[axis + 2 :]])
        parts = (take(x, {axis: span}) for span in spans(count * size, size))
        yield Candidate(
            f"Join its axis with the next, and add the {count} slices of that.",
            reshape(chain("Add", parts), node.dims),
        )


@rewrites("ReduceMax ReduceMean ReduceSum")
def reduce_as_pool(node: Original) -> Candidates:
    name, axes = _reduced(node)
    if axes and "float" in node.dtype:
        x, (before, size, after) = _gathered(node[0], axes)
        pool = "MaxPool" if name == "ReduceMax" else "AveragePool"
        x = reshape(x, [1, before, size, after])
        x = op(
            pool, x, dims=[1, before, 1, after], kernel_shape=[size, 1], strides=[1, 1]
        )
        x = op("Mul", x, size) if name == "ReduceSum" else x
        yield Candidate(f"Pool the reduced entries with {pool}.", reshape(x, node.dims))


@rewrites("ReduceMean ReduceSum")
def reduce_as_product(node: Original) -> Candidates:
    name, axes = _reduced(node)
    if axes and "float" in node.dtype:
        x, (before, size, after) = _gathered(node[0], axes)
        x = reshape(x, [before, size] if after == 1 else [before, size, after])
        weights = filled([size, 1], 1 if name == "ReduceSum" else 1 / size, node.dtype)
        x = matmul(x if after == 1 else swap(x, 1, 2), weights)
        yield Candidate(
            "Make it a product with a constant column.", reshape(x, node.dims)
        )


@rewrites("ReduceMin ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp")
def write_out_reduction(node: Original) -> Candidates:
    x, axes = node[0], _reduced(node)[1]
    if not axes:
        return
    if node.op == "ReduceMin":
        result = op("Mul", reduce("ReduceMax", op("Mul", x, -1), axes), -1)
    elif node.op == "ReduceLogSumExp":
        most = reduce("ReduceMax", x, axes)
        total = reduce("ReduceSum", op("Exp", op("Sub", x, most)), axes)
        result = op("Add", op("Log", total), most)
    elif node.op == "ReduceLogSum":
        result = op("Log", reduce("ReduceSum", x, axes))
    else:
        x = widened(x) if node.op == "ReduceL2" else x
        terms = op("Abs", x) if node.op == "ReduceL1" else op("Mul", x, x)
        result = reduce("ReduceSum", terms, axes)
        if node.op == "ReduceL2":
            result = cast(op("Sqrt", result), node.dtype)
    yield Candidate(
        "Write it out with a plainer reduction.", reshape(result, node.dims)
    )


def _softmax_axes(node: Original) -> list[int]:
    rank = len(node.dims)
    axis = node.setting("axis", 1 if node.opset < 13 else -1) % rank
    later = (a for a in range(axis + 1, rank) if node.opset < 13 and node.dims[a] != 1)
    return [axis, *later]


@rewrites("Softmax LogSoftmax Hardmax")
def move_axis_last(node: Original) -> Candidates:
    """On the last axis, it means the same in every opset."""
    (axis, *later), last = _softmax_axes(node), len(node.dims) - 1
    text = "Move its axis last, and back afterwards."
    if later:
        x = reshape(node[0], [*node.dims[:axis], times(*node.dims[axis:])])
        yield Candidate(text, reshape(node.on(x, shape(x), axis=axis), node.dims))
    elif axis != last:
        x = swap(node[0], axis, last)
        yield Candidate(text, swap(node.on(x, shape(x), axis=last), axis, last))


@rewrites("Softmax LogSoftmax")
def write_out_softmax(node: Original) -> Candidates:
    def over_axes(name: str, x: Value) -> Value:
        for axis in _softmax_axes(node):
            x = reduce(name, x, [axis])
        return x

    # Less the greatest, so that no power overflows.
    shifted = op("Sub", node[0], over_axes("ReduceMax", node[0]))
    powers = op("Exp", shifted)
    total = over_axes("ReduceSum", powers)
    if node.op == "Softmax":
        yield Candidate("Write it out as exp(x - max) / sum.", op("Div", powers, total))
    else:
        yield Candidate(
            "Write it out as x - max - log(sum).", op("Sub", shifted, op("Log", total))
        )


@rewrites("LogSoftmax")
def log_sum_in_pairs(node: Original) -> Candidates:
    """log(exp(a) + exp(b)) is a + softplus(b - a), which needs no Exp and no Log."""
    (axis,), x = _softmax_axes(node), node[0]
    while (size := fixed([shape(x)[axis]])[0]) > 1:
        half = size // 2
        a, b = (take(x, {axis: slice(at, at + half)}) for at in (0, half))
        odd = [take(x, {axis: slice(2 * half, size)})] * (size % 2)
        x = concat([op("Add", a, op("Softplus", op("Sub", b, a))), *odd], axis)
    yield Candidate(
        "Take its logarithm of a sum pair by pair, as a + softplus(b - a).",
        op("Sub", node[0], x),
    )


@rewrites("Softmax")
def softmax_over_channels(node: Original) -> Candidates:
    axis, *later = _softmax_axes(node)
    if node.opset < 13 or later:
        return
    before, size, after = _gathered(node[0], [axis])[1]
    text = "Move its axis to the channels, and back afterwards."
    if len(node.dims) == 4 and axis != 1:
        x = swap(node[0], axis, 1)
        yield Candidate(text, swap(node.on(x, shape(x), axis=1), axis, 1))
    x = swap(reshape(node[0], [1, before, size, after]), 1, 2)
    yield Candidate(text, reshape(swap(node.on(x, shape(x), axis=1), 1, 2), node.dims))


@rewrites("Softmax LogSoftmax")
def split_softmax(node: Original) -> Candidates:
    others = [a for a in range(len(node.dims)) if a not in _softmax_axes(node)]
    if len(node.dims) == 4 and others == [0, 1, 3]:
        others.pop()  # A compiler transposes for the height, and joins such parts again.
    for axis in sorted(others, key=lambda a: -fixed(node.dims)[a]):
        yield from split(node, "rows", {"input": axis}, axis)


@rewrites("CumSum")
def triangular_product(node: Original) -> Candidates:
    axis = node.axis()
    (size,) = fixed([node.dims[axis]])
    if "float" in node.dtype and len(node.dims) > 1:
        ones = node.on(eye(size, node.dtype), [size, size], axis=1)
        result = swap(matmul(swap(node[0], axis, -1), ones), axis, -1)
        yield Candidate("Make it a product with a triangle of ones.", result)
