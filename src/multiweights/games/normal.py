"""The linear systems ``A diag(weights) A' + diag(diagonal)`` of Newton's method.

Only SciPy's BLAS is called. NumPy has its own, and two pools of spinning threads slow each other.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from multiweights._core.arrays import Floats

Solve = Callable[[Floats], Floats]

_PANEL = 512


class NormalEquations(ABC):
    """A matrix ``A``, its products, and the factorisation of its normal equations."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix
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


class DenseEquations(NormalEquations):
    def __init__(self, matrix: Floats) -> None:
        super().__init__(np.asfortranarray(matrix))
        self._normal = np.empty((len(matrix), len(matrix)), order="F")

    def times(self, y: Floats) -> Floats:
        return np.asarray(blas.dgemv(1.0, self.matrix, y))

    def transposed_times(self, x: Floats) -> Floats:
        return np.asarray(blas.dgemv(1.0, self.matrix, x, trans=1))

    def _cholesky(self, weights: Floats, diagonal: Floats) -> Solve | None:
        normal, roots = self._normal, np.sqrt(weights)
        for start in range(0, len(roots), _PANEL):
            panel = self.matrix[:, start : start + _PANEL] * roots[start : start + _PANEL]
            blas.dsyrk(1.0, panel, float(start > 0), normal, lower=1, overwrite_c=1)
        np.fill_diagonal(normal, normal.diagonal() * (1 + self._ridge) + diagonal)
        if lapack.dpotrf(normal, lower=1, clean=0, overwrite_a=1)[1]:
            return None
        return lambda right: blas.dtrsv(
            normal, blas.dtrsv(normal, right, lower=1), lower=1, trans=1
        )
