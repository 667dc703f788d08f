"""Users' tables as one numeric matrix, in which a category is its code and missing is NaN."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from multiweights._core.arrays import Floats, Ints
from multiweights._core.categories import is_missing, name_of, number_column, number_values
from multiweights._core.compressed import as_compressed
from multiweights._core.errors import InputError
from multiweights._core.text import listing, unknown
from multiweights.boosting.categories import category_codes
from multiweights.boosting.engine.bins import Features
from multiweights.boosting.engine.types import Array

#: A column of a dataframe, or of an array.
Column = Any

_TEXT = (nw.String, nw.Categorical, nw.Enum)


@dataclass(frozen=True)
class Schema:
    """The columns that a model was fitted on, and the sorted categories of some of them."""

    n_features: int
    names: tuple[str, ...] | None
    categories: Mapping[int, tuple[str, ...]]

    @property
    def n_categories(self) -> Ints:
        """For each feature; 0 for a numeric one."""
        counts = np.zeros(self.n_features, np.int64)
        for j, categories in self.categories.items():
            counts[j] = max(1, len(categories))
        return counts

    def encode(self, X: Any) -> Features:
        """Convert new rows. A dataframe's columns are found by name, and others are ignored."""
        table, names = _opened(X)
        if names is not None and self.names is not None:
            places = {name: j for j, name in enumerate(names)}
            if absent := [name for name in self.names if name not in places]:
                raise InputError(
                    f"X lacks the fitted columns {listing(absent)}; it has {listing(names)}"
                )
            table = [table[places[name]] for name in self.names]
        if (n_found := _width(table)) != self.n_features:
            raise InputError(
                f"X has {n_found} features, but BoostClassifier is expecting {self.n_features} "
                "features as input"
            )
        return _encoded(table, self.names, self.categories, dict(self.categories))


def learn_schema(X: Any, categorical: Iterable[int | str] | None) -> tuple[Schema, Features]:
    """Convert training rows. Text columns are categorical, and so are the named ones."""
    table, names = _opened(X)
    n_features, chosen = _width(table), set()
    for feature in (
        [categorical] if isinstance(categorical, str) else _listed(categorical, n_features)
    ):
        if isinstance(feature, str):
            if feature not in (names or ()):
                raise InputError(unknown("categorical feature", feature, names or ()))
            chosen.add((names or ()).index(feature))
        elif isinstance(feature, numbers.Integral) and 0 <= int(feature) < n_features:
            chosen.add(int(feature))
        else:
            raise InputError(f"categorical_features has {feature!r}, which is no column of X")
    if isinstance(table, list):
        chosen |= {j for j, column in enumerate(table) if _is_text(column)}
    categories: dict[int, tuple[str, ...]] = {}
    features = _encoded(table, names, chosen, categories)
    return Schema(n_features, names, categories), features


def _listed(categorical: Any, n_features: int) -> list[Any]:
    try:
        items = [] if categorical is None else list(categorical)
    except TypeError:
        raise InputError("categorical_features must list names or positions of columns") from None
    is_mask = items and all(isinstance(item, bool | np.bool_) for item in items)
    if is_mask and len(items) != n_features:
        raise InputError(f"categorical_features has {len(items)} flags for {n_features} columns")
    return list(np.flatnonzero(items)) if is_mask else items


def _opened(X: Any) -> tuple[Any, tuple[str, ...] | None]:
    """A numeric matrix or a list of columns, and the columns' names if they have any."""
    if hasattr(X, "tocsr") and X.ndim == 2 and X.dtype.kind != "c":
        X = as_compressed(X, "X")
    try:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            if 0 in frame.shape:
                raise ValueError(f"it is empty, with shape {frame.shape}")
            labels: list[Any] = list(frame.columns)
            columns = list(frame.iter_columns())
            if set(labels) == set(range(len(labels))):  # pandas' positions, perhaps reordered.
                return [columns[j] for j in np.argsort(labels)], None
            if len(set(names := tuple(map(str, labels)))) < len(names):
                raise ValueError(f"two of its columns have the same name: {listing(labels)}")
            return columns, names
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
            X = np.array(X, dtype=object)
        if np.ma.isMaskedArray(X):
            X = np.ma.filled(X.astype(float), np.nan)
        array = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    except (ValueError, nw.exceptions.NarwhalsError) as error:
        raise InputError(f"X is not a table of features: {error}") from None
    if array.dtype.kind not in "biuf":
        return list(array.T), None
    if array.dtype not in (np.float32, np.float64):
        array = array.astype(np.float32 if array.dtype.itemsize <= 2 else np.float64)
    if isinstance(array, np.ndarray):
        return np.require(array, requirements=["A", "F" if np.isfortran(array) else "C"]), None
    array = sparse.csr_array(array, copy=not array.has_canonical_format)
    array.sum_duplicates()
    return array, None


