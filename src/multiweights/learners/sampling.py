"""Drawing an expert."""

from multiweights._core.arrays import Floats, Vector
from multiweights._core.jit import jitable, kernel


@jitable
def draw(weights: Floats, chance: float) -> int:
    """The expert at ``chance`` along the cumulative weights; never one without weight."""
    chosen = 0
    for i in range(len(weights)):
        if weights[i] > 0.0:
            chosen, chance = i, chance - weights[i]
            if chance < 0.0:
                break
    return chosen


@kernel
def draw_one(weights: Vector, chance: float) -> int:
    return draw(weights, chance)
