"""Users' tables as one numeric matrix, in which a category is its code and missing is NaN."""

import numbers
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from multiweights._core.arrays import Ints
from multiweights._core.errors import InputError
from multiweights._core.text import listing, unknown
from multiweights.boosting.categories import Categories
from multiweights.boosting.columns import as_distinct, as_numbers, is_text
from multiweights.boosting.engine.types import Features
from multiweights.boosting.inputs import Table, open_table


@dataclass(frozen=True)
class Schema:
    """The columns that a model was fitted on, and the sorted categories of some of them."""

    n_features: int
    names: tuple[str, ...] | None
    categories: Mapping[int, Categories]

    @property
    def n_categories(self) -> Ints:
        """For each feature; 0 for a numeric one."""
        counts = np.zeros(self.n_features, np.int64)
        for j, categories in self.categories.items():
            counts[j] = max(1, len(categories.names))
        return counts

    def encode(self, X: Any) -> Features:
        """Convert new rows. A dataframe's columns are found by name, and others are ignored."""
        table = open_table(X)
        if table.names and self.names and table.names != self.names:
            places = {name: j for j, name in enumerate(table.names)}
            if absent := [name for name in self.names if name not in places]:
                raise InputError(
                    f"X lacks the fitted columns {listing(absent)}; it has {listing(table.names)}"
                )
            table = table.select([places[name] for name in self.names], self.names)
        if table.width != self.n_features:
            raise InputError(
                f"X has {table.width} features, but BoostClassifier is expecting "
                f"{self.n_features} features as input"
            )
        return _encoded(table, self.categories, self.categories)[0]


def learn_schema(X: Any, categorical: Iterable[int | str] | None) -> tuple[Schema, Features]:
    """Convert training rows. Text columns are categorical, and so are the named ones."""
    table = open_table(X)
    chosen = {_position(feature, table) for feature in _listed(categorical, table.width)}
    if not table.is_matrix:
        chosen |= {j for j, column in enumerate(table.columns) if is_text(column)}
    features, categories = _encoded(table, chosen, {})
    return Schema(table.width, table.names, categories), features


def _listed(categorical: Any, n_features: int) -> list[Any]:
    """Names or positions, from one name, several, or a flag for each column."""
    if isinstance(categorical, str):
        return [categorical]
    try:
        items = [] if categorical is None else list(categorical)
    except TypeError:
        raise InputError("categorical_features must list names or positions of columns") from None
    if not (items and all(isinstance(item, bool | np.bool_) for item in items)):
        return items
    if len(items) != n_features:
        raise InputError(f"categorical_features has {len(items)} flags for {n_features} columns")
    return list(np.flatnonzero(items))


def _position(feature: Any, table: Table) -> int:
    if isinstance(feature, str):
        if feature not in (names := table.names or ()):
            raise InputError(unknown("categorical feature", feature, names))
        return names.index(feature)
    if not (isinstance(feature, numbers.Integral) and 0 <= int(feature) < table.width):
        raise InputError(f"categorical_features has {feature!r}, which is no column of X")
    return int(feature)


def _encoded(
    table: Table, categorical: Collection[int], known: Mapping[int, Categories]
) -> tuple[Features, dict[int, Categories]]:
    """The matrix, and the categories: those that are ``known``, or else those that are found."""
    if table.is_matrix and not categorical:
        return table.cells, {}
    columns, categories = table.columns, {}
    numeric = (column for j, column in enumerate(columns) if j not in categorical)
    is_single = all(str(column.dtype).lower() == "float32" for column in numeric)
    matrix = np.empty((len(columns[0]), len(columns)), np.float32 if is_single else np.float64, "F")
    for j, column in enumerate(columns):
        try:
            if j in categorical:
                places, distinct = as_distinct(column)
                categories[j] = known.get(j) or Categories.among(distinct)
                matrix[:, j] = categories[j].codes([*distinct, None])[places]
            else:
                matrix[:, j] = as_numbers(column)
        except (TypeError, ValueError, OverflowError, nw.exceptions.NarwhalsError) as error:
            name = repr(table.names[j]) if table.names else j
            raise InputError(f"column {name} of X cannot be used: {error}") from None
    return matrix, categories
