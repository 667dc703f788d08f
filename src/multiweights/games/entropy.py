"""The equilibrium of greatest entropy.

A player who is paid a small enough bonus for entropy still plays an equilibrium strategy, and among
those the one of greatest entropy. The bonus is lowered until the bounds prove the first part.
"""

from typing import Any

import numpy as np
from scipy import sparse

from multiweights._core.arrays import Floats, Ints
from multiweights._core.errors import InputError
from multiweights._core.solving import Status
from multiweights.games.default import MOST_FACTOR_CELLS
from multiweights.games.interior import central_path
from multiweights.games.payoffs.base import Payoffs
from multiweights.games.record import Finished, Record

_BONUSES = 10.0 ** -np.arange(3, 12, 1.5)
# A strategy whose slack is this many gaps has at most the inverse as its weight in any equilibrium.
_GAPS_FROM_PAYING = 1e6


def check_size(payoffs: Payoffs) -> None:
    if payoffs.factor_size(*payoffs.shape)[0] > MOST_FACTOR_CELLS:
        raise InputError(f"a game of shape {payoffs.shape} is too large for max_entropy")


def maximise_entropy(record: Record, merge_clones: bool) -> Status:
    """Replace the equilibrium in the record by the one of greatest entropy."""
    payoffs, best = record.payoffs, record.best
    if not payoffs.spread:
        record.prefer(*(np.ones(n) for n in payoffs.shape))
        return Status.OPTIMAL
    matrix = payoffs.block(*(np.arange(n) for n in payoffs.shape))
    row_kinds, column_kinds = (
        _kinds(side) if merge_clones else np.arange(side.shape[0]) for side in (matrix, matrix.T)
    )
    reach = _GAPS_FROM_PAYING * max(best.gap, 1e-13)
    row_slacks, column_slacks = best.slacks
    try:
        x = _spread_out(record, matrix, row_kinds, row_slacks <= reach, best.gains.max())
        y = _spread_out(record, -matrix.T, column_kinds, column_slacks <= reach, -best.costs.min())
    except Finished as finished:
        return finished.status
    return Status.OPTIMAL if record.prefer(x, y) else Status.STALLED


def _kinds(matrix: Any) -> Ints:
    """For each row, the first row that equals it."""
    if not isinstance(matrix, np.ndarray):
        rows = sparse.csr_array(matrix).sorted_indices()
        pieces = (np.split(part, rows.indptr[1:-1]) for part in (rows.indices, rows.data))
        keys = (where.tobytes() + what.tobytes() for where, what in zip(*pieces, strict=True))
    else:
        keys = ((row + 0.0).tobytes() for row in matrix)  # Adding 0 turns -0.0 into 0.0.
    firsts: dict[bytes, int] = {}
    return np.array([firsts.setdefault(key, i) for i, key in enumerate(keys)])


def _spread_out(record: Record, matrix: Any, kinds: Ints, may_pay: Any, ceiling: float) -> Floats:
    """The row player's strategy. Rows of one kind count once, and share their weight equally."""
    rows = np.unique(kinds[may_pay])
    block, weights = matrix[rows], np.zeros(len(kinds))
    weights[rows] = _with_bonus(record, block, ceiling) if len(rows) > 1 else 1.0
    return weights[kinds] / np.bincount(kinds)[kinds]


def _with_bonus(record: Record, block: Any, ceiling: float) -> Floats:
    x = np.full(block.shape[0], 1 / block.shape[0])
    for bonus in _BONUSES:
        closest, settled = np.inf, x
        for point in central_path(block, record.check_time, row_bonus=bonus):
            record.rounds += 1
            record.check_in()
            error = max(abs(point.x - x).max(), np.sqrt(point.products.mean() / bonus))
            x = point.x
            if error < closest:
                closest, settled = error, x / x.sum()
            if error < 1e-8 or error > 100 * closest:
                break
        x = np.where(settled > 1e-13, settled, 0.0)
        floor = float((x @ block).min())
        if ceiling - floor <= max(min(record.tol / 4, 1e-9), 2 * record.best.gap):
            break
    return x
