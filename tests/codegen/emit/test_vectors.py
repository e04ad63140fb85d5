"""The generated vectors of the bundled targets, and `opfit vectors`."""

import hashlib
import json
import subprocess
import sys
from importlib import import_module
from itertools import islice
from pathlib import Path

import numpy
import pytest
from click.testing import CliRunner

from opfit.cli import main
from opfit_codegen.ir.interpret import judge
from opfit_validators import TARGETS, CallError
from opfit_vectors import arrays, s100, size_in_bytes

GENERATED = Path(__file__).parents[3] / "generated"


@pytest.fixture(scope="module", params=TARGETS)
def drawn(request, targets):
    """A target's programs by name, its edge cases, and some variations."""
    module = import_module(f"opfit_vectors.{request.param.replace('-', '_')}")
    (target,) = (target for target in targets if target.name == request.param)
    varied = list(islice(module.variations(seed=1), 800))
    return {p.name: p for p in target.programs}, list(module.vectors()), varied


def run(*arguments):
    result = CliRunner().invoke(main, ["vectors", *map(str, arguments)])
    return result, [json.loads(line) for line in result.stdout.splitlines()]


def test_labels_are_exact(drawn):
    programs, edges, varied = drawn
    for vector in edges + varied:
        judgement = judge(programs[vector["op"]], vector)
        outputs = [
            {key: part for key, part in output.to_json().items() if part is not None}
            for output in judgement.outputs
        ]
        labels = vector["expect"], tuple(vector["breaks"]), vector["expect_outputs"]
        assert labels == (judgement.verdict, judgement.broken, outputs), vector
    assert len({vector["id"] for vector in edges + varied}) == len(edges + varied)


def test_a_call_is_ill_formed_only_if_aimed_at_a_valid_rule(drawn):
    programs, edges, varied = drawn
    for vector in edges + varied:
        origin = vector["why"].partition("a variation of ")[2] or vector["id"]
        rules = programs[vector["op"]].rules
        if any(r.kind == "valid" and r.id in vector["breaks"] for r in rules):
            assert "valid." in origin, vector


def test_each_operator_starts_with_a_supported_call_unless_refused(drawn):
    programs, edges, _ = drawn
    first = {vector["op"]: vector for vector in reversed(edges)}
    for name, program in programs.items():
        refusals = [
            r.id for r in program.rules if r.kind == "refuse" and not r.conditions
        ]
        assert first[name]["breaks"] == refusals
        assert refusals or first[name]["expect"] == "supported"


def test_variations_differ_and_mostly_break_one_rule(drawn):
    *_, varied = drawn
    calls = {
        json.dumps([v.get(k) for k in ("op", "args", "outputs", "facts")])
        for v in varied
    }
    assert len(calls) > 0.95 * len(varied)
    counts = [len(vector["breaks"]) for vector in varied if vector["breaks"]]
    assert 0.25 < len(counts) / len(varied) < 0.75
    assert counts.count(1) >= 0.9 * len(counts)


def test_a_count_gives_the_edge_cases_and_then_variations():
    edges = list(s100.vectors("gather"))
    more = list(s100.vectors("gather", len(edges) + 50))
    assert more == edges + list(islice(s100.variations("gather"), 50))
    assert list(s100.vectors("gather", 5)) == edges[:5]
    other = list(s100.vectors("gather", len(more), seed=1))
    assert other[:5] != more[:5]
    assert [v["args"] for v in other[-50:]] != [v["args"] for v in more[-50:]]


def test_changing_a_vector_changes_no_other():
    expected = list(s100.vectors("relu", 50))
    for vector, wanted in zip(s100.vectors("relu", 50), expected, strict=True):
        assert vector == wanted
        vector["args"]["input"]["shape"].append(7)


def test_filters_hold_for_every_vector():
    small = list(s100.vectors("conv2d", 300, expect="supported", max_bytes=50_000))
    assert len(small) == 300
    assert {vector["expect"] for vector in small} == {"supported"}
    assert max(map(size_in_bytes, small)) <= 50_000
    assert list(s100.vectors("conv2d", 10, max_bytes=0)) == []
    with pytest.raises(CallError, match="nearest listed name is conv2d"):
        s100.vectors("conv2dd")


def test_the_program_needs_nothing_installed_and_ignores_the_hash_seed():
    def digest(*command, **env):
        options = ["--op", "torch.mean", "--count", "300", "--seed", "3"]
        printed = subprocess.check_output(
            [sys.executable, "-S", *command, *options], env=env
        )
        return hashlib.sha256(printed).hexdigest()

    lines = (json.dumps(vector) + "\n" for vector in s100.vectors("torch.mean", 300, 3))
    path = f"{GENERATED}/python:{GENERATED}/vectors"
    assert (
        digest(GENERATED / "vectors/opfit_vectors/s100.py", PYTHONHASHSEED="1")
        == digest("-m", "opfit_vectors.s100", PYTHONPATH=path, PYTHONHASHSEED="2")
        == hashlib.sha256("".join(lines).encode()).hexdigest()
    )


