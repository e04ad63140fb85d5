"""What a compiler reads off tensors, rules for every operator, and a breach's effect."""

from pathlib import Path

import pytest
import spec_support
from c_driver import Driver
from judges import disagreements
from spec_support import Chip, faults, one_operator, tensor

from opfit_codegen.lint import lint
from opfit_codegen.lower.compile import compile_text
from opfit_codegen.search.search import find_vectors
from opfit_codegen.syntax.parse import SourceFile, parse

SPEC = Path(spec_support.__file__).with_name("quantized_chip.op").read_text()
PLAIN = {
    "constant": False,
    "quantized": True,
    "per_axis": False,
    "zero_point": 0,
    "scale": 0.5,
}


def quantized(*shape, **changes):
    return tensor(*shape, **PLAIN | changes)


@pytest.fixture(scope="module")
def chip(tmp_path_factory):
    return Chip(tmp_path_factory.mktemp("spec") / "chip", SPEC)


def found(result):
    return {f.rule.rpartition(".")[2]: (f.verdict, f.effect) for f in result.findings}


def test_traits_are_unknown_until_stated(chip):
    assert chip(input=quantized(8), outputs=[PLAIN]).verdict == "supported"
    assert found(chip(input=quantized(8))) == {
        "quantized": ("undecided", "cpu"),
        "scale": ("undecided", "error"),
    }


def test_a_finding_tells_a_failed_compile_from_a_fallback(chip):
    odd = quantized(8, scale=0.25, zero_point=-1)
    result = chip(input=odd, activation="TANH", outputs=[PLAIN])
    assert found(result) == {
        "scale": ("unsupported", "error"),
        "zero_point": ("unsupported", "cpu"),
        "activation": ("unsupported", "error"),
    }
    assert result.to_json()["findings"][0]["effect"] == "error"


def test_annotations_on_a_when_hold_for_its_branch_alone(chip):
    rules = {rule.name: (rule.basis, rule.effect) for rule in chip.program.rules}
    assert rules["weights"] == ("reading", "cpu")
    assert rules["activation"] == ("documented", "error")


def test_a_rule_on_every_tensor_names_the_one_that_breaks_it(chip):
    result = chip(input=quantized(8), other=quantized(1, 1, 1, 1, 8), outputs=[PLAIN])
    assert [f.message for f in result.findings] == [
        "other.rank is 5; allowed at most 4"
    ]


def test_generic_limits_spare_their_exceptions_and_give_way_to_an_heir():
    heir = 'target heir "Heir" extends chip {} limits * on heir { require own: 0 > 1 }'
    chip, heir = (
        {p.name: {rule.name for rule in p.rules} for p in target.programs}
        for target in compile_text(SPEC + heir)
    )
    assert [name for name in chip if "per_axis" in chip[name]] == ["op", "join"]
    assert all("rank" in rules for rules in chip.values())
    assert all("own" in rules and "rank" not in rules for rules in heir.values())


def test_generic_limits_spare_an_operator_that_is_refused():
    (chip,) = compile_text(SPEC + 'limits join on chip { refuse all "Never." }')
    assert "rank" not in {rule.name for rule in chip.programs[1].rules}


@pytest.mark.parametrize("maps", ["{a, y}", "call.outputs + {a}"])
def test_an_operator_may_name_the_tensors_that_generic_limits_fold(tmp_path, maps):
    text = one_operator(
        "a: tensor, b: tensor",
        "",
        f"returns y = tensor(a.shape) let maps = {maps}",
        "limits * on chip { require rank: all(t.rank < 2 for t in maps) }",
    )
    chip = Chip(tmp_path / "chip", text)
    assert chip(a=tensor(1), b=tensor(1, 1)).verdict == "supported"
    assert "y.rank is 2" in chip(a=tensor(1, 1), b=tensor(1)).findings[0].message


