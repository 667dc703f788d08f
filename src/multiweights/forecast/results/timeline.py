"""A combination through time, in few enough points to draw."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from multiweights._core.arrays import Floats, Ints
from multiweights.forecast.results.judge import BLEND, FIRST_EXPERT, Judge
from multiweights.forecast.running.rows import Rows, group

_MOST_POINTS = 240


def _add_by_point(totals: Floats, points: Ints, table: Floats) -> None:
    order, starts = group(points, len(totals))
    used = np.flatnonzero(np.diff(starts))
    if len(used):
        totals[used] += np.add.reduceat(np.nan_to_num(table[order], posinf=np.inf), starts[used])


@dataclass(frozen=True)
class Timeline:
    """Each point covers the rows up to its time, and after the point before."""

    times: NDArray[Any]
    #: (points, experts): the mean weights of the point's rows.
    weights: Floats
    #: The blend's total loss so far.
    loss: Floats
    #: The blend's total so far less each other's, on that one's rows; in the columns of scores.
    regrets: Floats
    #: The bound on the regret to the best expert, if one holds.
    bounds: Floats | None

    @classmethod
    def of(
        cls,
        rows: Rows,
        judge: Judge,
        weights: Floats,
        bounds: Callable[[Ints], list[float | None]] | None,
    ) -> Self:
        times = np.arange(1.0, len(rows) + 1) if rows.times is None else rows.times
        distinct = np.unique(times)
        n_points = min(_MOST_POINTS, len(distinct))
        ends = distinct[np.arange(1, n_points + 1) * len(distinct) // max(1, n_points) - 1]
        points = ends.searchsorted(times)
        shares = np.zeros((n_points, weights.shape[1]))
        _add_by_point(shares, points, weights)
        sums = np.zeros((n_points, FIRST_EXPERT + weights.shape[1]))
        with np.errstate(invalid="ignore", over="ignore"):
            for block, losses in judge.losses():
                regrets = losses[:, [BLEND]] - losses
                regrets[:, BLEND] = losses[:, BLEND]
                _add_by_point(sums, points[block], regrets)
            shares, sums = shares / shares.sum(axis=1, keepdims=True), sums.cumsum(axis=0)
        stops = np.bincount(points, minlength=n_points).cumsum()
        return cls(
            times=ends.astype(np.int64).view("datetime64[us]")
            if "dates" in str(rows.clock)
            else ends,
            weights=shares,
            loss=sums[:, BLEND],
            regrets=sums,
            bounds=None if bounds is None else np.array(bounds(stops), np.float64),
        )
