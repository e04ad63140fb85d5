"""Rewrites of operators that work entry by entry."""

from math import log, pi, sqrt
from typing import Any

from ..graph import Value
from .build import Operand, cast, chain, filled, fixed, op, reshape, shape
from .rewrite import Candidate, Candidates, Original, rewrites, split

_MOST_SQUARINGS = 3
_LARGEST_SHIFT = 1e3
"""Adding and subtracting more than this would round away a float32's last digits."""
_CURVES = """Abs Clip Cos Elu Erf Exp Gelu HardSigmoid HardSwish LeakyRelu Log Neg
    Reciprocal Relu Sigmoid Sin Softplus Sqrt Tanh"""


def _number(tensor: Any) -> float | None:
    is_number = isinstance(tensor, Value) and len(tensor.entries or ()) == 1
    return (
        tensor.entries[0] if is_number and type(tensor.entries[0]) is not str else None
    )


def _negated(x: Value) -> Value:
    return op("Mul", x, -1)


@rewrites("Gelu")
def write_out_gelu(node: Original) -> Candidates:
    """In the very nodes that exporters write, which compilers recognise."""
    x = node[0]
    if node.setting("approximate") == "tanh":
        cube = op("Mul", x, op("Mul", x, x))
        inner = op("Add", x, op("Mul", cube, 0.044715))
        curve, name = op("Tanh", op("Mul", inner, sqrt(2 / pi))), "Tanh"
    else:
        curve, name = op("Erf", op("Div", x, sqrt(2))), "Erf"
    result = op("Mul", op("Mul", x, op("Add", curve, 1)), 0.5)
    yield Candidate(f"Write it out with {name}.", result)


@rewrites("HardSwish Mish Swish")
def write_out_gate(node: Original) -> Candidates:
    x = node[0]
    if node.op == "HardSwish":
        text, gate = "hardsigmoid(x)", op("HardSigmoid", x, alpha=1 / 6, beta=0.5)
    elif node.op == "Mish":
        text, gate = "tanh(softplus(x))", op("Tanh", op("Softplus", x))
    else:
        alpha = node.setting("alpha", 1)
        text, gate = "sigmoid(x)", op(
            "Sigmoid", x if alpha == 1 else op("Mul", x, alpha)
        )
    yield Candidate(f"Write it out as x * {text}.", op("Mul", x, gate))


@rewrites("Abs Neg PRelu LeakyRelu HardSigmoid Softsign Selu Celu")
def write_out_curve(node: Original) -> Candidates:
    x = node[0]
    above, below = op("Relu", x), op("Relu", _negated(x))
    if node.op == "Neg":
        text, result = "x * -1", _negated(x)
    elif node.op == "Abs":
        text, result = "relu(x) + relu(-x)", op("Add", above, below)
    elif node.op == "HardSigmoid":
        line = op(
            "Add", op("Mul", x, node.setting("alpha", 0.2)), node.setting("beta", 0.5)
        )
        text, result = "a line clipped to 0..1", op("Clip", line, 0, 1)
    elif node.op == "Softsign":
        text, result = "x / (1 + abs(x))", op("Div", x, op("Add", op("Abs", x), 1))
    elif node.op == "Selu":
        curve = op("Elu", x, alpha=node.setting("alpha"))
        text, result = "a multiple of Elu", op("Mul", curve, node.setting("gamma"))
    elif node.op == "Celu":
        alpha = node.setting("alpha", 1)
        text, result = "a stretched Elu", op(
            "Mul", op("Elu", op("Mul", x, 1 / alpha)), alpha
        )
    else:
        slope = node["slope"] or node.setting("alpha", 0.01)
        text, result = "relu(x) - slope * relu(-x)", op(
            "Sub", above, op("Mul", below, slope)
        )
    yield Candidate(f"Write it out as {text}.", result)


@rewrites("Max Min Sum Mean")
def in_pairs(node: Original) -> Candidates:
    operands = node["data_0"]
    if node.op in ("Sum", "Mean") or len(operands) != 2:
        total = chain(node.op if node.op in ("Max", "Min") else "Add", operands)
        total = op("Mul", total, 1 / len(operands)) if node.op == "Mean" else total
        yield Candidate("Combine its operands two at a time.", total)


