"""Whole commands, in CPU time: `generate`, `validate`, and growth with the input.

Name any of `generating`, `fault`, `calls` and `growth` to run only those.
"""

import json
import os
import random
import shutil
import subprocess
import sys
from collections.abc import Mapping
from importlib import import_module
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from _release import COMMIT, ROOT, unpack

OPFIT = ("-m", "opfit")
CALL_KEYS = ("id", "target", "op", "args", "outputs", "facts")
COPY_JSON = """
import json, sys
for line in open(sys.argv[1], encoding="utf-8"):
    sys.stdout.write(json.dumps(json.loads(line)) + "\\n")
"""
SMALL_SPEC = """
target toy "Toy" { precisions int8 }
limits conv2d on toy {
    require kernel: KH, KW in 1..3
}
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(
    *arguments: object,
    env: Mapping[str, str] = os.environ,
    cache: str = "cache",
    status: int = 0,
) -> Cost:
    """Of a Python process and its workers, with output buffered as it usually is."""
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env={**env, "OPFIT_CACHE": os.path.abspath(cache), "PYTHONUNBUFFERED": ""},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, ended, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ended)
    assert process.returncode == status, arguments
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def report(what: str, measured: float, baseline: float, unit: str = "s") -> None:
    print(
        f"{what}: {measured:.3f} {unit} against {baseline:.3f} {unit},"
        f" ratio {measured / baseline:.3f}",
        flush=True,
    )


def generate(spec: object, out: object, **options: object) -> float:
    return run(*OPFIT, "generate", spec, "--out", out, **options).seconds


def generating() -> None:
    """Each against the release, for which a fresh clone means making everything anew."""
    release = {"env": unpack(Path("release").absolute()), "cache": "release-cache"}

    def make_generate(spec: object, out: str, **options: object) -> float:
        compiling = ("-m", "compileall", "-q", f"{out}/python", f"{out}/vectors")
        return generate(spec, out, **options) + run(*compiling).seconds

    anew = generate("release/spec", "out")
    before = make_generate("release/spec", "release/generated", **release)
    report(f"everything anew, {COMMIT}'s specs", anew, before)

    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "generated", "clone", ignore=ignore)
    spec = shutil.copytree(ROOT / "spec", Path("spec"))
    manifest = Path("clone/MANIFEST").read_bytes()
    report("a fresh clone", make_generate(spec, "clone", cache="empty"), before)
    assert Path("clone/MANIFEST").read_bytes() == manifest, "generated/ is out of date"
    report(
        "nothing changed, warm",
        make_generate(spec, "clone"),
        make_generate("release/spec", "release/generated", **release),
    )

    for file in Path("release/spec").rglob("*.op"):
        text = file.read_text("utf-8")
        file.write_text(text.replace("KH, KW in 1..31", "KH, KW in 1..29"), "utf-8")
    report("one limit edited, against anew", generate("release/spec", "out"), anew)


def fault() -> None:
    """In a user's small spec, which limits a bundled operator."""
    release = {"env": unpack(Path("release").absolute()), "cache": "release-cache"}
    Path("faulty").mkdir()
    Path("faulty/toy.op").write_text(SMALL_SPEC.replace("kernel:", "kernel"))
    rounds = [
        [generate("faulty", "none", status=2, **options) for options in ({}, release)]
        for _ in range(6)
    ]
    report("a syntax error, best of 5", *map(min, zip(*rounds[1:], strict=True)))
    report("  the first time, with an empty cache", *rounds[0])


def calls() -> None:
    """The labelled calls of three families of chips, and every target's vectors."""
    files = (
        ROOT / f"tests/cases/{name}.jsonl" for name in ("s100", "ascend", "tpulang")
    )
    lines = [line for f in files for line in f.read_text("utf-8").splitlines(True)]
    lines = [line for line in lines if len(line) < 2000]
    Path("one.json").write_text(next(x for x in lines if '"torch.nn.Conv2d"' in x))
    one = (*OPFIT, "validate", "one.json")
    status = json.loads(Path("one.json").read_text())["expect"] == "unsupported"
    pairs = [(run(*one, status=status), run("-c", "pass")) for _ in range(20)]
    report(
        "validate one call, against python -c pass",
        *(min(costs).seconds for costs in zip(*pairs, strict=True)),
    )

    def validate(lines: list[str], count: int) -> Cost:
        with open("calls.jsonl", "w", encoding="utf-8") as file:
            file.writelines(islice(cycle(lines), count))
        return run(*OPFIT, "validate", "--format", "json", "calls.jsonl", status=1)

    def compare(kind: str, lines: list[str]) -> Cost:
        pairs = [
            (validate(lines, 100_000), run("-c", COPY_JSON, "calls.jsonl"))
            for _ in range(3)
        ]
        many, copied = map(min, zip(*pairs, strict=True))
        report(f"100,000 {kind}, against their JSON", many.seconds, copied.seconds)
        return many

    compare("labelled calls", lines)
    bare = [as_line(json.loads(line)) for line in lines]
    many, few = compare("bare calls", bare), validate(bare, 10_000)
    report("  peak memory, against 10,000", many.megabytes, few.megabytes, unit="MB")
    compare("edge vectors", edge_vectors())


def as_line(call: Mapping[str, object]) -> str:
    return json.dumps({k: v for k, v in call.items() if k in CALL_KEYS}) + "\n"


def edge_vectors() -> list[str]:
    """Every target's, shuffled, so that one call's code is seldom the next one's."""
    targets = import_module("opfit_validators").TARGETS
    modules = (import_module(f"opfit_vectors.{t.replace('-', '_')}") for t in targets)
    lines = [as_line(vector) for module in modules for vector in module.vectors()]
    random.Random(0).shuffle(lines)
    return [line for line in lines if len(line) < 2000]


def growth() -> None:
    def table(rows: int) -> str:
        cells = (f"({n + 1}, {n % 50 + 1}..{n % 50 + 60}, int8)" for n in range(rows))
        return f"require cell: (C, H, x.dtype) in {{{', '.join(cells)}}}"

    def rules(count: int) -> str:
        rule = "when a == {0} {{ require r{0}: C <= {1} }}"
        return "\n".join(rule.format(n, 64 + 8 * n) for n in range(count))

    def cost(limits: str) -> float:
        with TemporaryDirectory(dir=".") as spec:
            Path(spec, "toy.op").write_text(
                'target toy "Toy" {} operator op(x: tensor[N, C, H, W], a: int = 1) {}'
                f" limits op on toy {{ {limits} }}"
            )
            return generate(spec, f"{spec}/out")

    cost(rules(1))  # Fills the cache with the parser's tables.
    report("a table of 200 rows, against 20", cost(table(200)), cost(table(20)))
    report("100 rules, against 10", cost(rules(100)), cost(rules(10)))


if __name__ == "__main__":
    sources = (ROOT / folder for folder in ("codegen", "opfit", "generated/python"))
    run("-m", "compileall", "-q", *sources)  # As once installed.
    for benchmark in (calls, generating, fault, growth):
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            with TemporaryDirectory() as scratch:
                os.chdir(scratch)
                benchmark()
                os.chdir(ROOT)
