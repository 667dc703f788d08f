"""The nightly job under kills and rivals. Runs are forked from a parent that has warmed up."""

import subprocess
import sys

import numpy as np
from forecast_tables import panel_table, series_table

import multiweights as mw

PARENT = """
import os, random, shutil, signal, sys, time
from pathlib import Path
import pyarrow as pa
import multiweights.forecast.files
from multiweights.cli import run

# Loads the kernels without polars, which would hang the children.
multiweights.combine(pa.table({"y": [1.0, 2, 4], "a": [0.0, 3, 3], "b": [2.0, 0, 5]})).summary

def start(*arguments):
    if pid := os.fork():
        return pid
    sys.stdout = open(os.devnull, "w")
    os._exit(run(["combine", *arguments, "--state", "state"]))

def finish(pid):
    assert os.waitpid(pid, 0)[1] == 0
"""

KILLS = """
state, output = Path("state"), Path("out.csv")
finish(start("first.csv"))
old = state.read_bytes()
for _ in range(2):  # The first may compile.
    state.write_bytes(old)
    began = time.perf_counter()
    finish(start("second.csv", "--output", "out.csv"))
    duration = time.perf_counter() - began
new, written, seen = state.read_bytes(), output.read_bytes(), set()
random.seed(0)
for attempt in range(100):
    state.write_bytes(old)
    output.unlink(missing_ok=True)
    pid = start("second.csv", "--output", "out.csv")
    if attempt % 2:  # Half the kills come as the files are being replaced.
        while not output.exists():
            time.sleep(0.0002)
        time.sleep(0.01 * random.random() * (attempt % 10) ** 2 / 9)
    else:
        time.sleep(duration * random.random())
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    assert not output.exists() or output.read_bytes() == written
    assert state.read_bytes() == old or (state.read_bytes() == new and output.exists())
    seen.add(state.read_bytes())
    if attempt % 20 == 1:
        finish(start("second.csv", "--output", "out.csv"))
        assert (state.read_bytes(), output.read_bytes()) == (new, written)
assert seen == {old, new}
"""

RIVALS = """
for pid in [start(f"s{number}.csv", "--rule", "mlpoly") for number in range(4)]:
    finish(pid)
"""


def in_parent(program, folder):
    subprocess.run([sys.executable, "-c", PARENT + program], cwd=folder, check=True, timeout=300)


def test_a_hundred_kills_lose_nothing(tmp_path):
    table = series_table(120)
    table[:60].write_csv(tmp_path / "first.csv")
    table[60:].write_csv(tmp_path / "second.csv")
    in_parent(KILLS, tmp_path)


def test_runs_at_once_lose_no_update(tmp_path):
    table = panel_table(4)
    for (name,), rows in table.group_by("unique_id"):
        rows.write_csv(tmp_path / f"{name}.csv")
    in_parent(RIVALS, tmp_path)
    state, expected = (
        mw.Combiner.load(tmp_path / "state"),
        mw.combine(table, rule="mlpoly").combiner,
    )
    for name in table["unique_id"].unique():
        np.testing.assert_equal(state.weights(name), expected.weights(name))
