"""Work that is spread over the cores."""

import subprocess
import sys

SCRIPT = """
import time
from opfit_codegen.base.workers import Workers

def work(item):
    if item[0] == 0:
        raise ValueError("the first item failed")
    time.sleep(600)

if __name__ == "__main__":
    Workers().map("step", work, [(n, "x" * 2**20) for n in range(20)])
"""


def test_a_failure_ends_the_process_while_large_items_wait(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert done.returncode == 1
    assert done.stderr.rstrip().endswith(b"ValueError: the first item failed")