def _chosen(name: str, x: Value, other: Operand) -> Value:
    passes = op("Greater" if name == "Max" else "Less", x, other, dtype="bool")
    return op("Where", passes, x, other, dtype=x.dtype)


def _shifted(name: str, x: Value, other: Operand) -> Value:
    """Where `other` wins, the Relu gives 0, however far off `x` is."""
    if name == "Min":
        return op("Sub", other, op("Relu", op("Sub", other, x)))
    return op("Add", op("Relu", op("Sub", x, other)), other)


@rewrites("Max Min")
def extreme_as_clip(node: Original) -> Candidates:
    if len(node["data_0"]) == 2:
        x, other = sorted(node["data_0"], key=lambda operand: operand.constant)
        if (limit := _number(other)) is not None:
            bounds = (limit, None) if node.op == "Max" else (None, limit)
            yield Candidate(
                "Make it a Clip.", reshape(op("Clip", x, *bounds), node.dims)
            )


@rewrites("Max Min")
def write_out_extreme(node: Original) -> Candidates:
    if len(node["data_0"]) == 2:
        x, other = sorted(node["data_0"], key=lambda operand: operand.constant)
        if node.op == "Min":
            result = _negated(op("Max", _negated(x), _negated(other)))
            yield Candidate("Write it out as -max(-a, -b).", result)
        yield Candidate("Write it out with a comparison.", _chosen(node.op, x, other))
        if "float" in x.dtype and abs(_number(other) or 0) < _LARGEST_SHIFT:
            text = "Write it out with relu(a - b)."
            if _number(other) is None:
                text += " That loses digits where one is vastly larger, as a mask is."
            yield Candidate(text, _shifted(node.op, x, other))


@rewrites("Clip")
def write_out_clip(node: Original) -> Candidates:
    x = node[0]
    for name, bound in ("Max", node["min"]), ("Min", node["max"]):
        size = abs(bound if isinstance(bound, float) else _number(bound) or 0)
        if "float" in x.dtype and size >= _LARGEST_SHIFT:
            return
        if bound is not None:
            x = (_shifted if "float" in x.dtype else _chosen)(name, x, bound)
    yield Candidate("Apply each of its bounds on its own.", x)


@rewrites("Pow")
def write_out_power(node: Original) -> Candidates:
    x, exponent, base = node[0], _number(node[1]), _number(node[0])
    if "float" not in node.dtype:
        return
    if x.dtype != node[1].dtype:
        yield Candidate("Cast its exponent.", op("Pow", x, cast(node[1], x.dtype)))
    if base is not None and base > 0:
        result = op("Exp", op("Mul", cast(node[1], x.dtype), log(base)))
        yield Candidate(
            "Write it out as exp(x * log(base)).", reshape(result, node.dims)
        )
    if not exponent:
        return
    whole, half = divmod(abs(exponent), 1)
    if half in (0, 0.5) and whole <= 2**_MOST_SQUARINGS:
        factors, square = [op("Sqrt", x)] * bool(half), x
        for digit in reversed(f"{int(whole):b}"):
            factors += [square] * int(digit)
            square = op("Mul", square, square)
        result = chain("Mul", factors)
        result = op("Reciprocal", result) if exponent < 0 else result
        yield Candidate(
            "Write it out with products and roots.", reshape(result, node.dims)
        )
    if half:  # Both are NaN for a negative base.
        result = op("Exp", op("Mul", op("Log", x), exponent))
        yield Candidate("Write it out as exp(p * log(x)).", reshape(result, node.dims))


@rewrites("Div Reciprocal")
def divide_otherwise(node: Original) -> Candidates:
    if "float" not in node.dtype:
        return
    if node.op == "Div":
        result = op("Mul", node[0], op("Reciprocal", node[1]))
        yield Candidate("Multiply by the reciprocal.", result)
    else:
        yield Candidate("Make it a Pow.", op("Pow", node[0], -1))
        yield Candidate(
            "Make it a Div.", op("Div", filled(node.dims, 1, node.dtype), node[0])
        )


