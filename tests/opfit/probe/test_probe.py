"""`opfit probe`, against commands and against a stand-in for Vela's Python."""

import json
import math
import shlex
import sys

import pytest
from click.testing import CliRunner
from tflite_models import convolution_and_sine

import opfit_validators
from opfit.cli import main
from opfit.probe.records import read_record, replay

U55 = ("--target", "ethos-u55")

# It leaves every operator on the CPU, unless told to misbehave.
VELA = """
import os, shutil, signal, time
with open(os.environ["IMPORTS"], "a") as log:
    log.write("imported\\n")

def main(arguments):
    assert arguments[1:3] == ["--accelerator-config", "ethos-u55-128"]
    mood = os.environ.get("MOOD")
    if mood == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if mood == "raise":
        raise RuntimeError("no such block")
    while mood == "spin":
        pass
    if mood == "hoard":
        bytearray(2**33)
    print("Warning (supported operators) operator: RELU, ofm: 'probed'\\nReason: Too wide\\n")
    shutil.copy("model.tflite", "model_vela.tflite")
"""


def probe(*arguments):
    return CliRunner().invoke(main, ["probe", *map(str, arguments)])


def as_json(*arguments):
    done = probe(*arguments, "--format", "json")
    return done.exit_code, json.loads(done.stdout)


@pytest.fixture
def command(tmp_path):
    """A compiler whose `placed` is an expression in `call`. It keeps the calls."""

    def write(placed):
        (tmp_path / "compiler.py").write_text(
            "import json, sys\n"
            f"with open({str(tmp_path / 'seen.jsonl')!r}, 'w', buffering=1) as seen:\n"
            "  for line in sys.stdin:\n"
            "    seen.write(line); call = json.loads(line)\n"
            f"    print(json.dumps({{'placed': {placed}, 'reason': 'why'}}))\n"
        )
        return "--compiler", shlex.join([sys.executable, str(tmp_path / "compiler.py")])

    return write


def seen(folder):
    return list(map(json.loads, (folder / "seen.jsonl").read_text().splitlines()))


