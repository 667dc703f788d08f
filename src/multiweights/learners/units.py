"""The unit in which scale-free rules keep their sums, so that squaring never overflows."""

from multiweights._core.extremes import greater
from multiweights._core.jit import jitable
from multiweights.learners.rule import Round

#: The unit before any regret has been seen. Its reciprocal is finite.
SMALLEST_UNIT = 1e-300


@jitable
def covering_unit(played: Round, unit: float) -> float:
    """The larger of ``unit`` and the largest magnitude among the round's regrets."""
    result = SMALLEST_UNIT
    for i in range(len(played.losses)):
        result = greater(result, abs(played.paid - played.losses[i]))
    return result if result > unit else unit
