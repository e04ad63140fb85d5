"""Times `opfit check` against a script that only imports, builds and runs the model.

Usage: python bench/check_torch.py [ROUNDS]. Each figure is the median over the
rounds, in which the two commands take turns, each in a fresh process on one thread.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

VISION = """
import torch, torchvision
def build():
    return torchvision.models.{}(), dict(x=torch.rand(1, 3, 224, 224))
"""
BERT = """
import torch, transformers
def build():
    ids = torch.randint(30522, (1, 128))
    model = transformers.BertModel(transformers.BertConfig())
    return model, dict(input_ids=ids, attention_mask=torch.ones_like(ids))
"""
RUN = """
if __name__ == "__main__":
    model, inputs = build()
    with torch.no_grad():
        model.eval()(**inputs)
"""
MODELS = {
    "ResNet-50": VISION.format("resnet50"),
    "ViT-B/16": VISION.format("vit_b_16"),
    "BERT": BERT,
}
CHECK = ("-m", "opfit", "check", "--target", "s100")
JUDGED = (0, 1, 3)


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    megabytes: float


def cost(*arguments: str, statuses: tuple[int, ...] = (0,)) -> Cost:
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *arguments],
        stdout=subprocess.DEVNULL,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in statuses:
        sys.exit(f"{' '.join(arguments)} exited with {child.returncode}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(
        time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e6
    )


def compare(name: str, script: Path, rounds: int) -> None:
    pairs = [
        (cost(str(script)), cost(*CHECK, f"{script}:build", statuses=JUDGED))
        for _ in range(rounds)
    ]
    figures = []
    for index, unit in enumerate(("s", "CPU s", "MB")):
        bare, checked = (median(pair[side][index] for pair in pairs) for side in (0, 1))
        figures.append(f"{checked:.1f} / {bare:.1f} {unit} = {checked / bare:.2f}")
    print(f"{name:10}", *figures, sep="   ", flush=True)


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 3
    print("opfit check / a bare run")
    with TemporaryDirectory() as folder:
        script = Path(folder, "network.py")
        for name, source in MODELS.items():
            script.write_text(source + RUN)
            compare(name, script, rounds)
    big = cost(*CHECK, "timm:convnext_xxlarge", statuses=JUDGED)
    above = big.megabytes - cost("-c", "import torch").megabytes
    print(f"ConvNeXt-XXLarge: {big.cpu_seconds:.1f} CPU s, {above:.0f} MB above torch")


if __name__ == "__main__":
    main()
