"""From a fractional cover to one in whole numbers, by diving.

Each dive fixes the columns that are nearest to whole, and solves the LP that is left. Dives see
only a *core*: the rows still open and their best columns, chosen afresh as the rows halve.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from multiweights._core.arrays import Floats, Indices, OutMask, OutVector, Vector
from multiweights._core.errors import InputError
from multiweights._core.jit import kernel
from multiweights._core.solving import Monitor
from multiweights.lp.positive import repair
from multiweights.lp.positive.borderline import surely_holds
from multiweights.lp.positive.incumbent import Incumbent, relative_gap
from multiweights.lp.positive.lines import Lines, Positions, add_line, entry, span
from multiweights.lp.positive.pair import Pair, inner
from multiweights.lp.positive.presolve import presolve, unmet_demands
from multiweights.lp.positive.search import search

# Each dive fixes this share of what is left, and solves the rest roughly.
_SHARE, _DIVE_TOL, _DIVE_ROUNDS = 0.05, 0.005, 200
# The core holds so many spare columns for each that is in use.
_SPARES = 4


@dataclass(frozen=True, eq=False)
class WholeCover:
    """A cover in whole numbers. The best such cover costs from ``lower`` to ``value``.

    Attributes
    ----------
    x
        Whole numbers, as floats, with ``A @ x >= b``. None of them can be lowered.
    value
        ``c @ x``.
    lower
        The LP's lower bound.
    """

    x: Floats = field(repr=False)
    value: float
    lower: float

    @property
    def relative_gap(self) -> float:
        """``value / lower - 1``."""
        return relative_gap(self.lower, self.value)


class _SameClock(Monitor):
    """Keeps another monitor's time limit, but not its callback, which wants the LP's bounds."""

    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self._monitor = monitor

    @property
    def out_of_time(self) -> bool:
        return self._monitor.out_of_time


def with_whole_caps(pair: Pair) -> Pair:
    """Round the caps down, and refuse a problem that then has no cover."""
    whole = replace(pair, cover=replace(pair.cover, caps=np.floor(pair.cover.caps)))
    if (row := whole.hopeless_row) is not None:
        raise InputError(f"rounding is impossible: no whole numbers within x_max cover row {row}")
    return whole


@np.errstate(all="ignore")
def round_cover(pair: Pair, x: Floats, y: Floats, lower: float, monitor: Monitor) -> WholeCover:
    """Round an LP's answer, for a pair with whole caps. Out of time, it rounds the rest up."""
    cover, packing = pair.cover, pair.packing
    clock, fixed = _SameClock(monitor), np.zeros(len(cover))
    while x.any() and not monitor.out_of_time:
        rest, x, y = _solve_rest(pair, fixed, x, y, clock)
        columns, rows = _promising(rest, x, y), np.flatnonzero(rest.packing.caps)
        core = rest.part(columns, rows)
        taken, x[columns], y[rows] = _dive(core, x[columns], y[rows], clock)
        fixed[columns] += taken
    fixed = np.minimum(fixed + np.ceil(x), cover.caps)
    repair.seal_cover(pair, fixed)
    fixed = np.ceil(fixed)
    used = np.flatnonzero(fixed)
    order = used[np.argsort(-cover.prices[used], kind="stable")]
    loads = cover.loads_on(packing, fixed)
    _prune(
        *cover.lines, *packing.lines, order, packing.prices, 2 * packing.rounding * loads,
        fixed, loads,
    )  # fmt: skip
    return WholeCover(fixed, inner(cover.prices, fixed), lower)


def _solve_rest(
    pair: Pair, fixed: Floats, x: Floats, y: Floats, clock: Monitor
) -> tuple[Pair, Floats, Floats]:
    """The LP that is left beside ``fixed``, which gains what that forces, and its rough answer."""
    cover = replace(pair.cover, caps=pair.cover.caps - fixed)
    presolved = presolve(Pair(cover, replace(pair.packing, prices=unmet_demands(pair, fixed))))
    fixed += np.ceil(presolved.x)
    rest, best = presolved.rest, Incumbent(presolved.rest)
    start = np.clip(x, 0, rest.cover.caps), np.minimum(y, rest.packing.caps)
    search(best, _DIVE_TOL, _DIVE_ROUNDS, clock, start)
    best.polish()
    return rest, best.x, best.y


def _promising(pair: Pair, x: Floats, y: Floats) -> Indices:
    """The columns in use, and those that earn most for their cost at the prices y."""
    cover = pair.cover
    merits = pair.packing.loads_on(cover, y) / cover.prices * (cover.caps > 0)
    merits[x > 0] = np.inf
    count = min((1 + _SPARES) * np.count_nonzero(x), np.count_nonzero(merits))
    return np.sort(np.argpartition(-merits, count - 1)[:count]) if count else np.flatnonzero(x)


def _dive(pair: Pair, x: Floats, y: Floats, clock: Monitor) -> tuple[Floats, Floats, Floats]:
    """Fix columns until half the rows are covered. Return them, and the answer for the rest."""
    fixed, rest = np.zeros(len(x)), pair
    while x.any() and 2 * np.count_nonzero(rest.packing.caps) > len(y) and not clock.out_of_time:
        step = _fix_some(pair.cover.lines, x, len(y))
        fixed += step
        rest, x, y = _solve_rest(pair, fixed, x - step, y, clock)
    return fixed, x, y


def _fix_some(columns: Lines, x: Floats, n_rows: int) -> Floats:
    """The whole parts of x, and one more of some columns with the largest fractions."""
    step = np.floor(x + 0.01 * (x > 0))
    fractions = x - step
    order = np.flatnonzero(fractions > 0)
    order = order[np.argsort(-fractions[order], kind="stable")]
    count = math.ceil(_SHARE * fractions[order].sum())
    _pick(
        columns.starts, columns.others, order[: 3 * count], count, np.zeros(n_rows, np.bool_), step
    )
    return step


@kernel
def _pick(
    starts: Positions, others: Positions, order: Indices, count: int, taken: OutMask, x: OutVector
) -> None:
    """Add 1 to at most ``count`` columns. Those that share a row may be rivals: take only one."""
    for column in order:
        clashes = False
        for at in span(starts, column):
            clashes |= taken[others[at]]
        if count > 0 and not clashes:
            count -= 1
            x[column] += 1.0
            for at in span(starts, column):
                taken[others[at]] = True


@kernel(allocates=True)
def _prune(
    starts: Positions,
    others: Positions,
    values: Vector,
    row_starts: Positions,
    row_others: Positions,
    row_values: Vector,
    order: Indices,
    demands: Vector,
    errors: Vector,
    x: OutVector,
    loads: OutVector,
) -> None:
    """Drop spare units. Where the loads' ``errors`` leave their number in doubt, bisect."""
    rows = Lines(row_starts, row_others, row_values)
    for column in order:
        units = spare = most = x[column]
        for at in span(starts, column):
            row, value = others[at], entry(values, at)
            spare = min(spare, np.floor((loads[row] - demands[row] - errors[row]) / value))
            most = min(most, np.floor((loads[row] - demands[row] + errors[row]) / value))
        spare = max(spare, 0.0)
        while spare < most and units < 2.0**53:
            tried = spare + np.ceil((most - spare) / 2)
            x[column], covered = units - tried, True
            for at in span(starts, column):
                row = others[at]
                if covered and loads[row] - tried * entry(values, at) < demands[row] + errors[row]:
                    covered = surely_holds(rows, row, 1.0, x, demands[row])
            spare, most = (tried, most) if covered else (spare, tried - 1)
        x[column] = units - spare
        add_line(Lines(starts, others, values), column, -spare, loads)
