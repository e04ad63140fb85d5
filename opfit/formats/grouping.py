"""Gathers the layers that have the same thing wrong, so that it is said once."""

from typing import NamedTuple

from ..paths import abbreviate
from ..report import Finding, Layer, Report, Verdict


class Group(NamedTuple):
    layers: list[Layer]
    findings: list[Finding]
    """Those of the first layer. The others' differ only in place."""

    @property
    def paths(self) -> list[str]:
        return abbreviate(layer.path for layer in self.layers)


def groups(report: Report, verdict: Verdict) -> list[Group]:
    """Of the layers with this verdict, in the order that they first run."""
    found: dict[object, Group] = {}
    for layer in report.layers:
        if layer.verdict == verdict and layer.findings:
            said = [(f.rule, f.message, f.advice, f.fits_in) for f in layer.findings]
            key = (layer.op, layer.kind, *said)
            found.setdefault(key, Group([], layer.findings)).layers.append(layer)
    return list(found.values())
