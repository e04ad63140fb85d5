import pytest
from spec_support import one_operator

from opfit_codegen.diff.alike import rules_alike
from opfit_codegen.diff.pair import join
from opfit_codegen.lower.compile import compile_text

PAIRS = "require r: all(any({} < {} for b in x.shape) for a in x.shape)"


@pytest.mark.parametrize(
    ("old", "new", "alike"),
    [
        ("let n = H * W  require r: n <= 8", "require other: H * W <= 8", True),
        ("let n = H * W  require r: n <= 8", "let n = H + W  require r: n <= 8", False),
        ("require r: H <= 8", "require r: W <= 8", False),
        ("require r: H <= 8", "when k == 1 { require r: H <= 8 }", False),
        (PAIRS.format("a", "b"), PAIRS.format("a", "b"), True),
        (PAIRS.format("a", "b"), PAIRS.format("b", "a"), False),
    ],
)
def test_rules_are_alike_by_what_their_names_stand_for(old, new, alike):
    a, b = (
        compile_text(one_operator("x: tensor[H, W], k: int = 1", limits=limits))[0]
        for limits in (old, new)
    )
    _, *sides = join(a.programs[0], b.programs[0])
    assert ("r" in rules_alike(*sides)[0]) == alike
