"""Small random ONNX models of one node each, for the tests of rewrites and opsets."""

from itertools import product
from math import prod

import numpy as np
import onnx
from onnx import helper, numpy_helper

MAKERS = {}


class Builder:
    def __init__(self, op, random, opset):
        self.op, self.random, self.opset = op, random, opset
        self.numbers = np.random.default_rng(random.getrandbits(32))
        self.graph, self.feeds = onnx.GraphProto(name="random"), {}

    def pick(self, *choices):
        return self.random.choice(choices)

    def sizes(self, count, low=1, high=6):
        return [self.random.randint(low, high) for _ in range(count)]

    def dims(self, least=1, most=5):
        return self.sizes(self.random.randint(least, most))

    def floats(self, dims, positive=False):
        entries = self.numbers.standard_normal(dims)
        return np.asarray(abs(entries) + 0.1 if positive else entries, np.float32)

    def input(self, entries):
        entries = self.floats(entries) if isinstance(entries, list) else entries
        name = f"input{len(self.feeds)}"
        self.feeds[name] = entries
        kind = helper.np_dtype_to_tensor_dtype(entries.dtype)
        self.graph.input.append(
            helper.make_tensor_value_info(name, kind, entries.shape)
        )
        return name

    def constant(self, entries, dtype=None):
        name = f"constant{len(self.graph.initializer)}"
        self.graph.initializer.append(
            numpy_helper.from_array(np.asarray(entries, dtype), name)
        )
        return name

    def weight(self, *dims):
        return self.constant(self.floats(dims))

    def ints(self, entries):
        return self.constant(entries, np.int64)

    def operand(self, dims, positive=False):
        """A tensor that broadcasts to these sizes."""
        dims = [self.pick(n, n, 1) for n in dims[self.random.randint(0, len(dims)) :]]
        return self.pick(self.input, self.constant)(self.floats(dims, positive))

    def node(self, *inputs, op=None, outputs=1, **attributes):
        names = [f"tensor{len(self.graph.node)}_{at}" for at in range(outputs)]
        self.graph.node.append(
            helper.make_node(
                op or self.op,
                inputs,
                names,
                f"node{len(self.graph.node)}",
                **attributes,
            )
        )
        return names[0]


def model_of(op, random, opset=None):
    """A model whose last node is this operator, and inputs for it."""
    maker, opsets = MAKERS[op]
    build = Builder(op, random, opset or random.choice(opsets))
    maker(build)
    model = helper.make_model(
        build.graph, ir_version=10, opset_imports=[helper.make_opsetid("", build.opset)]
    )
    inferred = {
        v.name: v
        for v in onnx.shape_inference.infer_shapes(
            model, strict_mode=True
        ).graph.value_info
    }
    model.graph.output.extend(inferred[name] for name in model.graph.node[-1].output)
    return model, build.feeds


def makes(ops, opsets=(11, 20)):
    return lambda maker: MAKERS.update(dict.fromkeys(ops.split(), (maker, opsets)))


