"""Turns the doubts that an open dimension causes into one finding: the sizes that fit.

This code knows no limit, so it tries sizes. It claims a range only where every size
that it tried in that range fits, and claims nothing about the sizes outside it. Where
many calls differ only in their sizes, all are tried at and next to the ends of the
range, and a spread of them in between.
"""

from collections.abc import Callable, Container, Iterator
from functools import cache
from typing import NamedTuple

from ..graph import Dim, Graph
from ..report import Layer, Report
from ..wording import counted, listed
from .merging import share
from .sampling import Sample, Sampler, Sizes
from .validator import Validator

_LARGEST = 2**32
# Vision models with a fixed position table often take one of the last three only.
_STARTS = (*(2**power for power in range(11)), 224, 384, 640)


class _Span(NamedTuple):
    """What trying one dimension showed."""

    top: int
    """The largest size of the range that fits; 0 if there is no such range."""
    text: str
    beyond: str = ""


class _Line(NamedTuple):
    """Trials in which some dimensions take one size, and the others keep theirs."""

    sampler: Sampler
    start: Sizes
    names: tuple[str, ...]

    def at(self, size: int) -> Sample:
        return self.sampler.at({**self.start, **dict.fromkeys(self.names, size)})

    def fits(self, size: int) -> bool:
        return self.sampler.fits({**self.start, **dict.fromkeys(self.names, size)})


class _Words(NamedTuple):
    bounded: str
    unbounded: str
    scattered: str


_MAY_FIT = _Words(
    "fits if {}",
    "fits if {}; no larger size was tried",
    "fits at some sizes of {} and not at others: {} and {} fit, and {} {}",
)
# A model with a breach that no size mends must not be said to fit.
_BROKEN_ANYWAY = _Words(
    "nothing more breaks if {}",
    "no limit was found at {}",
    "some sizes of {} break more rules: {} and {} don't, and {} {}",
)


def bound_open_sizes(report: Report, graph: Graph, validator: Validator) -> None:
    assert graph.open_sizes
    names = graph.open_sizes.names
    _hide_derived_sizes(report.layers, names)
    sampler = Sampler(report.layers, graph.open_sizes, validator)
    batches = {
        value.shape[0] for value in graph.inputs if value.shape and len(value.shape) > 1
    }
    starts = [
        {name: 1 if name in batches else size for name in names} for size in _STARTS
    ]
    starts += [dict.fromkeys(names, size) for size in _STARTS]
    least = next((s for s in starts if sampler.at(s).outcome != "malformed"), None)
    if least:
        sampler.settle(least)
    hanging = _take_doubts(sampler, names, report.layers)
    if not hanging:
        return
    others = {finding.verdict for finding in report.findings}
    words = _BROKEN_ANYWAY if others - {"undecided"} else _MAY_FIT
    start = next((s for s in starts if sampler.fits(s)), None)
    if start:
        messages = _describe(sampler, start, list(hanging), batches, words)
    else:
        failure = f"; {_shown(least)} {sampler.at(least).why}" if least else ""
        lead = "fits at" if least else "the model itself takes"
        messages = {
            (n,): f"{lead} no size of {n} that was tried{failure}" for n in hanging
        }
    for group, message in messages.items():
        hung = {id(layer) for name in group for layer in hanging[name]}
        share(
            [(layer, []) for layer in report.layers if id(layer) in hung],
            f"{report.target}.open_dimension",
            message,
        )
    aside = ", and leave the other findings aside" * bool(
        others or report.counts["unlisted"]
    )
    report.notes.append(
        f"The lines on open dimensions rest on {counted(sampler.tried, 'trial')}, not on every size{aside}."
        f" For a verdict, pass {' '.join(f'--dim {name}=N' for name in hanging)}."
    )


def _hide_derived_sizes(layers: list[Layer], names: list[str]) -> None:
    """The symbols made for them mean nothing to the user."""

    @cache
    def shown(shape: tuple[Dim, ...] | None) -> tuple[Dim, ...] | None:
        return shape and tuple(
            d if isinstance(d, int) or d in names else None for d in shape
        )

    for layer in layers:
        layer.input_shapes = tuple(map(shown, layer.input_shapes))
        layer.output_shapes = tuple(map(shown, layer.output_shapes))


