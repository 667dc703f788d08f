"""A batch after its run, seen from the user's table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from multiweights._core.arrays import Bools, Floats
from multiweights.forecast.engine.driver import uncrossed
from multiweights.forecast.engine.pool import Pool
from multiweights.forecast.engine.values import Values
from multiweights.forecast.running.arrivals import UNKNOWN
from multiweights.forecast.running.batch import Batch
from multiweights.forecast.running.memory import Memory
from multiweights.forecast.running.tape import Tape


@dataclass(frozen=True)
class Ran:
    batch: Batch
    tape: Tape
    memory: Memory  #: After the run.
    #: Which of the waiting rows were forecast afresh.
    renewed: Bools

    @classmethod
    def of(
        cls, batch: Batch, pools: Mapping[int, Pool], n_threads: int, audits: bool = False
    ) -> Self:
        return cls(batch, *batch.run(pools, n_threads, audits))

    def by_table_row(self, array: Floats) -> Floats:
        """Put an array over the batch's rows in the table's order, with NaN for settled rows."""
        batch = self.batch
        if batch.n_old == 0 and len(batch.arrivals.new) == len(batch.rows):
            return array
        return np.concatenate([array, np.full((1, *array.shape[1:]), np.nan)])[batch.places]

    def forecasts(self) -> Floats:
        """A new (rows, channels) array of forecasts as they were issued, in the table's order."""
        batch, n_channels = self.batch, self.memory.settings.n_channels
        forecasts = self.by_table_row(self.tape.records[:, :n_channels].copy())
        known = batch.arrivals.known
        is_settled = np.flatnonzero(known >= batch.n_old)
        forecasts[is_settled] = batch.memory.settled.records[known[is_settled] - batch.n_old]
        return uncrossed(forecasts) if self.memory.settings.quantiles else forecasts

    def values(self, experts: Sequence[str]) -> tuple[Values, Bools]:
        """The experts' forecasts that went into each table row, and whether they are known."""
        batch = self.batch
        if not len(batch.arrivals.known):
            return batch.rows.values(experts), np.ones(len(batch.rows), np.bool_)
        cube = batch.rows.values(self.memory.sorted_experts).take(np.arange(len(batch.rows)))
        cube[batch.places != UNKNOWN] = batch.values.take(batch.places[batch.places != UNKNOWN])
        cube = cube.take(np.searchsorted(self.memory.sorted_experts, experts), axis=2)
        return Values.of_cube(cube), ~np.any(np.all(np.isnan(cube), axis=2), axis=1)

    @property
    def changed_anything(self) -> bool:
        batch = self.batch
        old, now = batch.memory.waiting.records, self.tape.records[: batch.n_old]
        same = np.array_equal(old[:, :1], now[:, :1], equal_nan=True)
        return bool(len(batch.arrivals.new) or batch.arrived.any() or not same)
