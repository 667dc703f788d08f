"""What a fit aims at: the rows that count, with their classes and weights."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights._core.errors import InputError
from multiweights._core.text import listing
from multiweights._core.validation import as_number, as_vector, require_all
from multiweights.boosting.engine.types import Array
from multiweights.boosting.labels import encode_labels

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


def read_targets(y: Any, n_rows: int, sample_weight: Any, class_weight: Any) -> Targets:
    """Combine the weights. Rows without weight are dropped, and so is a class with no others."""
    classes, labels = encode_labels(y, n_rows)
    rows, weights = np.arange(n_rows), np.ones(n_rows)
    if sample_weight is not None:
        rows, weights = _weighted_rows(sample_weight, n_rows)
        labels = labels[rows]
    if class_weight is not None:
        totals = np.bincount(labels, weights, len(classes))
        weights *= _class_weights(class_weight, classes, totals)[labels]
    if not weights.any():
        raise InputError("class_weight leaves every row with zero weight")
    if not weights.all():
        rows, labels, weights = rows[weights > 0], labels[weights > 0], weights[weights > 0]
    if sample_weight is not None or class_weight is not None:
        kept, labels = encode_labels(labels, len(labels))
        classes = classes[kept]
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"y has {len(classes):,} distinct labels, and the limit is {MOST_CLASSES:,}; "
            "is it an identifier or a quantity?"
        )
    weights /= weights.mean()
    return Targets(classes, rows, labels, np.maximum(weights, 1e-100, out=weights))


def _weighted_rows(sample_weight: Any, n_rows: int) -> tuple[Ints, Floats]:
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    given = as_vector(sample_weight, "sample_weight", n_rows)
    require_all(given >= 0, given, "sample_weight", "at least 0")
    if not given.any():
        raise InputError("sample_weight is all zero; some row must have weight")
    if given.max() < TINY and given.sum() < TINY and (given == np.round(given)).all():
        # Among so few rows it matters that a weight of 2 is smoothed as two rows are.
        rows = np.repeat(np.arange(n_rows), given.astype(np.int64))
        return rows, np.ones(len(rows))
    return np.arange(n_rows), given / given.max()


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
