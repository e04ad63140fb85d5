"""The search for edge vectors, on specs small enough to know the right answers."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from opfit_codegen.base.cache import Cache
from opfit_codegen.base.diagnostics import SpecError
from opfit_codegen.base.workers import Workers
from opfit_codegen.ir.interpret import judge
from opfit_codegen.lower.compile import compile_text
from opfit_codegen.search import edge_vectors

SPEC = """
document manual "Manual"
target toy "Toy" { coverage complete  precisions int8 }
operator blur(
    input: tensor[B?, C, H, W],
    bias: tensor[C]?,
    window: int | ints[KH, KW] = 3,
    mode: "mean" | "median" = "mean",
    gain: real = 1.0,
) "Smooths each channel." {
    valid fits: KH in 1..H; KW in 1..W
    returns output = tensor([B?, C, H - KH + 1, W - KW + 1])
    example(input = tensor([1, 4000, 32, 32]), bias = tensor([4000]))
}
limits blur on toy from manual "4" {
    fact last: bool "whether nothing follows"
    require types: (input.dtype, bias.dtype) in {(int8, {int16, int32}), (float16, float32)}
    require window: KH, KW in 1..7
    require channels: C <= (1024 if last else 256)
    require sides: H, W <= 500
    require area: H * W <= 65536
    require gain: gain <= 2.5
    require values: input.max <= 100
    when mode == "median" { silent median "The manual doesn't say." }
}
operator join(parts: tensors, order: ints) "Has no example." {
    valid some: len(parts) >= 1
    returns output = tensor(parts[0].shape)
}
limits join on toy from manual "5" {
    require count: len(parts) <= 100
    require rank: all(part.rank <= 9 for part in parts)
    require order: len(order) <= 20
}
"""


def search(text, folder):
    found = edge_vectors(compile_text(text), Workers(cache=Cache(folder)))
    return {names: edges.vectors for names, edges in found.items()}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return search(SPEC, tmp_path_factory.mktemp("cache"))


def seen(vectors, breaks, read):
    expect = "unsupported" if breaks else "supported"
    wanted = [v for v in vectors if (v["expect"], v["breaks"]) == (expect, breaks)]
    return {read(vector["args"]) for vector in wanted}


def test_the_first_call_is_supported_though_the_example_is_not(found):
    first = found["toy", "blur"][0]
    assert first["expect"] == "supported"
    assert first["args"]["input"]["shape"] in ([1, 256, 32, 32], [1, 1024, 32, 32])
    assert found["toy", "join"][0]["expect"] == "supported"


def test_each_branch_of_a_bound_has_both_its_edges(found):
    labels = {
        (v["args"]["input"]["shape"][-3], v.get("facts", {}).get("last"), v["expect"])
        for v in found["toy", "blur"]
        if "/channels/" in v["id"] or v["expect"] == "supported"
    }
    assert {(256, False, "supported"), (257, False, "unsupported")} <= labels
    assert {(1024, True, "supported"), (1025, True, "unsupported")} <= labels
    assert any(last is None and expect == "undecided" for _, last, expect in labels)


def test_a_product_is_met_exactly_or_passed_by_little(found):
    def area(args):
        return args["input"]["shape"][-1] * args["input"]["shape"][-2]

    vectors = found["toy", "blur"]
    assert 65536 in seen(vectors, [], area)
    # 65537 is prime, so it needs a side above 500.
    assert 65537 in seen(vectors, ["toy.blur.sides", "toy.blur.area"], area)
    assert 65537 < min(seen(vectors, ["toy.blur.area"], area)) <= 65536 + 16


def test_each_cell_of_a_table_is_used(found):
    def pair(args):
        return args["input"]["dtype"], args.get("bias", {}).get("dtype")

    rows = {("int8", "int16"), ("int8", "int32"), ("float16", "float32")}
    assert rows <= seen(found["toy", "blur"], [], pair)
    assert seen(found["toy", "blur"], ["toy.blur.types"], pair)


def test_a_real_bound_is_touched(found):
    assert 2.5 in seen(found["toy", "blur"], [], lambda args: args.get("gain"))


@pytest.mark.parametrize(
    ("rule", "limit", "read"),
    [
        ("count", 100, lambda args: len(args["parts"])),
        ("rank", 9, lambda args: max(len(part["shape"]) for part in args["parts"])),
        ("order", 20, lambda args: len(args["order"])),
    ],
)
def test_lengths_beyond_the_solvers_bounds_are_reached(found, rule, limit, read):
    assert limit in seen(found["toy", "join"], [], read)
    assert limit + 1 in seen(found["toy", "join"], [f"toy.join.{rule}"], read)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1..7", "1..6"),
        ("1..7", "1..8"),
        ("1..7", "2..7"),
        ("else 256", "else 257"),
        ("(1024 if", "(1023 if"),
        ("<= 65536", "<= 65537"),
        ("<= 65536", "< 65536"),
        ("<= 2.5", "< 2.5"),
        ("max <= 100", "max <= 101"),
        ("{int16, int32}", "int32"),
        (", (float16, float32)", ""),
        ('mode == "median"', 'mode == "mean"'),
        ("KW in 1..W", "KW in 1..W + 1"),
    ],
)
def test_an_edit_of_the_specs_text_is_noticed(found, old, new):
    assert SPEC.count(old) == 1
    (program,) = (
        p for p in compile_text(SPEC.replace(old, new))[0].programs if p.name == "blur"
    )
    judgements = ((judge(program, v), v) for v in found["toy", "blur"])
    assert any(
        (j.verdict, list(j.broken)) != (v["expect"], v["breaks"]) for j, v in judgements
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [("C + pad", "C - pad"), ("// step", "* step"), ("; shift is none", "")],
)
def test_an_operand_that_the_example_leaves_idle_is_put_to_use(old, new, tmp_path):
    text = """
    target toy "Toy" {}
    operator op(x: tensor[C], pad: int = 0, step: int = 1, gain: int?, shift: int?) {
        valid step: step >= 1
        example(x = tensor([4]))
    }
    limits op on toy {
        require size: (C + pad) // step <= 100
        require plain: gain is none; shift is none
    }
    """
    (wrong,) = compile_text(text.replace(old, new))[0].programs
    vectors = search(text, tmp_path)["toy", "op"]
    assert any(list(judge(wrong, v).broken) != v["breaks"] for v in vectors)


def test_hard_operators_get_vectors_without_their_examples(targets, tmp_path):
    (s100,) = (target for target in targets if target.name == "s100")
    (ascend,) = (target for target in targets if target.name == "ascend-a2")
    names = ("conv3dv2", "getitem", "split")
    programs = [p for p in s100.programs + ascend.programs if p.name in names]
    bare = tuple(replace(program, examples=()) for program in programs)
    found = edge_vectors([replace(s100, programs=bare)], Workers(cache=Cache(tmp_path)))
    assert [e.vectors[0]["expect"] for e in found.values()] == ["supported"] * 3


def test_another_process_finds_the_same_vectors(found, tmp_path):
    """It has another hash seed, and has not searched the first operator before."""
    script = """
