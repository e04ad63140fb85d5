"""Rewrites whose use hangs on the nodes around, so that no search tries them."""

from .build import filled, fixed, op
from .convolutions import idle_convolution
from .rewrite import Candidate, Candidates, Original


def add_neighbor(node: Original) -> Candidates:
    """Gives a passive operator the neighbour that draws it onto the accelerator."""
    if "float" not in node.dtype:
        return
    if len(node.dims) != 4:
        # A compiler would fold a single number into the convolution before the node.
        dims, rank = fixed(node.dims), len(node.dims)
        last = max((axis for axis in range(rank) if dims[axis] > 1), default=rank)
        zeros = filled(dims[last:], 0, node.dtype)
        yield Candidate("Put an Add of zeros after it.", op("Add", node.again(), zeros))
        return
    yield Candidate("Put a Mul by 1 after it.", op("Mul", node.again(), 1))
    if isinstance(node[0], list):
        return  # No one input stands between the node and the CPU.
    text = "Put a depthwise 1x1 convolution of ones before it, and a Mul by 1 after it."
    yield Candidate(text, op("Mul", node.on(idle_convolution(node[0])), 1))


def complete_norm(node: Original) -> Candidates:
    """Compilers know an RMS norm as PyTorch's older exporter spells it."""
    if node.op == "Reciprocal":
        text = "Divide 1 by the root, as in the RMS norms that compilers recognise."
        yield Candidate(text, op("Div", 1, node[0]))
