"""Cholesky's method for ``A diag(weights) A' + diag(diagonal)``, where ``A`` is sparse.

Rows are eliminated one by one while they have few neighbours. What is left, the *tail*, is dense.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from multiweights._core.arrays import Floats, Indices, OutIndices, OutMatrix, OutVector, Vector
from multiweights._core.chunks import paced
from multiweights._core.jit import jitable, kernel
from multiweights._core.spans import spans

#: LAPACK does about this many multiplications in the time of one that is scattered.
SCATTERING = 25
_MOST_NEIGHBOURS = 1024


def as_lists(matrix: Any) -> tuple[Any, Any, Floats]:
    """The starts, indices and values of a compressed matrix, in the types that kernels take."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data


@jitable
def _absorber(absorbers: Any, clique: int) -> int:
    while absorbers[clique] != clique:
        absorbers[clique] = absorbers[absorbers[clique]]
        clique = absorbers[clique]
    return clique


@kernel
def _eliminate_few(
    row_starts: Indices,
    row_cliques: Indices,
    starts: OutIndices,
    members: OutIndices,
    absorbers: OutIndices,
    degrees: OutIndices,
    order: OutIndices,
    n_done: int,
    most: int,
    marks: OutIndices,
) -> int:
    """Eliminate rows with at most ``most`` neighbours while there is room. Return the new count.

    Rows that share a column form a clique. Eliminating a row merges its cliques into a new one,
    which is its column of the factor. ``degrees`` are lower bounds, and -1 once eliminated.
    """
    row_starts, row_cliques, starts, members, absorbers, degrees, marks = spans(
        (row_starts, row_cliques, starts, members, absorbers, degrees, marks)
    )
    m = len(degrees)
    for row in range(m):
        new = len(absorbers) - m + n_done
        first = end = starts[new]
        if first + m > len(members):
            break
        if not 0 <= degrees[row] <= most:
            continue
        marks[row] = row
        for k in range(row_starts[row], row_starts[row + 1]):
            clique = _absorber(absorbers, row_cliques[k])
            if marks[m + clique] != row and end - first <= 2 * most:
                marks[m + clique] = row
                for at in range(starts[clique], min(starts[clique + 1], starts[clique] + 4 * most)):
                    members[end] = members[at]
                    end += marks[members[at]] != row
                    marks[members[at]] = row
        degrees[row] = end - first
        if end - first <= most:
            for k in range(row_starts[row], row_starts[row + 1]):
                absorbers[_absorber(absorbers, row_cliques[k])] = new
            for other in members[first:end]:
                degrees[other] = max(degrees[other], end - first) - 1
            starts[new + 1], degrees[row], order[n_done] = end, -1, row
            n_done += 1
    return n_done


class Ordering:
    """An order of the rows of a CSR array that keeps the factor sparse: fewest neighbours first."""

    def __init__(self, matrix: Any, pause: Callable[[], None]) -> None:
        m, n = matrix.shape
        rows, (starts, members, _) = as_lists(matrix)[:2], as_lists(matrix.tocsc())
        starts, absorbers = np.append(starts, np.zeros(m, np.int64)), np.arange(n + m)
        degrees, order = np.zeros(m, np.int64), np.empty(m, np.int64)
        head, most = 0, 2
        while head < m and most <= min((m - head) / SCATTERING**0.5, _MOST_NEIGHBOURS):
            pause()
            if starts[n + head] + 2 * m > len(members):
                members = np.concatenate([members, np.empty(len(members) + 2 * m, np.int64)])
            before, marks = head, np.full(2 * m + n, -1)
            head = _eliminate_few(
                *rows, starts, members, absorbers, degrees, order, head, most, marks
            )
            if head - before < 0.1 * (m - before) and starts[n + head] + m <= len(members):
                most += 1 + most // 3
        order[head:] = np.flatnonzero(degrees >= 0)
        self.order, self.head, self.tail = order, head, int(m - head)
        #: The factor's sparse columns, without their diagonal: where each starts, and its rows.
        self.starts = starts[n : n + head + 1] - starts[n]
        self.rows = members[starts[n] : starts[n + head]]

    @property
    def cells(self) -> float:
        return 4.0 * len(self.rows) + self.tail**2

    @property
    def work(self) -> float:
        scattered = float(np.square(np.diff(self.starts), dtype=float).sum())
        return SCATTERING * scattered + self.tail**3 / 3


