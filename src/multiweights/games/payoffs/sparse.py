"""Matrices in which most payoffs are the same."""

from functools import cached_property
from typing import Any

from multiweights._core.arrays import Floats, Ints
from multiweights.games.normal import narrow_order
from multiweights.games.payoffs.base import Payoffs


class SparsePayoffs(Payoffs):
    """The payoffs ``origin + matrix``, for a float64 CSR array."""

    def __init__(self, matrix: Any, low: float, high: float, origin: float = 0.0) -> None:
        super().__init__(matrix.shape, low, high)
        self.origin = origin
        self._matrix, self._transpose = matrix, matrix.T.tocsr()

    def earnings(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return self._matrix @ y, self._transpose @ x

    def gains(self, y: Floats) -> Floats:
        return self._matrix @ y / self.spread  # type: ignore[no-any-return]

    def costs(self, x: Floats) -> Floats:
        return self._transpose @ x / self.spread  # type: ignore[no-any-return]

    def block(self, rows: Ints, columns: Ints) -> Any:
        block = self._matrix[rows][:, columns]
        block.data /= self.spread
        return block

    @property
    def round_work(self) -> float:
        return 100.0 * self._matrix.nnz + 500.0 * sum(self.shape)  # type: ignore[no-any-return]

    def factor_size(self, n_rows: int, n_columns: int) -> tuple[float, float]:
        short = min(n_rows, n_columns)
        band = min(short, self._band + 1)
        return short * band, short * band**2 / 2 + 20 * self.round_work

    @cached_property
    def _band(self) -> int:
        return narrow_order(self._transpose if self.shape[0] > self.shape[1] else self._matrix)[1]
