import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from spec_support import tensor

from opfit.cli import main
from opfit_validators import TARGETS, CallError, Tensor, get_target, s100, validate


def conv(kernel=3, batch=1, **more):
    args = {"input": tensor(batch, 3, 64, 64), "weight": tensor(8, 3, kernel, kernel)}
    return {
        "target": "s100",
        "op": "torch.nn.Conv2d",
        "args": args | more.pop("args", {}),
        **more,
    }


def run(text, *options):
    return CliRunner().invoke(main, ["validate", *options, "-"], text)


def verdicts(result):
    return [json.loads(line)["verdict"] for line in result.stdout.splitlines()]


def test_the_python_interface():
    x, w = Tensor("int8", (1, 3, 224, 224)), Tensor("int8", (64, 3, 32, 32))
    result = s100.conv2d(x, w, stride=(2, 2))
    assert result.verdict == "unsupported"
    assert [(f.rule, f.basis) for f in result.findings] == [
        ("s100.conv2d.kernel", "documented")
    ]
    assert result.findings[0].message.startswith(
        "kernel height KH is 32; allowed 1..31"
    )
    assert result.outputs == [Tensor(None, (1, 64, 97, 97))]
    wide = Tensor("int8", (9000, 3, 1, 1))
    assert s100.conv2d(x, wide).verdict == "undecided"
    last = s100.conv2d(x, wide, outputs=[Tensor("int32")], facts={"last_conv": True})
    assert (last.verdict, last.outputs[0].dtype) == ("supported", "int32")
    with pytest.raises(
        CallError, match="'stride' must be an integer or a list of integers"
    ):
        s100.conv2d(x, w, stride=(1.5, 1))


@pytest.mark.parametrize(
    ("calls", "status"),
    [
        ([conv()], 0),
        ([conv(), conv(32), conv(batch="n")], 1),
        ([conv(), conv(batch="n")], 3),
        ([conv(op="torch.sort", args={"anything": "goes"})], 3),
        ([conv(32), conv(target="s10")], 2),
    ],
)
def test_exit_status(calls, status):
    assert run("\n".join(map(json.dumps, calls))).exit_code == status


def test_a_json_line_is_the_results_json(cases):
    odd = [conv(32, "größe", id=label) for label in ('a"\n\ud800', 7, None, [1.5, {}])]
    calls = [*odd, conv(batch=None), conv(op='törch."sort'), *cases]
    lines = run("\n".join(map(json.dumps, calls)), "--format", "json").stdout
    assert lines.splitlines() == [
        json.dumps({"id": call.get("id"), **validate(call).to_json()}) for call in calls
    ]


@pytest.mark.parametrize(
    "value",
    [
        "1e999",
        "-0.0",
        "NaN",
        "-Infinity",
        "0.1e1",
        "9" * 30,
        '"\\ud800"',
        "[" * 300 + "]" * 300,
    ],
)
def test_a_line_is_read_as_the_json_module_reads_it(value):
    line = f'{{"id": {value}, {json.dumps(conv())[1:]}\n'
    printed = run(line * 2, "--format", "json").stdout.splitlines()[1]
    assert printed.startswith(f'{{"id": {json.dumps(json.loads(value))}, "verdict"')


def test_json_output():
    line = json.loads(run(json.dumps(conv(32, id="a")), "--format", "json").stdout)
    assert (line["id"], line["verdict"]) == ("a", "unsupported")
    assert line["outputs"] == [{"dtype": None, "shape": [1, 8, 33, 33], "format": None}]
    assert {"rule", "verdict", "message", "basis"} <= set(line["findings"][0])


CALLS = [conv(id="卷积"), conv(32)]
LINES = "\n".join(json.dumps(call, ensure_ascii=False) for call in CALLS)


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\ufeff" + LINES + "\n",
        LINES.replace("\n", "\r\n\r\n\t"),
        "\n\n\n\n" + LINES,
        json.dumps(CALLS),
        json.dumps(CALLS, indent="\t"),
        "[\n" + LINES.replace("\n", ",\n") + "\n]",
        "\n".join(json.dumps(call, indent=2) for call in CALLS),
    ],
)
def test_any_layout_gives_the_same_result(text):
    assert verdicts(run(text.encode(), "--format", "json")) == [
        "supported",
        "unsupported",
    ]


