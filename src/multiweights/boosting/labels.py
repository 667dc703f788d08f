"""Labels as codes."""

from typing import Any

import narwhals as nw
import numpy as np

from multiweights._core.arrays import Ints
from multiweights._core.categories import is_missing, number_column, number_values
from multiweights._core.errors import InputError
from multiweights._core.text import listing
from multiweights.boosting.categories import category_name
from multiweights.boosting.engine.types import Array


def encode_labels(y: Any, n_rows: int) -> tuple[Array, Array]:
    """The sorted classes, and each row's place among them."""
    if y is None:
        raise InputError("boosting requires y to be passed, but the target y is None")
    try:
        places, distinct = _distinct(y)
    except (TypeError, ValueError) as error:
        raise InputError(f"y must hold one label for each row: {error}") from None
    if len(places) != n_rows:
        raise InputError(f"X has {n_rows} rows, but y has {len(places)}")
    if (is_absent := np.array([is_missing(label) for label in distinct])).any():
        row = np.argmax(is_absent[places])
        raise InputError(f"y[{row}] is {distinct[places[row]]}, but must be a label")
    if distinct.dtype.kind == "O":
        distinct, order = np.unique(_one_type(distinct.tolist()), return_inverse=True)
        places = order[places]
    if distinct.dtype.kind == "f" and not all(label.is_integer() for label in distinct.tolist()):
        raise InputError("Unknown label type: y is continuous, and this is a classifier")
    return distinct, places.astype(np.uint32, copy=False)


def _distinct(y: Any) -> tuple[Array, Array]:
    """Each row's place among the distinct labels, which are sorted unless they are objects."""
    series = nw.from_native(y, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and series.dtype == nw.String and not series.null_count():
        places, found = number_column(series)
        return places, np.fromiter(found, object)
    values = _as_vector(y)
    if values.dtype.kind == "O":
        places, found = number_values(values.tolist())
        return places, np.fromiter(found, object)
    if values.dtype.kind in "biu" and 0 <= values.min() <= values.max() < 1 << 16:
        small = values.astype(np.intp, copy=False)
        is_present = np.bincount(small) > 0
        codes = (np.cumsum(is_present) - 1).astype(np.uint32)
        return codes[small], np.flatnonzero(is_present).astype(values.dtype)
    distinct = np.unique(values)
    return np.searchsorted(distinct, values), distinct


def _as_vector(y: Any) -> Array:
    values: Array = np.asarray(y)
    if values.dtype.kind == "U" and isinstance(y, list | tuple):
        given = np.array(y, dtype=object)  # NumPy has made text of any NaN or number.
        values = values if all(isinstance(label, str) for label in given.flat) else given
    if values.ndim != 1 or values.dtype.kind == "c":
        from sklearn.utils import column_or_1d  # For the warning or error that its users expect.

        values = column_or_1d(values, warn=True)
    return values


def _one_type(labels: list[Any]) -> Array:
    if any(isinstance(label, tuple) for label in labels):
        raise InputError("y must hold one label for each row, but it holds tuples")
    are_texts = {isinstance(label, str) for label in labels}
    if len(are_texts) > 1:
        raise InputError(f"y mixes text and numbers: {listing(labels)}")
    return np.array(labels, dtype=object if True in are_texts else None)


def known_codes(y: Any, n_rows: int, classes: Array) -> Ints:
    """Each label's place among ``classes``, or -1."""
    distinct, codes = encode_labels(y, n_rows)
    found, known = _decoded(distinct), _decoded(classes)
    if isinstance(found[0], str) != isinstance(known[0], str):
        raise InputError(
            f"the labels {listing(found)} are none of the model's labels, "
            f"which are {listing(known)}: text does not match numbers"
        )
    places = {label: place for place, label in enumerate(known)}
    return np.array([places.get(label, -1) for label in found], np.int64)[codes]


def _decoded(labels: Array) -> list[Any]:
    return [category_name(v) if isinstance(v, bytes) else v for v in labels.tolist()]
