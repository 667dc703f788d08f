"""The linear systems ``A diag(weights) A' + diag(diagonal)`` of Newton's method.

Only SciPy's BLAS is called. NumPy has its own, and two pools of spinning threads slow each other.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack
from scipy.sparse.csgraph import reverse_cuthill_mckee

from multiweights._core.arrays import Floats, Ints

Solve = Callable[[Floats], Floats]
#: Called between the pieces of a long factorisation. It may raise, to abandon it.
Pause = Callable[[], None]

_PANEL = 384
_LARGEST_IN_ONE_CALL = 3500


class NormalEquations(ABC):
    """A matrix ``A``, its products, and the factorisation of its normal equations."""

    def __init__(self, matrix: Any, pause: Pause = lambda: None) -> None:
        self.matrix, self._pause = matrix, pause
        self.shape: tuple[int, int] = matrix.shape
        self._ridge = 1e-15

    @abstractmethod
    def times(self, y: Floats) -> Floats: ...

    @abstractmethod
    def transposed_times(self, x: Floats) -> Floats: ...

    @abstractmethod
    def _cholesky(self, weights: Floats, diagonal: Floats) -> Solve | None:
        """Factor with the diagonal enlarged by the share ``_ridge``; None if that is too little."""

    def factor(self, weights: Floats, diagonal: Floats) -> Solve:
        """Return a solver, which gives NaN if the system cannot be factored."""
        while self._ridge < 1e-3:
            if solve := self._cholesky(weights, diagonal):
                return solve
            self._ridge *= 30
        return lambda right: right * np.nan

    def _dense_solver(self, normal: Floats, diagonal: Floats) -> Solve | None:
        """Factor in place the lower triangle of an array in Fortran order."""
        np.fill_diagonal(normal, normal.diagonal() * (1 + self._ridge) + diagonal)
        if len(normal) <= _LARGEST_IN_ONE_CALL:
            failed = bool(lapack.dpotrf(normal, lower=1, clean=0, overwrite_a=1)[1])
        else:
            failed = not _factor_in_pieces(normal, self._pause)
        if failed:
            return None
        return lambda right: blas.dtrsv(
            normal, blas.dtrsv(normal, right, lower=1), lower=1, trans=1
        )


def _factor_in_pieces(normal: Floats, pause: Pause) -> bool:
    """Cholesky's method by blocks of columns, so that Ctrl-C and time limits are heard."""
    size, width = len(normal), 3 * _PANEL
    for start in range(0, size, width):
        stop = min(size, start + width)
        corner, failed = lapack.dpotrf(normal[start:stop, start:stop], lower=1)
        if failed:
            return False
        normal[start:stop, start:stop] = corner
        if stop == size:
            break
        below = blas.dtrsm(1.0, corner, normal[stop:, start:stop].T, lower=1)
        normal[stop:, start:stop] = below.T
        for k in range(0, size - stop, _PANEL):
            pause()
            update = blas.dgemm(1.0, below[:, k:], below[:, k : k + _PANEL], trans_a=1)
            normal[stop + k :, stop + k : stop + k + _PANEL] -= update
    return True


