"""Measuring payoffs so that their offset and scale change nothing. Kernels call these too."""

import math
import sys

from multiweights._core.jit import jitable

_EPSILON = sys.float_info.epsilon
_SMALLEST, _LARGEST = math.ulp(0.0), sys.float_info.max


@jitable
def origin_and_spread(low: float, high: float) -> tuple[float, float]:
    """What to subtract from payoffs between ``low`` and ``high``, and what to divide them by.

    The subtraction is exact, because floats within a factor of two subtract exactly.
    """
    is_far_from_zero = (low > 0.0 and high <= 2.0 * low) or (high < 0.0 and low >= 2.0 * high)
    return low if is_far_from_zero else 0.0, min(high - low, _LARGEST)


@jitable
def rounding_allowance(origin: float, spread: float, n_terms: int, tol: float) -> float:
    """How far to widen a bound that was summed from ``n_terms`` payoffs.

    The last digit of a large origin is covered only as far as the tolerance has room for it.
    """
    summing = 2.0 * (n_terms + 2) * max(_EPSILON * spread, min(spread, _SMALLEST))
    return summing + min(_EPSILON * abs(origin), tol * spread / 8.0)
