"""Checking a user's matrix, and choosing its form."""

import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from multiweights._core.compressed import as_compressed, require_entries, tidy_copy
from multiweights._core.errors import InputError
from multiweights._core.threads import split
from multiweights.games.inputs import Labels
from multiweights.games.payoffs.base import Payoffs
from multiweights.games.payoffs.dense import DensePayoffs
from multiweights.games.payoffs.operator import OperatorPayoffs
from multiweights.games.payoffs.sparse import SparsePayoffs

_CELLS_AT_ONCE = 1 << 18  # They stay in cache from one pass to the next.
_SPARSE_SHARE = 0.1
_SAMPLE = 2048


def as_payoffs(matrix: Any, labels: Labels) -> Payoffs:
    """Wrap an array from ``as_matrix``, a sparse matrix or an operator."""
    if isinstance(matrix, np.ndarray):
        return _from_array(matrix, labels)
    return _from_sparse(matrix, labels) if sparse.issparse(matrix) else OperatorPayoffs(matrix)


def _refuse(labels: Labels, row: int, column: int, value: float) -> NoReturn:
    raise InputError(f"{labels.place(row, column)} is {value}, but must be finite")


def _first_not_finite(values: NDArray[Any]) -> int:
    return int(np.isfinite(values).argmin())


def _slabs(matrix: NDArray[Any]) -> list[NDArray[Any]]:
    stored = matrix if matrix.flags.c_contiguous else matrix.T
    return [stored[a:b] for a, b in split(0, len(stored), stored.size // _CELLS_AT_ONCE)]


def _from_array(matrix: NDArray[Any], labels: Labels) -> Payoffs:
    row_minima, column_maxima = _extremes(matrix)
    low, high = float(row_minima.min()), float(column_maxima.max())
    if not math.isfinite(low):
        i = _first_not_finite(row_minima)
        j = _first_not_finite(matrix[i])
        _refuse(labels, i, j, matrix[i, j])
    if not math.isfinite(high):
        j = _first_not_finite(column_maxima)
        _refuse(labels, _first_not_finite(matrix[:, j]), j, high)
    payoffs = _as_mostly_constant(matrix, low, high) or DensePayoffs(matrix, low, high)
    payoffs.note_extremes(row_minima, column_maxima)
    return payoffs


def _extremes(matrix: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The least payoff of each row, and the greatest of each column."""
    by_rows = matrix.flags.c_contiguous
    along, across = (np.minimum, np.maximum) if by_rows else (np.maximum, np.minimum)
    pieces, running = [], matrix[0] if by_rows else matrix[:, 0]
    for slab in _slabs(matrix):
        pieces.append(along.reduce(slab, axis=1))
        running = across(running, across.reduce(slab, axis=0))
    return (np.concatenate(pieces), running) if by_rows else (running, np.concatenate(pieces))


def _as_mostly_constant(matrix: NDArray[Any], low: float, high: float) -> Payoffs | None:
    """The sparse form, if nearly all payoffs are the same."""
    cells = matrix.ravel(order="K")
    sample = cells[np.random.default_rng(0).integers(len(cells), size=_SAMPLE)]
    usual = np.sort(sample)[_SAMPLE // 2]
    if np.mean(sample != usual) > _SPARSE_SHARE or not 0 < high - low < math.inf:
        return None
    found, start = [], 0
    for slab in _slabs(matrix):
        found.append(start + np.flatnonzero(slab != usual))
        start += slab.size
    where = np.concatenate(found)
    places = np.unravel_index(where, matrix.shape, order="C" if matrix.flags.c_contiguous else "F")
    excess = cells[where].astype(np.float64) - float(usual)
    return SparsePayoffs(sparse.csr_array((excess, places), matrix.shape), low, high, float(usual))


def _from_sparse(given: Any, labels: Labels) -> Payoffs:
    matrix = sparse.csr_array(tidy_copy(as_compressed(given, "payoffs")))
    if matrix.nnz > 0.3 * math.prod(matrix.shape):
        return _from_array(matrix.toarray(), labels)
    require_entries(np.isfinite(matrix.data), matrix, "payoffs", "finite")
    row_minima, column_maxima = matrix.min(axis=1).toarray(), matrix.max(axis=0).toarray()
    payoffs = SparsePayoffs(matrix, float(row_minima.min()), float(column_maxima.max()))
    payoffs.note_extremes(row_minima, column_maxima)
    return payoffs