def _width(table: Any) -> int:
    return len(table) if isinstance(table, list) else int(table.shape[1])


def _encoded(
    table: Any,
    names: Sequence[str] | None,
    categorical: Any,
    categories: dict[int, tuple[str, ...]],
) -> Features:
    """Fill the matrix, and add to ``categories`` those of any column that it lacks."""
    if not isinstance(table, list):
        if not categorical:
            return table
        if sparse.issparse(table):
            raise InputError("a sparse matrix cannot have categorical features")
        table = list(table.T)
    is_single = all(
        j in categorical or column.dtype == (np.float32 if _is_array(column) else nw.Float32)
        for j, column in enumerate(table)
    )
    matrix = np.empty((len(table[0]), len(table)), np.float32 if is_single else np.float64, "F")
    for j, column in enumerate(table):
        try:
            if j in categorical:
                texts, places = _distinct_texts(column)
                known = categories.setdefault(j, tuple(sorted({t for t in texts if t is not None})))
                matrix[:, j] = category_codes(texts, known, _holds_strings(column))[places]
            else:
                matrix[:, j] = _numbers(column)
        except (TypeError, ValueError, OverflowError, nw.exceptions.NarwhalsError) as error:
            name = repr(names[j]) if names else j
            raise InputError(f"column {name} of X cannot be used: {error}") from None
    return matrix


def _is_array(column: Column) -> bool:
    return isinstance(column, np.ndarray)


def _is_text(column: Column) -> bool:
    if not _is_array(column) and column.dtype != nw.Object:
        return column.dtype in _TEXT
    try:
        _numbers(column)
    except (TypeError, ValueError):
        return True
    return False


def _holds_strings(column: Column) -> bool:
    if _is_array(column) or column.dtype == nw.Object:
        values = column if _is_array(column) else column.to_numpy()
        return values.dtype.kind not in "biuf" and any(isinstance(v, str) for v in values)
    return column.dtype in _TEXT


def _numbers(column: Column) -> Floats:
    """A column as numbers. Times count seconds."""
    if not _is_array(column):
        if column.dtype in (nw.Date, nw.Datetime):
            column = column.cast(nw.Datetime("us")) if column.dtype == nw.Date else column
            return _numbers(column.dt.timestamp("us")) / 1e6
        if column.dtype.is_nested():
            raise TypeError(f"it holds values of type {column.dtype}")
        if column.dtype.is_numeric() or column.dtype == nw.Boolean:
            column = column if column.dtype.is_float() else column.cast(nw.Float64)
        column = column.to_numpy()
    if column.dtype.kind in "mM":
        origin = np.datetime64(0, "s") if column.dtype.kind == "M" else np.timedelta64(0, "s")
        column = (column - origin) / np.timedelta64(1, "s")
    if column.dtype.kind == "c":
        raise TypeError("it holds complex numbers")
    if column.dtype.kind not in "biuf":
        column = np.array([np.nan if is_missing(v) else _number(v) for v in column.tolist()])
    return column  # type: ignore[no-any-return]


def _number(value: Any) -> float:
    if not isinstance(value, date):
        return float(value)
    time = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def _distinct_texts(column: Column) -> tuple[list[str | None], Array]:
    """The names of a column's values, and each row's place among them."""
    if not _is_array(column) and column.dtype in _TEXT:
        places, distinct = number_column(column)
    else:
        values = column.tolist() if _is_array(column) else column.to_list()
        try:
            places, distinct = number_values(values)
        except TypeError:  # Lists and the like are known by their text.
            places, distinct = number_values([_text(value) for value in values])
    return [*map(_text, distinct), None], places


def _text(value: Any) -> str | None:
    """A category's name, the same for 3, 3.0, "3" and "3.0"."""
    if is_missing(value):
        return None
    return name_of(int(value) if isinstance(value, float) and value.is_integer() else value)
