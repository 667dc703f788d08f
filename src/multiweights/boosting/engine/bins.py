"""Features as bytes. Bin 0 holds missing values; the others are ordered."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np

from multiweights._core.arrays import Floats, Indices, Ints, OutIndices, OutVector, Vector, reads
from multiweights._core.jit import jitable, kernel
from multiweights._core.spans import spans
from multiweights._core.threads import run_together, split
from multiweights.boosting.engine.types import Array, Bytes, OutByteMatrix, OutBytes

#: A float32 or float64 array in C or Fortran order, or a CSR array. Categories are codes.
#: Either way, ``size`` counts the values that are stored.
Features = Any

MOST_BINS = 255
_EDGE_SAMPLE = 1 << 16
_TILE = 256
_FEW_EDGES = 16
_CELLS_PER_TASK = 1 << 24
_CELLS_FOR_THREADS = 1 << 17
#: A category's class shares are shrunk towards the table's by this many rows.
_CATEGORY_PRIOR = 10.0
#: A category with fewer rows would only tell their labels, so it counts as missing.
_FEWEST_ROWS = 2


class Binned(NamedTuple):
    """Binned rows: ``dense[feature, row]``, or, if that is empty, compressed columns."""

    dense: Array
    starts: Array
    rows: Array
    bins: Array
    zero_bins: Array


@dataclass(frozen=True)
class Binning:
    """Where each feature is cut.

    A number's bin is 1 plus the count of its feature's ``edges`` below it. A category's bin is
    its entry in its feature's part of ``category_bins``, which is empty for a numeric feature.
    """

    edges: Floats
    edge_starts: Ints
    category_bins: Array
    category_starts: Ints

    @property
    def is_categorical(self) -> Array:
        return np.diff(self.category_starts) > 0

    @property
    def n_bins(self) -> Ints:
        """For each feature, counting the bin of missing values."""
        counts, starts = np.diff(self.edge_starts) + 2, self.category_starts
        for j in np.flatnonzero(self.is_categorical):
            counts[j] = 1 + max(1, int(self.category_bins[starts[j] : starts[j + 1]].max()))
        return counts

    def apply(self, features: Features, rows: Ints, n_threads: int = 1) -> Binned:
        """Bin the given rows."""
        if not isinstance(features, np.ndarray):
            return self._apply_sparse(features[rows].tocsc())
        n_features = features.shape[1]
        dense = np.empty((n_features, len(rows)), np.uint8)
        steps = (1, len(features)) if np.isfortran(features) else (n_features, 1)
        tables = self.edges, self.edge_starts, self.category_bins, self.category_starts
        bin_rows, flat = _dense_binner(features.dtype), features.ravel("K")
        n_threads = n_threads if dense.size > _CELLS_FOR_THREADS else 1
        for start, stop in split(0, len(rows), 1 + dense.size // (_CELLS_PER_TASK * n_threads)):
            run_together(
                lambda part: bin_rows(flat, *steps, rows, *part, *tables, dense, *_scratch()),
                split(start, stop, n_threads),
            )
        nothing = np.empty(0, np.uint8)
        return Binned(dense, np.empty(0, np.int64), np.empty(0, np.uint32), nothing, nothing)

    def _apply_sparse(self, columns: Any) -> Binned:
        starts, values = columns.indptr.astype(np.int64), columns.data.astype(np.float64)
        bins, zero_bins = np.empty(len(values), np.uint8), np.empty(columns.shape[1], np.uint8)
        _bin_sparse(values, starts, self.edges, self.edge_starts, bins, zero_bins, *_scratch()[1:])
        rows = columns.indices.astype(np.uint32)
        return Binned(np.empty((0, 0), np.uint8), starts, rows, bins, zero_bins)


def _scratch() -> tuple[Floats, Floats, Ints]:
    return np.empty(_TILE), np.empty(_TILE), np.empty(_TILE, np.int64)


def fit_binning(
    features: Features,
    n_categories: Ints,
    rows: Ints,
    labels: Array,
    weights: Floats,
) -> Binning:
    """Cut numbers at quantiles, and order categories by their labels, using only ``rows``."""
    n_features = features.shape[1]
    if not isinstance(features, np.ndarray):
        columns, n_rows = features[rows].tocsc(), len(rows)
        starts = columns.indptr.astype(np.int64)
        owners = np.repeat(np.arange(n_features), np.diff(starts))
        values = columns.data[np.lexsort((columns.data, owners))]
    else:
        n_rows = min(len(rows), _EDGE_SAMPLE)
        # One from each stretch of rows, at random, so that no period in the table is mistaken.
        spots = np.arange(n_rows) + np.random.default_rng(0).random(n_rows) * (n_rows < len(rows))
        values = np.ascontiguousarray(features[rows[(spots * (len(rows) / n_rows)).astype(int)]].T)
        values[n_categories > 0] = np.nan
        values.sort()
        starts = np.arange(n_features + 1) * n_rows
    edges = np.empty(int(np.minimum(np.diff(starts), MOST_BINS).sum()))
    edge_starts = np.zeros(n_features + 1, np.int64)
    _find_edges(np.asarray(values, np.float64).ravel(), starts, n_rows, edges, edge_starts)
    tables = [
        _order_categories(features[rows, j], n_categories[j], labels, weights)
        for j in np.flatnonzero(n_categories)
    ]
    return Binning(
        edges[: edge_starts[-1]].copy(),
        edge_starts,
        np.concatenate([np.empty(0, np.uint8), *tables]),
        np.concatenate([[0], np.cumsum(n_categories)]),
    )


def _order_categories(codes: Array, n_categories: int, labels: Array, weights: Floats) -> Array:
    """Each category's bin, in the order in which their class shares differ most."""
    n_classes = int(labels.max()) + 1
    codes = np.where(np.isnan(codes), n_categories, codes).astype(np.int64)
    counts = np.bincount(codes, minlength=n_categories + 1)[:-1]
    kept = np.flatnonzero(counts >= (_FEWEST_ROWS if len(codes) >= 50 else 1))
    bins = np.zeros(n_categories, np.uint8)
    if len(kept):
        cells = np.bincount(codes * n_classes + labels, weights, (n_categories + 1) * n_classes)
        mass = cells.reshape(-1, n_classes)[kept]
        size = mass.sum(axis=1, keepdims=True)
        excess = (mass - size * (mass.sum(axis=0) / size.sum())) / (size + _CATEGORY_PRIOR)
        direction = np.linalg.eigh(np.einsum("ij,ik->jk", excess * size, excess))[1][:, -1]
        order = np.argsort((excess * direction).sum(axis=1), kind="stable")
        n_bins = min(len(kept), MOST_BINS)
        bins[kept[order]] = 1 + np.arange(len(kept)) * n_bins // len(kept)
    return bins


