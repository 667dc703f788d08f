"""The linear systems ``A diag(weights) A' + diag(diagonal)`` of Newton's method.

Only SciPy's BLAS is called. NumPy has its own, and two pools of spinning threads slow each other.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas, get_blas_funcs, get_lapack_funcs

from multiweights._core.arrays import Floats
from multiweights.games.elimination import SCATTERING, SparseFactor

Solve = Callable[[Floats], Floats]
#: Called between the pieces of a long factorisation. It may raise, to abandon it.
Pause = Callable[[], None]

_PANEL = 384
_LARGEST_IN_ONE_CALL = 3500
_SMALLEST_ROUGH = 350
_MOST_ROUGH_ERROR = 0.02


class NormalEquations(ABC):
    """A matrix ``A``, its products, and the factorisation of its normal equations."""

    def __init__(self, matrix: Any, pause: Pause, dense_size: int) -> None:
        self.matrix, self._pause = matrix, pause
        self.shape: tuple[int, int] = matrix.shape
        self._ridge = 1e-15
        self._is_rough = dense_size >= _SMALLEST_ROUGH

    @abstractmethod
    def times(self, y: Floats) -> Floats: ...

    @abstractmethod
    def transposed_times(self, x: Floats) -> Floats: ...

    @abstractmethod
    def _cholesky(self, weights: Floats, diagonal: Floats, dtype: type) -> Solve | None:
        """Factor with the diagonal enlarged by the share ``_ridge``; None if that is too little."""

    def factor(self, weights: Floats, diagonal: Floats) -> Solve:
        """Return a solver, which gives NaN if the system cannot be factored.

        Single precision takes half the time, and serves until its errors grow. The next Newton
        step corrects small ones.
        """
        if self._is_rough:
            solve = self._cholesky(weights, diagonal, np.float32)
            error = self._error(solve, weights, diagonal) if solve else np.inf
            self._is_rough = error < _MOST_ROUGH_ERROR
            if solve and error < 1:
                return solve
        while self._ridge < 1e-3:
            if solve := self._cholesky(weights, diagonal, np.float64):
                return solve
            self._ridge *= 30
        return lambda right: right * np.nan

    def forgo_single_precision(self) -> None:
        self._is_rough = False

    def _error(self, solve: Solve, weights: Floats, diagonal: Floats) -> float:
        """The typical error of a solve, as a share of the right-hand side."""
        right = np.random.default_rng(0).standard_normal(len(diagonal))
        found = solve(right)
        reached = self.times(weights * self.transposed_times(found)) + diagonal * found
        return float(np.sqrt(np.square(reached - right).mean()))

    def _dense_solver(self, normal: Any) -> Solve | None:
        """Factor in place the upper triangle of an array in Fortran order."""
        if len(normal) <= _LARGEST_IN_ONE_CALL:
            failed = _routine("potrf", normal)(normal, clean=0, overwrite_a=1)[1]
        else:
            failed = not _factor_in_pieces(normal, self._pause)
        if failed:
            return None
        trsv = _routine("trsv", normal)
        return lambda right: trsv(normal, trsv(normal, right, trans=1)).astype(np.float64)


def _routine(name: str, array: Any) -> Any:
    """LAPACK's or BLAS's routine for the array's precision."""
    return (get_lapack_funcs if name == "potrf" else get_blas_funcs)(name, [array])


@np.errstate(invalid="ignore")  # Below the diagonal lies whatever was in memory.
def _factor_in_pieces(normal: Any, pause: Pause) -> bool:
    """Cholesky's method by blocks of rows, so that Ctrl-C and time limits are heard."""
    size, width = len(normal), 3 * _PANEL
    potrf, trsm, gemm = (_routine(name, normal) for name in ("potrf", "trsm", "gemm"))
    for start in range(0, size, width):
        stop = min(size, start + width)
        corner, failed = potrf(normal[start:stop, start:stop])
        if failed:
            return False
        normal[start:stop, start:stop] = corner
        if stop == size:
            break
        beside = trsm(1.0, corner, normal[start:stop, stop:], trans_a=1)
        normal[start:stop, stop:] = beside
        for k in range(0, size - stop, _PANEL):
            pause()
            update = gemm(1.0, beside[:, : k + _PANEL], beside[:, k : k + _PANEL], trans_a=1)
            normal[stop : stop + k + _PANEL, stop + k : stop + k + _PANEL] -= update
    return True


