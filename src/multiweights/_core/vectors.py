"""Vector steps for kernels. None of them allocates."""

import math

from multiweights._core.arrays import Floats
from multiweights._core.elementary import exp
from multiweights._core.extremes import greater, lesser
from multiweights._core.jit import REDUCTION, jitable


@jitable(fastmath=REDUCTION)
def total(x: Floats) -> float:
    result = 0.0
    for i in range(len(x)):
        result += x[i]
    return result


@jitable(fastmath=REDUCTION)
def dot(x: Floats, y: Floats) -> float:
    result = 0.0
    for i in range(len(x)):
        result += x[i] * y[i]
    return result


@jitable
def smallest(x: Floats) -> float:
    """The minimum of values that are not NaN."""
    result = math.inf
    for i in range(len(x)):
        result = lesser(result, x[i])
    return result


@jitable
def largest(x: Floats) -> float:
    """The maximum of values that are not NaN."""
    result = -math.inf
    for i in range(len(x)):
        result = greater(result, x[i])
    return result


@jitable
def copy(source: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = source[i]


@jitable
def fill(out: Floats, value: float) -> None:
    for i in range(len(out)):
        out[i] = value


@jitable
def scale(x: Floats, factor: float) -> None:
    for i in range(len(x)):
        x[i] *= factor


@jitable
def exponentiate(logs: Floats, out: Floats) -> float:
    """Write ``exp(logs - max(logs))``, zeros if all are ``-inf``, and return the maximum."""
    top = largest(logs)
    for i in range(len(out)):
        out[i] = exp(logs[i] - top)
    return top


@jitable
def add_compensated(high: float, low: float, value: float) -> tuple[float, float]:
    """Add to a sum that is kept as ``high + low``, where ``low`` holds the rounding errors."""
    result = high + value
    taken = result - high
    error = (high - (result - taken)) + (value - taken)
    return result, (low + error if abs(result) < math.inf else 0.0)
