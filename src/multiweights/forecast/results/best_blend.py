"""The best fixed convex blend, chosen in hindsight.

Each step solves a least-squares problem over the simplex whose row weights make its gradient the
loss's own. For square loss one step is exact; for others it is iterative reweighting.
"""

from collections.abc import Callable

import numpy as np

from multiweights._core.arrays import Floats, Ints

_MOST_STEPS = 200
_TOLERANCE = 1e-7
# Experts that are added to the working set at each step.
_NEW_EXPERTS = 48
_BLOCK_ROWS = 8192

#: A function of the blend's errors: each row's loss, or its derivative.
OfErrors = Callable[[Floats], Floats]


def least_convex_loss(errors: Floats, value: OfErrors, slope: OfErrors) -> float:
    """The least ``value(errors @ w).sum()`` over distributions w."""
    start = int(np.einsum("ti,ti->i", errors, errors).argmin())
    weights, residual = np.eye(1, errors.shape[1], start)[0], errors[:, start].copy()
    loss = value(residual).sum()
    for step in range(_MOST_STEPS):
        # Errors near 0 are floored, less at each step, or a kink would hold the blend in place.
        floor = np.abs(residual).mean() * max(1e-9, 0.1 * 0.7**step)
        if not 0 < floor < np.inf:
            break
        slopes = slope(residual)
        gradient = slopes @ errors
        if weights @ gradient - gradient.min() <= _TOLERANCE * loss:  # It bounds the excess.
            break
        chosen = np.union1d(np.flatnonzero(weights), np.argsort(gradient)[:_NEW_EXPERTS])
        floored = np.where(np.abs(residual) < floor, np.copysign(floor, residual), residual)
        target = np.zeros_like(weights)
        target[chosen] = _least_squares(errors, chosen, np.abs(slope(floored) / floored))
        direction, before = errors @ target - residual, loss
        for length in 0.5 ** np.arange(8):
            trial = value(residual + length * direction).sum()
            if trial < loss:
                weights += length * (target - weights)
                residual += length * direction
                loss = trial
                break
        if step > 20 and before - loss <= _TOLERANCE * loss:
            break
    return float(loss)


def square_root(products: Floats) -> Floats:
    """A square matrix whose columns have the given inner products."""
    # Columns of one size, so that an expert that exploded does not drown the rest in rounding.
    sizes = np.sqrt(products.diagonal())
    units = np.where(sizes > 0, sizes, 1.0)
    spectrum, basis = np.linalg.eigh(products / units / units[:, None])
    return np.asarray((basis * np.sqrt(np.maximum(spectrum, 0))).T * sizes)


def _least_squares(errors: Floats, chosen: Ints, row_weights: Floats) -> Floats:
    """The distribution over the chosen columns with the least weighted square error."""
    from scipy.optimize import nnls  # It loads slowly, and only scores need it.

    gram, roots = np.zeros((len(chosen), len(chosen))), np.sqrt(row_weights / row_weights.max())
    for start in range(0, len(errors), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        block = errors[rows, chosen] * roots[rows, None]
        gram += block.T @ block
    sizes = np.sqrt(gram.diagonal())
    if sizes.min() == 0:
        return np.eye(1, len(chosen), int(sizes.argmin())).ravel()
    factor = square_root(gram) / sizes
    # The nearest point of a hull to 0 is, rescaled, the solution of this non-negative problem.
    matrix, goal = np.vstack([factor, sizes.min() / sizes]), np.eye(len(chosen) + 1)[-1]
    solution: Floats = nnls(matrix, goal, maxiter=50 * len(chosen))[0] / sizes
    return solution / float(solution.sum())
