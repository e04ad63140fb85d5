"""Each rewrite, on seeded random nodes, computes what ONNX Runtime computes for the node."""

import os
import random
from collections import Counter
from itertools import islice

import numpy as np
import onnx
import onnx_ir as ir
import pytest
from random_nodes import MAKERS, model_of

from opfit.fixing import files, preparing
from opfit.fixing.editing import Editor
from opfit.fixing.mending import read_with_indices
from opfit.fixing.running import run
from opfit.graph.options import Options
from opfit.rewrites.neighbors import add_neighbor, complete_norm
from opfit.rewrites.rewrite import REWRITES
from opfit.rewrites.search import drafts

SEEDS = 16 if os.environ.get("OPFIT_THOROUGH") else 6
PAIRS = [(op[5:], rewrite) for op, rewrites in REWRITES.items() for rewrite in rewrites]
PAIRS += [("MaxPool", add_neighbor), ("Reciprocal", complete_norm)]
# Two aren't exact, and a Shape is no layer: the tests of opsets have that one.
LEFT_OUT = {"lower_dilation", "simpler_mode", "slice_of_shape"}


def compared(op, rewrite, seed):
    """Applies the first few exact candidates, and gives how many there were."""
    proto, feeds = model_of(op, random.Random(seed))
    original = ir.from_proto(proto)
    opset, names = original.opset_imports[""], [v.name for v in original.graph.outputs]
    node = read_with_indices(original, Options()).nodes[-1]
    plans = (plan for plan in drafts(node, rewrite, opset) if plan.candidate.exact)
    plans = list(islice(plans, 3))
    expected = plans and run(original, [feeds], names)[0]
    for plan in plans:
        model = original.clone()
        Editor(model, opset, opset).replace(node, plan)
        preparing.tidy(model)
        onnx.checker.check_model(ir.to_proto(model), full_check=True)
        found = run(model, [feeds], names)[0]
        for name, result in zip(names, plan.results, strict=True):
            assert (
                found[name].shape == expected[name].shape == result.shape
            ), onnx.printer.to_text(proto)
            assert found[name].dtype == expected[name].dtype
            np.testing.assert_allclose(
                found[name], expected[name], 1e-4, 1e-4, err_msg=f"{seed} {plan.text}"
            )
        # The shapes that the validators were told are the true ones.
        told = Counter(
            n.outputs[0].shape for n in plan.nodes if not n.outputs[0].constant
        )
        read = preparing.read(ir.from_proto(files.outline(model)), Options()).nodes
        assert not told - Counter(n.outputs[0].shape for n in read)
    return len(plans)


@pytest.mark.parametrize(
    ("op", "rewrite"),
    [pair for pair in PAIRS if pair[1].__name__ not in LEFT_OUT],
    ids=lambda given: getattr(given, "__name__", given),
)
def test_a_rewrite_is_exact(op, rewrite):
    # Operators that share a rewrite share its seeds, so the suite stays quick.
    wanted = max(2, SEEDS // sum(other is rewrite for _, other in PAIRS))
    applied = (seed for seed in range(1000) if compared(op, rewrite, seed))
    assert len(list(islice(applied, wanted))) == wanted


def test_every_operator_with_an_exact_rewrite_has_random_nodes():
    assert {op for op, rewrite in PAIRS if rewrite.__name__ not in LEFT_OUT} <= set(
        MAKERS
    )
