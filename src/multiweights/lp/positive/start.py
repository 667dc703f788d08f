"""Where a search begins."""

import numpy as np

from multiweights._core.arrays import Floats
from multiweights.lp.positive.pair import COVER, Pair, Side


def first_weights(pair: Pair) -> list[Floats]:
    """A guess at the cover and the packing, which is exact if either has one variable."""
    few, many = pair.packing, pair.cover
    if few.outnumbers(many):
        few, many = many, few
    guesses = _knapsack(few, many) if len(few) == 1 else (_share(few, many), np.zeros(len(many)))
    weights = []
    for side, guess in zip((few, many), guesses, strict=True):
        guess[side.lines.lengths == 0] = 0.0 if side.sign == COVER else np.inf
        guess = np.minimum(guess, side.caps)
        weights.append(np.where(guess < np.inf, guess, 0.0))
    return weights if few is pair.cover else weights[::-1]


def _share(side: Side, other: Side) -> Floats:
    """Each constraint divides its price evenly among its variables; each variable then takes the
    offer that keeps all its constraints met."""
    crowding = side.loads_on(other, (side.caps > 0) / side.prices) / other.prices
    pattern = side.lines._replace(values=np.ones(1))
    spending: Floats = pattern.cheapest(crowding**side.sign)[0] ** -side.sign
    return spending / side.prices


def _knapsack(one: Side, many: Side) -> tuple[Floats, Floats]:
    """Fill the one constraint in order of merit. Its weight is the merit of the last taken."""
    sizes = one.loads_on(many, np.ones(1))
    merits = many.prices / sizes
    useful = (sizes > 0) & (many.caps > 0) & ((one.sign == COVER) | (merits < one.caps))
    order = np.flatnonzero(useful)
    order = order[np.argsort(many.sign * merits[order], kind="stable")]
    filled = np.concatenate([[0.0], (sizes * many.caps)[order].cumsum()])
    n_whole = int(np.searchsorted(filled, one.prices[0])) - 1
    weights = np.zeros(len(many))
    weights[order[:n_whole]] = many.caps[order[:n_whole]]
    if n_whole == len(order):
        return np.array([0.0 if one.sign == COVER else np.inf]), weights
    last = order[n_whole]
    weights[last] = (one.prices[0] - filled[n_whole]) / sizes[last]
    return merits[[last]], weights
