"""A non-negative sparse matrix, stored by rows and by columns for kernels to walk."""

from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from multiweights._core.arrays import Floats, Ints, OutVector, Vector, reads, writes
from multiweights._core.extremes import greater
from multiweights._core.jit import jitable, kernel

# Unsigned, so that kernels index without testing for negative positions.
Positions = Annotated[NDArray[np.uint32], reads(np.uint32)]
OutPositions = Annotated[NDArray[np.uint32], writes(np.uint32)]
Places = Annotated[NDArray[np.int32], reads(np.int32)]
_OutPlaces = Annotated[NDArray[np.int32], writes(np.int32)]


class Lines(NamedTuple):
    """The rows of a matrix, or its columns. Line i crosses ``others[starts[i]:starts[i + 1]]``."""

    starts: Positions
    others: Positions
    values: Vector  #: All positive. Where all are equal, as in set cover, only one is kept.

    @property
    def lengths(self) -> NDArray[np.uint32]:
        return np.diff(self.starts)

    def matrix(self, chosen: Ints, size: int) -> sparse.csr_array:
        """A matrix whose rows are the chosen lines."""
        lengths = self.lengths[chosen].astype(np.int64)
        starts = np.concatenate([[0], lengths.cumsum()])
        places = np.arange(starts[-1]) + np.repeat(self.starts[chosen] - starts[:-1], lengths)
        values = self.values.take(places, mode="clip")
        return sparse.csr_array((values, self.others[places], starts), (len(chosen), size))

    def combine(self, weights: Floats, size: int) -> Floats:
        """The weighted sum of the lines. Those of weight 0 cost nothing."""
        result = np.zeros(size)
        _combine(*self, weights, result)
        return result

    def strongest(self, weights: Floats) -> tuple[Floats, Places]:
        """For each line, the greatest ``value * weight`` along it, and that entry's place or -1."""
        n_lines = len(self.starts) - 1
        products, places = np.empty(n_lines), np.empty(n_lines, np.int32)
        _strongest(*self, weights, products, places)
        return products, places


def as_lines(matrix: Any, values: Floats | None = None) -> Lines:
    """The rows of a CSR matrix or the columns of a CSC one, with other values if given."""
    starts, others = (
        np.ascontiguousarray(part, np.int32).view(np.uint32)
        for part in (matrix.indptr, matrix.indices)
    )
    return Lines(starts, others, matrix.data if values is None else values)


@jitable
def span(starts: Positions, line: int) -> Iterable[int]:
    """The places of a line's entries."""
    return range(np.uint64(starts[line]), np.uint64(starts[line + 1]))


@jitable
def entry(values: Vector, at: int) -> float:
    value: float = values[0] if len(values) == 1 else values[at]
    return value


@jitable(fastmath=("contract",))
def add_line(lines: Lines, line: int, weight: float, out: Floats) -> None:
    for at in span(lines.starts, line):
        out[lines.others[at]] += weight * entry(lines.values, at)


@kernel
def _combine(
    starts: Positions, others: Positions, values: Vector, weights: Vector, out: OutVector
) -> None:
    for line in range(len(weights)):
        if weights[line] != 0.0:
            add_line(Lines(starts, others, values), line, weights[line], out)


@kernel
def _strongest(
    starts: Positions,
    others: Positions,
    values: Vector,
    weights: Vector,
    products: OutVector,
    places: _OutPlaces,
) -> None:
    for line in range(len(products)):
        most, where = 0.0, -1
        for at in span(starts, line):
            product = entry(values, at) * weights[others[at]]
            where = int(np.int64(at)) if product > most else where
            most = greater(most, product)
        products[line], places[line] = most, where