import json, sys
from dataclasses import replace
from opfit_codegen.lower.compile import compile_text
from opfit_codegen.base.workers import Workers
from opfit_codegen.search import edge_vectors
(target,) = compile_text(sys.stdin.read())
found = edge_vectors([replace(target, programs=target.programs[::-1])], Workers())
print(json.dumps([found["toy", "blur"].vectors, found["toy", "join"].vectors]))
"""
    env = {"PYTHONHASHSEED": "7", "OPFIT_CACHE": str(tmp_path)}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], input=SPEC, env=env, text=True
    )
    assert json.loads(printed) == [found["toy", "blur"], found["toy", "join"]]


def large(limits):
    return f"""
    target toy "Toy" {{}}
    operator op(x: tensor[C], a: int = 1) {{}}
    limits op on toy {{ {limits} }}
    """


def table(rows, names=("pair",)):
    cells = ", ".join(f"({n}, {n}..{n + 9})" for n in range(1, rows + 1))
    return large(" ".join(f"require {n}: (a, C) in {{{cells}}}" for n in names))


def words(count):
    members = ", ".join(f'"w{n}"' for n in range(count))
    return f"""
    target toy "Toy" {{}}
    operator op(mode: text) {{}}
    limits op on toy {{ require mode: mode in {{{members}}} }}
    """


def doubling(depth):
    step = "let v{1} = (v{0} and a != {0}) or (not v{0} and a == 10{0})\n"
    lets = "".join(step.format(n, n + 1) for n in range(depth))
    return large(f"let v0 = C <= 5\n{lets}require last: v{depth}")


def test_each_row_of_a_long_table_has_its_edges(tmp_path):
    vectors = search(table(40), tmp_path)["toy", "op"]

    def pair(args):
        return args.get("a", 1), args["x"]["shape"][0]

    rows = range(1, 41)
    assert seen(vectors, [], pair) >= {(n, n + d) for n in rows for d in (0, 9)}
    past = {(n, n + d) for n in rows for d in (-1, 10)}
    assert seen(vectors, ["toy.op.pair"], pair) >= past


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            table(300, "pqr"),
            "2,70. comparisons on toy, and vectors are found for at most 2,500",
        ),
        (large(" ".join(f"require r{n}: C != {n}" for n in range(301))), "at most 300"),
        (words(3000), "3,000 comparisons"),
        (doubling(12), "12,287 comparisons"),
        (doubling(24), "50,331,647 comparisons"),
    ],
    ids=["rows", "rules", "members", "names", "more names"],
)
def test_an_operator_past_the_limits_is_refused(text, message, tmp_path):
    with pytest.raises(SpecError, match=message):
        search(text, tmp_path)
