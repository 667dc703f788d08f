"""The default blend's guard against a forecast that explodes.

A forecast gets no weight in its row if it is further from the row's median than both a few times
the largest error that the median has made, and twice the usual spread of a row. When the far
forecast was right, that error grows at once, so the same surprise is not clipped twice.
"""

import math

from multiweights._core.arrays import Floats
from multiweights._core.extremes import greater, lesser
from multiweights._core.jit import REDUCTION, jitable

LARGEST_ERROR, MEAN_SPREAD, LAST_OUTCOME, N_OUTCOMES, GUARD_SIZE = range(5)

_FACTOR = 4.0
# While few errors have been seen, their largest says little: the factor starts this much higher.
_EARLY_FACTOR = 30.0
# Before any outcome, the median's own size stands in for its error, by this share.
_FIRST_ERROR = 0.3


@jitable
def _select(values: Floats, rank: int) -> float:
    """Hoare's selection: put the value of a rank in its place, with none larger before it."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, i, j = values[rank], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while pivot < values[j]:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        if j < rank:
            low = i
        if rank < i:
            high = j
    return float(values[rank])


@jitable
def _median(guard: Floats, values: Floats, present: Floats, work: Floats) -> tuple[float, int]:
    """The middle forecast, and how many there are, which are left at the start of ``work``.

    Of two in the middle it takes the one nearer the last outcome, since one may have exploded.
    """
    count = 0
    for i in range(len(values)):
        work[count] = values[i]
        count += present[i] > 0.0
    upper = _select(work[:count], count // 2)
    lower = upper if count % 2 else -math.inf
    for i in range(count // 2):
        lower = max(lower, work[i])
    last = guard[LAST_OUTCOME]
    return (lower if abs(lower - last) <= abs(upper - last) else upper), count


@jitable
def _spread(values: Floats, present: Floats) -> float:
    low, high = math.inf, -math.inf
    for i in range(len(values)):
        value = values[i]
        low = lesser(low, value if present[i] > 0.0 else math.inf)
        high = greater(high, value if present[i] > 0.0 else -math.inf)
    return high - low


@jitable(fastmath=REDUCTION)
def _median_may_leave(values: Floats, present: Floats, low: float, high: float) -> bool:
    """Whether half of the forecasts are below ``low``, or half are above ``high``."""
    below, above, count = 0.0, 0.0, 0.0
    for i in range(len(values)):
        below += present[i] if values[i] < low else 0.0
        above += present[i] if values[i] > high else 0.0
        count += present[i]
    return 2.0 * max(below, above) >= count


@jitable
def window(guard: Floats, values: Floats, present: Floats, work: Floats) -> tuple[float, float]:
    """The least and greatest forecast that may have weight in this row."""
    factor = _FACTOR + _EARLY_FACTOR / (guard[N_OUTCOMES] + 1.0)
    size = max(guard[LARGEST_ERROR], guard[MEAN_SPREAD] * (2.0 / _FACTOR))
    if _spread(values, present) <= factor * size:  # Nearly always, so no median is needed.
        return -math.inf, math.inf
    centre, count = _median(guard, values, present, work)
    for i in range(count):
        work[i] = abs(work[i] - centre)
    if guard[N_OUTCOMES] == 0.0:
        size = _FIRST_ERROR * abs(centre)
    radius = factor * max(size, _select(work[:count], (count - 1) // 2))
    if radius == 0.0 and guard[N_OUTCOMES] == 0.0:
        return -math.inf, math.inf
    return centre - radius, centre + radius


@jitable
def note_outcome(
    guard: Floats, values: Floats, present: Floats, trusted: Floats, outcome: float, work: Floats
) -> None:
    """Update the median's largest error, and the mean spread of the forecasts that had weight."""
    error = guard[LARGEST_ERROR]
    if _median_may_leave(values, present, outcome - error, outcome + error):
        centre, _ = _median(guard, values, present, work)
        guard[LARGEST_ERROR] = max(error, abs(centre - outcome))
    guard[LAST_OUTCOME] = outcome
    guard[N_OUTCOMES] += 1.0
    guard[MEAN_SPREAD] += (_spread(values, trusted) - guard[MEAN_SPREAD]) / guard[N_OUTCOMES]
