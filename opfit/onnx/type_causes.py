"""Traces broken type rules to their cause: the quantisation, or an input's type."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from opfit_codegen.runtime.dtypes import bits

from ..graph import Graph
from ..judging.calls import Call, Validator
from ..report import Finding, Layer, Report, worst
from ..wording import listed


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
        call = layer.call and layer.findings and _retyped(layer.call, nearest)
        if (
            call
            and call != layer.call
            and not isinstance(result := validator(call), str)
        ):
            left = {(finding.rule, finding.verdict) for finding in result.findings}
            if gone := [
                f
                for f in layer.findings
                if not f.paths and (f.rule, f.verdict) not in left
            ]:
                mended.append((layer, gone))
    if not mended:
        return
    broken = [f for _, gone in mended for f in gone if f.verdict == "unsupported"]
    # With none broken, it is a type that the specs have no word for, such as float8.
    harm = (
        f"breaks {listed((f.rule for f in broken), 2)}"
        if broken
        else "the spec doesn't cover"
    )
    shared = replace(
        (broken or mended[0][1])[0],
        rule=f"{report.target}.quantized_type",
        message=f"the model is quantised to {' and '.join(nearest)}, which {harm}",
        hint=f"Quantise it to {' and '.join(dict.fromkeys(nearest.values()))} instead: those rules then hold.",
        source="",
        reason="",
        advice=(),
        fits_in="",
        paths=tuple(dict.fromkeys(layer.path for layer, _ in mended)),
    )
    for layer, gone in mended:
        layer.findings = [shared, *(f for f in layer.findings if f not in gone)]
        layer.verdict = worst(finding.verdict for finding in layer.findings)


def doubt_wide_inputs(
    report: Report, graph: Graph, judge: Callable[[], Report]
) -> None:
    """A mask is narrowed once its range is stated, so until then its type is in doubt."""
    wide = [
        value
        for value in graph.inputs
        if value.dtype in ("int32", "int64") and not value.range
    ]
    suspects = [
        (at, layer)
        for at, layer in enumerate(report.layers if wide else ())
        if layer.call
        and layer.verdict == "unsupported"
        and any(
            isinstance(t, dict)
            and t["dtype"] in ("int32", "int64")
            and "range" not in t
            for t in _flat(layer.call)
        )
    ]
    if not suspects:
        return
    for value in wide:
        value.range = (0, 1)
    narrowed = judge().layers
    hint = (
        "It fits if the integer input that it reads has small values, as a mask does."
        " State their range, as in --input NAME=1x128:0..1"
    )
    for at, layer in suspects:
        left = {found.rule for found in narrowed[at].findings}
        layer.findings = [
            (
                replace(f, verdict="undecided", hint=hint)
                if f.verdict == "unsupported" and f.rule not in left
                else f
            )
            for f in layer.findings
        ]
        layer.verdict = worst(found.verdict for found in layer.findings)


def _flat(call: Call) -> list[Any]:
    lists = (a if isinstance(a, list) else [a] for a in call.args.values())
    return [entry for entries in lists for entry in entries]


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
