"""Scores the edge vectors on mutants that are made by editing the specs' text.

`today` scores the bundled vectors. `release` scores the vectors of release 2453026, and
those that today's search finds for its specs, on the same mutants. With --survivors, it
names each mutant that changes a verdict, or may, and that no vector noticed.
"""

import json
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from importlib import import_module
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from _release import COMMIT, ROOT, unpack

from opfit_codegen.base.workers import Workers
from opfit_codegen.lower.compile import BUNDLED, compile_specs
from opfit_codegen.search import edge_vectors
from opfit_validators import TARGETS

sys.path.append(str(ROOT / "tests/support"))
from text_mutants import EDITS, changes_a_verdict, is_noticed, mutants

MUTANTS = 300
FATES = {"unsat": "Equivalent", "unknown": "Undecided", "sat": "Missed"}


def by_operator(vectors: Iterable[Any]) -> dict[tuple[str, str], list[Any]]:
    calls = defaultdict(list)
    for vector in vectors:
        calls[tuple(vector["id"].split("/")[:2])].append(vector)
    return calls


def today() -> None:
    modules = (name.replace("-", "_") for name in TARGETS)
    calls = by_operator(
        v for name in modules for v in import_module(f"opfit_vectors.{name}").vectors()
    )
    counts: Counter[tuple[str, str]] = Counter()
    for mutant in islice(mutants(BUNDLED), MUTANTS):
        noticed = is_noticed(mutant, calls[mutant.right.target, mutant.right.name])
        fate = "Noticed" if noticed else FATES[changes_a_verdict(mutant)]
        counts.update([(mutant.kind, fate), ("All", fate)])
        if "--survivors" in sys.argv and fate in ("Missed", "Undecided"):
            print(f"{fate}: {mutant.text}", flush=True)
    fates = ["Noticed", *FATES.values()]
    print(f"| Edit | {' | '.join(fates)} |\n|---|{'--:|' * len(fates)}")
    for kind in (*EDITS, "All"):
        print(f"| {kind} | {' | '.join(str(counts[kind, fate]) for fate in fates)} |")
    share = counts["All", "Noticed"] / (MUTANTS - counts["All", "Equivalent"])
    print(f"Noticed: {share:.1%} of those that are not equivalent")


def release() -> None:
    with TemporaryDirectory() as scratch:
        env, spec = unpack(Path(scratch)), Path(scratch, "spec")
        targets = compile_specs(spec)
        commands = (
            [sys.executable, "-m", f"opfit_vectors.{t.identifier}"] for t in targets
        )
        printed = b"".join(subprocess.check_output(c, env=env) for c in commands)
        sets = {
            COMMIT: by_operator(map(json.loads, printed.splitlines())),
            "today's search": {
                names: edges.vectors
                for names, edges in edge_vectors(targets, Workers()).items()
            },
        }
        noticed: Counter[str] = Counter()
        for mutant in islice(mutants(spec), MUTANTS):
            names = mutant.right.target, mutant.right.name
            noticed.update(n for n in sets if is_noticed(mutant, sets[n][names]))
    for name in sets:
        print(
            f"{name} notices {noticed[name]} of {MUTANTS} mutants of {COMMIT}'s specs"
        )


if __name__ == "__main__":
    chosen = [score for score in (today, release) if score.__name__ in sys.argv]
    for score in chosen or (today, release):
        score()
