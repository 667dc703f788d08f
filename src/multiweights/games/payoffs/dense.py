"""Arrays in memory or on disk. A large one is never copied or converted."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas

from multiweights._core.arrays import Floats, Indices, Ints, OutMatrix, OutVector, Vector, reads
from multiweights._core.jit import kernel
from multiweights._core.threads import run_together, split, thread_count
from multiweights.games.payoffs.base import Payoffs
from multiweights.games.pivots import play_row

_MOST_COPIED_CELLS = 1 << 25
_CELLS_AT_ONCE = 1 << 26
_CELLS_FOR_A_THREAD = 1 << 21
_FEW = 10  # Picking one cell from a row takes as long as reading this many in order.


class _Kernels(NamedTuple):
    play: Callable[..., None]
    gather: Callable[..., None]


@cache
def _kernels(dtype: np.dtype[Any]) -> _Kernels:
    stored = Annotated[NDArray[Any], reads(dtype, 2)]

    @kernel
    def play(
        matrix: stored,
        origin: float,
        x: Vector,
        y: Vector,
        played: Indices,
        gains: OutVector,
        costs: OutVector,
    ) -> None:
        are_few = _FEW * len(played) < len(y)
        for i in range(len(matrix)):
            if are_few and x[i] == 0.0:
                gain = 0.0
                for j in played:
                    gain += (matrix[i, np.uint64(j)] - origin) * y[np.uint64(j)]
                gains[i] = gain
            else:
                gains[i] = play_row(matrix[i], origin, x[i], y, costs)

    @kernel
    def gather(
        matrix: stored,
        origin: float,
        spread: float,
        rows: Indices,
        columns: Indices,
        out: OutMatrix,
    ) -> None:
        for i in range(len(rows)):
            row = matrix[rows[i]]
            for j in range(len(columns)):
                out[i, j] = row[np.uint64(columns[j])]
            for j in range(len(columns)):
                out[i, j] = (out[i, j] - origin) / spread

    return _Kernels(play, gather)


class DensePayoffs(Payoffs):
    """A contiguous array. One in Fortran order is read as its transpose."""

    def __init__(self, matrix: NDArray[Any], low: float, high: float) -> None:
        super().__init__((matrix.shape[0], matrix.shape[1]), low, high)
        self._is_transposed = not matrix.flags.c_contiguous
        self._stored = matrix.T if self._is_transposed else matrix
        self._kernels = _kernels(matrix.dtype)
        self._rough: NDArray[Any] | None = None

    def earnings(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return self._play(y, x)[::-1] if self._is_transposed else self._play(x, y)

    def _play(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        stored, origin, play = self._stored, self.origin, self._kernels.play
        played = np.flatnonzero(y)
        if stored.size < 2 * _CELLS_FOR_A_THREAD:
            gains, costs = np.empty(len(x)), np.zeros(len(y))
            play(stored, origin, x, y, played, gains, costs)
            return gains, costs
        n_threads = min(thread_count(), stored.size // _CELLS_FOR_A_THREAD)
        gains, costs = np.empty(len(x)), np.zeros((n_threads, len(y)))

        def work(task: tuple[int, tuple[int, int]]) -> None:
            thread, rows = task[0], slice(*task[1])
            play(stored[rows], origin, x[rows], y, played, gains[rows], costs[thread])

        for start, stop in split(0, len(x), stored.size // _CELLS_AT_ONCE):
            run_together(work, list(enumerate(split(start, stop, n_threads))))
        return gains, costs.sum(axis=0)

    def prefer_speed(self, wanted: bool) -> None:
        self._rough = None
        if not (wanted and 1e-30 < self.spread < 1e30):
            return
        if self._stored.size <= _MOST_COPIED_CELLS:
            self._rough = np.empty(self._stored.shape, np.float32)
            np.subtract(self._stored, np.float64(self.origin), out=self._rough, casting="unsafe")
        elif self.origin == 0:
            self._rough = self._stored

    def gains(self, y: Floats) -> Floats:
        if self._rough is None:
            return self.earnings(np.zeros(self.shape[0]), y)[0] / self.spread
        return self._rough_product(self._rough, y, not self._is_transposed)

    def costs(self, x: Floats) -> Floats:
        if self._rough is None:
            return self.earnings(x, np.zeros(self.shape[1]))[1] / self.spread
        return self._rough_product(self._rough, x, self._is_transposed)

    def _rough_product(self, rough: Any, weights: Floats, along_rows: bool) -> Floats:
        gemv, scale = blas.get_blas_funcs("gemv", dtype=rough.dtype), 1.0 / self.spread
        product = np.zeros(rough.shape[not along_rows])
        for start, stop in split(0, len(rough), rough.size // _CELLS_AT_ONCE):
            if along_rows:
                product[start:stop] = gemv(scale, rough[start:stop].T, weights, trans=True)
            else:
                product += gemv(scale, rough[start:stop].T, weights[start:stop])
        return product

    def column(self, index: int) -> Floats:
        line = self._stored[index] if self._is_transposed else self._stored[:, index]
        return (line.astype(np.float64) - self.origin) / self.spread

    def block(self, rows: Ints, columns: Ints) -> Floats:
        if self._is_transposed:
            rows, columns = columns, rows
        out = np.empty((len(rows), len(columns)))
        for start, stop in split(0, len(rows), out.size // _CELLS_AT_ONCE):
            part = slice(start, stop)
            self._kernels.gather(
                self._stored, self.origin, self.spread, rows[part], columns, out[part]
            )
        return out.T if self._is_transposed else out
