"""Steps that grow with the weights, as in the linear multiplicative update.

A variable's *scale* is about the weight at which it alone would meet a constraint.
"""

import math

from multiweights._core.arrays import Floats
from multiweights._core.extremes import greater, lesser
from multiweights._core.jit import REDUCTION, jitable

# A weight of 0 steps as if it were this share of a typical one, so that it can come back.
_SEED = 0.25


@jitable(fastmath=REDUCTION)
def typical_share(prices: Floats, weights: Floats, scales: Floats, least: float) -> float:
    """The typical weight as a share of its scale. ``least`` lets it outlast a collapse to 0."""
    spent = available = 0.0
    for i in range(len(weights)):
        spent += abs(prices[i]) * weights[i]
        available += abs(prices[i]) * greater(scales[i], weights[i]) * (weights[i] > 0.0)
    share = max(spent / available if available > 0.0 else 0.0, least)
    return share if share > 0.0 else 1.0


@jitable
def stride(weight: float, cap: float, typical: float) -> float:
    """The size of a variable's step, up to a factor."""
    seed = _SEED * typical
    return seed + math.sqrt(seed) * math.sqrt(lesser(weight, cap - weight))