def test_a_closed_pipe_ends_the_command_quietly():
    command = [sys.executable, "-m", "opfit", "vectors", "-t", "s100", "--op", "relu"]
    with subprocess.Popen(
        [*command, "--count", "1000000000"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        assert json.loads(process.stdout.readline())["expect"] == "supported"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_command_prints_what_the_module_gives():
    result, printed = run("--target", "s100", "--op", "Conv2d")
    assert result.exit_code == 0
    assert printed == list(s100.vectors("torch.nn.Conv2d"))
    assert {vector["op"] for vector in printed} == {"torch.nn.Conv2d"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "s10"], "did you mean 's100'"),
        (
            ["--target", "s100", "--op", "torch.gathr"],
            "did you mean 'torch.gather'",
        ),
        (["--target", "s100", "--count", "-1"], "--count"),
    ],
)
def test_bad_options_are_refused(arguments, message):
    result, printed = run(*arguments)
    assert (result.exit_code, printed) == (2, [])
    assert message in result.stderr


def test_the_command_takes_a_spec_folder(tmp_path):
    (tmp_path / "toy.op").write_text("""
        document manual "Manual"
        target toy "Toy" { coverage partial  precisions int8 }
        limits relu on toy from manual "1" { require sizes: input.shape <= 99 }
    """)
    _, printed = run("--target", "toy", "--spec", tmp_path)
    largest = {max(v["args"]["input"]["shape"]): v["breaks"] for v in printed}
    assert (largest[99], largest[100]) == ([], ["toy.relu.sizes"])


def test_an_edge_that_the_effort_runs_out_on_is_named(tmp_path):
    """The cubes have a solution only in numbers of 16 digits. No size is below 0."""
    (tmp_path / "toy.op").write_text("""
        target toy "Toy" {}
        operator hard(a: int = 1, b: int = 1, c: int = 1) {}
        operator easy(x: tensor[C]) {}
        limits hard on toy { require cubes: a * a * a + b * b * b + c * c * c != 33 }
        limits easy on toy { require size: C in 0..9 }
    """)
    result, printed = run("--target", "toy", "--spec", tmp_path)
    assert (result.exit_code, bool(printed)) == (0, True)
    (line,) = result.stderr.splitlines()
    assert line.startswith("toy.hard: no vector found for cubes")
    assert run("--target", "toy", "--spec", tmp_path, "--op", "easy")[0].stderr == ""

    out = tmp_path / "out"
    generated = CliRunner().invoke(main, ["generate", str(tmp_path), "--out", str(out)])
    assert "toy: no vector found for some edges of hard;" in generated.stderr
    program = [sys.executable, "-S", out / "vectors/opfit_vectors/toy.py"]
    assert subprocess.run(program, capture_output=True, text=True).stderr == f"{line}\n"


def test_arrays_are_written_under_the_cap(tmp_path):
    result, printed = run("--target", "s100", "--op", "gather", "--arrays", tmp_path)
    written = [vector for vector in printed if "arrays" in vector]
    assert written == [v for v in printed if size_in_bytes(v) <= 2**20]
    assert f"{len(printed) - len(written)} above" in result.stderr
    for vector in written:
        with numpy.load(vector["arrays"]) as data:
            for name in ("input", "index"):
                tensor = vector["args"][name]
                assert data[name].shape == tuple(tensor["shape"])
                assert data[name].dtype == tensor["dtype"]


@pytest.mark.parametrize(
    ("tensor", "stored", "ends"),
    [
        ({"dtype": "int64", "range": [3, 5]}, "int64", (3, 5)),
        ({"dtype": "int8"}, "int8", (-128, 127)),
        ({"dtype": "int4"}, "int8", (-8, 7)),
        ({"dtype": "bool"}, "bool", (False, True)),
        ({"dtype": "float16", "range": [2, 2]}, "float16", (2, 2)),
        ({"dtype": "hifloat8", "range": [1, 1]}, "float32", (1, 1)),
        ({"dtype": "bfloat16", "range": [128, 130]}, "float32", (128, 129)),
    ],
)
def test_arrays_span_their_range(tensor, stored, ends):
    vector = {"id": "x", "args": {"parts": [{**tensor, "shape": [50, 100]}]}}
    data = arrays(vector)["parts.0"]
    assert (data.dtype, data.min(), data.max()) == (stored, *ends)
    assert (data == arrays(vector)["parts.0"]).all()
    with pytest.raises(ValueError, match="max_bytes is 100"):
        arrays(vector, max_bytes=100)
