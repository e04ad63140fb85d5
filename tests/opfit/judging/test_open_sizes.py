import pytest
from onnx_graphs import checked, model


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("n <= 1000", "fits if n <= 900; 901 breaks toy.relu.size at r100"),
        # At n = 900 only the second block breaks this, and the spread leaves that out.
        ("n <= 1000; n != 902", "fits if n <= 801; 802 breaks toy.relu.size at r100"),
    ],
)
def test_the_bound_holds_for_each_of_many_sizes(rule, expected, tmp_path):
    (tmp_path / "toy.op").write_text(f"""
        target toy "Toy" {{ coverage complete precisions int8 }}
        limits cat on toy {{}}
        limits relu on toy {{ let n = input.shape[0] require size: {rule} }}
    """)
    block = "c{1} = Concat<axis=0>(r{0}, one)\nr{1} = Relu(c{1})"
    body = "\n".join(block.format(n, n + 1) for n in range(100))
    built = model("float[n] r0, float[1] one", body)
    (finding,) = checked(built, tmp_path, target="toy", spec=tmp_path).findings
    assert finding.message == expected


def test_a_rule_on_multiples_shows_in_one_call_of_many(tmp_path):
    (tmp_path / "toy.op").write_text("""
        target toy "Toy" { coverage complete precisions int8 }
        limits cat on toy {}
        limits relu on toy {
            let n = input.shape[0]
            require size: n <= 34816; n % 2 == 0
        }
    """)
    # The second alone can be odd, and the spread leaves that out.
    copies = [2, 3, *range(4, 70, 2)]
    block = "c{0} = Concat<axis=0>({1})\nr{0} = Relu(c{0})"
    body = "\n".join(block.format(n, ", ".join(["x"] * n)) for n in copies)
    built = model("float[n] x", body)
    (finding,) = checked(built, tmp_path, target="toy", spec=tmp_path).findings
    assert finding.message.startswith("fits at some sizes of n and not at others")
