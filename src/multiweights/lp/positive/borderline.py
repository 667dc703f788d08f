"""Whether a load that is within rounding of its limit keeps to it in every order of summation."""

import numpy as np

from multiweights._core.arrays import Floats, Indices, OutMask, Vector
from multiweights._core.jit import jitable, kernel
from multiweights.lp.positive.lines import Lines, Positions, entry, span

# The worst order of k terms takes 3**k steps to find.
_MOST_TERMS = 8


@kernel(allocates=True)
def mark_sure(
    starts: Positions,
    others: Positions,
    values: Vector,
    chosen: Indices,
    sign: float,
    weights: Vector,
    limits: Vector,
    sure: OutMask,
) -> None:
    for line in chosen:
        sure[line] = surely_holds(Lines(starts, others, values), line, sign, weights, limits[line])


@jitable
def surely_holds(lines: Lines, line: int, sign: float, weights: Floats, limit: float) -> bool:
    """Whether ``sign * load >= sign * limit`` however the load is summed. It may err towards no."""
    # Multiples of the grid add up exactly as far as the limit, and rounding is monotone.
    grid = max(limit - np.nextafter(limit, 0.0), 5e-324)
    lacking, count = sign * limit / grid, 0
    terms = np.empty((3, _MOST_TERMS))
    for at in span(lines.starts, line):
        value, weight = sign * entry(lines.values, at), weights[lines.others[at]]
        if weight != 0.0:
            product = value * weight
            if count < _MOST_TERMS:
                terms[0, count], terms[1, count], terms[2, count] = value, weight, product
            count += 1
            if _fused(value, weight, -product) < 0.0:
                product = np.nextafter(product, -np.inf)
            lacking -= np.floor(product / grid)
    if lacking <= 0.0:
        return True
    return 0 < count <= _MOST_TERMS and _least_sum(terms, count) >= sign * limit


@jitable
def _least_sum(terms: Floats, count: int) -> float:
    """The least that any bracketing gives. ``terms`` holds values, weights and their products."""
    least = np.empty(1 << count)
    least[0] = 0.0
    for subset in range(1, 1 << count):
        found = np.inf
        for k in range(count):
            if subset >> k & 1:
                rest = least[subset ^ (1 << k)]
                found = min(found, terms[2, k] + rest, _fused(terms[0, k], terms[1, k], rest))
        part = (subset - 1) & subset
        while 2 * part > subset:
            found = min(found, least[part] + least[subset ^ part])
            part = (part - 1) & subset
        least[subset] = found
    return float(least[-1])


@jitable(fastmath=("contract",))
def _fused(value: float, weight: float, rest: float) -> float:
    """Rounded once, on a processor where BLAS may do the same."""
    return value * weight + rest
