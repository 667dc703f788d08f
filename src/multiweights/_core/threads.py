"""One pool of threads for kernels, which release the GIL.

Numba's own parallel loops are not used: they kill forked children and abort under concurrent
callers.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from threading import Thread
from typing import TypeVar

from multiweights._core.validation import as_count

T = TypeVar("T")
R = TypeVar("R")


def thread_count(n_threads: int | None = None) -> int:
    """The user's ``n_threads``, or one for each core that this process may use."""
    if n_threads is not None:
        return as_count(n_threads, "n_threads", at_most=1024)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="multiweights")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child inherits no threads.


def run_together(work: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
    """Run ``work`` on each task at once, the first on this thread; return results in order.

    Keep tasks short, as Ctrl-C waits for them, and do not call this from inside a task.
    """
    others = [_pool().submit(work, task) for task in tasks[1:]]
    try:
        return [work(task) for task in tasks[:1]] + [future.result() for future in others]
    except BaseException:
        wait(others)  # They write into buffers that the caller is about to take back.
        raise


def run_aside(work: Callable[[], R]) -> R:
    """Wait for ``work`` on another thread. Ctrl-C ends the wait at once, and leaves it running."""
    outcome: Future[R] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    while not outcome.done():
        wait([outcome], 0.05)  # Once polars is imported, a signal no longer ends a wait.
    return outcome.result()


def map_in_order(work: Callable[[T], R], tasks: Sequence[T], n_threads: int) -> Iterator[R]:
    """Yield ``work`` on each task. The first runs alone, so that one thread does any compiling."""
    yield from map(work, tasks[:1])
    for start in range(1, len(tasks), n_threads):
        yield from run_together(work, tasks[start : start + n_threads])


def split(start: int, stop: int, n_parts: int) -> list[tuple[int, int]]:
    """Cut a range into at most ``n_parts`` ranges of near-equal length, none empty."""
    n_parts = max(1, min(n_parts, stop - start))
    cuts = [start + (stop - start) * part // n_parts for part in range(n_parts + 1)]
    return [(cuts[part], cuts[part + 1]) for part in range(n_parts) if cuts[part] < cuts[part + 1]]