@pytest.mark.parametrize(
    ("fold", "alone", "both"), [("sum", 2, 3), ("min", 2, 1), ("max", 2, 2)]
)
def test_folds_skip_absent_tensors(tmp_path, fold, alone, both):
    rule = f"require n: {fold}(t.rank for t in {{a, b}}) == n"
    chip = Chip(tmp_path / "chip", one_operator("n: int, a: tensor, b: tensor?", rule))
    assert chip(n=alone, a=tensor(1, 1)).verdict == "supported"
    assert chip(n=both, a=tensor(1, 1), b=tensor(1)).verdict == "supported"


def test_a_target_carries_its_evidence(chip):
    target = chip.validators.get_target("chip-mini")
    assert (
        target.evidence
        == "Agrees with toy-cc 1.2 (-O2) on 1,999 of 2,000 vectors (99.9%)."
    )
    assert target.link("Toy Report: Op") == "https://example.com/report"
    assert target.link("Toy Report 2") == ""
    assert target.format_notes == (("onnx", "Export at opset 13."),)


def test_a_target_without_a_fallback_fails_on_every_breach(tmp_path):
    text = one_operator("n: int", "require n: n > 0").replace(
        '"Chip" {}', '"Chip" { fails }'
    )
    chip = Chip(tmp_path / "chip", text)
    assert chip(n=0).findings[0].effect == "error"
    unlisted = chip.validators.validate({"target": "chip", "op": "other"})
    assert unlisted.findings[0].effect == "error"


@pytest.mark.parametrize(
    "name", ["fails", "except", "of", "agrees", "compiler", "call", "page", "use"]
)
def test_new_words_are_still_names(tmp_path, name):
    rules = f"let top = {name} require {name}: 3 in 1..{name}; 3 in 1 .. {name}; 3 in 1..\n top"
    chip = Chip(tmp_path / "chip", one_operator(f"{name}: int", rules))
    assert [chip(**{name: n}).verdict for n in (2, 3)] == ["unsupported", "supported"]


def test_an_open_range_may_stand_before_a_block(tmp_path):
    text = one_operator("n: int", "when n in 5.. { require n: n in {6, 9..} }")
    chip = Chip(tmp_path / "chip", text)
    assert [n for n in range(4, 11) if chip(n=n).findings] == [5, 7, 8]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('target t "T" { agrees 1 of 2 }', "needs a `compiler`"),
        ('target t "T" { compiler c "1" agrees 3 of 2 }', "how many agreed"),
        ('target t "T" { called u } target u "U" {}', "two targets are called u"),
        ("let N = 3 operator op(x: N) {}", "no set of words"),
        ('target t "T" {} limits * except nope on t {}', "unknown operator 'nope'"),
        (one_operator("x: tensor", "require r: len(call.inputs) > 0"), "this is a set"),
    ],
)
def test_misuse_is_a_located_fault(text, message):
    assert message in faults(text)[0]


@pytest.mark.parametrize(
    "stated", [{"constant": 1}, {"zero_point": 0.5}, {"scale": True}]
)
def test_a_trait_of_the_wrong_kind_is_refused(chip, stated):
    with pytest.raises(
        chip.validators.CallError, match=f"{next(iter(stated))} must be"
    ):
        chip(input=tensor(8, **stated))


def test_vectors_break_every_rule_and_all_back_ends_agree_on_them(chip):
    targets = compile_text(SPEC)
    calls = []
    for program in targets[0].programs:
        vectors = find_vectors((program, "int8"))["vectors"]
        assert vectors[0]["expect"] == "supported"
        broken = {rule for vector in vectors for rule in vector["breaks"]}
        assert broken >= {rule.id for rule in program.rules if rule.kind == "require"}
        head = {"target": "chip", "op": program.name}
        calls += [(program, head | vector) for vector in vectors]
    wrong, verdicts = disagreements(Driver(targets), calls, chip.validators)
    assert not wrong
    assert set(verdicts) == {"supported", "unsupported", "undecided"}


def test_lint_reasons_about_traits():
    def kinds(text):
        return [
            f.kind for f in lint([parse(SourceFile("a.op", "a.op", text))]).findings
        ]

    assert kinds(SPEC) == []
    clash = "limits op on chip { require clash: input.scale < output.scale }"
    assert kinds(SPEC + clash) == ["unsatisfiable"]
