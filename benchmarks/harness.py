"""Timing, memory and printing for all suites."""

import ctypes
import gc
import math
import os
import platform
import statistics
import subprocess
import sys
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from time import perf_counter

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
geometric_mean = statistics.geometric_mean


def timed(work, repeats=5, budget=2.0):
    """Return the best time of ``work()`` and its result. Repeats stop after ``budget`` seconds."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        began = perf_counter()
        result = work()
        times.append(perf_counter() - began)
    return min(times), result


def in_turns(*works, budget=3.0):
    """``timed`` for rivals. They take turns, so that a busy spell slows them all."""
    best, n_turns, end = [(math.inf, None)] * len(works), 0, perf_counter() + budget
    while n_turns < 3 or perf_counter() < end:
        runs, n_turns = [timed(work, repeats=1) for work in works], n_turns + 1
        best = [(min(old[0], new[0]), new[1]) for old, new in zip(best, runs, strict=True)]
    return best


def _resident(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * int(next(line for line in lines if line.startswith(field)).split()[1])


@contextmanager
def peak_memory():
    """Yield a list that ends up holding the most bytes that the block added. Linux only."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # Or freed memory would be reused unseen.
    Path("/proc/self/clear_refs").write_text("5")
    before, peak = _resident("VmRSS"), []
    yield peak
    peak.append(_resident("VmHWM") - before)


_MEMORY_PROBE = """
from benchmarks.harness import peak_memory
{setup}
with peak_memory() as _peak:
    exec({work!r})
print(_peak[0])
"""


def extra_memory(setup, work):
    """Peak bytes that the code ``work`` adds, after ``setup``, in a new process. Linux only."""
    program = _MEMORY_PROBE.format(setup=setup, work=work)
    output = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    return int(output.split()[-1])


def print_header(*titles):
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells):
    """Print a row of a Markdown table as soon as it is known."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{float(f'{seconds / size:.3g}'):g} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def ratio(times):
    return f"{times:,.0f}x" if times >= 10 else f"{times:.2g}x"


def megabytes(size):
    return f"{max(0, size) / 1e6:,.0f} MB"


def describe_machine():
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba"))
    python = platform.python_version()
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {python}, {libraries}"
