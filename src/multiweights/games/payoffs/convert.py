"""Checking a user's matrix, and choosing its form."""

import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from multiweights._core.errors import InputError
from multiweights._core.threads import split
from multiweights.games.inputs import Labels
from multiweights.games.payoffs.base import Payoffs
from multiweights.games.payoffs.dense import DensePayoffs
from multiweights.games.payoffs.operator import OperatorPayoffs
from multiweights.games.payoffs.sparse import SparsePayoffs

_CELLS_AT_ONCE = 1 << 18  # They stay in cache from one pass to the next.
_SPARSE_SHARE = 0.04
_SAMPLE = 2048


def as_payoffs(matrix: Any, labels: Labels) -> Payoffs:
    """Wrap an array from ``as_matrix``, a sparse matrix or an operator."""
    if isinstance(matrix, np.ndarray):
        return _from_array(matrix, labels)
    return _from_sparse(matrix, labels) if sparse.issparse(matrix) else OperatorPayoffs(matrix)


def _refuse(labels: Labels, row: int, column: int, value: float) -> NoReturn:
    raise InputError(f"{labels.place(row, column)} is {value}, but must be finite")


def _slabs(matrix: NDArray[Any]) -> list[NDArray[Any]]:
    stored = matrix if matrix.flags.c_contiguous else matrix.T
    return [stored[a:b] for a, b in split(0, len(stored), stored.size // _CELLS_AT_ONCE)]


def _from_array(matrix: NDArray[Any], labels: Labels) -> Payoffs:
    low, high, start = math.inf, -math.inf, 0
    for slab in _slabs(matrix):
        least, most = float(slab.min()), float(slab.max())
        if not (math.isfinite(least) and math.isfinite(most)):
            i, j = np.argwhere(~np.isfinite(slab))[0] + [start, 0]
            i, j = (i, j) if matrix.flags.c_contiguous else (j, i)
            _refuse(labels, i, j, matrix[i, j])
        low, high, start = min(low, least), max(high, most), start + len(slab)
    return _as_mostly_constant(matrix, low, high) or DensePayoffs(matrix, low, high)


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
    matrix = sparse.csr_array(given.astype(np.float64))
    if matrix.nnz > 0.3 * math.prod(matrix.shape):
        return _from_array(matrix.toarray(), labels)
    matrix.sum_duplicates()
    if not (finite := np.isfinite(matrix.data)).all():
        k = int(finite.argmin())
        row = int(matrix.indptr.searchsorted(k, "right")) - 1
        _refuse(labels, row, matrix.indices[k], matrix.data[k])
    matrix.eliminate_zeros()
    low, high = matrix.data.min(initial=0.0), matrix.data.max(initial=0.0)
    return SparsePayoffs(matrix, float(low), float(high))
