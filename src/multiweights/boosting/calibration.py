"""The one scale, fitted on held-out rows, at which a softmax of the scores is a probability."""

import numpy as np

from multiweights._core.arrays import Floats, Matrix, OutVector, Vector
from multiweights._core.elementary import exp, log
from multiweights._core.jit import REDUCTION, kernel
from multiweights.boosting.engine.types import Array, Words
from multiweights.boosting.scores import per_class

#: Kept positive, so that the most probable class has the highest score.
LEAST_SCALE = 1e-3
MOST_SCALE = 1e3


def fit_scale(
    scores: Floats, labels: Array, weights: Floats, n_rows: int, start: float = 1.0
) -> tuple[float, float]:
    """The scale of least log loss, and that loss, by Newton's method inside a bracket.

    Each label is doubted by one part in the table's ``n_rows`` (as Platt does), so that rows that
    are all classified correctly do not call for certainty.
    """
    by_class, work = np.ascontiguousarray(per_class(scores).T), np.empty(4 * len(labels))
    doubt = 1 / (n_rows + len(by_class))
    low, high, scale = LEAST_SCALE, MOST_SCALE, start
    for _ in range(40):
        loss, slope, curvature = _log_loss(by_class, labels, weights, doubt, scale, work)
        low, high = (low, scale) if slope > 0 else (scale, high)
        step = -slope / curvature if curvature > 1e-300 else np.inf
        if abs(step) < 0.02 * scale and low <= scale + step <= high:
            return float(scale + step), float(loss + slope * step / 2)
        if high < 1.01 * low or slope == 0:
            break
        scale = scale + step if low < scale + step < high else (low * high) ** 0.5
    return scale, loss


@kernel(fastmath=REDUCTION)
def _log_loss(
    scores: Matrix, labels: Words, weights: Vector, doubt: float, scale: float, work: OutVector
) -> tuple[float, float, float]:
    """The mean loss of ``scores[class, row]``, and its two derivatives in the scale."""
    n_classes, n = scores.shape
    top, mass, first, second = work[:n], work[n:], work[2 * n :], work[3 * n :]
    for i in range(n):
        top[i], mass[i], first[i], second[i] = -np.inf, 0.0, 0.0, 0.0
    for own in scores:
        for i in range(n):
            top[i] = max(top[i], own[i])
    aim = 0.0
    for own in scores:
        for i in range(n):
            gap = own[i] - top[i]
            share = exp(scale * gap)
            mass[i] += share
            first[i] += share * gap
            second[i] += share * gap * gap
            aim += weights[i] * gap * (doubt / n_classes)
    for i in range(n):
        aim += weights[i] * (scores[labels[i], i] - top[i]) * (1 - doubt)
    loss, slope, curvature, weight = -scale * aim, -aim, 0.0, 0.0
    for i in range(n):
        mean = first[i] / mass[i]
        loss += weights[i] * log(mass[i])
        slope += weights[i] * mean
        curvature += weights[i] * (second[i] / mass[i] - mean * mean)
        weight += weights[i]
    return loss / weight, slope / weight, curvature / weight