def _take_doubts(
    sampler: Sampler, names: list[str], layers: list[Layer]
) -> dict[str, list[Layer]]:
    """Removes the findings that a size would settle. Returns their layers by dimension."""
    roots: dict[int, frozenset[str]] = {}
    for call in sampler.calls:
        settled = call.found - call.standing
        for layer in call.layers:
            own = layer.node and layer.node.doubt
            kept = [
                f
                for f in layer.findings
                if (f.rule, f.verdict) not in settled or f.message == own
            ]
            if len(kept) < len(layer.findings):
                layer.findings, roots[id(layer)] = kept, call.roots
    hanging = {
        name: [layer for layer in layers if name in roots.get(id(layer), ())]
        for name in names
    }
    return {name: found for name, found in hanging.items() if found}


def _describe(
    sampler: Sampler,
    start: Sizes,
    names: list[str],
    batches: Container[Dim],
    words: _Words,
) -> dict[tuple[str, ...], str]:
    """A message for each name, or for several whose bounds don't hold together."""

    def along(*group: str) -> _Span:
        least = max(start[name] for name in group)
        return _span(" = ".join(group), least, _Line(sampler, start, group), words)

    spans: dict[tuple[str, ...], _Span] = {(name,): along(name) for name in names}
    corner = {name: spans[name,].top for name in names}
    if all(corner.values()) and sampler.fits({**start, **corner}):
        bounded_first = sorted(spans.items(), key=lambda entry: not entry[1].beyond)
        return {group: span.text + span.beyond for group, span in bounded_first}
    # A bound for a square image says more than one for a single row of it.
    sides = tuple(name for name in names if name not in batches)
    square = dict.fromkeys(sides, max((start[name] for name in sides), default=1))
    if len(sides) > 1 and sampler.fits({**start, **square}):
        spans = {sides: along(*sides)} | {
            g: s for g, s in spans.items() if g[0] not in sides
        }
    messages = {}
    for group, span in spans.items():
        rest = {name: start[name] for name in names if name not in group}
        messages[group] = (
            f"{span.text}{f' with {_shown(rest)}' if rest else ''}{span.beyond}"
        )
    return messages


def _span(name: str, start: int, line: _Line, words: _Words) -> _Span:
    at = line.at
    rough = line._replace(sampler=line.sampler.thinned(line.start))
    low, high = _edge(start, rough)
    if not line.fits(low):  # A call that was left out sets the bound.
        low, high = _edge(start, rough := line)
    for size in _scattered(start, low):
        # A rule on remainders shows next to the ends, so no call is left out there.
        trials = line if size in (start + 1, start + 2, low - 1) else rough
        if not trials.fits(size) and (hole := at(size)).outcome == "breaks":
            return _Span(0, words.scattered.format(name, start, low, size, hole.why))
    bounds = f"{name} <= {low}" if start == 1 else f"{start} <= {name} <= {low}"
    if high > _LARGEST:
        return _Span(low, words.unbounded.format(bounds))
    why = at(high).why
    # Under a rule on multiples, a larger size may fit again.
    for size in (low << power for power in range(1, 6) if why):
        if size > high and line.fits(size):
            return _Span(0, words.scattered.format(name, low, size, high, why))
    return _Span(
        low,
        words.bounded.format(f"{name} = {low}" if start == low else bounds),
        f"; {high} {why or 'is a size that the model itself refuses'}",
    )


def _edge(low: int, line: _Line) -> tuple[int, int]:
    """From a size that fits: the last one that does, and a larger one that doesn't."""
    for factor in 16, 4, 2:  # Long strides first, as each trial judges the model anew.
        while factor * low <= _LARGEST and line.fits(factor * low):
            low *= factor
    return (low, 2 * low) if 2 * low > _LARGEST else _narrowed(low, 2 * low, line.at)


def _narrowed(low: int, high: int, at: Callable[[int], Sample]) -> tuple[int, int]:
    """Brings a size that fits and a larger one that doesn't close together."""
    # Limits are most often a power of two, or one less.
    if at(low + 1).outcome == at(high).outcome:
        return low, low + 1
    if at(high - 1).outcome == "fits":
        return high - 1, high
    while high - low > 1:
        middle = (low + high) // 2
        outcome = at(middle).outcome
        if outcome == "fits":
            low = middle
        elif outcome == "malformed" and at(high).outcome == "breaks":
            break  # The model takes only some sizes, such as multiples of 32.
        else:
            high = middle
    return low, high


def _scattered(low: int, high: int) -> Iterator[int]:
    """Sizes that are no power of two, where a rule on remainders would show."""
    sizes = (low + 1, low + 2, low + 4, low + 5, high // 3, high * 5 // 7 | 1, high - 1)
    return (size for size in sizes if low < size < high)


def _shown(sizes: Sizes) -> str:
    return listed(f"{name} = {size}" for name, size in sizes.items())
