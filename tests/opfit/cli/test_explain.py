"""`opfit explain` takes each name that a report prints; `opfit targets` gives evidence."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import opfit
from opfit.cli import main
from opfit.dialects import formats_of
from opfit.dialects.counterparts import counterparts
from opfit.dialects.restating import RESTATEMENTS
from opfit.report.glossary import OWN_RULES
from opfit_validators import TARGETS, get_target


def run(arguments):
    result = CliRunner().invoke(main, arguments.split())
    return result.exit_code, " ".join(result.output.split())


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("s100.conv2d.kernel", "KH, KW in 1..31"),
        ("s100.conv2d.kernel", "KH (kernel height)"),
        ("s100.conv2d.kernel", "Link: https://"),
        ("s100.conv2d.kernel -t s100p", "conv2d on s100"),
        ("s100.conv2d", "s100.conv2d.stride"),
        ("s100.hardswish.gate.types", "hardsigmoid"),
        ("s100.unlisted", "no such operator"),
        ("s100.open_dimension", "--dim"),
        ("ConvTranspose -t s100", "s100.conv_transpose1d.kernel"),
        ("onnx.Gemm -t s100", "s100.linear.in_features"),
        ("F.hardswish -t s100", "hardswish on s100"),
        ("Tensor.add_ -t s100", "add on s100"),
        ("fully_quantized -t s100", "Read by: cumsum"),
        ("NonZero -t s100", "NonZero is unlisted on s100"),
        ("CONV_2D -t ethos-u55", "ethos-u55.CONV_2D.types"),
        ("tflite.CUSTOM.SignalRfft -t ethos-u55", "is unlisted on ethos-u55"),
        ("com.microsoft.Attention -t s100", "is unlisted on s100"),
        ("Conv -t rk3588", "Conv on rk3588"),
        ("torch.nn.Conv2d -t rk3588", "as the ONNX nodes"),
        ("torch.Tensor.sort -t s100", "is unlisted on s100"),
    ],
)
def test_a_name_is_explained(arguments, said):
    status, page = run(f"explain {arguments}")
    assert status == 0 and said in page


def test_a_rules_page_leaves_out_the_other_rules():
    assert "stride" not in run("explain s100.conv2d.kernel")[1]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("s100.conv2d.kernal", "did you mean 's100.conv2d.kernel'"),
        ("s100.conv2.kernel", "did you mean 'conv2d'"),
        ("Conv2D -t s100", "lists no operator 'Conv2D'"),
        ("Conv", "Missing option '--target'"),
    ],
)
def test_a_slip_is_refused(arguments, said):
    status, page = run(f"explain {arguments}")
    assert status == 2 and said in page


@pytest.mark.parametrize("name", TARGETS)
def test_a_rule_and_the_names_of_some_operators_on_each_target(name):
    target = get_target(name)
    for listing in target.listings[::10]:
        rule = next(iter(target.names[listing.name][0].rules.values()))
        assert rule.id in run(f"explain {rule.id}")[1]
        for spelling in listing.spellings[:2]:
            assert rule.id in run(f"explain {spelling} -t {name}")[1]


def test_each_rule_id_that_no_spec_states_has_a_text():
    sources = (f.read_text("utf-8") for f in Path(opfit.__file__).parent.rglob("*.py"))
    pattern = r'f"\{[\w.]*target(?:\.name)?\}\.(\w+)"'
    named = {name for source in sources for name in re.findall(pattern, source)}
    assert named | {"unlisted", "undecided"} == set(OWN_RULES)


def test_each_restated_operator_has_a_counterpart():
    targets = map(get_target, TARGETS)
    operators = [
        listing.name
        for target in targets
        if "pytorch" in formats_of(target.names)
        for listing in target.listings
    ]
    assert [op for op in RESTATEMENTS if not counterparts(op, operators)] == []


def test_targets_say_what_their_rules_rest_on():
    spec = Path(__file__).parents[2] / "support" / "measured_chips"
    status, text = run(f"targets --spec {spec}")
    assert status == 0
    assert "Agrees with toy-cc 1.2 on 199 of 200 vectors (99.5%)" in text
    assert "Rests on the vendor's documents alone" in text
    rows = {
        row["target"]: row
        for row in json.loads(run(f"targets --spec {spec} --format json")[1])
    }
    assert rows["paper"]["evidence"]["compiler"] is None
    assert rows["measured"]["evidence"]["compiler"]["version"] == "1.2"
    assert rows["measured"]["evidence"]["agreements"] == [
        {"agreed": 199, "total": 200, "what": "vectors"}
    ]
