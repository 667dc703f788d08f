"""polars' threads do not survive a fork, and any step that waits for them then hangs."""

import os
from threading import Thread

from multiweights._core.errors import MultiweightsError

_IMPORTED_BY = os.getpid()
_PATIENCE = 3.0  # Seconds.


def is_forked() -> bool:
    return os.getpid() != _IMPORTED_BY


def require_polars_threads(task: str) -> None:
    """Raise an error where polars would hang."""
    if is_forked():
        import polars as pl

        query = pl.LazyFrame({"a": [2, 1]}).select(b=pl.col("a").sort(), c=pl.col("a").sum())
        probe = Thread(target=query.collect, daemon=True)
        probe.start()
        probe.join(_PATIENCE)
        if probe.is_alive():
            raise MultiweightsError(
                f"{task} needs polars, which cannot run in a process forked after it was used; "
                "do that before the fork, or start processes with the 'spawn' method"
            )
