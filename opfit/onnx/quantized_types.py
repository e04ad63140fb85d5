"""Says once that a model is quantised to a type that the chip doesn't run in."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from opfit_codegen.runtime.dtypes import bits

from ..graph import Graph
from ..judging.calls import Call, Validator
from ..report import Finding, Layer, Report
from ..wording import counted, listed


def merge_type_findings(
    report: Report, graph: Graph, precisions: Sequence[str], validator: Validator
) -> None:
    """Replaces the findings that quantising to one of `precisions` would mend."""
    used = {
        value.quantized
        for node in graph.nodes
        for value in (*node.inputs, *node.outputs)
    } - {""}
    if used:
        report.assumptions.append(
            f"Quantised tensors keep their types ({listed(sorted(used))}), but for biases."
        )
    if not precisions:
        return
    nearest = {
        dtype: min(precisions, key=lambda precision: abs(bits(precision) - bits(dtype)))
        for dtype in sorted(used.difference(precisions))
    }
    mended: list[tuple[Layer, list[Finding]]] = []
    for layer in report.layers if nearest else ():
        if layer.call and layer.verdict == "unsupported":
            result = validator(_retyped(layer.call, nearest))
            if not isinstance(result, str):
                left = {f.rule for f in result.findings if f.verdict == "unsupported"}
                gone = [
                    f
                    for f in layer.findings
                    if f.verdict == "unsupported" and f.rule not in left
                ]
                if gone:
                    mended.append((layer, gone))
    if not mended:
        return
    rules = [finding.rule for _, gone in mended for finding in gone]
    shared = replace(
        mended[0][1][0],
        rule=f"{report.target}.quantized_type",
        message=(
            f"the model is quantised to {' and '.join(nearest)}, which {counted(len(mended), 'layer')}"
            f" can't take ({listed(rules, 2)})"
        ),
        hint=f"Quantise it to {' and '.join(dict.fromkeys(nearest.values()))} instead: those rules then hold.",
        advice=(),
        fits_in="",
        paths=tuple(dict.fromkeys(layer.path for layer, _ in mended)),
    )
    for layer, gone in mended:
        layer.findings = [shared, *(f for f in layer.findings if f not in gone)]


def _retyped(call: Call, dtypes: dict[str, str]) -> Call:
    def retyped(argument: Any) -> Any:
        if isinstance(argument, list):
            return [retyped(entry) for entry in argument]
        if isinstance(argument, dict):
            return argument | {
                "dtype": dtypes.get(argument["dtype"], argument["dtype"])
            }
        return argument

    args = {name: retyped(argument) for name, argument in call.args.items()}
    if args.get("dtype") in dtypes:
        args["dtype"] = dtypes[args["dtype"]]
    return call._replace(args=args, outputs=[dtypes.get(d, d) for d in call.outputs])