@kernel
def _find_edges(
    values: Vector,
    starts: Indices,
    n_rows: int,
    edges: OutVector,
    edge_starts: OutIndices,
) -> None:
    """Cut sorted columns, NaN last. A column with fewer than ``n_rows`` values lacks its zeros."""
    n_edges = 0
    for j in range(len(starts) - 1):
        i, stop = starts[j], starts[j + 1]
        n_zeros = n_rows - (stop - i)
        while stop > i and values[stop - 1] != values[stop - 1]:
            stop -= 1
        rows_left, bins_left = stop - i + n_zeros, MOST_BINS
        values_left = int(n_zeros > 0)
        for k in range(i, stop):
            values_left += k == i or values[k] != values[k - 1]
        in_bin, previous = 0, 0.0
        while rows_left > 0:
            value, count = 0.0, 0
            if n_zeros > 0 and (i == stop or values[i] >= 0):
                count, n_zeros = n_zeros, 0
            else:
                value = values[i]
            while i < stop and values[i] == value:
                i, count = i + 1, count + 1
            is_full = (2 * in_bin + count) * bins_left >= 2 * (rows_left + in_bin)
            if in_bin > 0 and bins_left > 1 and (is_full or values_left < bins_left):
                middle = previous / 2 + value / 2
                edges[n_edges] = middle if previous <= middle < value else previous
                n_edges, bins_left, in_bin = n_edges + 1, bins_left - 1, 0
            in_bin, previous = in_bin + count, value
            rows_left, values_left = rows_left - count, values_left - 1
        edge_starts[j + 1] = n_edges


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
            for j in range(len(bins)):
                own, out = cuts[edge_starts[j] : edge_starts[j + 1]], bins[j, first:]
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


@kernel
def _bin_sparse(
    values: Vector,
    starts: Indices,
    edges: Vector,
    edge_starts: Indices,
    bins: OutBytes,
    zero_bins: OutBytes,
    probed: OutVector,
    below: OutIndices,
) -> None:
    for j in range(len(zero_bins)):
        own = edges[edge_starts[j] : edge_starts[j + 1]]
        for first in range(starts[j], starts[j + 1], _TILE):
            last = min(first + _TILE, starts[j + 1])
            _search(values[first:last], own, probed, below, bins[first:last])
        zero_bins[j] = 1
        for edge in own:
            zero_bins[j] += edge < 0
