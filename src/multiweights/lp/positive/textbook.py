"""Garg and Koenemann's method, on the package's own learner."""

import math

import numpy as np

from multiweights._core.errors import InputError
from multiweights._core.solving import Monitor, Status
from multiweights.learners.learner import Learner
from multiweights.learners.rules.linear import LinearWeights
from multiweights.lp.positive.incumbent import Incumbent


def garg_koenemann(
    best: Incumbent, tol: float, max_rounds: int, monitor: Monitor
) -> tuple[Status, int]:
    """The experts are the packing's k constraints, its caps among them.

    Each round adds the variable that is cheapest under their weights, until it alone would fill a
    constraint, and the constraints gain what it fills. With ``rate = tol / (2 + 2 tol)``, the
    bounds are within ``tol`` after at most ``k ceil(ln k / rate**2)`` rounds.
    """
    cover, packing = best.pair.cover, best.pair.packing
    if cover.capped:
        raise InputError("the textbook method takes x_max for packing, but not for covering")
    starts, others, values = packing.lines
    usable = packing.caps > 0
    if not usable.any():
        best.upper = 0.0
        return Status.OPTIMAL, 0
    capped = usable & (packing.caps < math.inf)
    prior = np.concatenate([cover.caps > 0, capped]).astype(np.float64)
    learner = Learner(LinearWeights(tol / (2 + 2 * tol)), prior=prior, gains=True)
    n, y, loads = len(cover), np.zeros(len(packing)), np.zeros(len(prior))
    while True:
        weights = learner.weights
        x, cap_prices = weights[:n] / cover.prices, weights[n:] / packing.caps
        row_loads = cover.loads_on(packing, x)
        costs = np.where(usable, (row_loads + cap_prices) / packing.prices, math.inf)
        row = int(np.argmin(costs))
        if 1 / costs[row] < best.upper:
            best.offer_cover(x / costs[row], row_loads / costs[row])

        shares, line = np.zeros(len(prior)), slice(starts[row], starts[row + 1])
        shares[others[line]] = values if len(values) == 1 else values[line]
        shares[:n] /= cover.prices
        shares[n + row] = 1 / packing.caps[row]
        shares *= prior
        step = 1 / shares.max()
        y[row] += step
        loads += step * shares
        learner.update(step * shares)

        scaled = np.minimum(y / loads.max(), packing.caps)
        best.offer_packing(scaled, loads[:n] * cover.prices / loads.max(), x)
        stop = monitor.report(learner.rounds, best.lower, best.upper)
        if best.gap <= tol:
            return Status.OPTIMAL, learner.rounds
        if stop is not None or learner.rounds >= max_rounds:
            return stop or Status.ROUND_LIMIT, learner.rounds
