"""Where features are cut into bins. Bin 0 holds missing values; the others are ordered."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from multiweights._core.arrays import Floats, Indices, Ints, OutIndices, OutVector, Vector
from multiweights._core.jit import kernel
from multiweights.boosting.engine.types import Array, Features

MOST_BINS = 255
_EDGE_SAMPLE = 1 << 16
#: A category's class shares are shrunk towards the table's by this many rows.
_CATEGORY_PRIOR = 10.0
#: A category with fewer rows would only tell their labels, so it counts as missing.
_FEWEST_ROWS = 2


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

    @cached_property
    def zero_bins(self) -> Array:
        """The bin of the number 0, for each feature."""
        n_negative = np.concatenate([[0], np.cumsum(self.edges < 0)])[self.edge_starts]
        return (1 + np.diff(n_negative)).astype(np.uint8)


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
        (values, starts), n_rows = _sorted_columns(features[rows]), len(rows)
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


def _sorted_columns(matrix: Features) -> tuple[Array, Ints]:
    """Sort all the entries as one row: turning that into columns keeps their order."""
    order = np.argsort(matrix.data)
    row = matrix.data[order], matrix.indices[order], [0, len(order)]
    columns = type(matrix)(row, shape=(1, matrix.shape[1])).tocsc()
    return columns.data, columns.indptr.astype(np.int64)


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
