"""Rewrites: other nodes that compute what one node does. They know no chip.

A rewrite is a generator in the table `REWRITES`. It reads an ONNX node and yields
candidates, the mildest first, each with its words and the nodes that it builds:

    @rewrites("Mish")
    def write_out(node):
        gate = op("Tanh", op("Softplus", node[0]))
        yield Candidate("Write it out as x * tanh(softplus(x)).", op("Mul", node[0], gate))

`Search` takes the first candidate of each rewrite whose nodes all fit, or can be
rewritten in turn until they do, and gives it as a `Plan`. `Planner` tells it what fits
by asking a target's validators. A report prints the plans' words as advice, and
`opfit fix` applies the cheapest. A PyTorch layer is first said as an ONNX node.

Nothing here imports onnx or reads a weight, so advice needs neither.
"""

from ..report import Advice, Layer
from . import (
    arithmetic,
    convolutions,
    indexing,
    layout,
    norms,
    pools,
    products,
    reductions,
    resizing,
    shuffles,
)
from .planner import Planner
from .pytorch import as_onnx
from .search import DEPTH

__all__ = [
    "Planner",
    "advise",
    "arithmetic",
    "convolutions",
    "indexing",
    "layout",
    "norms",
    "pools",
    "products",
    "reductions",
    "resizing",
    "shuffles",
]

_MOST_ADVICE = 3


def advise(layer: Layer, planner: Planner) -> tuple[Advice, ...]:
    """The cheapest first, and what needs retraining last."""
    assert layer.node
    node = layer.node.origin or layer.node
    is_onnx = node.op.startswith("onnx.")
    if not (said := node if is_onnx else as_onnx(node)):
        return ()
    # Who follows advice by hand wants one step; `opfit fix` takes several.
    plans = planner.plans(said, layer, DEPTH if is_onnx else 1, exact=False)
    # A plan that ends in another, which does without it, is that one with a detour.
    alone = {plan.name for plan in plans if not plan.inner}
    plans = [p for p in plans if alone.isdisjoint(q.name for q in p.inner.values())]
    ranked = sorted(plans, key=lambda plan: plan.cost.total)
    exact = [plan for plan in ranked if plan.candidate.exact][:_MOST_ADVICE]
    return tuple(
        Advice(plan.text, plan.candidate.exact, plan.name, plan.candidate.numbers)
        for plan in (*exact, *(plan for plan in ranked if not plan.candidate.exact))
    )
