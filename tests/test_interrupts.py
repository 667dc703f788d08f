"""Ctrl-C where Python is not running: in the compiler, and in a read that waits."""

import os
import signal
import subprocess
import sys
import time

import pytest

from support import ROOT

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")


def start(program, *words, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", f"{program}\nfrom multiweights.cli import main\nmain()", *words],
        env=os.environ | environment,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def check_stops_after(cue, process):
    with process:
        try:
            assert any(line == f"{cue}\n" for line in process.stderr)
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert process.wait(10) == 130
            assert process.stderr.read() == "multiweights: interrupted\n"
        finally:
            process.kill()


def test_while_the_compiler_is_deaf(tmp_path):
    program = """
import sys, threading, numba.core.codegen
def never_finish(_):
    print("optimising", file=sys.stderr)
    threading.Event().wait()
numba.core.codegen.CPUCodeLibrary._optimize_final_module = never_finish
"""
    table, output = ROOT / "examples/sea_temperature.csv", tmp_path / "out.csv"
    process = start(program, "combine", table, "--output", output, NUMBA_CACHE_DIR=str(tmp_path))
    check_stops_after("optimising", process)
    assert not output.exists()


def test_while_waiting_for_standard_input():
    program = """
import sys, types
def read(stream=sys.stdin.buffer):
    print("reading", file=sys.stderr)
    return stream.read()
sys.stdin = types.SimpleNamespace(buffer=types.SimpleNamespace(read=read))
"""
    check_stops_after("reading", start(program, "combine", "-"))
