"""Follows the tutorial with the installed wheel, in an empty folder."""

import os
import subprocess

from tutorial_page import shown_commands, shown_files


def test_the_tutorial_runs_as_it_is_shown(installed, tmp_path):
    folder = tmp_path / "chip"
    environment = {
        "PATH": f"{installed}{os.pathsep}{os.environ['PATH']}",
        "OPFIT_CACHE": str(tmp_path / "cache"),
        "LC_ALL": "C.UTF-8",
        "COLUMNS": "200",
    }

    def run(command):
        return subprocess.run(
            command,
            shell=True,
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
        )

    for name, text in shown_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    for command, printed, status in shown_commands():
        done = run(command)
        assert done.returncode == status, (command, done.stdout, done.stderr)
        assert printed.fullmatch(done.stdout.strip()), (command, done.stdout)

    (pytest,) = (command for command, *_ in shown_commands() if "pytest" in command)
    driver = shown_files()["test_driver.py"]
    for wrong in ("4095", "4097"):
        (folder / "test_driver.py").write_text(driver.replace("4096", wrong), "utf-8")
        assert run(f"PYTHONDONTWRITEBYTECODE=1 {pytest}").returncode == 1

    highlighting = "import opfit_grammar as g; print(*g.__path__)"
    package = run(f"python -c '{highlighting}'").stdout.strip()
    assert package.startswith(str(installed.parent))
    assert os.path.isfile(f"{package}/opfit.tmLanguage.json")