@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_bad_line_is_located_and_the_rest_are_judged(position):
    lines = LINES.split("\n")
    lines.insert(position, '{"target": "s100", "op": ')
    result = run("\n".join(lines), "--format", "json")
    assert (result.exit_code, verdicts(result)) == (2, ["supported", "unsupported"])
    assert f"<stdin>:{position + 1}: error: not JSON" in result.stderr


def test_a_bad_call_in_a_list_is_located():
    text = json.dumps([conv(), conv(target="nope")], indent=1)
    line = text.split("\n").index(" {", 2) + 1
    assert f"<stdin>:{line}: error: unknown target 'nope'" in run(text).stderr


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (conv(args={"strides": 2}), "did you mean 'stride'?"),
        (conv(facts={"lastconv": True}), "did you mean 'last_conv'?"),
        (conv(fact={"last_conv": True}), "did you mean 'facts'?"),
        (conv(facts={"last_conv": "yes"}), "must be true or false"),
        (conv(target="S100"), "did you mean 's100'?"),
        (conv(args={"input": tensor(1, dtype="in8")}), "did you mean 'int8'?"),
        (conv(args={"input": {"dtype": "int8", "shap": [1]}}), "did you mean 'shape'?"),
        (conv(args={"input": {"dtype": "int8"}}), "has no shape"),
        (conv(args={"input": tensor(*[1] * 65)}), "at most 64"),
        (conv(args={"weight": None}), "'weight' is missing"),
        (conv(args={"groups": 1.5}), "must be an integer"),
        (conv(args={"groups": True}), "must be an integer"),
        (conv(args={"groups": 2**70}), "64 bits"),
        (conv(batch=-1), 'write a name such as "batch", or null'),
        (conv(batch="224"), "without quotes"),
        (conv(batch=True), "write an integer"),
        (conv(outputs={"dtype": "int8"}), "must be a list"),
        ({"op": "relu"}, "no 'target'"),
        (7, "must be a JSON object"),
        ([], "holds no call"),
    ],
)
def test_an_input_error_says_what_to_write(call, message):
    result = run(json.dumps(call))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "<stdin>:1: error: " in result.stderr
    assert message in result.stderr


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n", "holds no call"),
        (LINES.encode("utf-16"), "not UTF-8"),
        (b'{"op": "a", "op": "b"}', "given twice"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=["empty", "utf-16", "repeated key", "deep"],
)
def test_an_unreadable_file_is_an_error(data, message):
    result = run(data)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_misspelt_operator_is_unlisted_with_the_nearest_name():
    result = validate(conv(op="torch.nn.conv2D"))
    assert result.verdict == "unlisted"
    assert "nearest listed name is torch.nn.Conv2d" in result.findings[0].message


def test_control_characters_never_reach_the_terminal():
    result = run(json.dumps(conv(batch="\x1b[2J", id="\x1b]0;x\x07[bold]")))
    assert "\\x1b]0;x\\x07[bold]" in result.stdout
    assert "unknown (\\x1b[2J)" in result.stdout


def test_any_locale(tmp_path):
    file = tmp_path / "调用.jsonl"
    file.write_text(LINES, "utf-8")
    ascii_only = {
        **os.environ,
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
    }
    for encoding in ("ascii", "latin-1"):
        done = subprocess.run(
            [sys.executable, "-m", "opfit", "validate", file],
            env=ascii_only | {"PYTHONIOENCODING": encoding},
            capture_output=True,
        )
        assert (done.returncode, done.stdout.count(b"supported: ")) == (
            1,
            2,
        ), done.stderr


def test_a_closed_pipe_ends_quietly(tmp_path):
    file = tmp_path / "many.jsonl"
    file.write_text((LINES + "\n") * 2000, "utf-8")
    command = [sys.executable, "-m", "opfit", "validate", "--format", "json", file]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_judging_a_call_imports_no_compiler():
    command = [sys.executable, "-X", "importtime", "-m", "opfit", "validate", "-"]
    done = subprocess.run(command, input=LINES, capture_output=True, encoding="utf-8")
    imported = {
        line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()
    }
    assert "click" in imported
    assert not imported & {"lark", "jinja2", "black", "z3", "pydantic", "rich", "torch"}