class DenseEquations(NormalEquations):
    def __init__(self, matrix: Floats, pause: Pause = lambda: None) -> None:
        super().__init__(matrix, pause)
        self._is_transposed = not matrix.flags.f_contiguous
        self._stored = np.asfortranarray(matrix.T if self._is_transposed else matrix)
        self._normal = np.empty((len(matrix), len(matrix)), order="F")

    def times(self, y: Floats) -> Floats:
        return np.asarray(blas.dgemv(1.0, self._stored, y, trans=self._is_transposed))

    def transposed_times(self, x: Floats) -> Floats:
        return np.asarray(blas.dgemv(1.0, self._stored, x, trans=not self._is_transposed))

    def _cholesky(self, weights: Floats, diagonal: Floats) -> Solve | None:
        normal, roots, flip = self._normal, np.sqrt(weights), self._is_transposed
        width = max(_PANEL // (1 + len(normal) // 8000), (1 << 17) // len(normal))
        for start in range(0, len(roots), width):
            self._pause()
            panel = self.matrix[:, start : start + width] * roots[start : start + width]
            panel, kept = panel.T if flip else panel, float(start > 0)
            blas.dsyrk(1.0, panel, kept, normal, trans=flip, lower=1, overwrite_c=1)
        return self._dense_solver(normal, diagonal)


class SparseEquations(NormalEquations):
    """The factor is banded if some order of the rows allows it, and otherwise dense."""

    def __init__(self, matrix: Any, pause: Pause = lambda: None) -> None:
        super().__init__(sparse.csr_array(matrix), pause)
        self._transpose = self.matrix.T.tocsr()
        self._order, self._band = narrow_order(self.matrix)
        self._ordered = self.matrix[self._order]
        self._ordered_transpose = self._ordered.T.tocsr()

    def times(self, y: Floats) -> Floats:
        return np.asarray(self.matrix @ y)

    def transposed_times(self, x: Floats) -> Floats:
        return np.asarray(self._transpose @ x)

    def _cholesky(self, weights: Floats, diagonal: Floats) -> Solve | None:
        self._pause()
        weighted, order = self._ordered.copy(), self._order
        weighted.data *= weights[weighted.indices]
        normal = weighted @ self._ordered_transpose
        if 3 * self._band < len(order):
            solve = self._banded_solver(normal, diagonal[order])
        else:
            solve = self._dense_solver(normal.toarray().T, diagonal[order])
        if solve is None:
            return None

        def reordered(right: Floats) -> Floats:
            answer = np.empty(len(order))
            answer[order] = solve(right[order])
            return answer

        return reordered

    def _banded_solver(self, normal: Any, diagonal: Floats) -> Solve | None:
        columns = np.repeat(np.arange(len(diagonal)), np.diff(normal.indptr))
        depths = normal.indices - columns
        bands, is_lower = np.zeros((self._band + 1, len(diagonal)), order="F"), depths >= 0
        bands[depths[is_lower], columns[is_lower]] = normal.data[is_lower]
        bands[0] = bands[0] * (1 + self._ridge) + diagonal
        factor, failed = lapack.dpbtrf(bands, lower=1, overwrite_ab=1)
        return None if failed else lambda right: lapack.dpbtrs(factor, right, lower=1)[0]


def narrow_order(matrix: Any) -> tuple[Ints, int]:
    """Order a CSR array's rows so that those that share a column are near; say how far at most."""
    m, n = matrix.shape
    transpose = matrix.T.tocsr()
    neighbours = np.concatenate([matrix.indices + m, transpose.indices])
    starts = np.concatenate([matrix.indptr, transpose.indptr[1:] + matrix.nnz])
    graph = sparse.csr_array((np.ones(len(neighbours), bool), neighbours, starts), (m + n, m + n))
    order = reverse_cuthill_mckee(graph, symmetric_mode=True).astype(np.int64)
    order = order[order < m]
    places = np.argsort(order)[transpose.indices]
    firsts = transpose.indptr[:-1][np.diff(transpose.indptr) > 0]
    spans = np.maximum.reduceat(places, firsts) - np.minimum.reduceat(places, firsts)
    return order, int(spans.max(initial=0))


def equations_for(matrix: Any, pause: Pause) -> NormalEquations:
    """The quicker form for a dense or sparse matrix."""
    if isinstance(matrix, np.ndarray):
        return DenseEquations(matrix, pause)
    m, n = matrix.shape
    sparse_work = np.square(np.bincount(matrix.tocoo().col), dtype=float).sum()
    if 200 * sparse_work > m * m * n:
        return DenseEquations(matrix.toarray(), pause)
    return SparseEquations(matrix, pause)
