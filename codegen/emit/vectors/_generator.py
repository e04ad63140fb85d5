"""One target's vectors: the stored edge cases, then variations of them."""

import json
import math
from bisect import bisect
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate, chain, count, islice, zip_longest
from pathlib import Path
from random import Random
from types import ModuleType
from typing import Any

from ._arrays import size_in_bytes
from ._variation import Call, Variation

CALL_KEYS = ("args", "outputs", "facts")
VERDICTS = ("supported", "unsupported", "undecided")

_ATTEMPTS = 12
_RESTART = 0.1
_MAX_OUTPUTS = 32
_Wanted = Callable[[Call], bool]


class Generator:
    """`validators` is `opfit_validators`, and `folder` holds the edge cases."""

    def __init__(self, validators: ModuleType, target: str, folder: Path) -> None:
        self.validators = validators
        self.target = validators.get_target(target)
        self._file = folder / f"{target}.jsonl"

    def vectors(
        self,
        op: str | None = None,
        count: int | None = None,
        seed: int = 0,
        *,
        expect: str | None = None,
        max_bytes: int | None = None,
    ) -> Iterator[Call]:
        """The edge cases; with a count, that many of them and then of their variations.

        `op` is any name of an operator. `expect` keeps the calls of one verdict, and
        `max_bytes` those whose tensors, outputs included, take no more together.
        """
        wanted = _filter(expect, max_bytes)
        groups = self._edges(op, wanted)
        # Operators take turns, so that a small count reaches many of them.
        edges = [vector for row in zip_longest(*groups) for vector in row if vector]
        if seed:
            chance = Random(seed).random
            edges.sort(key=lambda _: chance())
        if count is None:
            return iter(edges)
        return islice(chain(edges, self._varied(groups, seed, wanted)), count)

    def variations(
        self,
        op: str | None = None,
        seed: int = 0,
        *,
        expect: str | None = None,
        max_bytes: int | None = None,
    ) -> Iterator[Call]:
        """What follows the edge cases. It has no end, unless there are none to vary."""
        wanted = _filter(expect, max_bytes)
        return self._varied(self._edges(op, wanted), seed, wanted)

    def unfound(self, op: str | None = None) -> list[str]:
        """A line for each operator with edges that the search's effort ran out on."""
        return [
            f"{self.target.name}.{name}: no vector found for {'; '.join(edges)}"
            for name in self._names(op)
            if (edges := json.loads(self._stored[name][0])["unfound"])
        ]

    @cached_property
    def _stored(self) -> dict[str, list[str]]:
        """Each operator's lines."""
        stored: dict[str, list[str]] = {}
        for line in self._file.read_text("utf-8").splitlines()[1:]:
            if line.startswith("{"):
                lines = stored[json.loads(line)["op"]] = []
            lines.append(line)
        return stored

    def _names(self, op: str | None) -> dict[str, str]:
        """The operators that are asked for, each with the name that its calls go by."""
        if op is None:
            return {name: name for name in self._stored}
        if op not in self.target.names:
            call = {"target": self.target.name, "op": op}
            reason = self.validators.validate(call).findings[0].message
            raise self.validators.CallError(reason)
        operator, spelling = self.target.names[op]
        # A name with defaults of its own would change what a call means.
        return {operator.name: operator.name if spelling.defaults else op}

    def _edges(self, op: str | None, wanted: _Wanted) -> list[list[Call]]:
        names = self._names(op).items()
        return [list(filter(wanted, self._read(*pair))) for pair in names]

    def _read(self, operator: str, op: str) -> Iterator[Call]:
        head, *lines = self._stored[operator]
        rules = self.target.names[operator][0].rules
        for name, patch, expect, breaks, why in map(json.loads, lines):
            call = patched(json.loads(head)["call"], patch)
            call = {"target": self.target.name, "op": op, **call}
            outputs = _outputs(self.validators.validate(call))
            yield {
                "id": f"{self.target.name}/{operator}/{name}",
                **call,
                "expect": expect,
                "breaks": [rules[rule].id for rule in breaks],
                "expect_outputs": outputs,
                "why": why,
            }

    def _varied(
        self, groups: list[list[Call]], seed: int, wanted: _Wanted
    ) -> Iterator[Call]:
        # Copied now, as the caller may change the edge cases that it was given.
        walks = []
        for edges in filter(None, groups):
            operator = self.target.names[edges[0]["op"]][0]
            variation = Variation(operator.parameters, edges)
            weights = _weights(operator.rules.values(), edges)
            walks += [
                _Walk(self.validators, variation, edge, weight)
                for edge, weight in zip(edges, weights, strict=True)
            ]
        return _wander(walks, seed, wanted)