class DenseEquations(NormalEquations):
    def __init__(self, matrix: Floats, pause: Pause) -> None:
        super().__init__(matrix, pause, len(matrix))
        self._is_transposed = not matrix.flags.f_contiguous
        self._stored = np.asfortranarray(matrix.T if self._is_transposed else matrix)
        self._space = np.empty(len(matrix) ** 2)

    def times(self, y: Floats) -> Floats:
        return np.asarray(blas.dgemv(1.0, self._stored, y, trans=self._is_transposed))

    def transposed_times(self, x: Floats) -> Floats:
        return np.asarray(blas.dgemv(1.0, self._stored, x, trans=not self._is_transposed))

    def _cholesky(self, weights: Floats, diagonal: Floats, dtype: type) -> Solve | None:
        size, roots, flip = len(diagonal), np.sqrt(weights), self._is_transposed
        normal: Any = np.ndarray((size, size), dtype, self._space, order="F")
        syrk = _routine("syrk", normal)
        width = max(_PANEL // (1 + size // 8000), (1 << 17) // size)
        for start in range(0, len(roots), width):
            self._pause()
            part = slice(start, start + width)
            panel = np.multiply(self.matrix[:, part], roots[part], dtype=dtype)
            syrk(1.0, panel.T if flip else panel, float(start > 0), normal, flip, overwrite_c=1)
        np.fill_diagonal(normal, normal.diagonal() * (1 + self._ridge) + diagonal)
        return self._dense_solver(normal)


class SparseEquations(NormalEquations):
    def __init__(self, matrix: Any, pause: Pause) -> None:
        matrix = sparse.csr_array(matrix)
        self._transpose, self._factor = matrix.T, SparseFactor(matrix, pause)
        super().__init__(matrix, pause, len(self._factor.tail))

    def times(self, y: Floats) -> Floats:
        return np.asarray(self.matrix @ y)

    def transposed_times(self, x: Floats) -> Floats:
        return np.asarray(self._transpose @ x)

    def _cholesky(self, weights: Floats, diagonal: Floats, dtype: type) -> Solve | None:
        if not self._factor.eliminate(weights, diagonal, self._ridge):
            return None
        solve_tail = self._dense_solver(self._factor.tail.astype(dtype, copy=False))
        return None if solve_tail is None else lambda right: self._factor.solve(right, solve_tail)


def forming_work(matrix: Any, axis: int = 0) -> float:
    """The work of forming a sparse matrix's normal equations, or with axis 1 its transpose's."""
    return SCATTERING * float(np.square(matrix.count_nonzero(axis), dtype=float).sum())


def is_easier_transposed(matrix: Any) -> bool:
    if not _is_worth_keeping_sparse(matrix):
        return bool(matrix.shape[0] > matrix.shape[1])
    return forming_work(matrix, 1) < forming_work(matrix, 0)


def _is_worth_keeping_sparse(matrix: Any) -> bool:
    if isinstance(matrix, np.ndarray):
        return False
    short, long = sorted(matrix.shape)
    return bool(min(forming_work(matrix, 0), forming_work(matrix, 1)) < short**2 * long)


def equations_for(matrix: Any, pause: Pause) -> NormalEquations:
    """The quicker form for a dense or sparse matrix."""
    if _is_worth_keeping_sparse(matrix):
        return SparseEquations(matrix, pause)
    return DenseEquations(matrix if isinstance(matrix, np.ndarray) else matrix.toarray(), pause)
