"""Matrices in which most payoffs are the same."""

from collections.abc import Callable
from typing import Any

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights.games.dominance import undominated
from multiweights.games.elimination import Ordering
from multiweights.games.normal import forming_work, is_easier_transposed
from multiweights.games.payoffs.base import ROUND_OVERHEAD, Payoffs


class SparsePayoffs(Payoffs):
    """The payoffs ``origin + matrix``, for a float64 CSR array."""

    def __init__(self, matrix: Any, low: float, high: float, origin: float = 0.0) -> None:
        super().__init__(matrix.shape, low, high)
        self.origin = origin
        self._matrix, self._transpose = matrix, matrix.T.tocsr()
        self._known_size: tuple[float, float] | None = None

    def earnings(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return self._matrix @ y, self._transpose @ x

    def gains(self, y: Floats) -> Floats:
        return np.asarray(self._matrix @ y / self.spread)

    def costs(self, x: Floats) -> Floats:
        return np.asarray(self._transpose @ x / self.spread)

    def block(self, rows: Ints, columns: Ints) -> Any:
        block = self._matrix[rows][:, columns]
        block.data /= self.spread
        return block

    def core(self, pause: Callable[[], None]) -> tuple[Ints, Ints, Payoffs] | None:
        rows, columns = undominated(self._matrix, self._transpose, pause)
        if len(rows) + len(columns) > 0.95 * sum(self.shape):
            return None
        core = SparsePayoffs(self._matrix[rows][:, columns], self.low, self.high, self.origin)
        return rows, columns, core

    @property
    def round_work(self) -> float:
        return ROUND_OVERHEAD + 100.0 * int(self._matrix.nnz) + 500.0 * sum(self.shape)

    def whole_factor_rounds(self, pause: Callable[[], None]) -> float:
        return self._whole_factor_size(pause)[1] / self.round_work

    def factor_size(self, n_rows: int, n_columns: int) -> tuple[float, float]:
        dense_cells, dense_work = super().factor_size(n_rows, n_columns)
        cells, work = self._whole_factor_size(lambda: None)
        return min(cells, dense_cells), min(work, dense_work)

    def _whole_factor_size(self, pause: Callable[[], None]) -> tuple[float, float]:
        if self._known_size is None:
            matrix = self._transpose if is_easier_transposed(self._matrix) else self._matrix
            ordering = Ordering(matrix, pause)
            self._known_size = ordering.cells, ordering.work + forming_work(matrix)
        return self._known_size
