"""Times the generated C check of the S100's conv2d against one written by hand.

Both take the same arguments and are compiled at -O2 by $CC, or else by cc.
"""

import os
import shlex
import subprocess
import tempfile
from importlib.resources import files
from pathlib import Path


def measure() -> list[tuple[float, ...]]:
    """Nanoseconds a call, generated and by hand: of passing calls, then failing ones."""
    compiler = shlex.split(os.environ.get("CC", "cc"))
    sources = sorted(map(str, (Path(__file__).parent / "c").glob("*.c")))
    with tempfile.TemporaryDirectory() as folder:
        program = str(Path(folder, "bench"))
        options = ["-O2", f"-I{files('opfit_headers')}", "-o", program]
        subprocess.run([*compiler, *options, *sources, "-lm"], check=True)
        printed = subprocess.check_output([program], text=True)
    return [tuple(map(float, line.split())) for line in printed.splitlines()]


if __name__ == "__main__":
    for calls, (generated, by_hand) in zip(
        ("passing", "failing"), measure(), strict=True
    ):
        print(
            f"C check, {calls}: {generated:.1f} ns, against {by_hand:.1f} ns by hand:"
            f" {generated / by_hand:.2f} times"
        )