@makes("Conv ConvTranspose")
def _convolution(b):
    count, groups = b.pick(1, 2, 2, 2, 3), b.pick(1, 1, 1, 2, 3)
    inputs, filters = b.sizes(2, 1, 4)
    kernel, dilations = b.sizes(count, 1, 5 - count // 3), b.pick(
        [1] * count, b.sizes(count, 1, 4)
    )
    strides = b.pick(b.sizes(count, 1, 4), b.sizes(1, 1, 6) * count)
    reaches = [d * (k - 1) + 1 for k, d in zip(kernel, dilations, strict=True)]
    settings = {"strides": strides, "dilations": dilations, "group": groups}
    if b.op == "Conv":
        pads, weight = b.sizes(2 * count, 0, 5), b.weight(
            groups * filters, inputs, *kernel
        )
        plane = [
            max(1, r - p - q) + b.pick(0, 3, 8)
            for r, p, q in zip(reaches, pads, pads[count:], strict=False)
        ]
    else:
        pads, weight = [b.random.randint(0, r // 2) for r in reaches * 2], b.weight(
            groups * inputs, filters, *kernel
        )
        plane, settings["output_padding"] = b.sizes(count, 2, 5), [
            b.random.randrange(s) for s in strides
        ]
    is_same = (
        max(dilations) == 1
        and b.pick(0, 0, 1)
        and (b.op == "Conv" or max(strides) <= min(kernel))
    )
    if is_same:
        settings.pop("output_padding", None)
    settings |= (
        {"auto_pad": b.pick("SAME_UPPER", "SAME_LOWER")} if is_same else {"pads": pads}
    )
    bias = [b.weight(groups * filters)] * b.pick(0, 1)
    b.node(b.input([b.pick(1, 2), groups * inputs, *plane]), weight, *bias, **settings)


@makes("MaxPool AveragePool")
def _pool(b):
    count = b.pick(1, 2, 2, 3)
    kernel = b.pick(b.sizes(count, 1, 7), [b.pick(4, 6)] * count)
    strides = b.pick(kernel, [b.random.randint(1, k) for k in kernel])
    pads = b.pick([0] * 2 * count, [b.random.randint(0, k // 2) for k in kernel * 2])
    settings = {"count_include_pad": b.pick(0, 1)} if b.op == "AveragePool" else {}
    # Opsets disagree on a window that ceil_mode would start in the padding.
    ceil_mode = int(
        b.pick(0, 1)
        and all(
            s + p <= k for s, p, k in zip(strides, pads[count:], kernel, strict=True)
        )
    )
    plane = [k + b.pick(0, 3, 8) for k in kernel]
    same = {"auto_pad": b.pick("SAME_UPPER", "SAME_LOWER")}
    settings |= b.pick(same, *[{"pads": pads, "ceil_mode": ceil_mode}] * 4)
    b.node(
        b.input([*b.sizes(2, 1, 3), *plane]),
        kernel_shape=kernel,
        strides=strides,
        **settings,
    )


@makes("GlobalAveragePool GlobalMaxPool")
def _global_pool(b):
    b.node(
        b.input(
            [
                *b.sizes(2, 1, 3),
                *(b.pick(4, 6, 7, 12) for _ in range(b.pick(1, 2, 2, 3))),
            ]
        )
    )


@makes(
    "ReduceMax ReduceMin ReduceMean ReduceSum ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp"
)
def _reduction(b):
    dims = b.dims()
    x, keepdims = b.input(b.floats(dims, b.op == "ReduceLogSum")), b.pick(0, 1)
    axes = [
        a - b.pick(0, len(dims))
        for a in b.random.sample(range(len(dims)), b.random.randint(0, len(dims)))
    ]
    if axes and b.opset >= 18:
        b.node(x, b.ints(axes), keepdims=keepdims)
    else:
        b.node(x, keepdims=keepdims, axes=axes or None)


@makes("Softmax LogSoftmax Hardmax")
def _softmax(b):
    dims = b.dims(2)
    b.node(b.input(dims), axis=b.pick(None, b.random.randrange(-len(dims), len(dims))))


@makes("LayerNormalization", [17, 20])
def _layer_norm(b):
    dims = b.sizes(b.pick(2, 3, 4), 2)
    axis = b.random.randrange(-len(dims) + 1, 0)
    affine = [
        b.weight(*dims[axis:])
        for _ in range(1 if b.op.startswith("RMS") else b.pick(1, 2))
    ]
    b.node(b.input(dims), *affine, axis=axis, epsilon=b.pick(None, 0.1))


MAKERS["RMSNormalization"] = MAKERS["LayerNormalization"][0], [23]


@makes("InstanceNormalization BatchNormalization")
def _channel_norm(b):
    dims = b.sizes(b.pick(3, 4), 2)
    statistics = [
        b.weight(dims[1]),
        b.constant(b.floats(dims[1:2], True)),
    ] * b.op.startswith("Batch")
    b.node(
        b.input(dims),
        b.weight(dims[1]),
        b.weight(dims[1]),
        *statistics,
        epsilon=b.pick(None, 0.1),
    )


@makes("GroupNormalization", [21])
def _group_norm(b):
    groups, each = b.sizes(2, 1, 3)
    x = b.input([2, groups * each, *b.sizes(b.pick(1, 2), 2)])
    b.node(x, b.weight(groups * each), b.weight(groups * each), num_groups=groups)


@makes("CumSum")
def _cumulative_sum(b):
    dims = b.dims(2)
    b.node(
        b.input(dims),
        b.ints(b.random.randrange(-len(dims), len(dims))),
        reverse=b.pick(0, 1),
        exclusive=b.pick(0, 1),
    )


def _curve(b):
    settings = (
        {"alpha": b.pick(None, 0.3)}
        if b.op in "Celu Elu HardSigmoid LeakyRelu Selu Swish".split()
        else {}
    )
    settings |= {"approximate": b.pick(None, "tanh")} if b.op == "Gelu" else {}
    b.node(
        b.input(b.floats(b.dims(1, 6), b.op in ("Log", "Sqrt", "Reciprocal"))),
        **settings,
    )


makes(
    "Abs Cos Elu Erf Exp HardSigmoid LeakyRelu Log Neg Reciprocal Relu Selu Sigmoid Sin Softplus Softsign Sqrt Tanh"
)(_curve)
makes("Celu Gelu HardSwish Mish", [20])(_curve)
makes("Swish", [24])(_curve)


@makes("Add Sub Mul Div PRelu")
def _binary(b):
    dims = b.dims(1, 6)
    b.node(b.input(dims), b.operand(dims, b.op == "Div"))


MAKERS["GreaterOrEqual"] = MAKERS["LessOrEqual"] = MAKERS["Add"][0], [16]


@makes("Max Min Sum Mean")
def _variadic(b):
    dims = b.dims()
    if b.opset > 11 and b.op[1] in "ai" and b.pick(0, 0, 1):
        b.node(b.input(b.numbers.integers(-5, 5, dims)), b.ints(b.pick(-1, 2)))
    else:
        others = (
            b.input(dims) if b.op == "Mean" else b.operand(dims)
            for _ in range(b.pick(1, 1, 2))
        )
        b.node(b.input(dims), *others)


@makes("Clip")
def _clip(b):
    dtype = np.int64 if b.opset > 11 and b.pick(0, 1) else np.float32
    low, high = (b.pick("", b.constant(bound, dtype)) for bound in (-1, 2))
    b.node(b.input((3 * b.floats(b.dims())).astype(dtype)), low, high)


@makes("Pow")
def _power(b):
    exponent = b.pick(-2, -1, -0.5, 0.5, 1, 1.5, 2, 2.3, 3, 4, 7)
    x = b.input(b.floats(b.dims(), exponent % 1 != 0 or exponent < 0))
    if b.pick(0, 0, 0, 1):
        b.node(b.constant(2.5, np.float32), x)
    else:
        b.node(
            x,
            b.constant(
                exponent, None if b.opset > 11 and exponent == 2 else np.float32
            ),
        )


@makes("Where")
def _where(b):
    dims = b.dims()
    condition = b.floats(dims[b.pick(0, 1) :]) > 0
    sides = [
        b.input(dims),
        b.pick(b.operand(dims), b.constant(b.pick(0, -np.inf), np.float32)),
    ]
    b.node(
        b.pick(b.constant, b.input)(np.asarray(condition)), *b.random.sample(sides, 2)
    )


@makes("Trilu", [14])
def _triangle(b):
    b.node(
        b.input(b.dims(2)), *[b.ints(b.pick(-1, 1))] * b.pick(0, 1), upper=b.pick(0, 1)
    )


@makes("Gemm")
def _gemm(b):
    rows, inner, columns = b.sizes(3)
    if b.pick(0, 0, 1):
        window = b.sizes(3, 1, 3)
        x = b.node(b.input([rows, *window]), op="Flatten")
        b.node(x, b.weight(columns, prod(window)), b.weight(columns), transB=1)
        return
    flips = {"transA": b.pick(0, 0, 1), "transB": b.pick(0, 1)}
    left, right = [rows, inner][:: 1 - 2 * flips["transA"]], [inner, columns][
        :: 1 - 2 * flips["transB"]
    ]
    second = b.pick(b.input, b.constant)(b.floats(right))
    b.node(
        b.input(left),
        second,
        b.operand([rows, columns]),
        alpha=b.pick(None, 0.5),
        beta=b.pick(None, 2.0),
        **flips,
    )


@makes("MatMul")
def _matmul(b):
    (rows, inner, columns), batch = b.sizes(3), b.sizes(b.pick(0, 1, 2, 3), 1, 3)
    if b.pick(0, 0, 1):
        window = b.sizes(3, 1, 3)
        b.node(
            b.node(b.input([rows, *window]), op="Flatten"),
            b.weight(prod(window), columns),
        )
        return
    right = b.pick(
        [inner], [inner, columns], [*(b.pick(n, 1) for n in batch), inner, columns]
    )
    b.node(
        b.input(b.pick([*batch, rows, inner], [*batch, rows, inner], [inner])),
        b.pick(b.input, b.constant)(b.floats(right)),
    )


@makes("Attention", [23])
def _attention(b):
    heads, queries, keys, width = b.sizes(4, 2)
    tensors = [b.input([1, heads, n, width]) for n in (queries, keys, keys)]
    b.node(*tensors, *[b.weight(queries, keys)] * b.pick(0, 1))


@makes("Einsum", [12, 20])
def _einsum(b):
    equation = b.pick(
        *"bhid,bhjd->bhij ij,jk bchw,cd->bdhw ij->ji ijk->j i,j->ij ...ij,...jk->...ik ij,jk,kl->li bij,bij->b abc,cd->da".split()
    )
    sizes = dict(zip("abcdhijklw.", b.sizes(11, 1, 4), strict=True))
    terms = equation.partition("->")[0].replace("...", "..").split(",")
    b.node(
        *(b.input([sizes[letter] for letter in term]) for term in terms),
        equation=equation,
    )


@makes("Slice")
def _slice(b):
    dims = b.sizes(b.pick(1, 2, 3, 4, 4), 4, 11)
    axes = b.random.sample(range(len(dims)), b.random.randint(1, min(2, len(dims))))
    spans = [
        b.pick(
            (b.pick(0, 1), b.pick(-1, 99), b.pick(1, 2, 3, 5)),
            (b.pick(0, 2), 99, 2),
            (-1, -99, -1),
        )
        for _ in axes
    ]
    starts, ends, steps = zip(*spans, strict=True)
    b.node(b.input(dims), *map(b.ints, (starts, ends, axes, steps)))


@makes("Split")
def _split(b):
    dims, count = b.dims(), b.pick(2, 3)
    axis = b.random.randrange(-len(dims), len(dims))
    dims[axis] = 5 if b.opset >= 18 else 6
    b.node(
        b.input(dims),
        outputs=count,
        axis=axis,
        num_outputs=count if b.opset >= 18 else None,
    )


@makes("Gather")
def _gather(b):
    dims = b.pick(b.dims(), b.sizes(2, 3, 9))
    axis = b.pick(0, b.random.randrange(-len(dims), len(dims)))
    indices = np.asarray(b.numbers.integers(-dims[axis], dims[axis], b.dims(0, 2)))
    if b.pick(0, 1):
        b.node(b.input(dims), b.ints(indices), axis=axis)
    else:
        given = (
            b.input(indices)
            if b.pick(0, 1)
            else b.node(b.input(indices.astype(np.int32)), op="Cast", to=7)
        )
        b.node(b.weight(*dims), given, axis=axis)


MAKERS["Gather"] = MAKERS["Gather"][0], [13, 20]


@makes("GatherElements ScatterElements")
def _elements(b):
    dims = b.dims()
    if b.op == "ScatterElements" and b.pick(0, 1):  # x[:, i] = y
        axis = b.random.randrange(len(dims))
        row = [1 if at == axis else size for at, size in enumerate(dims)]
        indices = np.full(row, b.random.randrange(-dims[axis], dims[axis]))
        b.node(b.input(dims), b.ints(indices), b.input(row), axis=axis)
        return
    indices = np.argsort(b.floats(dims), axis=0)
    b.node(
        b.input(dims), b.input(indices), *[b.input(dims) for _ in range(b.op[0] == "S")]
    )


@makes("ScatterND")
def _scatter(b):
    dims = b.sizes(b.pick(1, 2, 3, 4), 3)
    box = [
        range(b.pick(0, 1), n - b.pick(0, 1), b.pick(1, 1, 1, 2))
        for n in dims[: b.random.randint(1, len(dims))]
    ]
    indices = np.array(list(product(*box))).reshape(*map(len, box), len(box))
    updates = b.floats([*map(len, box), *dims[len(box) :]])
    b.node(b.input(dims), b.ints(indices), b.pick(b.input, b.constant)(updates))


@makes("Tile")
def _tile(b):
    dims = b.dims(1, 4)
    b.node(
        b.input(dims),
        b.ints(
            [b.pick(1, 2, 3), *b.sizes(len(dims) - 1, 1, 3)][::-1]
            if b.pick(0, 1)
            else [*[1] * (len(dims) - 1), 18]
        ),
    )


@makes("Expand")
def _expand(b):
    dims = b.dims()
    b.node(b.input([b.pick(n, 1) for n in dims[b.pick(0, 1) :]]), b.ints(dims))


@makes("Pad")
def _pad(b):
    dims, mode = b.sizes(b.pick(2, 3, 4), 5, 7), b.pick(
        "constant", "edge", "reflect", "wrap" if b.opset > 18 else "constant"
    )
    axes = (
        b.random.sample(range(len(dims)), 2) if b.opset > 18 and b.pick(0, 1) else None
    )
    pads = b.ints(b.sizes(2 * len(axes or dims), -2 * (mode == "constant"), 3))
    value = b.pick("", b.constant(1.5, np.float32)) if mode == "constant" else ""
    b.node(b.input(dims), pads, value, *([b.ints(axes)] if axes else []), mode=mode)


@makes("DepthToSpace SpaceToDepth")
def _shuffle(b):
    block, (batch, channels, height, width) = b.pick(2, 3), b.sizes(4, 1, 3)
    if b.op == "DepthToSpace":
        b.node(
            b.input([batch, channels * block**2, height, width]),
            blocksize=block,
            mode=b.pick(None, "CRD"),
        )
    else:
        b.node(
            b.input([batch, channels, height * block, width * block]), blocksize=block
        )


def _unshuffle(b):
    """As exporters write it, up to the Transpose. It gives the sizes that follow."""
    block, (batch, channels, height, width) = b.pick(2, 3), b.sizes(4, 1, 3)
    x = b.input([batch, channels, height * block, width * block])
    x = b.node(x, b.ints([batch, channels, height, block, width, block]), op="Reshape")
    order = b.pick([0, 1, 3, 5, 2, 4], [0, 3, 5, 1, 2, 4], [0, 2, 4, 1, 3, 5])
    return b.node(x, op="Transpose", perm=order), [batch, -1, height, width]


@makes("Flatten Squeeze Unsqueeze Reshape", [14, 20])
def _reshape(b):
    if b.op == "Reshape" and b.pick(0, 0, 1):
        x, dims = _unshuffle(b)
        b.node(x, b.ints(dims))
        return
    if b.op == "Reshape" and b.pick(0, 1):  # GroupNorm, as PyTorch exports it.
        batch, groups, each = b.sizes(3, 1, 3)
        dims = [batch, groups * each, *b.sizes(b.pick(1, 2), 2)]
        rows = b.node(b.input(dims), b.ints([0, groups, -1]))
        affine = b.weight(groups), b.weight(groups)
        normal = b.node(rows, *affine, op="InstanceNormalization", epsilon=0.01)
        b.node(normal, b.ints(dims))
        return
    if b.op == "Reshape" and b.pick(0, 1):
        dims = b.sizes(4)
        b.node(b.input(dims), b.ints(b.random.sample(dims, 4)))
        return
    x = b.input([1, *b.dims(2)])
    if b.op == "Reshape":
        b.node(x, b.ints([1, -1]), allowzero=b.pick(0, 1))
    else:
        b.node(x) if b.op == "Flatten" else b.node(x, b.ints([0]))


@makes("Transpose")
def _transpose(b):
    if b.pick(0, 0, 1):
        _unshuffle(b)
        return
    dims = b.dims(2, 6)
    b.node(
        b.input(dims),
        perm=b.pick(None, *[b.random.sample(range(len(dims)), len(dims))] * 4),
    )


@makes("Concat")
def _concat(b):
    dims = b.dims()
    b.node(
        b.input(dims),
        b.pick(b.input, b.constant)(b.floats(dims)),
        axis=b.random.randrange(-len(dims), len(dims)),
    )


@makes("Resize")
def _resize(b):
    count, mode = b.pick(1, 2, 2, 2), b.pick("nearest", "linear", "linear", "cubic")
    count = 2 if mode == "cubic" else count
    dims, factors = [*b.sizes(2, 1, 2), *b.sizes(count, 4, 7)], [
        b.pick(0.5, 1.5, 2, 3, 4, 6) for _ in range(count)
    ]
    settings = {
        "mode": mode,
        "coordinate_transformation_mode": b.pick(
            None, "align_corners", "asymmetric", "pytorch_half_pixel"
        ),
    }
    settings["nearest_mode"] = b.pick(None, "floor")
    empty, kept = b.constant([], np.float32) if b.opset < 13 else "", 2
    if b.opset >= 18 and b.pick(0, 0, 1):
        settings["axes"], kept = list(range(2, 2 + count)), 0
    if b.pick(0, 1):
        b.node(
            b.input(dims),
            empty,
            b.constant([1] * kept + factors, np.float32),
            **settings,
        )
    else:
        sizes = dims[:kept] + [
            int(n * f) for n, f in zip(dims[2:], factors, strict=True)
        ]
        b.node(b.input(dims), empty, empty, b.ints(sizes), **settings)


@makes("Shape", [15])
def _shape(b):
    b.node(b.input(b.dims(3)), start=b.pick(None, 1), end=b.pick(2, -1))
