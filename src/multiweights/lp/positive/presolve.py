"""Variables whose values are plain from the data. They stay in place, with a cap of 0, so that the
matrix is never copied."""

from dataclasses import dataclass, replace

import numpy as np

from multiweights._core.arrays import Bools, Floats
from multiweights.lp.positive.pair import EPSILON, NEGLIGIBLE, Pair, Side, inner


@dataclass(frozen=True, eq=False)
class Presolved:
    """What is left to solve, in which every price is positive, and what to add to its answer."""

    rest: Pair
    x: Floats | float = 0.0
    y: Floats | float = 0.0


def presolve(pair: Pair) -> Presolved:
    """Take the columns that cost nothing, and those of rows that need every column in full."""
    cover, packing = pair.cover, pair.packing
    tight = (pair.reach() <= packing.prices * (1 + NEGLIGIBLE)) & (packing.prices > 0)
    tight &= packing.caps == np.inf
    if cover.prices.all() and packing.prices.all() and not tight.any():
        return Presolved(pair)
    x, (forced, y) = np.zeros(len(cover)), _forced_columns(pair, tight)
    if not cover.prices.all():
        # The extra makes sure that rounding leaves no sliver of a row uncovered.
        enough = _dearest(cover, packing.prices) * (1 + 16 * EPSILON)
        x = np.where(cover.prices == 0, np.minimum(cover.caps, enough), 0.0)
    x[forced] = cover.caps[forced]
    return Presolved(_remainder(pair, x, forced | (cover.prices == 0)), x, y)


def _forced_columns(pair: Pair, tight: Bools) -> tuple[Bools, Floats]:
    """The columns that the tight rows need in full, and prices of those rows that prove it.

    Only the row that leans on a column most pays for it. A row that hardly needs it would take a
    price so huge that rounding would swamp the bound.
    """
    cover, y = pair.cover, np.zeros(len(tight))
    if not tight.any():
        return np.zeros(len(cover), np.bool_), y
    shares, places = cover.lines.strongest(np.where(tight, 1 / pair.packing.prices, 0.0))
    forced = shares * cover.caps > NEGLIGIBLE
    values = cover.lines.values.take(places[forced], mode="clip")
    np.maximum.at(y, cover.lines.others[places[forced]], cover.prices[forced] / values)
    return forced, y


def _dearest(side: Side, other_prices: Floats) -> Floats:
    """For each line, the greatest ``price / value`` along it."""
    inverted = side.lines._replace(values=1 / side.lines.values)
    return inverted.strongest(other_prices)[0]


def unmet_demands(pair: Pair, x: Floats) -> Floats:
    demands = pair.packing.prices - pair.cover.loads_on(pair.packing, x)
    return np.where(demands > NEGLIGIBLE * pair.packing.prices, demands, 0.0)


def _remainder(pair: Pair, x: Floats, settled: Bools) -> Pair:
    demands = unmet_demands(pair, x)
    return Pair(
        _without(pair.cover, settled),
        _without(replace(pair.packing, prices=demands), demands == 0),
        inner(pair.cover.prices, x),
        pair.threaded,
    )


def _without(side: Side, settled: Bools) -> Side:
    # A price of 0 would be divided by. Any other will do, as the weight stays 0.
    prices = np.where(side.prices > 0, side.prices, 1.0)
    return replace(side, prices=prices, caps=np.where(settled, 0.0, side.caps))