class _Walk:
    """Drifts away from an edge case, through calls that get the same findings."""

    def __init__(
        self, validators: ModuleType, variation: Variation, edge: Call, weight: int
    ) -> None:
        self.weight = weight
        self.origin: str = edge["id"]
        self._validators = validators
        self._variation = variation
        self._labels = edge["expect"], list(edge["breaks"])
        self._has_outputs = bool(edge["expect_outputs"])
        keys = ("target", "op", *CALL_KEYS)
        self._start = self._now = json.dumps({k: edge[k] for k in keys if k in edge})

    def step(self, chance: Callable[[], float], wanted: _Wanted) -> Call:
        if chance() < _RESTART:
            self._now = self._start
        for attempt in range(_ATTEMPTS):
            call = json.loads(self._now)
            for _ in range(2 if attempt < 2 else 1):
                self._variation.change(call, chance)
            text = json.dumps(call)
            if (
                text != self._now
                and (vector := self._labelled(call))
                and wanted(vector)
            ):
                self._now = text
                return vector
        vector = self._labelled(json.loads(self._now), check=False)
        assert vector
        return vector

    def _labelled(self, call: Call, check: bool = True) -> Call | None:
        try:
            result = self._validators.validate(call)
        except self._validators.CallError:  # Such as a size that outgrew 64 bits.
            return None
        breaks = [f.rule for f in result.findings if f.verdict == "unsupported"]
        if check and (result.verdict, breaks) != self._labels:
            return None
        outputs = _outputs(result)
        # Where there are very many outputs, none is listed.
        if check and (len(outputs) > _MAX_OUTPUTS or self._has_outputs and not outputs):
            return None
        return {
            **call,
            "expect": result.verdict,
            "breaks": breaks,
            "expect_outputs": outputs,
        }


def _wander(walks: list[_Walk], seed: int, wanted: _Wanted) -> Iterator[Call]:
    # Only `random` gives the same numbers in every version of Python.
    chance = Random(f"variations {seed}").random
    ends = list(accumulate(walk.weight for walk in walks))
    for number in count(1) if walks else ():
        walk = walks[bisect(ends, int(chance() * ends[-1]))]
        target, operator, _ = walk.origin.split("/", 2)
        yield {
            "id": f"{target}/{operator}/seed-{seed}/{number}",
            **walk.step(chance, wanted),
            "why": f"a variation of {walk.origin}",
        }


def _weights(rules: Any, edges: list[Call]) -> list[int]:
    """Most variations should be well formed and, if unsupported, for one reason."""
    valid = {rule.id for rule in rules if rule.kind == "valid"}
    shares = [
        1 if len(breaks) > 1 else 15 if valid.intersection(breaks) else 50
        for breaks in (edge["breaks"] for edge in edges)
    ]
    # An operator's share grows with its edge cases, but slowly.
    scale = 100_000 * math.isqrt(len(edges)) // sum(shares)
    return [
        # A call with a thousand tensors is slow to vary.
        max(1, share * scale // (1 + len(json.dumps(edge["args"])) // 2000))
        for share, edge in zip(shares, edges, strict=True)
    ]


def _filter(expect: str | None, max_bytes: int | None) -> _Wanted:
    if expect is not None and expect not in VERDICTS:
        raise ValueError(f"expect must be one of {', '.join(VERDICTS)}, not {expect!r}")
    return lambda vector: expect in (None, vector["expect"]) and (
        max_bytes is None or size_in_bytes(vector) <= max_bytes
    )


def _outputs(result: Any) -> list[dict[str, Any]]:
    return [
        {key: part for key, part in output.to_json().items() if part is not None}
        for output in result.outputs
    ]


def patched(old: Any, patch: Any) -> Any:
    """Applies a JSON merge patch (RFC 7386)."""
    if not isinstance(patch, dict):
        return patch
    new = dict(old) if isinstance(old, dict) else {}
    for key, change in patch.items():
        if change is None:
            del new[key]
        else:
            new[key] = patched(new.get(key), change)
    return new
