"""From any weights to feasible ones, at a small loss."""

import math

import numpy as np

from multiweights._core.arrays import Floats, OutVector, Vector
from multiweights._core.jit import jitable, kernel
from multiweights.lp.positive.borderline import mark_sure
from multiweights.lp.positive.lines import Lines, Places, Positions, add_line, entry, span
from multiweights.lp.positive.pair import EPSILON, Pair, Side


def top_up(pair: Pair, x: Floats, row_loads: Floats, demands: Floats) -> None:
    """Cover each short row with its cheapest columns, unless its fine is cheaper."""
    cover, packing = pair.cover, pair.packing
    costs = np.where(x < cover.caps, cover.prices, np.inf)
    _top_up(
        *packing.lines, *cover.lines, costs, cover.caps, packing.caps,
        pair.cheapest_columns, demands, x, row_loads,
    )  # fmt: skip


@jitable
def _buy(
    columns: Lines,
    column: int,
    amount: float,
    caps: Floats,
    costs: Floats,
    x: Floats,
    loads: Floats,
) -> bool:
    """Add to a column, and make it unaffordable once full. Return whether the amount fitted."""
    before = x[column]
    wanted = max(before + amount, before * (1.0 + EPSILON))
    x[column] = min(wanted, caps[column])
    add_line(columns, column, x[column] - before, loads)
    if wanted >= caps[column]:
        costs[column] = math.inf
    return bool(wanted <= caps[column])


@kernel
def _top_up(
    starts: Positions,
    others: Positions,
    values: Vector,
    column_starts: Positions,
    column_others: Positions,
    column_values: Vector,
    costs: OutVector,
    caps: Vector,
    fines: Vector,
    cheapest: Places,
    demands: Vector,
    x: OutVector,
    loads: OutVector,
) -> None:
    columns = Lines(column_starts, column_others, column_values)
    for row in range(len(demands)):
        best, least = cheapest[row], 0.0
        band = 1.001 + 0.5 * (1.0 - loads[row] / demands[row])  # The more it lacks, the wider.
        while loads[row] < demands[row] and best >= 0:
            column, value = others[best], entry(values, best)
            if costs[column] < fines[row] * value:
                amount = (demands[row] - loads[row]) / value
                if _buy(columns, column, amount, caps, costs, x, loads):
                    break
            elif costs[column] < math.inf:
                break
            # That column is full. Each sweep buys those within an ever wider band of the last
            # unit cost, and finds the next: nearly the sorted order, in at most 25 sweeps.
            limit, best, least = least * band, -1, fines[row]
            band = min(band * band, 1e300)
            for at in span(starts, row):
                column, value = others[at], entry(values, at)
                if costs[column] < min(limit, fines[row]) * value:
                    amount = (demands[row] - loads[row]) / value
                    if _buy(columns, column, amount, caps, costs, x, loads):
                        best = -1
                        break
                elif costs[column] < least * value:
                    best, least = int(np.int64(at)), costs[column] / value


def shrink(pair: Pair, y: Floats, column_loads: Floats, capacities: Floats, x: Floats) -> None:
    """Scale each row's weight down by the worst overload among its columns.

    A column that the cover ``x`` holds near its cap is left to its fine. The loads are not
    updated, so they now overstate.
    """
    cover, factors = pair.cover, np.ones(len(y))
    worth = pair.packing.prices * y
    _shrink_factors(*cover.lines, capacities, cover.caps, x, column_loads, worth, factors)
    y *= factors


@kernel
def _shrink_factors(
    starts: Positions,
    others: Positions,
    values: Vector,
    capacities: Vector,
    caps: Vector,
    x: Vector,
    loads: Vector,
    worth: Vector,
    factors: OutVector,
) -> None:
    for column in range(len(loads)):
        if loads[column] <= capacities[column]:
            continue
        if caps[column] < math.inf:
            at_stake = 0.0
            for at in span(starts, column):
                at_stake += worth[others[at]]
            if (caps[column] - x[column]) * loads[column] <= 0.5 * at_stake:
                continue
        factor = capacities[column] / loads[column]
        for at in span(starts, column):
            factors[others[at]] = min(factors[others[at]], factor)


