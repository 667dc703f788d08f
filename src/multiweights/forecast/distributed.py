"""A panel on Dask. Whole series go to partitions, and only the pool's small sums come together."""

import operator
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError
from multiweights.forecast.engine.pool import Pool
from multiweights.forecast.results.result import Combination
from multiweights.forecast.results.scores import as_columns, best_expert, tabulate
from multiweights.forecast.results.summary import Summary, Tally
from multiweights.forecast.running.batch import Batch
from multiweights.forecast.running.memory import Memory
from multiweights.forecast.running.ran import Ran
from multiweights.forecast.settings import Settings
from multiweights.forecast.tables.frames import Table
from multiweights.forecast.tables.roles import Roles

# Where a row stood in the user's table: its partition, and its place in that.
_ORIGIN = "_multiweights_origin"
_PARTITION_STEP = 2**36
_POOLS_AT_ONCE = 16

Pools = dict[int, Pool]


class DistributedCombination:
    """What ``combine`` returns on Dask. The rows stay on the cluster, grouped by series.

    Attributes
    ----------
    table, weights
        Dask DataFrames of the keys with the combined forecasts, and with each row's weights.
    scores
        A pandas frame, without the best convex blend.
    summary
        The facts that the command line prints.
    """

    def __init__(
        self, table: Any, weights: Any, forecasts: Any, summary: Summary, client: Any
    ) -> None:
        self.table, self.weights, self.summary = table, weights, summary
        self.scores = pd.DataFrame(as_columns(summary.scores))
        self.regret = best_expert(summary.experts, summary.tally.totals)[1]
        self.regret_bound = None
        self._forecasts, self._client = forecasts, client

    @cached_property
    def forecast(self) -> Floats:
        """One number for each row, in the table's order. Only this column is collected."""
        origins, forecasts = map(np.concatenate, zip(*dask.compute(*self._forecasts), strict=True))
        return np.asarray(forecasts[np.argsort(origins)])

    def close(self) -> None:
        """Disconnect from the scheduler, if ``combine`` was given its address."""
        if self._client is not None:
            self._client.close()

    def __repr__(self) -> str:
        return str(self.summary)


def combine_distributed(
    source: Any, settings: Settings, scheduler: str | None
) -> DistributedCombination:
    client = None
    if scheduler is not None:
        from distributed import Client

        try:
            client = Client(scheduler, timeout=10)
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"cannot reach the scheduler {scheduler!r}: {error}") from None
    try:
        return _combine(_as_dask(source), settings, client)
    except BaseException:
        if client is not None:
            client.close()
        raise


def _as_dask(source: Any) -> Any:
    if isinstance(source, str | os.PathLike):
        try:
            source = dd.read_parquet(source)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {source} as Parquet: {error}") from None
    if not isinstance(source, dd.DataFrame):
        raise InputError("with a scheduler, the table must be a Dask DataFrame or a Parquet path")
    return source if source.index.name in (None, *source.columns) else source.reset_index()


def _combine(frame: Any, settings: Settings, client: Any) -> DistributedCombination:
    roles = Table(
        frame.partitions[0].map_partitions(lambda part: part.head(1000)).compute(), settings
    ).roles
    settings = replace(settings, time=roles.time, series=roles.series, cutoff=roles.cutoff)
    if roles.series is None:
        raise InputError("Dask shares the work by series, and the table has no series column")
    frame = frame[[*roles.keys, roles.target, *roles.forecast_columns]]
    marked = frame.map_partitions(_mark_origin, meta=_mark_origin(frame._meta))
    # Shuffling by tasks, unlike peer to peer, needs only the lost pieces redone if a worker dies.
    parts = marked.shuffle(roles.series, shuffle_method="tasks", ignore_index=True).to_delayed()
    call = dask.delayed(lambda function, *arguments: function(*arguments), traverse=False)
    job = dask.delayed((settings, roles), traverse=False)
    pools = [call(_pools, part, job) for part in parts] if settings.rule is None else [{}]
    while len(pools) > 1:
        pools = [
            call(_merge, pools[i : i + _POOLS_AT_ONCE])
            for i in range(0, len(pools), _POOLS_AT_ONCE)
        ]
    results = dask.persist(*(call(_forecast, part, job, pools[0]) for part in parts))
    firsts = dask.compute(*(call(_outline, result) for result in results))
    filled = [i for i, outline in enumerate(firsts) if outline is not None]
    if not filled:
        raise InputError("the table has no rows")
    tally, experts = reduce(operator.add, (firsts[i][1] for i in filled)), tuple(roles.experts)
    scores = tuple(tabulate(experts, tally.totals, None))
    summary = Summary(
        settings=settings, experts=experts, ignored=roles.ignored, tally=tally, scores=scores
    )
    table_meta, _, weights_meta = firsts[filled[0]]
    table = dd.from_delayed([results[i][0] for i in filled], meta=table_meta, verify_meta=False)
    weights = [call(_weights, parts[i], job, pools[0]) for i in filled]
    weights = dd.from_delayed(weights, meta=weights_meta, verify_meta=False)
    return DistributedCombination(table, weights, [results[i][3] for i in filled], summary, client)


def _mark_origin(part: Any, partition_info: Any = None) -> Any:
    first = _PARTITION_STEP * (partition_info["number"] if partition_info else 0)
    return part.reset_index(drop=True).assign(**{_ORIGIN: first + np.arange(len(part))})


def _batch(part: Any, job: tuple[Settings, Roles]) -> tuple[Table, Batch]:
    settings, roles = job
    table = Table(part, settings, roles=roles)
    return table, Batch(Memory.blank(settings, True, roles.cutoff is not None), table.rows())


def _pools(part: Any, job: tuple[Settings, Roles]) -> Pools:
    return _batch(part, job)[1].pools() if len(part) else {}


def _merge(several: Sequence[Pools]) -> Pools:
    by_horizon: dict[int, list[Pool]] = {}
    for pools in several:
        for horizon, pool in pools.items():
            by_horizon.setdefault(horizon, []).append(pool)
    return {horizon: first.plus(rest) for horizon, (first, *rest) in by_horizon.items()}


def _run(part: Any, job: tuple[Settings, Roles], pools: Pools) -> Combination:
    table, batch = _batch(part, job)
    return Combination(table, Ran.of(batch, pools, n_threads=1), combiner=None)  # type: ignore[arg-type]


def _forecast(part: Any, job: tuple[Settings, Roles], pools: Pools) -> tuple[Any, ...] | None:
    if not len(part):
        return None
    result = _run(part, job, pools)
    no_weights = result.table[job[1].keys].head(0).assign(**dict.fromkeys(result.weight_names, 0.0))
    return result.table, result.tally, no_weights, (part[_ORIGIN].to_numpy(), result.forecast)


def _outline(result: tuple[Any, ...] | None) -> tuple[Any, Tally, Any] | None:
    return None if result is None else (result[0].head(0), result[1], result[2])


def _weights(part: Any, job: tuple[Settings, Roles], pools: Pools) -> Any:
    result = _run(part, job, pools)
    return pd.concat([result.table[job[1].keys], result.weights], axis=1)
