"""Labels as codes, and rows' weights."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from multiweights._core.arrays import Floats, Ints
from multiweights._core.categories import is_missing, number_values
from multiweights._core.errors import InputError
from multiweights._core.text import listing
from multiweights._core.validation import as_number, as_vector, require_all
from multiweights.boosting.engine.types import Array

MOST_CLASSES = 1000
#: A table with fewer rows has too few to hold any out.
TINY = 50


@dataclass(frozen=True)
class Targets:
    """The rows that have weight, with their classes' codes and weights of mean 1."""

    classes: Array
    rows: Ints
    labels: Array
    weights: Floats

    def take(self, places: Array) -> "Targets":
        weights = self.weights[places]
        weights /= weights.mean()
        return Targets(self.classes, self.rows[places], self.labels[places], weights)


def encode_labels(y: Any, n_rows: int) -> tuple[Array, Array]:
    """The sorted classes, and each row's place among them."""
    if y is None:
        raise InputError("boosting requires y to be passed, but the target y is None")
    try:
        # Left to itself, scikit-learn makes floats of pandas' nullable integers and booleans.
        values = column_or_1d(np.asarray(y) if hasattr(y, "to_numpy") else y, warn=True)
    except ValueError as error:
        raise InputError(f"y must hold one label for each row: {error}") from None
    if len(values) != n_rows:
        raise InputError(f"X has {n_rows} rows, but y has {len(values)}")
    if values.dtype.kind == "U" and isinstance(y, list | tuple):
        given = np.array(y, dtype=object).ravel()  # NumPy has made text of any NaN or number.
        values = values if all(isinstance(label, str) for label in given) else given
    if values.dtype.kind in "mM":
        require_all(~np.isnat(values), values, "y", "a label")
    if values.dtype.kind == "O":
        try:
            places, distinct = number_values(values.tolist())
        except TypeError as error:
            raise InputError(f"y must hold one label for each row: {error}") from None
        if any(isinstance(label, tuple) for label in distinct):
            raise InputError("y must hold one label for each row, but it holds tuples")
        is_present = np.array([not is_missing(label) for label in distinct])
        require_all(is_present[places], values, "y", "a label")
        are_texts = {isinstance(label, str) for label in distinct}
        if len(are_texts) > 1:
            raise InputError(f"y mixes text and numbers: {listing(distinct)}")
        classes, order = np.unique(
            np.array(distinct, dtype=object if True in are_texts else None), return_inverse=True
        )
        codes = order[places]
    elif values.dtype.kind in "iu" and 0 <= values.min() <= values.max() < 1 << 16:
        is_present = np.bincount(values.astype(np.intp, copy=False)) > 0
        classes = np.flatnonzero(is_present).astype(values.dtype)
        codes = (np.cumsum(is_present) - 1).astype(np.uint32)[values]
    else:
        classes = np.unique(values)
        codes = np.searchsorted(classes, values)
    if classes.dtype.kind == "f":
        require_all(np.isfinite(classes)[codes], values, "y", "a label")
        if (classes != np.round(classes)).any():
            raise InputError("Unknown label type: y is continuous, and this is a classifier")
    return classes, codes.astype(np.uint32, copy=False)


def known_codes(y: Any, n_rows: int, classes: Array) -> Ints:
    """Each label's place among ``classes``, or -1."""
    found, codes = encode_labels(y, n_rows)
    if isinstance(found[0], str) != isinstance(classes[0], str):
        raise InputError(
            f"the labels {listing(found.tolist())} are none of the model's labels, "
            f"which are {listing(classes.tolist())}: text does not match numbers"
        )
    places = {label: place for place, label in enumerate(classes.tolist())}
    return np.array([places.get(label, -1) for label in found.tolist()], np.int64)[codes]


def read_targets(y: Any, n_rows: int, sample_weight: Any, class_weight: Any) -> Targets:
    """Combine the weights. Rows without weight are dropped, and so is a class with no others."""
    classes, labels = encode_labels(y, n_rows)
    rows, weights = np.arange(n_rows), np.ones(n_rows)
    if sample_weight is not None:
        if isinstance(sample_weight, numbers.Real):
            sample_weight = np.full(n_rows, sample_weight)
        given = as_vector(sample_weight, "sample_weight", n_rows)
        require_all(given >= 0, given, "sample_weight", "at least 0")
        if not given.any():
            raise InputError("sample_weight is all zero; some row must have weight")
        if given.max() < TINY and given.sum() < TINY and (given == np.round(given)).all():
            # Among so few rows it matters that a weight of 2 is smoothed as two rows are.
            rows = np.repeat(rows, given.astype(np.int64))
            labels, weights = labels[rows], np.ones(len(rows))
        else:
            weights = given / given.max()
    if class_weight is not None:
        weights *= _class_weights(class_weight, classes, np.bincount(labels, weights))[labels]
    if not weights.any():
        raise InputError("class_weight leaves every row with zero weight")
    if not weights.all():
        rows, labels, weights = rows[weights > 0], labels[weights > 0], weights[weights > 0]
    if len(rows) != n_rows or sample_weight is not None:
        kept, labels = encode_labels(labels, len(labels))
        classes = classes[kept]
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"y has {len(classes):,} distinct labels, and the limit is {MOST_CLASSES:,}; "
            "is it an identifier or a quantity?"
        )
    weights /= weights.mean()
    return Targets(classes, rows, labels, np.maximum(weights, 1e-100, out=weights))


def _class_weights(class_weight: Any, classes: Array, totals: Array) -> Floats:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.asarray(totals[totals > 0].min() / np.where(totals > 0, totals, np.inf))
    if not isinstance(class_weight, Mapping):
        raise InputError(f"class_weight must be 'balanced' or a dict, not {class_weight!r}")
    names = classes.tolist()
    strangers = [label for label in class_weight if label not in names]
    if strangers and not all(label in class_weight for label in names):
        raise InputError(f"class_weight has {listing(strangers)}; y has {listing(names)}")
    weights: Floats = np.array(
        [as_number(class_weight.get(c, 1.0), f"class_weight[{c!r}]", at_least=0) for c in names]
    )
    return weights / (float(weights.max()) or 1.0)
