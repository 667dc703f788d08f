"""The disk cache, tried on a copy of the package in other processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import multiweights

PROGRAM = """
import logging, multiweights as mw
logging.basicConfig(level=logging.INFO)
print(mw.Capped(0.9).project([3, 1])[0].round(3))
"""


@pytest.fixture
def package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(
        Path(multiweights.__file__).parent, tmp_path / "multiweights", ignore=ignored
    )


def run(package, program=PROGRAM, **environment):
    """What the program printed, and whether it compiled."""
    # As for users, the first run reads source files and later ones read bytecode.
    dropped = ("NUMBA_CACHE_DIR", "PYTHONDONTWRITEBYTECODE")
    inherited = {name: value for name, value in os.environ.items() if name not in dropped}
    environment = inherited | {"PYTHONPATH": str(package.parent)} | environment
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), "compiling" in done.stderr


def test_a_second_process_hits_the_cache_until_a_helper_changes(package):
    program = PROGRAM + "mw.replay('mlpoly', [[0, 1]])"
    assert run(package, program) == ("0.75", True)
    assert run(package, program) == ("0.75", False)
    helper = package / "_core" / "vectors.py"  # Numba alone would not see this edit.
    helper.write_text(helper.read_text().replace("result += x[i]\n", "result += 0.5 * x[i]\n"))
    assert run(package) == ("0.818", True)


def test_nowhere_to_cache(package, tmp_path):
    for folder in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()  # A file in the way stops even root.
    blocked = str(package / "__pycache__")
    for _ in range(2):
        assert run(package, HOME=blocked, XDG_CACHE_HOME=blocked) == ("0.75", True)


def test_help_loads_neither_numpy_nor_numba(package):
    program = """
import contextlib, io, pkgutil, sys
from multiweights.cli import commands, run
with contextlib.redirect_stdout(io.StringIO()):
    for words in [[], *([module.name] for module in pkgutil.iter_modules(commands.__path__))]:
        assert run([*words, "--help"]) == 0
print(sorted({"numpy", "numba", "polars"} & sys.modules.keys()))
"""
    assert run(package, program) == ("[]", False)
