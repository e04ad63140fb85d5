"""Compares targets by the calls that they take: two targets in, a Diff out.

`pair` joins two programs of an operator into one with common parameters. For each rule
that the two don't state `alike`, `candidates` asks z3 for a call that the rule stops and
the other side takes, so `C <= 8` and `C < 9` are the same. `confirm` runs each such call
through both programs and keeps those whose verdicts differ, and `text` words the result.
"""

from collections.abc import Sequence
from functools import partial

from .. import ir
from ..base.workers import Workers
from ..solver import Bounds
from .candidates import Candidate, find_candidates
from .confirm import Programs, Targets, confirmed
from .results import Diff, TargetDiff

__all__ = ["Diff", "compare"]


def compare(
    a: Sequence[ir.Target],
    b: Sequence[ir.Target],
    labels: tuple[str, str],
    workers: Workers,
) -> Diff:
    """Pairs the targets by name, unless there is just one on each side."""
    pairs = [(x, y) for x in a for y in b if x.name == y.name or len(a) == len(b) == 1]
    matched = [_matched(*targets) for targets in pairs]
    jobs = [programs for shared in matched for programs in shared]
    answers = iter(workers.map("Compare", find_candidates, jobs))
    compared = [
        _target_diff(targets, shared, [next(answers) for _ in shared])
        for targets, shared in zip(pairs, matched, strict=True)
    ]
    return Diff(
        *labels,
        added=tuple(t.name for t in b if all(t is not pair[1] for pair in pairs)),
        removed=tuple(t.name for t in a if all(t is not pair[0] for pair in pairs)),
        targets=tuple(compared),
        bounds=Bounds.common([program for programs in jobs for program in programs]),
    )


def _matched(a: ir.Target, b: ir.Target) -> list[Programs]:
    """Operators that some call can reach on both sides, best matches first."""
    candidates = [
        (x, y)
        for x in a.programs
        for y in b.programs
        if (x.operator, x.name) == (y.operator, y.name)
        or {s.name for s in x.spellings} & {s.name for s in y.spellings}
    ]
    pairs: list[Programs] = []
    for x, y in sorted(candidates, key=lambda p: p[0].operator != p[1].operator):
        if all(x is not first and y is not second for first, second in pairs):
            pairs.append((x, y))
    return sorted(pairs, key=lambda pair: pair[0].name)


def _target_diff(
    targets: Targets, shared: list[Programs], answers: list[list[Candidate]]
) -> TargetDiff:
    def only(side: int) -> tuple[str, ...]:
        names = {program.name for program in targets[side].programs}
        return tuple(sorted(names - {programs[side].name for programs in shared}))

    operators = tuple(map(partial(confirmed, targets), shared, answers))
    return TargetDiff(targets[0].name, targets[1].name, only(1), only(0), operators)