def overloads(cover: Side, y: Floats, loads_before: Floats) -> Floats:
    """The columns' loads after ``shrink``. Only those that may pay a fine are summed afresh."""
    loads = loads_before.copy()
    _sum_overloads(*cover.lines, cover.prices, y, loads)
    return loads


@kernel(fastmath=("contract",))
def _sum_overloads(
    starts: Positions,
    others: Positions,
    values: Vector,
    prices: Vector,
    y: Vector,
    loads: OutVector,
) -> None:
    for column in range(len(loads)):
        if loads[column] > prices[column]:
            load = 0.0
            for at in span(starts, column):
                load += entry(values, at) * y[others[at]]
            loads[column] = load


def take_slack(side: Side, other: Side, weights: Floats) -> Floats:
    """Lower a cover's weights, or raise a packing's, for as long as that violates nothing.

    Return the other side's loads.
    """
    loads = side.loads_on(other, weights)
    # Unused variables would crowd out better ones, so they are tried only if none is in use.
    wake = not loads.any()
    _take_slack(*side.lines, side.sign, side.caps, other.limits, other.caps, weights, loads, wake)
    return loads


@kernel
def _take_slack(
    starts: Positions,
    others: Positions,
    values: Vector,
    sign: float,
    caps: Vector,
    limits: Vector,
    other_caps: Vector,
    weights: OutVector,
    loads: OutVector,
    wake: bool,
) -> None:
    for line in range(len(weights)):
        room = weights[line] if sign > 0 else caps[line] - weights[line]
        if room == 0.0 or (weights[line] == 0.0 and not wake):
            continue
        for at in span(starts, line):
            other = others[at]
            slack = sign * (loads[other] - limits[other])
            if slack < room * entry(values, at) and other_caps[other] > 0.0:
                room = slack / entry(values, at)
                if room <= 0.0:
                    break
        if 0.0 < room < math.inf:
            weights[line] = min(weights[line] - sign * room, caps[line])
            add_line(Lines(starts, others, values), line, -sign * room, loads)


def seal_cover(pair: Pair, x: Floats) -> float:
    """Raise a repaired cover by a hair, so that it meets its rows in any order of summation.

    Return the bound that it proves.
    """
    cover, packing = pair.cover, pair.packing
    fractional = x != np.rint(x)
    np.minimum(x * (1 + 2 * packing.rounding * fractional), cover.caps, out=x)
    loads = cover.loads_on(packing, x)
    top_up(pair, x, loads, _safe_limits(cover, packing, x, loads))
    return pair.upper_bound(x, loads)


def seal_packing(pair: Pair, y: Floats) -> float:
    """The same, downwards, for a packing."""
    cover, packing = pair.cover, pair.packing
    y *= 1 - 2 * cover.rounding * (y != np.rint(y))
    loads = packing.loads_on(cover, y)
    limits = np.where(cover.caps == np.inf, _safe_limits(packing, cover, y, loads), np.inf)
    shrink(pair, y, loads, limits, np.zeros(len(cover)))
    return pair.lower_bound(y, loads)


def _safe_limits(side: Side, other: Side, weights: Floats, loads: Floats) -> Floats:
    """The other side's prices, made stricter unless every order of summation meets them."""
    stricter = other.prices * (1 + side.sign * other.rounding)
    close = (side.sign * (loads - stricter) < 0) & (side.sign * (loads - other.prices) >= 0)
    sure = np.zeros(len(other), np.bool_)
    mark_sure(*other.lines, np.flatnonzero(close), side.sign, weights, other.prices, sure)
    return np.where(sure, other.prices, stricter)
