"""The unit in which scale-free rules keep their sums, so that squaring never overflows."""

from multiweights._core.jit import NAN_FREE, jitable
from multiweights.learners.rule import Round

#: The unit before any regret has been seen. Its reciprocal is finite.
SMALLEST_UNIT = 1e-300


@jitable(fastmath=NAN_FREE)
def covering_unit(played: Round, unit: float) -> float:
    """The larger of ``unit`` and the largest magnitude among the round's regrets."""
    result = SMALLEST_UNIT
    for i in range(len(played.losses)):
        size = abs(played.paid - played.losses[i])
        result = size if size > result else result
    return result if result > unit else unit