@kernel
def _factor_rows(
    first: int,
    stop: int,
    row_starts: Indices,
    row_columns: Indices,
    row_values: Vector,
    column_starts: Indices,
    column_rows: Indices,
    column_values: Vector,
    earlier_starts: Indices,
    earlier: Indices,
    weights: Vector,
    diagonal: Vector,
    ridge: float,
    starts: Indices,
    rows: Indices,
    values: OutVector,
    pivots: OutVector,
    tail: OutMatrix,
    line: OutVector,
) -> None:
    """Find some rows of ``L`` in ``L diag(pivots) L'``, and of what is left for the tail."""
    column_rows, column_values, rows, values, line = spans(
        (column_rows, column_values, rows, values, line)
    )
    head = len(starts) - 1
    for row in range(first, stop):
        for k in range(row_starts[row], row_starts[row + 1]):
            at, factor = column_starts[row_columns[k]], row_values[k] * weights[row_columns[k]]
            while column_rows[at] < row:
                line[column_rows[at]] += factor * column_values[at]
                at += 1
            line[row] += factor * row_values[k]
        pivot, line[row] = line[row] * (1.0 + ridge) + diagonal[row], 0.0
        for k in range(earlier_starts[row], earlier_starts[row + 1]):
            other = earlier[k]
            at, entry, line[other] = starts[other], line[other], 0.0
            while rows[at] < row:
                line[rows[at]] -= entry * values[at]
                at += 1
            values[at] = entry / pivots[other]
            pivot -= entry * values[at]
        pivots[row] = pivot
        for other in range(head, row):
            tail[row - head, other - head], line[other] = line[other], 0.0


@kernel
def _substitute(
    starts: Indices, rows: Indices, values: Vector, pivots: Vector, forward: bool, x: OutVector
) -> None:
    starts, rows, values, x = spans((starts, rows, values, x))
    head = len(starts) - 1
    if forward:
        for column in range(head):
            known = x[column]
            for at in range(starts[column], starts[column + 1]):
                x[rows[at]] -= known * values[at]
    else:
        for column in range(head - 1, -1, -1):
            unknown = x[column] / pivots[column]
            for at in range(starts[column], starts[column + 1]):
                unknown -= x[rows[at]] * values[at]
            x[column] = unknown


class SparseFactor:
    """The factor's sparse columns. The caller factors ``tail``, of which it sets the upper half."""

    def __init__(self, matrix: Any, pause: Callable[[], None]) -> None:
        ordering, m = Ordering(matrix, pause), matrix.shape[0]
        self._order, self._head, self._pause = ordering.order, ordering.head, pause
        self._places = np.empty(m, np.int64)
        self._places[self._order] = np.arange(m)
        filled = np.ones(len(ordering.rows), bool), self._places[ordering.rows], ordering.starts
        by_rows, ordered = sparse.csc_array(filled, (m, self._head)).tocsr(), matrix[self._order]
        self._given = *as_lists(ordered), *as_lists(ordered.tocsc()), *as_lists(by_rows)[:2]
        self._pivots = np.empty(m)
        self._factor = *as_lists(by_rows.tocsc())[:2], np.empty(by_rows.nnz), self._pivots
        self.tail = np.zeros((ordering.tail, ordering.tail), order="F")

    def eliminate(self, weights: Floats, diagonal: Floats, ridge: float) -> bool:
        """Return whether the pivots are positive. The diagonal grows by the share ``ridge``."""
        line, diagonal = np.zeros(len(diagonal)), diagonal[self._order]
        system: Any = *self._given, weights, diagonal, ridge, *self._factor, self.tail.T, line
        for rows in paced(len(line), len(self.tail) + 1):
            self._pause()
            _factor_rows(*rows, *system)
        np.fill_diagonal(self.tail, self._pivots[self._head :])
        return bool((self._pivots > 0).all())

    def solve(self, right: Floats, solve_tail: Callable[[Floats], Floats]) -> Floats:
        x = right[self._order]
        _substitute(*self._factor, True, x)
        if len(self.tail):
            x[self._head :] = solve_tail(x[self._head :])
        _substitute(*self._factor, False, x)
        return x[self._places]
