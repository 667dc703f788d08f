"""Long compiled loops, cut so that Python sees Ctrl-C, time limits and progress."""

from collections.abc import Iterator
from time import perf_counter

_SECONDS = 0.05
_FIRST_CELLS = 1 << 20


def paced(n_steps: int, cells_per_step: int = 1) -> Iterator[tuple[int, int]]:
    """Yield ``(start, stop)`` ranges that cover ``n_steps`` and take about 50 ms each.

    The cuts depend on the clock, so the work must give the same result wherever it is cut.
    """
    start, size = 0, max(1, _FIRST_CELLS // max(1, cells_per_step))
    while start < n_steps:
        stop, began = min(n_steps, start + size), perf_counter()
        yield start, stop
        growth = min(8.0, _SECONDS / max(perf_counter() - began, 1e-6))
        start, size = stop, max(1, int(size * growth))
