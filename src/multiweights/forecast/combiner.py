"""The two ways in: ``combine`` for a table, and ``Combiner`` for forecasts that keep coming."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, Unpack

import narwhals as nw

from multiweights._core.errors import InputError
from multiweights._core.extras import require_extra
from multiweights._core.threads import thread_count
from multiweights.forecast.losses import Loss
from multiweights.forecast.results.result import Combination
from multiweights.forecast.running.batch import Batch
from multiweights.forecast.running.live import Desk
from multiweights.forecast.running.memory import Memory, are_comparable
from multiweights.forecast.running.ran import Ran
from multiweights.forecast.running.rows import Rows
from multiweights.forecast.running.storage import load_memory, save_memory
from multiweights.forecast.settings import Options, Settings
from multiweights.forecast.tables.frames import Table
from multiweights.io.atomic import FilePath


def combine(
    table: Any,
    *,
    n_threads: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[Options],
) -> Combination:
    """Combine the forecasts in a table online: each row's weights come from earlier outcomes.

    An empty forecast means that its expert is absent, and an empty target that the row is
    forecast but not learned from. Units, and the order of rows and columns, change nothing.

    Parameters
    ----------
    table
        A pandas, polars or Arrow table, with a column for each expert. A Dask DataFrame of many
        series runs on its cluster, and gives a ``DistributedCombination``.
    target : str
        The column of outcomes; ``y`` by default.
    time : str
        The column that orders the rows. By default it is one named like ``time``, ``ds`` or
        ``date``, or the only one of dates; without any, rows are taken as they stand.
    series : str
        The column that tells series apart; ``unique_id`` or ``series`` by default.
    cutoff : str
        The column of the last time that was known when each forecast was made; ``cutoff`` by
        default. Each horizon then has its own weights.
    experts : list of str
        By default every other column of numbers, except ids, calendar fields and intervals.
    row_order : bool
        Take the rows as they stand, even if they have times.
    rule : Rule or str
        A rule runs exactly as defined. The default blends several, needs no tuning, gives no
        weight to a forecast that explodes, and in a panel learns across series too.
    loss : str or Loss
        ``square`` (the default), ``absolute``, ``percentage``, ``pinball`` or ``log``.
    gradient : bool
        Learn from the loss's gradient, the default, and so compete with the best blend and not
        only with the best expert.
    delay : int
        Row t's outcome is first usable for row ``t + delay + 1``.
    update_every : int
        Weights stay frozen over blocks of this many rows.
    quantiles : float or list of float
        Combine these levels under pinball loss, from columns such as ``model-lo-80`` or
        ``model_q10``, or from the point forecasts for a level that has none.
    classes : list
        Combine probabilities of these classes, from columns named ``model_class``.
    prior : dict
        Starting weights by expert, relative to 1 for those left out.
    n_threads
        Threads share the series; one for each core by default. It never changes the numbers.
    scheduler
        The address of a Dask scheduler. The table may then be the path of a Parquet folder.

    Examples
    --------
    >>> import multiweights as mw
    >>> table = {"y": [10, 11, 12, None], "low": [8, 9, 10, 11], "close": [10, 11, 13, 13]}
    >>> mw.combine(table, rule="mlpoly").forecast.round(2)
    array([ 9.  , 11.  , 13.  , 11.97])
    """
    if scheduler is not None or nw.dependencies.is_dask_dataframe(table):
        require_extra("dask")
        from multiweights.forecast.distributed import combine_distributed

        return combine_distributed(table, Settings.of(options), scheduler)  # type: ignore[return-value]
    return Combiner(**options).update(table, n_threads=n_threads)


class Combiner:
    """Combine forecasts as they come, with outcomes that arrive in any order and at any delay.

    It takes the settings of ``combine``, and gives the same numbers. Experts are matched by name
    and may join or leave. A refused call changes nothing. Share one between threads only under a
    lock.

    Examples
    --------
    >>> import multiweights as mw
    >>> live = mw.Combiner()
    >>> round(live.predict({"gam": 61.2, "ar": 60.4}, key="2027-01-02"), 6)
    60.8
    >>> live.observe("2027-01-02", 61.1)
    >>> live.weights()["gam"] > 0.5
    True
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        self.settings = Settings.of(options)
        # At most one of these is set: arrays for tables, or objects for live calls.
        self._memory: Memory | None = None
        self._desk: Desk | None = None

    def __repr__(self) -> str:
        return f"Combiner(rule={self.settings.rule or 'default'}, loss={self.settings.loss.name})"

    def __getstate__(self) -> dict[str, Any]:
        return {"settings": self.settings, "_memory": self._known(), "_desk": None}

    def predict(
        self,
        forecasts: Mapping[str, Any],
        key: object,
        *,
        series: object = None,
        cutoff: object = None,
        horizon: int | None = None,
    ) -> Any:
        """Return the combined forecast, and keep the experts' until ``key`` has its outcome.

        Parameters
        ----------
        forecasts
            Each expert's forecast by name; with ``quantiles`` or ``classes``, one for each, and
            the result is then an array. Leave an expert out, or give None, if it is absent.
        key
            What ``observe`` will name: the time that is forecast, or any text, number or tuple.
            Predicting an open key again replaces its forecast.
        series
            The series, in a panel.
        cutoff
            The last time whose outcome may be used. Without it, all that were observed may be.
        horizon
            By default ``key - cutoff`` for whole numbers, and otherwise the number of calls so far
            for this series and cutoff.
        """
        if self._desk is None:
            known = self._known()
            desk = Desk(
                known or Memory.blank(self.settings, series is not None, cutoff is not None)
            )
            forecast = desk.predict(forecasts, key, series, cutoff, horizon)
            self._memory, self._desk = None, desk
            return forecast
        return self._desk.predict(forecasts, key, series, cutoff, horizon)

    def observe(self, key: object, outcome: object, *, series: object = None) -> None:
        """Give the outcome of every forecast made for ``key``. Repeating it changes nothing."""
        (self._desk or self._open_desk(f"unknown key {key!r}")).observe(key, outcome, series)

    def weights(self, series: object = None, horizon: int = 1) -> dict[str, Any]:
        """The weights of the next forecast if all experts are present; an array for quantiles."""
        return (self._desk or self._open_desk("there are no weights")).weights(series, horizon)

    def update(
        self, table: Any, *, n_threads: int | None = None, audit: bool = False
    ) -> Combination:
        """Take a table: learn from outcomes that have arrived, and forecast the rows.

        A row that was forecast before keeps that forecast once it has an outcome, and is forecast
        afresh until then. Giving the same rows twice changes nothing. ``audit`` works out the
        regret bound along the way, which is quicker if it will be asked for.
        """
        memory, threads = self._known(), thread_count(n_threads)
        given = Table(table, self.settings, is_first=memory is None)
        given.use_names(() if memory is None else memory.experts)
        rows, roles = given.rows(), given.roles
        # Later tables must have the same keys, so the columns that were found become settings.
        settings = replace(self.settings, time=roles.time, series=roles.series, cutoff=roles.cutoff)
        if memory is None:
            if len(rows) == 0:
                raise InputError("the table has no rows")
            memory = Memory.blank(settings, rows.series is not None, rows.cutoffs is not None)
        _check_alike(memory, rows)
        batch = Batch(memory, rows)
        ran = Ran.of(batch, batch.pools(), threads, audit)
        self.settings, self._memory, self._desk = memory.settings, ran.memory, None
        return Combination(given, ran, self)

    def save(self, path: FilePath) -> None:
        """Write the state to a file, atomically. A loaded combiner continues bit for bit."""
        save_memory(path, self._known() or Memory.blank(self.settings, False, False))

    @classmethod
    def load(cls, path: FilePath, loss: Loss | None = None) -> Self:
        """Read a saved combiner. Code is never stored, so pass a ``loss`` of your own again."""
        memory, combiner = load_memory(path, loss), cls()
        combiner.settings, combiner._memory = memory.settings, memory
        return combiner

    @classmethod
    @contextmanager
    def open(cls, path: FilePath, **options: Unpack[Options]) -> Iterator[Self]:
        """Lock a saved combiner, or start one; save it if the block ends without an error.

        Write the forecasts inside the block, and a crash can never leave a new state without
        them. Other runs wait for the lock. Settings that contradict the file are refused.
        """
        from filelock import FileLock

        file = Path(path).resolve()
        if not file.parent.is_dir():
            raise InputError(f"cannot keep a state in {path}: there is no such folder")
        with FileLock(file.with_name(f".{file.name}.lock")):
            if file.exists():
                loss = options.get("loss")
                combiner = cls.load(path, loss if isinstance(loss, Loss) else None)
                combiner.settings.require_same(options, str(path))
            else:
                combiner = cls(**options)
            yield combiner
            combiner.save(path)

    def _known(self) -> Memory | None:
        memory = self._memory if self._desk is None else self._desk.memory()
        return memory if memory is not None and memory.lanes else None

    def _open_desk(self, problem: str) -> Desk:
        memory = self._known()
        if memory is None:
            raise InputError(f"{problem}: nothing has been predicted")
        self._memory, self._desk = None, Desk(memory)
        return self._desk


def _check_alike(memory: Memory, rows: Rows) -> None:
    has_cutoffs = rows.cutoffs is not None or (memory.by_cutoff and not rows.columns)
    for what, had, has in (
        ("series", memory.is_panel, rows.series is not None),
        ("cutoff", memory.by_cutoff, has_cutoffs),
    ):
        if had != has:
            earlier, now = ("a", "none") if had else ("no", "one")
            raise InputError(
                f"the earlier rows had {earlier} {what} column, and this table has {now}"
            )
    if len(rows) and not are_comparable(memory.clock, rows.clock):
        raise InputError(f"the earlier times were {memory.clock}, and these are {rows.clock}")
