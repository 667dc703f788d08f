"""A pair in which one side has a single variable, which sorting solves."""

import numpy as np

from multiweights._core.arrays import Floats
from multiweights.lp.positive.pair import COVER, Side


def fill_knapsack(many: Side, one: Side) -> tuple[Floats, Floats]:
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
        weight = 0.0 if one.sign == COVER else one.caps[0]
    else:
        last = order[n_whole]
        weights[last], weight = (one.prices[0] - filled[n_whole]) / sizes[last], merits[last]
    if many.sign != COVER:
        weights = np.where(sizes == 0, many.caps, weights)
    return np.minimum(weights, many.caps), np.minimum([weight], one.caps)
