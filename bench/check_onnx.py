"""Times `opfit check` against a script that only loads a file and infers its shapes.

Usage: python bench/check_onnx.py [ROUNDS]. Each figure is the least CPU time over the
rounds, in which the two commands take turns, each in a fresh process. Neither command
loads external weights.
"""

import os
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from check_torch import CHECK, JUDGED, cost
from onnx import TensorProto, helper

import opfit

BARE = """
import sys, onnx
onnx.shape_inference.infer_shapes(onnx.load(sys.argv[1], load_external_data=False))
"""


def real_files(folder: Path) -> Iterator[tuple[str, Path]]:
    import torch
    import torchvision
    from huggingface_hub import hf_hub_download

    warnings.simplefilter("ignore")
    for name in ("resnet50", "vit_b_16"):
        network = torchvision.models.get_model(name).eval()
        for exporter in ("default", "legacy"):
            file = folder / f"{name}-{exporter}.onnx"
            example = (torch.rand(1, 3, 224, 224),)
            torch.onnx.export(
                network, example, file, dynamo=exporter == "default", verbose=False
            )
            yield f"{name}, {exporter} exporter", file
    yield "all-MiniLM-L6-v2, open sizes", Path(
        hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    )


def chain(count: int, distinct: bool, file: Path) -> Path:
    """Blocks of five nodes, with shape arithmetic. If `distinct`, no two are alike."""
    nodes, weights, width = [], [], 64
    for n in range(count // 5):
        weights.append(
            TensorProto(
                name=f"w{n}",
                data_type=TensorProto.FLOAT,
                dims=[width, width + distinct],
            )
        )
        width += distinct
        nodes += [
            helper.make_node("MatMul", [f"x{n}", f"w{n}"], [f"m{n}"]),
            helper.make_node("Relu", [f"m{n}"], [f"r{n}"]),
            helper.make_node("Shape", [f"r{n}"], [f"s{n}"]),
            helper.make_node("Reshape", [f"r{n}", f"s{n}"], [f"v{n}"]),
            helper.make_node("Add", [f"v{n}", f"m{n}"], [f"x{n + 1}"]),
        ]
    source = helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, 64])
    result = helper.make_empty_tensor_value_info(nodes[-1].output[0])
    onnx.save(
        helper.make_model(
            helper.make_graph(nodes, "chain", [source], [result], weights)
        ),
        file,
    )
    return file


def compare(name: str, file: Path, rounds: int) -> None:
    pairs = [
        (cost("-c", BARE, str(file)), cost(*CHECK, str(file), statuses=JUDGED))
        for _ in range(rounds)
    ]
    bare, checked = (min(pair[side].cpu_seconds for pair in pairs) for side in (0, 1))
    print(f"{name:34}{checked:.2f} / {bare:.2f} s = {checked / bare:.2f}", flush=True)


def seconds_to_check(file: Path) -> float:
    start = time.process_time()
    verdict = opfit.check(file, target="s100").verdict
    assert verdict == "supported"
    return time.process_time() - start


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 3
    with TemporaryDirectory() as name:
        folder = Path(name)
        # Bytecode is cached, as it is once a package is installed.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        print("Microseconds a node at 1,000, 3,000 and 10,000 nodes, without start-up")
        for distinct, kind in (False, "repeated"), (True, "distinct"):
            costs = []
            for count in (1000, 3000, 10_000):
                file = chain(count, distinct, folder / f"{kind}-{count}.onnx")
                costs.append(min(seconds_to_check(file) for _ in range(rounds)) / count)
            print(
                f"{kind} blocks:", *(f"{each * 1e6:.0f}" for each in costs), flush=True
            )
        print("\nopfit check / loading and shape inference")
        for title, file in real_files(folder):
            compare(title, file, rounds)
        for kind in ("repeated", "distinct"):
            for count in (1000, 10_000):
                compare(
                    f"{count:,} nodes, {kind} blocks",
                    folder / f"{kind}-{count}.onnx",
                    rounds,
                )


if __name__ == "__main__":
    main()
