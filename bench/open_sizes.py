"""Times the check of a model with two open dimensions against the same with fixed sizes.

Usage: python bench/open_sizes.py [ROUNDS]. Each model has 5,000 nodes, and each figure is
the least CPU time over the rounds, without start-up.
"""

import sys
import time

import onnx

import opfit

CONVOLUTIONS = """
    a# = Conv<pads=[1,1,1,1]>(x#, kernel)  b# = Relu(a#)
    c# = Conv<pads=[1,1,1,1]>(b#, kernel)  d# = Add(c#, x#)  x@ = Relu(d#)
"""
# Each block enlarges the image, so that no two have the same sizes or formulas for them.
GROWING = """
    a# = Conv<pads=[2,2,2,2]>(x#, kernel)  b# = Relu(a#)
    c# = Conv<pads=[1,1,1,1]>(b#, kernel)  d# = Add(c#, a#)  x@ = Relu(d#)
"""
ATTENTION = """
    s# = Shape<end=2>(x#)  split# = Concat<axis=0>(s#, heads)  whole# = Shape(x#)
    f# = Reshape(x#, rows)  p# = MatMul(f#, matrix)  h# = Reshape(p#, split#)
    q# = Transpose<perm=[0,2,1,3]>(h#)  k# = Transpose<perm=[0,2,3,1]>(h#)
    m# = MatMul(q#, k#)  w# = Softmax(m#)  v# = MatMul(w#, q#)
    t# = Transpose<perm=[0,2,1,3]>(v#)  r# = Reshape(t#, whole#)  x@ = Add(r#, x#)
"""
MODELS = {
    "convolutions": ("1,16,m,n", CONVOLUTIONS, 5),
    "growing": ("1,16,m,n", GROWING, 5),
    "attention": ("m,n,64", ATTENTION, 14),
}


def built(shape: str, block: str, length: int) -> onnx.ModelProto:
    count = 5000 // length
    body = "".join(
        block.replace("#", str(n)).replace("@", str(n + 1)) for n in range(count)
    )
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 17]> g (float[{shape}] x0) => (x{count})'
        f" <int64[2] heads = {{4, -1}}, int64[2] rows = {{-1, 64}}> {{ {body} }}"
    )
    model.graph.initializer.add(name="kernel", data_type=1, dims=[16, 16, 3, 3])
    model.graph.initializer.add(name="matrix", data_type=1, dims=[64, 64])
    return model


def seconds(model: onnx.ModelProto, verdict: str, **dims: int) -> float:
    start = time.process_time()
    report = opfit.check(model, target="s100", dims=dims)
    assert report.verdict == verdict, report
    return time.process_time() - start


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 3
    for name, parts in MODELS.items():
        model = built(*parts)
        pairs = [
            (seconds(model, "undecided"), seconds(model, "supported", m=32, n=32))
            for _ in range(rounds)
        ]
        opened, fixed = map(min, zip(*pairs, strict=True))
        print(
            f"{name:14}open {opened:.2f} s / fixed {fixed:.2f} s = {opened / fixed:.2f}"
        )


if __name__ == "__main__":
    main()
