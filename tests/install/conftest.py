"""opfit as users install it: into a fresh environment, away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def _run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own, without build products."""
    copy = tmp_path_factory.mktemp("repository")
    listed = _run(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    )
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    shutil.copytree(ROOT / "generated", copy / "generated", dirs_exist_ok=True)
    _run("git", "init", "-q", cwd=copy)
    _run("git", "add", ".", cwd=copy)
    _run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "commit",
        "-qm",
        "Test",
        cwd=copy,
    )
    return copy


@pytest.fixture(scope="session")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    _run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, repository)
    return next(folder.glob("opfit-*.whl"))


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """Installs requirements for an interpreter, and returns the new `bin` folder."""

    def into_new_environment(python, *requirements):
        folder = tmp_path_factory.mktemp("environment")
        _run(python, "-m", "venv", folder)
        _run(
            folder / "bin" / "pip", "install", "--quiet", "--no-compile", *requirements
        )
        return folder / "bin"

    return into_new_environment


@pytest.fixture(scope="session")
def installed(install, wheel):
    """The wheel and pytest. PyTorch is too large to install again, so it is borrowed."""
    folder = install(sys.executable, wheel, "pytest")
    import torch

    own = sysconfig.get_path("purelib", vars={"base": folder.parent})
    Path(own, "borrowed.pth").write_text(os.fspath(Path(torch.__file__).parents[1]))
    return folder
