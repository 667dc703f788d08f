"""The textbook methods, on the package's own learners. Learners see gains rescaled to [-1, 1]."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.solving import Status
from multiweights.games.payoffs.base import pure_strategy
from multiweights.games.record import Finished, Record
from multiweights.learners import Hedge, Learner, LinearWeights, OptimisticHedge

_MOST_ROUNDS_UNCHECKED = 1000


def round_limit(method: str, n_choices: int, tol: float) -> int:
    """The rounds that the theorem needs. Self-play has a choice for each cell, others each row."""
    log, tol = math.log(n_choices), max(tol, 1e-100)
    if method == "optimistic":
        return math.ceil((1.25 * log + 0.4) / tol)
    return max(1, math.ceil(log / min(tol, 0.5) ** 2 / (2 if method == "hedge" else 1)))


def checkpoints(limit: int, is_urgent: Callable[[], bool]) -> Iterator[bool]:
    """For each round, whether to check the bounds after it."""
    due = 1
    for played in range(1, limit + 1):
        is_due = played in (due, limit) or is_urgent()
        if is_due:
            due = played + 1 + min(played // 16, _MOST_ROUNDS_UNCHECKED)
        yield is_due


def row_learner(method: str, n_rows: int, tol: float) -> Learner:
    """The learner that plays against best responses, at the theorem's rate."""
    tol = min(tol, 0.5)
    rule = Hedge(2 * tol) if method == "hedge" else LinearWeights(tol, loss_range=(-1, 1))
    return Learner(rule, n_rows, gains=True)


def solve_by_textbook(record: Record, method: str) -> Status:
    """Leave the average plays in the record, and return why play ended."""
    payoffs = record.payoffs
    payoffs.find_extremes()
    m, n = payoffs.shape
    plays = _self_play(record) if method == "optimistic" else _best_responses(record, method)
    limit = round_limit(method, m * n if method == "optimistic" else m, record.tol)
    x_total, y_total = np.zeros(m), np.zeros(n)
    try:
        if not payoffs.spread:
            record.offer(x_total + 1, y_total + 1)
        checks = checkpoints(limit, lambda: record.is_out_of_time)
        for is_due, (x, y) in zip(checks, plays, strict=False):
            x_total += x
            y_total += y
            record.rounds += 1
            if is_due:
                record.offer(x_total, y_total, replace=True)
    except Finished as finished:
        return finished.status
    return Status.ROUND_LIMIT


def _middle(record: Record) -> float:
    payoffs = record.payoffs
    return (
        (payoffs.low - payoffs.origin) / 2 + (payoffs.high - payoffs.origin) / 2
    ) / payoffs.spread


def _best_responses(record: Record, method: str) -> Iterator[tuple[Floats, Floats]]:
    payoffs, middle = record.payoffs, _middle(record)
    learner = row_learner(method, payoffs.shape[0], record.tol)
    while True:
        x = learner.weights
        response = int(payoffs.costs(x).argmin())
        learner.update(2 * (payoffs.column(response) - middle))
        yield x, pure_strategy(payoffs.shape[1], response)


def _self_play(record: Record) -> Iterator[tuple[Floats, Floats]]:
    payoffs = record.payoffs
    rows = Learner(OptimisticHedge(0.4), payoffs.shape[0], gains=True)
    columns = Learner(OptimisticHedge(0.4), payoffs.shape[1])
    while True:
        x, y = rows.weights, columns.weights
        gains, costs = payoffs.earnings(x, y)
        rows.update(2 * (gains / payoffs.spread))
        columns.update(2 * (costs / payoffs.spread))
        yield x, y
