"""What a rewrite is given, what it gives, and the table of them all."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..graph import Node, Value
from ..graph.arguments import Arguments, NotKnown
from .build import chain, concat, make, shape, take, with_size

MOST_PARTS = 64
"""No layer is cut finer than this."""
_PART_COUNTS = (*range(2, 17), 24, 32, 48, MOST_PARTS)


class Original(Arguments):
    """The node that is to be replaced."""

    def __init__(self, node: Node, opset: int, sources: Mapping[Value, Node]) -> None:
        super().__init__(node.args, node.defaults)
        self.op = node.op.removeprefix("onnx.")
        self.opset = opset
        """The one that says what the node means."""
        self.outputs = node.outputs
        self.dims = shape(node.outputs[0])
        self.dtype = node.outputs[0].dtype
        self.sources = sources
        """For a tensor that is moved, cast or normalised on its way here, the node that does so."""

    def source(self, *ops: str) -> list[Node]:
        """The nodes that lead to its first input, from the last, if they are these."""
        found, value = [], self[0]
        for op in ops:
            if not (made := self.sources.get(value)) or made.op != f"onnx.{op}":
                raise NotKnown("an earlier node")
            found.append(made)
            value = made.inputs[0]
        return found

    def again(self, dims: Sequence[Any] | None = None, /, **changes: Any) -> Value:
        """The same operator with some other arguments. None leaves one out."""
        dims = self.dims if dims is None else dims
        result = make(self.op, {**self.args, **changes}, dims, self.dtype)
        assert result.producer
        result.producer.defaults = self.defaults
        return result

    def on(
        self, x: Value, dims: Sequence[Any] | None = None, /, **changes: Any
    ) -> Value:
        """`again`, on another first input."""
        return self.again(dims, **{next(iter(self.args)): x}, **changes)


class Candidate(NamedTuple):
    text: str
    """What to do, for a person."""
    result: Value | list[Value]
    """What takes the place of the node's output, or of each of them."""
    numbers: dict[str, Any] = {}
    """Those that the text gives, for a program."""
    exact: bool = True
    name: str = ""
    """If it isn't the rewrite's own."""


Candidates = Iterator[Candidate]
Rewrite = Callable[[Original], Candidates]
"""It yields the mildest candidate first, and none if it doesn't apply."""

REWRITES: dict[str, list[Rewrite]] = defaultdict(list)


def rewrites(ops: str) -> Callable[[Rewrite], Rewrite]:
    def register(rewrite: Rewrite) -> Rewrite:
        for op in ops.split():
            REWRITES[f"onnx.{op}"].append(rewrite)
        return rewrite

    return register


def cuts(size: Any) -> Iterator[list[slice]]:
    """Ways to cut an axis as `torch.split` does, into ever more parts."""
    if isinstance(size, int):
        lengths = (-(-size // parts) for parts in _PART_COUNTS if parts <= size)
        yield from (spans(size, length) for length in dict.fromkeys(lengths))


def spans(size: int, length: int) -> list[slice]:
    return [slice(at, min(at + length, size)) for at in range(0, size, length)]


def divisors(number: int) -> list[int]:
    """From 2 on, and the number itself last."""
    small = range(2, min(number, MOST_PARTS + 1))
    return [n for n in small if number % n == 0] + [number] * (number > 1)


def in_parts(parts: Sequence[int], noun: str = "parts") -> str:
    return f"{len(parts)} {noun} of {'at most ' * (parts[-1] != parts[0])}{parts[0]}"


def split(
    node: Original,
    what: str,
    axes: Mapping[str, int],
    joined_along: int | None = None,
    bias: str = "",
    fence: Callable[[Value], Value] = lambda part: part,
) -> Candidates:
    """Cuts these arguments along these axes, and concatenates or adds the results.

    The first argument gives the size; one that is absent or broadcast is left whole.
    Where the results are added, only the first part keeps the argument `bias`.
    Each part, and each result that is concatenated, passes through `fence`.
    """
    sizes = {
        name: node.shape(name)[axis]
        for name, axis in axes.items()
        if node[name] and -len(node.shape(name)) <= axis < len(node.shape(name))
    }
    size = sizes.get(next(iter(axes)))
    for pieces in cuts(size):
        parts, results = [span.stop - span.start for span in pieces], []
        for span, length in zip(pieces, parts, strict=True):
            cut = (name for name in sizes if sizes[name] == size)
            args: dict[str, Any] = {
                n: fence(take(node[n], {axes[n]: span})) for n in cut
            }
            if joined_along is not None:
                dims = with_size(node.dims, joined_along, length)
                results.append(fence(node.again(dims, **args)))
            else:
                results.append(node.again(**args | ({bias: None} if results else {})))
        if joined_along is not None:
            joining, result = "concatenate the results", concat(results, joined_along)
        else:
            joining = "add the results" + ", with the bias in one" * bool(node[bias])
            result = chain("Add", results)
        text = f"Split its {size} {what} into {in_parts(parts)} and {joining}."
        if fence(result) is not result:
            text += (
                " Put a convolution that changes nothing before and after each part."
            )
        name = f"split_{what.replace(' ', '_')}"
        yield Candidate(text, result, {"parts": parts}, name=name)