@pytest.fixture
def vela(tmp_path, monkeypatch):
    package = tmp_path / "site" / "ethosu" / "vela"
    package.mkdir(parents=True)
    (package / "vela.py").write_text(VELA)
    (about := tmp_path / "site" / "ethos_u_vela-9.9.dist-info").mkdir()
    (about / "METADATA").write_text("Name: ethos-u-vela\nVersion: 9.9\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("IMPORTS", str(tmp_path / "imports"))
    return "--python", sys.executable


FAITHFUL = (
    "'npu' if __import__('opfit_validators').validate(call).verdict == 'supported'"
    " else 'cpu'"
)


def test_a_compiler_that_follows_the_spec_agrees(command, tmp_path):
    compiler = command(FAITHFUL)
    status, result = as_json("--target", "ethos-u85", "--count", 90, *compiler)
    assert status == 0
    assert result == {
        "compiler": compiler[1],
        "calls": 90,
        "agreed": 90,
        "disagreements": [],
    }
    calls = seen(tmp_path)
    assert len({call["op"] for call in calls}) > 70
    results = list(map(opfit_validators.validate, calls))
    assert {result.verdict for result in results} == {"supported", "unsupported"}
    assert not any(".valid." in f.rule for result in results for f in result.findings)
    assert all("dtype" in output for call in calls for output in call["outputs"])


def test_the_seed_decides_the_calls(command, tmp_path):
    def calls(seed):
        probe(
            *U55, "--op", "tflite.ADD", "--count", 12, "--seed", seed, *command("'npu'")
        )
        return seen(tmp_path)

    assert calls(1) == calls(1) != calls(2)


def test_disagreements_are_grouped_by_rule_with_the_smallest_call(command):
    arguments = *U55, "--op", "DEPTHWISE_CONV_2D", "--count", 150, *command("'npu'")
    status, result = as_json(*arguments)
    assert status == 1 and 0 < result["agreed"] == 150 - len(result["disagreements"])
    assert {
        (found["expected"], found["placed"], found["reason"])
        for found in result["disagreements"]
    } == {("unsupported", "npu", "why")}
    text = probe(*arguments).stdout
    heading = "  ethos-u55.DEPTHWISE_CONV_2D.stride: the compiler puts"
    assert text.count(heading) == 1
    shown = json.loads(text.split(heading)[1].split("smallest: ")[1].splitlines()[0])
    assert shown in [found["call"] for found in result["disagreements"]]


def test_an_edge_at_a_large_size_is_shrunk_and_probed(command, tmp_path):
    probe(
        *U55,
        "--op",
        "SOFTMAX",
        "--count",
        400,
        "--max-bytes",
        1100000,
        *command("'npu'"),
    )
    shapes = [call["args"]["input"]["shape"] for call in seen(tmp_path)]
    assert {65536, 65537} <= {shape[-1] for shape in shapes}
    # The edge of the area is [65536, 10] in int16, and only its rows are at a limit.
    assert [65536, 4] in shapes
    assert all(math.prod(shape) <= 1100000 and shape != [65536, 10] for shape in shapes)


def test_each_layer_of_a_model_is_a_call(command, tmp_path):
    model = convolution_and_sine().save(tmp_path)
    status, result = as_json(model, *U55, *command("'npu'"))
    (found,) = result["disagreements"]
    assert (status, result["calls"]) == (1, 2)
    assert (found["call"]["id"], found["expected"]) == ("waves", "unlisted")


@pytest.mark.parametrize(
    "compiler, message",
    [
        (("--compiler", "/nowhere/cc"), "can't run /nowhere/cc"),
        (("--compiler", "true"), "ended before it could answer call 1"),
        (("--compiler", "echo hello"), "not JSON"),
        (("--compiler", """echo '{"placed": "gpu"}'"""), '"placed" must be'),
        (("--compiler", "sleep 30", "--timeout", 1), "took more than 1 s"),
        (("--python", "/nowhere/python"), "can't run /nowhere/python"),
        (("--python", sys.executable), "No module named 'ethosu'"),
    ],
)
def test_a_compiler_that_cant_be_run_gives_status_2(compiler, message):
    done = probe(*U55, "--op", "RELU", "--count", 1, *compiler)
    assert done.exit_code == 2 and message in done.stderr


def test_a_vendors_compiler_is_imported_once_and_its_labels_are_kept(vela, tmp_path):
    record = tmp_path / "labels.jsonl.gz"
    status, result = as_json(*U55, "--count", 20, *vela, "--record", record)
    assert (status, result["compiler"], result["calls"]) == (1, "vela 9.9", 20)
    assert {
        (d["expected"], d["placed"], d["reason"]) for d in result["disagreements"]
    } == {("supported", "cpu", "Too wide")}
    assert (tmp_path / "imports").read_text() == "imported\n"
    again = replay(read_record(record), opfit_validators).to_json()
    assert (again["calls"], again["agreed"]) == (20, result["agreed"])
    assert as_json(record, *U55, *vela)[1]["agreed"] == result["agreed"]


@pytest.fixture
def own_call(tmp_path):
    tensor = {"dtype": "int8", "shape": [1, 8]}
    (path := tmp_path / "calls.jsonl").write_text(
        json.dumps({"op": "tflite.RELU", "args": {"input": tensor}})
    )
    return path


@pytest.mark.parametrize(
    "mood, reason",
    [("crash", "killed by SIGSEGV"), ("raise", "RuntimeError: no such block")],
)
def test_a_crash_is_a_label(mood, reason, vela, own_call, monkeypatch):
    monkeypatch.setenv("MOOD", mood)
    (found,) = as_json(own_call, *U55, *vela)[1]["disagreements"]
    assert (found["expected"], found["placed"], found["reason"]) == (
        "supported",
        "error",
        reason,
    )


@pytest.mark.parametrize("mood, limit", [("spin", "1 s"), ("hoard", "4096 MiB")])
def test_a_limit_on_time_or_memory_is_no_label(
    mood, limit, vela, own_call, monkeypatch
):
    monkeypatch.setenv("MOOD", mood)
    done = probe(own_call, *U55, *vela, "--timeout", 1)
    assert done.exit_code == 2
    assert f"no call got a label: no answer within {limit}" in done.stderr


def test_a_bad_call_is_named_by_its_line(command, own_call):
    own_call.write_text(own_call.read_text() + '\n{"op": "tflite.RELU"}\n')
    done = probe(own_call, *U55, *command("'npu'"))
    assert done.exit_code == 2 and "calls.jsonl:2" in done.stderr
