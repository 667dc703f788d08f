"""A non-negative sparse matrix, stored by rows and by columns for kernels to walk."""

from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from multiweights._core.arrays import Floats, OutVector, Vector, reads, writes
from multiweights._core.compressed import as_compressed, require_entries, tidy_copy
from multiweights._core.errors import InputError
from multiweights._core.jit import jitable, kernel
from multiweights._core.validation import as_floats

# Unsigned, so that kernels index without testing for negative positions.
Positions = Annotated[NDArray[np.uint32], reads(np.uint32)]
OutPositions = Annotated[NDArray[np.uint32], writes(np.uint32)]
Places = Annotated[NDArray[np.int32], reads(np.int32)]
_OutPlaces = Annotated[NDArray[np.int32], writes(np.int32)]

#: Products of three such numbers do not overflow.
LARGEST = 1e100
MOST_ENTRIES = 2**31 - 1


class Lines(NamedTuple):
    """The rows of a matrix, or its columns. Line i crosses ``others[starts[i]:starts[i + 1]]``."""

    starts: Positions
    others: Positions
    values: Vector  #: All positive. Where all are equal, as in set cover, only one is kept.

    @property
    def lengths(self) -> NDArray[np.uint32]:
        return np.diff(self.starts)

    def combine(self, weights: Floats, size: int) -> Floats:
        """The weighted sum of the lines. Those of weight 0 cost nothing."""
        result = np.zeros(size)
        _combine(*self, weights, result)
        return result

    def cheapest(self, prices: Floats) -> tuple[Floats, Places]:
        """For each line, the least ``price / value`` along it, and that entry's place or -1."""
        n_lines = len(self.starts) - 1
        ratios, places = np.empty(n_lines), np.empty(n_lines, np.int32)
        _cheapest(*self, prices, ratios, places)
        return ratios, places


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
def _cheapest(
    starts: Positions,
    others: Positions,
    values: Vector,
    prices: Vector,
    ratios: OutVector,
    places: _OutPlaces,
) -> None:
    for line in range(len(ratios)):
        least, where = np.inf, -1
        for at in span(starts, line):
            if prices[others[at]] < least * entry(values, at):
                least, where = prices[others[at]] / entry(values, at), int(np.int64(at))
        ratios[line], places[line] = least, where


def rows_and_columns(matrix: Any) -> tuple[Lines, Lines]:
    """Check a dense or sparse matrix. A CSR or CSC one is shared where it can be, never changed."""
    given = _compressed(matrix)
    values = as_floats(given.data, "A", 1, finite=False)
    low, high = values.min(initial=np.inf), values.max(initial=0.0)
    if not 0 < low <= high <= LARGEST and given.nnz:
        return rows_and_columns(_tidied(given))
    uniform = low == high
    stand_in = np.ones(given.nnz, np.bool_) if uniform else values
    crossed = type(given)((stand_in, given.indices, given.indptr), shape=given.shape)
    crossed = crossed.tocsc() if given.format == "csr" else crossed.tocsr()
    if not crossed.has_canonical_format:
        del crossed
        return rows_and_columns(_tidied(given))
    first = _lines(given, values[:1].copy() if uniform else values)
    second = _lines(crossed, first.values if uniform else crossed.data)
    return (first, second) if given.format == "csr" else (second, first)


def _compressed(matrix: Any) -> Any:
    if not sparse.issparse(matrix):
        dense = as_floats(matrix, "A", 2, finite=False)
        filled = dense != 0
        columns = np.broadcast_to(np.arange(dense.shape[1], dtype=np.int32), dense.shape)[filled]
        starts = np.concatenate([[0], filled.sum(axis=1).cumsum()])
        narrow = np.int32 if starts[-1] <= MOST_ENTRIES else np.int64
        matrix = sparse.csr_array((dense[filled], columns, starts.astype(narrow)), dense.shape)
    if max(matrix.nnz, *matrix.shape) > MOST_ENTRIES:
        raise InputError(f"A may have at most {MOST_ENTRIES:,} rows, columns and non-zeros")
    return as_compressed(matrix, "A")


def _tidied(given: Any) -> Any:
    """A copy without repeated or zero entries, unless one is out of range."""
    tidy = tidy_copy(given)
    require_entries((tidy.data > 0) & (tidy.data <= LARGEST), tidy, "A", f"from 0 to {LARGEST:g}")
    return tidy


def _lines(matrix: Any, values: Floats) -> Lines:
    starts, others = (
        np.ascontiguousarray(part, np.int32).view(np.uint32)
        for part in (matrix.indptr, matrix.indices)
    )
    return Lines(starts, others, values)
