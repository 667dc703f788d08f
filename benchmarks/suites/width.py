"""The whole width: each feature at three sizes, and each command's start-up."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from functools import partial
from time import perf_counter

import numpy as np
import polars as pl

from benchmarks.features import FEATURES, labelled
from benchmarks.harness import (
    ROOT,
    duration,
    megabytes,
    peak_memory,
    print_header,
    print_row,
    timed,
)

CHOSEN = [name for name in FEATURES if re.search(os.environ.get("FEATURE", ""), name)]
FIRST_CALL = """
import sys, time
from benchmarks.features import FEATURES
usual, prepare = FEATURES[sys.argv[1]]
began = time.perf_counter()
prepare(usual // 10)()
print(time.perf_counter() - began)
"""
COMMANDS = [
    "--help",
    "combine examples/sea_temperature.csv",
    "game examples/penalty_kicks.csv",
    "lp examples/shifts.mps",
    "boost fit labelled.csv",
]


@contextlib.contextmanager
def signals_seen():
    """Yield the times at which Python could have seen a Ctrl-C."""
    times = [perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: times.append(perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    yield times
    signal.setitimer(signal.ITIMER_REAL, 0)
    times.append(perf_counter())


def features():
    titles = "a hundredth", "usual", "ten times", "growth", "peak memory", "deaf to Ctrl-C"
    print_header("feature: size", "usual size", *titles)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in CHOSEN:
            usual, prepare = FEATURES[name]
            prepare(usual)()  # Compiles.
            small, middle = (timed(prepare(n), budget=0.5)[0] for n in (usual // 100, usual))
            work = prepare(10 * usual)
            with peak_memory() as peak, signals_seen() as times:
                work()
            large = timed(work, budget=2)[0]
            figures = f"{large / middle:.1f}x", megabytes(peak[0]), duration(np.diff(times).max())
            print_row(name, f"{usual:,}", *map(duration, (small, middle, large)), *figures)


def first_calls():
    print_header("feature", "with an empty cache", "in a later process")
    for name in CHOSEN:
        with tempfile.TemporaryDirectory() as folder:
            paths = os.pathsep.join([str(ROOT), *sys.path])
            environment = os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONPATH": paths}
            program = [sys.executable, "-c", FIRST_CALL, name]
            outputs = (subprocess.check_output(program, cwd=folder, env=environment) for _ in "12")
            print_row(name.partition(":")[0], *(duration(float(output)) for output in outputs))


def start_up():
    print_header("multiweights", "first run", "later runs")
    for words in COMMANDS:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            shutil.copytree(ROOT / "examples", "examples")
            x, y = labelled(500)
            pl.DataFrame(x).with_columns(y=y).write_csv("labelled.csv")
            program = [sys.executable, "-m", "multiweights", *words.split()]
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            run = partial(subprocess.run, program, check=True, capture_output=True, env=environment)
            print_row(words, duration(timed(run, repeats=1)[0]), duration(timed(run, budget=3)[0]))


SECTIONS = [features, first_calls, start_up]
