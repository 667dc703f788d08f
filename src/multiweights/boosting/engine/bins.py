"""Features as bytes: their bins."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Annotated, Any

import numpy as np

from multiweights._core.arrays import Floats, Indices, Ints, OutIndices, OutVector, Vector, reads
from multiweights._core.jit import jitable, kernel
from multiweights._core.spans import spans
from multiweights._core.threads import run_together, split
from multiweights.boosting.engine.cuts import Binning
from multiweights.boosting.engine.types import Array, Bytes, Features, OutByteMatrix, OutBytes

_TILE = 256
_FEW_EDGES = 16
_CELLS_PER_TASK = 1 << 24
_CELLS_FOR_THREADS = 1 << 17


def fit_as_bytes(features: Features, n_columns: int) -> bool:
    """Whether a byte for each cell of some columns takes no more room than a sparse table does."""
    return bool(features.shape[0] * n_columns <= 10 * features.size)


class Binner:
    """Bins some of a table's ``columns``; by default all."""

    def __init__(self, binning: Binning, columns: Ints | None = None) -> None:
        self.binning = binning
        self.columns = np.arange(len(binning.edge_starts) - 1) if columns is None else columns

    def apply(self, features: Features, rows: Ints, n_threads: int = 1) -> Array:
        """Return ``bins[place in columns, place in rows]``."""
        bins = np.empty((len(self.columns), len(rows)), np.uint8)
        fill = self._fill_dense if isinstance(features, np.ndarray) else self._fill_sparse
        if bins.size <= _CELLS_FOR_THREADS:
            fill(features, rows, (0, len(rows)), bins)
            return bins
        for start, stop in split(0, len(rows), 1 + bins.size // (_CELLS_PER_TASK * n_threads)):
            parts = split(start, stop, n_threads)
            run_together(lambda part: fill(features, rows, part, bins), parts)
        return bins

    def _fill_dense(self, features: Array, rows: Ints, part: tuple[int, int], bins: Array) -> None:
        cuts = self.binning
        steps = (1, len(features)) if np.isfortran(features) else (features.shape[1], 1)
        tables = cuts.edges, cuts.edge_starts, cuts.category_bins, cuts.category_starts
        scratch = np.empty(_TILE), np.empty(_TILE), np.empty(_TILE, np.int64)
        _dense_binner(features.dtype)(
            features.ravel("K"), *steps, rows, *part, self.columns, *tables, bins, *scratch
        )

    def _fill_sparse(
        self, features: Features, rows: Ints, part: tuple[int, int], bins: Array
    ) -> None:
        cuts = self.binning
        bins[:, part[0] : part[1]] = cuts.zero_bins[self.columns, None]
        entries = map(np.ascontiguousarray, (features.data, features.indices, features.indptr))
        _sparse_binner(features.dtype, features.indices.dtype)(
            *entries, rows, *part, self._places, cuts.edges, cuts.edge_starts, bins
        )

    @cached_property
    def _places(self) -> Ints:
        """Each of the table's columns' place in ``columns``, or -1."""
        places = np.full(len(self.binning.edge_starts) - 1, -1)
        places[self.columns] = np.arange(len(self.columns))
        return places


def bin_entries(binning: Binning, matrix: Features) -> Features:
    """A CSR matrix with the bin of each stored entry."""
    values, bins = np.asarray(matrix.data, np.float64), np.empty(matrix.nnz, np.uint8)
    _bin_entries(values, matrix.indices.astype(np.int64), binning.edges, binning.edge_starts, bins)
    return type(matrix)((bins, matrix.indices, matrix.indptr), shape=matrix.shape)


@jitable
def _search(values: Floats, edges: Floats, probed: Floats, below: Array, out: Array) -> None:
    """Bin a tile of values: count a few edges, or bisect many, a step for all values at a time.

    Fetching and comparing are separate loops, since together they compile to a branch.
    """
    for i in range(len(values)):
        below[i] = 0
    n_left = len(edges)
    if n_left <= _FEW_EDGES:
        for edge in edges:
            for i in range(len(values)):
                below[i] += edge < values[i]
        n_left = 0
    while n_left > 0:
        half = max(1, n_left >> 1)
        probes = edges[half - 1 :]
        for i in range(len(values)):
            probed[i] = probes[below[i]]
        for i in range(len(values)):
            below[i] += half if probed[i] < values[i] else 0
        n_left -= half
    for i in range(len(values)):
        out[i] = below[i] + 1 if values[i] == values[i] else 0


@cache
def _dense_binner(dtype: np.dtype[Any]) -> Callable[..., None]:
    def bin_rows(
        flat: Array,
        row_step: int,
        column_step: int,
        rows: Indices,
        start: int,
        stop: int,
        columns: Indices,
        edges: Vector,
        edge_starts: Indices,
        category_bins: Bytes,
        category_starts: Indices,
        dense: OutByteMatrix,
        tile: OutVector,
        probed: OutVector,
        below: OutIndices,
    ) -> None:
        cells, places, cuts, tables, bins = spans((flat, rows, edges, category_bins, dense))
        room, probes, counts = spans((tile, probed, below))
        for first in range(start, stop, _TILE):
            chosen = places[first : min(first + _TILE, stop)]
            values = room[: len(chosen)]
            for place in range(len(bins)):
                j, out = columns[place], bins[place, first:]
                own = cuts[edge_starts[j] : edge_starts[j + 1]]
                table = tables[category_starts[j] : category_starts[j + 1]]
                column = cells[j * column_step :]
                for i in range(len(values)):
                    values[i] = column[chosen[i] * row_step]
                if len(table):
                    for i in range(len(values)):
                        out[i] = table[int(values[i])] if 0 <= values[i] < len(table) else 0
                else:
                    _search(values, own, probes, counts, out)

    bin_rows.__annotations__["flat"] = Annotated[Array, reads(dtype)]
    return kernel(bin_rows)


@jitable
def _bin_of(value: float, edges: Floats, start: int, stop: int) -> int:
    """The bin of one value, among ``edges[start:stop]``."""
    below, n_left = start, stop - start
    while n_left > 0:
        half = max(1, n_left >> 1)
        below += half * (edges[below + half - 1] < value)
        n_left -= half
    return 1 + below - start if value == value else 0


@cache
def _sparse_binner(dtype: np.dtype[Any], index_type: np.dtype[Any]) -> Callable[..., None]:
    def bin_sparse_rows(
        data: Array,
        indices: Array,
        indptr: Array,
        rows: Indices,
        start: int,
        stop: int,
        places: Indices,
        edges: Vector,
        edge_starts: Indices,
        dense: OutByteMatrix,
    ) -> None:
        values, features, places_of, cuts = spans((data, indices, places, edges))
        starts, bins = spans((edge_starts, dense))
        for i in range(start, stop):
            for k in range(indptr[rows[i]], indptr[rows[i] + 1]):
                j = features[k]
                if places_of[j] >= 0:
                    bins[places_of[j], i] = _bin_of(values[k], cuts, starts[j], starts[j + 1])

    for name, kind in {"data": dtype, "indices": index_type, "indptr": index_type}.items():
        bin_sparse_rows.__annotations__[name] = Annotated[Array, reads(kind)]
    return kernel(bin_sparse_rows)


@kernel
def _bin_entries(
    values: Vector, features: Indices, edges: Vector, starts: Indices, bins: OutBytes
) -> None:
    for k in range(len(bins)):
        bins[k] = _bin_of(values[k], edges, starts[features[k]], starts[features[k] + 1])