@rewrites("Add")
def add_as_sub(node: Original) -> Candidates:
    """For a sum that a compiler would merge into the layers before it."""
    if "float" in node.dtype and not any(node[at].constant for at in (0, 1)):
        yield Candidate(
            "Write it as a - b * -1.", op("Sub", node[0], _negated(node[1]))
        )


@rewrites("GreaterOrEqual LessOrEqual")
def write_out_comparison(node: Original) -> Candidates:
    opposite = "Less" if node.op == "GreaterOrEqual" else "Greater"
    result = op("Not", op(opposite, node[0], node[1], dtype="bool"))
    yield Candidate(f"Write it out as Not({opposite}).", result)


@rewrites("Where")
def multiply_by_mask(node: Original) -> Candidates:
    if "float" not in node.dtype:
        return
    condition, terms = node[0], []
    mask = cast(condition, node.dtype)
    for x, kept in (node[1], True), (node[2], False):
        # An infinite filling times 0 would be NaN.
        if x.constant and condition.constant:
            terms.append(
                op("Where", condition, *((x, 0) if kept else (0, x)), dtype=x.dtype)
            )
        elif abs(_number(x) or 0) == float("inf"):
            return
        elif _number(x) != 0:
            terms.append(op("Mul", x, mask if kept else op("Add", _negated(mask), 1)))
    if terms and shape(result := chain("Add", terms)) == node.dims:
        yield Candidate("Multiply each side by a 0/1 mask, and add.", result)


@rewrites("Trilu")
def triangle_as_mask(node: Original) -> Candidates:
    plane = fixed(node.dims[-2:])
    mask = node.on(filled(plane, 1, node.dtype), plane)
    name = "And" if node.dtype == "bool" else "Mul"
    yield Candidate("Multiply by a triangle of ones.", op(name, node[0], mask))


@rewrites("Add Sub Mul Div Max Min")
def expand_constant(node: Original) -> Candidates:
    """Chips broadcast in only some ways."""
    operands = node["data_0"] or [node[0], node[1]]
    whole = [
        (
            op("Expand", x, dims=node.dims, shape=fixed(node.dims))
            if x.constant and shape(x) != node.dims
            else x
        )
        for x in operands
    ]
    if whole != operands:
        yield Candidate("Store its constant at the full shape.", op(node.op, *whole))


@rewrites(f"{_CURVES} Add Sub Mul Div")
def in_four_axes(node: Original) -> Candidates:
    """Axes merge where each operand is either whole or broadcast along both."""
    operands = {n: x for n, x in node.args.items() if isinstance(x, Value) and shape(x)}
    dims = fixed(node.dims)
    shapes = [
        [1] * (len(dims) - len(shape(x))) + fixed(shape(x)) for x in operands.values()
    ]
    axes = [sizes for sizes in zip(dims, *shapes, strict=True) if sizes[0] != 1]
    while len(axes) > 4:
        pairs = list(zip(axes, axes[1:], strict=False))
        alike = [
            at
            for at, (a, b) in enumerate(pairs)
            if [n > 1 for n in a] == [n > 1 for n in b]
        ]
        if not alike:
            return
        at = min(alike, key=lambda at: axes[at][0] * axes[at + 1][0])
        axes[at : at + 2] = [tuple(a * b for a, b in zip(*pairs[at], strict=True))]
    new, *shapes = map(
        list, zip(*[(1,) * (len(shapes) + 1)] * (4 - len(axes)), *axes, strict=True)
    )
    reshaped = dict(zip(operands, map(reshape, operands.values(), shapes), strict=True))
    yield Candidate(
        "Reshape its operands to four axes.", reshape(node.again(new, **reshaped), dims)
    )


@rewrites(f"{_CURVES} Add Sub Mul Div")
def split_longest_axis(node: Original) -> Candidates:
    dims = fixed(node.dims)
    if dims:
        axis = dims.index(max(dims)) - len(dims)
        names = [name for name, x in node.args.items() if isinstance(x, Value)]
        names.sort(key=lambda name: node.shape(name)[axis:][:1] != (dims[axis],))
        yield from split(node, "entries", dict.fromkeys(names, axis), axis)
