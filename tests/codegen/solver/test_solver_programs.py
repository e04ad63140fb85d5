"""The solver's view of whole programs, against the interpreter's."""

import random

import pytest

from opfit_codegen.ir.interpret import judge
from opfit_codegen.lower.compile import compile_text
from opfit_codegen.solver import (
    Bounds,
    Session,
    SymbolicCall,
    Translation,
    assignment_of,
    negate,
    structure_of,
)
from opfit_vectors import s100

SPEC = """
document manual "Manual"
target toy "Toy" { coverage complete  precisions int8 }
operator squash(input: tensor, dim: int, mode: "sum" | "max" = "sum") "Drops an axis." {
    valid dim: dim in 0..input.rank - 1
    returns output = tensor([n for i, n in enumerate(input.shape) if i != dim])
    example(input = tensor([2, 3]), dim = 0)
}
limits squash on toy from manual "1" {
    fact last: bool "whether nothing follows"
    require rest: sum(output.shape) <= (20 if last else 10)
    require deep: input.rank <= 3
    require implied: dim <= 2
}
"""


@pytest.fixture(scope="module")
def squash():
    return compile_text(SPEC)[0].programs[0]


def solve(call, *conditions, **options):
    return Session(call, *conditions).check(**options)


def reported(program, outcomes, field):
    return tuple(
        r.id for r in program.rules if getattr(outcomes[r.name], field) is True
    )


def test_a_pinned_call_folds_to_the_interpreters_judgement(targets):
    programs = {p.name: p for t in targets if t.name == "s100" for p in t.programs}
    for call in random.Random(0).sample(list(s100.vectors()), 600):
        program = programs[call["op"]]
        pinned = SymbolicCall([program], Bounds(), assignment_of(program, call))
        outcomes = Translation(program, pinned).rules
        judgement = judge(program, call)
        assert reported(program, outcomes, "broken") == judgement.broken, call
        assert reported(program, outcomes, "undecided") == judgement.undecided, call


@pytest.mark.parametrize("op", ["conv2d", "gather", "mean", "cat", "matmul", "getitem"])
def test_the_open_structure_forces_the_same_judgement(targets, op):
    (program,) = (
        p for t in targets for p in t.programs if (t.name, p.name) == ("s100", op)
    )
    calls = [c for c in s100.vectors(op) if len(assignment_of(program, c)) < 40]
    calls = random.Random(0).sample(calls, min(len(calls), 12))
    slots = [assignment_of(program, call) for call in calls]
    symbolic = SymbolicCall([program], Bounds().holding(slots))
    outcomes = Translation(program, symbolic).rules
    session = Session(symbolic)
    for call, values in zip(calls, slots, strict=True):
        pins = [
            symbolic.slot_is(*s) for s in values.items() if s[0] in symbolic.variables
        ]
        assert session.check(*pins).status == "sat"
        for rule in program.rules:
            broken = outcomes[rule.name].broken
            wrong = negate(broken) if rule.id in call["breaks"] else broken
            assert session.check(*pins, wrong).status == "unsat", (rule.id, call)


def test_the_open_structure_reaches_what_the_examples_cannot(squash):
    answers = []
    for structure in (structure_of(squash, {"args": squash.examples[0]}), {}):
        call = SymbolicCall([squash], Bounds(), structure)
        meaning = Translation(squash, call)
        answers.append(solve(call, meaning.well_formed, meaning.rules["deep"].broken))
    assert [answer.status for answer in answers] == ["unsat", "sat"]
    assert "toy.squash.deep" in judge(squash, answers[1].call).broken


def test_a_rule_hangs_only_where_its_fact_is_left_out(squash):
    call = SymbolicCall([squash], Bounds())
    undecided = Translation(squash, call).rules["rest"].undecided
    assert judge(squash, solve(call, undecided).call).undecided == ("toy.squash.rest",)
    assert solve(call, undecided, call.slot_is("#facts.last", True)).status == "unsat"


def test_a_core_names_the_rules_that_imply_another(squash):
    call = SymbolicCall([squash], Bounds())
    rules = Translation(squash, call).rules
    session = Session(call, rules["implied"].failed)
    names = ("valid.dim", "deep", "valid.mode")
    session.define({name: negate(rules[name].failed) for name in names})
    assert session.check(assuming=names).core == ("valid.dim", "deep")
    assert session.check(assuming=names[1:]).status == "sat"


def test_a_supposition_holds_until_the_next(squash):
    call = SymbolicCall([squash], Bounds())
    deep, session = Translation(squash, call).rules["deep"].failed, Session(call)
    session.suppose(negate(deep))
    assert [session.check(deep).status for _ in "ab"] == ["unsat", "unsat"]
    session.suppose(deep)
    assert session.check(deep).status == "sat"


def test_too_little_effort_is_unknown(squash):
    call = SymbolicCall([squash], Bounds())
    broken = Translation(squash, call).rules["rest"].broken
    assert solve(call, broken, effort=10).status == "unknown"
