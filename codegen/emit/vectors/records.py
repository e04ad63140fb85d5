"""An operator's edge vectors as lines of a target's `.jsonl` file, and back again.

The first line has the operator's first call, and each other line how one vector differs
from that. The first also names the edges that have no vector, and says what the search was
given, so that vectors in an output folder are kept for as long as it would find them again.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ... import ir, search
from ...base.digests import digest, work_digest
from ..context import Context
from ._generator import CALL_KEYS, patched

PACKAGE = "vectors/opfit_vectors"
Records = list[Any]
Names = tuple[str, str]
"""Of a target and of one of its programs."""


def edge_records(
    context: Context, targets: Sequence[ir.Target]
) -> dict[Names, Records]:
    """From the output folder where it has them, and else from the search."""
    origins = {
        (target.name, program.name): work_digest(
            _encoded, search.origin(program, target)
        )
        for target in targets
        for program in target.programs
    }
    kept = dict(_stored(context.earlier)) if context.earlier else {}
    missing = [
        replace(
            t,
            programs=tuple(
                p for p in t.programs if origins[t.name, p.name] not in kept
            ),
        )
        for t in targets
    ]
    found = search.edge_vectors(missing, context)
    for program in (program for target in missing for program in target.programs):
        names = program.target, program.name
        kept[origins[names]] = _encoded(program, found[names])
    records = {}
    for names, origin in origins.items():
        call, unfound, *rows = kept[origin]
        head = {"op": names[1], "call": call, "unfound": unfound, "from": origin}
        records[names] = [head | {"check": _checksum(kept[origin])}, *rows]
    return records


def edge_vectors(
    context: Context, targets: Sequence[ir.Target]
) -> dict[Names, list[search.Call]]:
    """The calls, with `expect` and `breaks`. A list starts with a plain call."""
    records = edge_records(context, targets)
    return {
        (target.name, program.name): list(
            _decoded(program, *records[target.name, program.name])
        )
        for target in targets
        for program in target.programs
    }


def _stored(folder: Path) -> Iterator[tuple[str, Records]]:
    """Each undamaged set of vectors, after its origin."""
    for file in (folder / PACKAGE).glob("*.jsonl"):
        for text in file.read_bytes().split(b'\n{"op"')[1:]:
            with suppress(ValueError, KeyError):
                head, *rows = map(json.loads, (b'{"op"' + text).splitlines())
                lines = [head["call"], head["unfound"], *rows]
                if head["check"] == _checksum(lines):
                    yield head["from"], lines


def _checksum(lines: Records) -> str:
    return digest(json.dumps(lines))[:8]


def _encoded(program: ir.Program, edges: search.Edges) -> Records:
    vectors, unfound = edges
    calls = [{key: v[key] for key in CALL_KEYS if key in v} for v in vectors]
    names = {rule.id: rule.name for rule in program.rules}
    rows = (
        [
            vector["id"].split("/", 2)[2],
            _difference(calls[0], call),
            vector["expect"],
            [names[rule] for rule in vector["breaks"]],
            vector["why"],
        ]
        for vector, call in zip(vectors, calls, strict=True)
    )
    return [calls[0] if calls else {}, unfound, *rows]


def _decoded(program: ir.Program, head: Any, *rows: Any) -> Iterator[search.Call]:
    ids = {rule.name: rule.id for rule in program.rules}
    names = [parameter.name for parameter in program.parameters]
    for _, patch, expect, breaks, _ in rows:
        call = patched(head["call"], patch)
        args = {name: call["args"][name] for name in names if name in call["args"]}
        yield call | {
            "args": args,
            "expect": expect,
            "breaks": [ids[n] for n in breaks],
        }


def _difference(old: Any, new: Any) -> Any:
    """A JSON merge patch (RFC 7386)."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {
        key: _difference(old.get(key), new.get(key))
        for key in {**old, **new}
        # As text, since 1, 1.0 and true are different arguments.
        if repr(old.get(key)) != repr(new.get(key))
    }