SCALARS = st.none() | st.booleans() | st.integers(-3, 9) | st.integers() | st.floats()
JSON = st.recursive(
    SCALARS | st.sampled_from(["int8", "same", "n", "1:", "...", "", "NCDHW"]),
    lambda inner: st.lists(inner, max_size=5)
    | st.dictionaries(
        st.sampled_from(["dtype", "shape", "format", "range", "last_conv"]), inner
    ),
    max_leaves=8,
)


@settings(max_examples=600)
@given(data=st.data())
def test_no_json_gives_a_traceback(cases, data):
    call = dict(data.draw(st.sampled_from(cases[::3])))
    call["args"] = dict(call["args"])
    place = data.draw(st.sampled_from([call, call["args"], call["args"]]))
    place[data.draw(st.sampled_from([*place, "facts"]))] = data.draw(JSON)
    result = run(json.dumps(call))
    assert result.exception is None or isinstance(result.exception, SystemExit)
    assert bool(result.stdout) == (result.exit_code != 2)


def test_targets_and_explain():
    runner = CliRunner()
    listed = runner.invoke(main, ["targets"]).stdout
    assert all(name in listed for name in TARGETS)
    page = runner.invoke(
        main, ["explain", "torch.nn.Conv2d", "--target", "s100"]
    ).stdout
    assert all(
        rule.id in page for rule in get_target("s100").names["conv2d"][0].rules.values()
    )
    assert "KH, KW in 1..31" in page
    assert (
        "horizon.nn.Acos"
        in runner.invoke(main, ["explain", "torch.acos", "-t", "s100"]).stdout
    )
    missed = runner.invoke(main, ["explain", "torch.nn.Conv2", "-t", "s100"])
    assert (missed.exit_code, "did you mean 'torch.nn.Conv2d'?" in missed.stderr) == (
        2,
        True,
    )


@pytest.mark.parametrize("bad", [0, 1, 2])
def test_a_line_in_another_encoding_stops_no_other(bad):
    line = json.dumps(CALLS[0], ensure_ascii=False)
    result = run(
        b"\n".join(line.encode("gbk" if n == bad else "utf-8") for n in range(3)),
        "--format",
        "json",
    )
    assert (result.exit_code, verdicts(result)) == (2, ["supported"] * 2)
    assert f":{bad + 1}: error: this line is not UTF-8" in result.stderr


@pytest.mark.parametrize(
    ("dtype", "words"),
    [
        ("float32", "float fp32 F32 torch.float np.float32 TensorProto.FLOAT"),
        ("float16", "half fp16 FP16 torch.half"),
        ("int8", "INT8 torch.int8 s8 i8 qint8"),
        ("int64", "long torch.long"),
    ],
)
def test_a_dtype_is_read_as_people_type_it(dtype, words):
    for word in words.split():
        assert Tensor(word, [1]) == Tensor(dtype, [1])
        args = {"input": tensor(1), "dtype": word}
        result = validate({"target": "s100", "op": "torch.Tensor.to", "args": args})
        assert result.outputs[0].dtype == dtype


@pytest.mark.parametrize(
    "text",
    [
        "1x9000",
        "1,9000",
        "1 9000",
        "1*9000",
        "[1, 9000]",
        "(9000,)",
        "1×9000",
        "Nx3xHxW",
    ]
    + ["batch, 9000", "?x9000", "9000.0", "9e3", "9k", "9_000", "9,000"],
)
def test_a_number_or_shape_as_text_is_no_name(text):
    with pytest.raises(CallError, match="text"):
        Tensor("int8", [text])


@pytest.mark.parametrize(
    "name",
    ["?", "N", "x1", "idx0", "2*x", "Max(1, n)", "x[0]", "批次1", "Conv1x1_dim_0"],
)
def test_a_name_may_hold_digits_and_signs(name):
    assert Tensor("int8", [name]).shape == (name,)
