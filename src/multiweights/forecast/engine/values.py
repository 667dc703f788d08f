"""The experts' forecasts, read where they lie: by row or by column, without a copy."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from multiweights._core.arrays import Floats, Indices, Ints, OutMatrix, Vector
from multiweights._core.jit import jitable, kernel

#: The offset of a forecast that has no column.
ABSENT = -1

_BLOCK_CELLS = 1 << 17


@jitable
def read_value(flat: Floats, start: int, offset: int) -> float:
    return math.nan if offset == ABSENT else float(flat[start + offset])


@kernel
def _take(flat: Vector, starts: Indices, offsets: Indices, out: OutMatrix) -> None:
    for r in range(len(starts)):
        for j in range(len(offsets)):
            out[r, j] = read_value(flat, starts[r], offsets[j])


@dataclass(frozen=True)
class Values:
    """Expert i's forecast for channel c of a row is ``flat[row * stride + offsets[c, i]]``."""

    flat: Floats
    stride: int
    offsets: Ints

    @classmethod
    def of_table(cls, table: Floats, columns: Ints) -> Self:
        """Wrap an array with a row for each row; ``columns[c, i]`` is a column, or ABSENT."""
        if table.flags.f_contiguous:
            offsets = np.where(columns == ABSENT, ABSENT, columns * len(table))
            return cls(table.T.ravel(), 1, offsets)
        return cls(table.ravel(), table.shape[1], columns)

    @classmethod
    def of_cube(cls, cube: Floats) -> Self:
        """Wrap a (rows, channels, experts) array."""
        width = cube.shape[1] * cube.shape[2]
        return cls(cube.reshape(-1), width, np.arange(width).reshape(cube.shape[1:]))

    def take(self, rows: Ints) -> Floats:
        """A (rows, channels, experts) array, with NaN where an expert is absent."""
        out = np.empty((len(rows), self.offsets.size))
        _take(self.flat, rows * self.stride, self.offsets.ravel(), out)
        return out.reshape(len(rows), *self.offsets.shape)

    def in_blocks(self, rows: Ints) -> list[Ints]:
        """Cut the rows into pieces whose forecasts fit the cache."""
        size = max(1, _BLOCK_CELLS // max(1, self.offsets.size))
        return [rows[start : start + size] for start in range(0, len(rows), size)]
