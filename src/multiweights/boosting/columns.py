"""One column of a user's table, as numbers or as its distinct values."""

from datetime import UTC, date, datetime
from typing import Any

import narwhals as nw
import numpy as np

from multiweights._core.arrays import Ints
from multiweights._core.categories import is_missing, number_column, number_values
from multiweights.boosting.engine.types import Array

#: A NumPy vector, or a narwhals series.
Column = Any

TEXT_TYPES = (nw.String, nw.Categorical, nw.Enum)


def is_text(column: Column) -> bool:
    """Whether the column's type says so or, if it holds any objects, they are not numbers."""
    if isinstance(column, nw.Series) and column.dtype != nw.Object:
        return column.dtype in (*TEXT_TYPES, nw.Binary)
    try:
        as_numbers(column)
    except (TypeError, ValueError):
        return True
    return False


def as_numbers(column: Column) -> Array:
    """Times count seconds, and missing values are NaN."""
    values: Array = _series_values(column) if isinstance(column, nw.Series) else column
    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind == "c":
        raise TypeError("it holds complex numbers")
    if values.dtype.kind in "mM":
        origin = np.datetime64(0, "s") if values.dtype.kind == "M" else np.timedelta64(0, "s")
        return np.asarray((values - origin) / np.timedelta64(1, "s"))
    return np.array([_number(value) for value in values.tolist()])


def _series_values(series: Any) -> Any:
    dtype = series.dtype
    if dtype.is_nested():
        raise TypeError(f"it holds values of type {dtype}")
    if dtype in (nw.Date, nw.Datetime):
        times = series.cast(nw.Datetime("us")) if dtype == nw.Date else series
        return _series_values(times.dt.timestamp("us")) / 1e6
    if not dtype.is_float() and (dtype.is_numeric() or dtype == nw.Boolean):
        series = series.cast(nw.Float64)
    return series.to_numpy()


def _number(value: Any) -> float:
    if is_missing(value):
        return np.nan
    if not isinstance(value, date):
        return float(value)
    time = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def as_distinct(column: Column) -> tuple[Ints, list[Any]]:
    """Each row's place among the distinct values, and those. A place of -1 is a missing value."""
    if isinstance(column, nw.Series):
        if column.dtype in TEXT_TYPES or column.dtype.is_integer():
            return number_column(column)
        values = column.to_list()
    elif column.dtype.kind in "biufM":
        column = column.astype("M8[us]") if column.dtype.kind == "M" else column
        distinct, places = np.unique(column, return_inverse=True)
        return places, distinct.tolist()
    else:
        values = column.tolist()
    try:
        return number_values(values)
    except TypeError:  # Lists and the like are known by their text.
        return number_values([None if value is None else str(value) for value in values])
