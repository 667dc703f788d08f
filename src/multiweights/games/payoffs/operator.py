"""Matrices known only by their products with vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights._core.errors import InputError
from multiweights._core.validation import as_vector
from multiweights.games.payoffs.base import Payoffs, pure_strategy
from multiweights.games.scale import origin_and_spread

_PROBES = 4
_FEW_LINES = 64


class OperatorPayoffs(Payoffs):
    """A ``LinearOperator``.

    Its spread is that of the payoffs seen in a few best responses. That is at most the true one,
    so the tolerance is never looser than was asked.
    """

    def __init__(self, operator: Any) -> None:
        super().__init__(operator.shape, -np.inf, np.inf)
        self._operator = operator
        m, n = self.shape
        seen = [self._times(np.full(n, 1 / n)), self._transposed_times(np.full(m, 1 / m))]
        for pick in (np.argmax, np.argmin):
            gains = seen[0]
            for _ in range(_PROBES):
                costs = self._transposed_times(pure_strategy(m, pick(gains)))
                gains = self._times(pure_strategy(n, pick(-costs)))
                seen += [costs, gains]
        low, high = min(float(v.min()) for v in seen), max(float(v.max()) for v in seen)
        self.origin, self.spread = origin_and_spread(low, high)
        if self.spread <= 1e-12 * abs(high) or min(m, n) <= _FEW_LINES:
            self.find_extremes()
        if abs(seen[0].mean() - seen[1].mean()) > 1e-4 * max(-low, high):
            raise InputError("the operator's rmatvec is not the transpose of its matvec")

    def find_extremes(self) -> None:
        product = self._transposed_times if self.shape[0] < self.shape[1] else self._times
        size = min(self.shape)
        lines = (product(pure_strategy(size, k)) for k in range(size))
        extremes = np.array([(line.min(), line.max()) for line in lines])
        self.low, self.high = float(extremes.min()), float(extremes.max())
        self.origin, self.spread = origin_and_spread(self.low, self.high)

    def _times(self, y: Floats) -> Floats:
        return as_vector(self._operator.matvec(y.copy()), "(payoffs @ y)", self.shape[0]).copy()

    def _transposed_times(self, x: Floats) -> Floats:
        try:
            product = self._operator.rmatvec(x.copy())
        except NotImplementedError:
            raise InputError("the operator needs an rmatvec as well as a matvec") from None
        return as_vector(product, "(x @ payoffs)", self.shape[1]).copy()

    def earnings(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        origin = self.origin
        return self._times(y) - origin * y.sum(), self._transposed_times(x) - origin * x.sum()

    def gains(self, y: Floats) -> Floats:
        return (self._times(y) - self.origin) / self.spread

    def costs(self, x: Floats) -> Floats:
        return (self._transposed_times(x) - self.origin) / self.spread

    def factor_size(self, n_rows: int, n_columns: int) -> tuple[float, float]:
        cells, work = super().factor_size(n_rows, n_columns)
        # Every few steps a block is read anew, with one product for each of its lines.
        return cells, work + min(n_rows, n_columns) * self.round_work / 6

    def block(self, rows: Ints, columns: Ints) -> Floats:
        if len(rows) < len(columns):
            return _lines(self.costs, self.shape[0], rows, columns)
        return _lines(self.gains, self.shape[1], columns, rows).T


def _lines(product: Callable[[Floats], Floats], size: int, wanted: Ints, kept: Ints) -> Floats:
    return np.array([product(pure_strategy(size, index))[kept] for index in wanted])
