"""A table's rows as arrays, and their order in time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from multiweights._core.arrays import Bools, Floats, Indices, Ints, OutIndices
from multiweights._core.errors import InputError
from multiweights._core.jit import kernel
from multiweights.forecast.engine.values import ABSENT, Values
from multiweights.forecast.running.memory import Clock

#: Names a row, or one of its columns of forecasts, in a message.
Place = Callable[[int, int | None], str]


@dataclass(frozen=True)
class Rows:
    outcomes: Floats
    #: The forecasts, with a column for each expert and channel that has one.
    table: Floats
    #: For each expert, the column of each channel, or ABSENT.
    columns: dict[str, list[int]]
    n_channels: int
    clock: Clock | None
    times: Floats | None
    cutoffs: Floats | None
    #: Each row's place in ``series_names``; None for a single series.
    series: Ints | None
    series_names: Sequence[str]
    place: Place

    def __len__(self) -> int:
        return len(self.outcomes)

    def columns_of(self, experts: Sequence[str]) -> Ints:
        """A (channels, experts) array of columns."""
        absent = [ABSENT] * self.n_channels
        columns = np.array([self.columns.get(name, absent) for name in experts], np.int64)
        return np.ascontiguousarray(columns.reshape(len(experts), self.n_channels).T)

    def values(self, experts: Sequence[str]) -> Values:
        return Values.of_table(self.table, self.columns_of(experts))

    def subset(self, chosen: Ints) -> "Rows":
        return replace(
            self,
            outcomes=self.outcomes[chosen],
            table=self.table[chosen],
            times=None if self.times is None else self.times[chosen],
            cutoffs=None if self.cutoffs is None else self.cutoffs[chosen],
            series=None if self.series is None else self.series[chosen],
            place=lambda row, column: self.place(int(chosen[row]), column),
        )


@kernel
def _deal(codes: Indices, free: OutIndices, order: OutIndices) -> None:
    for position in range(len(codes)):
        order[free[codes[position]]] = position
        free[codes[position]] += 1


def group(codes: Ints, n_groups: int) -> tuple[Ints, Ints]:
    """A stable sort by code, in linear time: the order, and where each group starts in it."""
    if (codes[1:] >= codes[:-1]).all():
        return np.arange(len(codes)), codes.searchsorted(np.arange(n_groups + 1))
    starts = np.append(0, np.bincount(codes, minlength=n_groups).cumsum())
    order = np.empty(len(codes), np.int64)
    _deal(codes, starts.copy(), order)
    return order, starts


def in_time_order(rows: Rows) -> tuple[Ints, Ints]:
    """The rows by series, cutoff and time, and where each series starts. Repeats are refused."""
    if rows.series is None:
        order, starts = np.arange(len(rows)), np.array([0, len(rows)])
    else:
        order, starts = group(rows.series, len(rows.series_names))
    if rows.times is None:
        return order, starts
    keys = [rows.times] if rows.cutoffs is None else [rows.times, rows.cutoffs]
    if not _advances(keys, order, starts).all():
        order = np.lexsort(keys if rows.series is None else [*keys, rows.series])
        advances = _advances(keys, order, starts)
        if not advances.all():
            first, second = (int(order[np.argmin(advances) + k]) for k in (0, 1))
            raise InputError(
                f"{rows.place(second, None)} repeats the time of row {first + 1}; if the table "
                "holds several series or cutoffs, name those columns, or take the rows as they "
                "stand with row_order (--row-order)"
            )
    return order, starts


def _advances(keys: list[Floats], order: Ints, starts: Ints) -> Bools:
    """Whether each row is later than the one before it, or starts a series. The last key leads."""
    advances, is_in_place = None, bool((order[1:] > order[:-1]).all())
    for key in keys:
        ordered = key if is_in_place else key[order]
        later, earlier = ordered[1:], ordered[:-1]
        advances = (
            later > earlier
            if advances is None
            else (later > earlier) | (advances & (later == earlier))
        )
    assert advances is not None
    advances[starts[(starts > 0) & (starts < len(order))] - 1] = True
    return advances


def horizons_of(
    rows: Rows, order: Ints, starts: Ints, clock: Clock | None, n_before: Ints | int
) -> Ints:
    """Each row's horizon, in the given order.

    For whole numbers it is the time less the cutoff. Months and working days are uneven, so
    otherwise it is the row's rank at its cutoff, after ``n_before`` rows that came earlier.
    """
    assert rows.times is not None
    assert rows.cutoffs is not None
    if clock == "integers":
        return np.ceil(rows.times - rows.cutoffs).astype(np.int64)[order]
    cutoffs, positions = rows.cutoffs[order], np.arange(len(order))
    opens = np.append(True, cutoffs[1:] != cutoffs[:-1])
    opens[starts[starts < len(order)]] = True
    earlier = n_before if isinstance(n_before, int) else n_before[order]
    return np.asarray(positions - np.maximum.accumulate(positions * opens) + 1 + earlier)
