"""A dataframe's columns as numbers, times and codes, and new columns of its kind.

Work goes column by column: polars' steps on whole frames hang in a forked child.
"""

import re
from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np

from multiweights._core.arrays import Bools, Floats, Ints
from multiweights._core.categories import number_column
from multiweights._core.forks import is_forked
from multiweights.forecast.running.memory import LARGEST_STEP, Clock
from multiweights.forecast.tables.roles import Kind

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+)?")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(r?uary|ch|il|e|y|ust|t|t?ember|ober)?"
_LIKE_A_DATE = re.compile(
    rf"(?i)\d+([-/.])\d\d?\1\d\d|\d{{4}}-(\d\d$|[QW]\d)|(\w{{3}} |[-\d. ]*){_MONTH}[-. ]*\d"
)


Column = nw.Series[Any]


def column_kinds(frame: nw.DataFrame[Any], schema: nw.Schema) -> dict[str, Kind]:
    """Text that is mostly dates or numbers counts as such, so that stray text gets its error."""
    kinds: dict[str, Kind] = {}
    for name, dtype in schema.items():
        if dtype.is_numeric():
            kinds[name] = "numbers"
        elif dtype in (nw.Date, nw.Datetime):
            kinds[name] = "dates"
        elif dtype in (nw.String, nw.Object, nw.Unknown, nw.Categorical):
            from multiweights.io.tables.numbers import is_mostly_numbers

            present = frame[name].drop_nulls() if frame[name].null_count() else frame[name]
            sample = present[np.arange(0, len(present), len(present) // 1000 + 1)].to_list()
            if 2 * sum(bool(_LIKE_A_DATE.match(str(v))) for v in sample[:20]) > len(sample[:20]):
                kinds[name] = "dates"
            else:
                kinds[name] = "numbers" if is_mostly_numbers(sample) else "other"
        else:
            kinds[name] = "other"
    return kinds


def nulls(column: Column) -> Bools:
    return np.asarray(column.is_null().to_numpy(), np.bool_)


def _holds_numpy_numbers(dtype: object) -> bool:
    """Whether a native column's type is one that NumPy converts by itself, and far sooner."""
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"


def as_numbers(column: Column) -> Floats:
    if _holds_numpy_numbers(getattr(native := column.to_native(), "dtype", None)):
        return np.ascontiguousarray(native.to_numpy(), np.float64)
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return np.ascontiguousarray(column.cast(nw.Float64).to_numpy(), np.float64)
    if column.null_count() == len(column):
        return np.full(len(column), np.nan)
    from multiweights.io.tables.numbers import require_numbers

    return require_numbers(column).to_numpy()


def as_matrix(frame: nw.DataFrame[Any]) -> Floats:
    """Columns of numbers side by side. It may be a view of a pandas frame."""
    native = frame.to_native()
    if frame.implementation.is_pandas() and all(map(_holds_numpy_numbers, native.dtypes)):
        return np.asarray(native.to_numpy(), np.float64)
    matrix = np.empty(frame.shape, order="F")
    for j, column in enumerate(frame.iter_columns()):
        matrix[:, j] = as_numbers(column)
    return matrix


def new_column(name: str, values: Any, backend: nw.Implementation) -> Column:
    """NaN becomes the library's own missing value."""
    if backend.is_polars():
        import polars as pl

        return nw.from_native(pl.Series(name, values, nan_to_null=True), series_only=True)
    column = nw.new_series(name, values, backend=backend)  # type: ignore[arg-type]
    return column.fill_nan(None) if backend.is_pyarrow() and column.dtype.is_float() else column


def as_instants(column: Column) -> tuple[Floats, Clock]:
    """Times as numbers. Dates are microseconds since 1970, in UTC if they have a zone."""
    is_whole = column.dtype.is_integer()
    if not column.dtype.is_numeric() and column.dtype not in (nw.Date, nw.Datetime):
        is_whole = all(str(value).lstrip("-").isdigit() for value in column.drop_nulls().head(100))
        column = column if is_whole else _parsed_times(column)
    if column.dtype in (nw.Date, nw.Datetime):
        has_zone = getattr(column.dtype, "time_zone", None)
        microseconds = as_numbers(column.dt.timestamp("us"))
        return microseconds, "dates with a time zone" if has_zone else "dates"
    times = as_numbers(column)
    counts_steps = is_whole and times.min(initial=LARGEST_STEP) < LARGEST_STEP
    return times, "integers" if counts_steps else "numbers"


def _parsed_times(text: Column) -> Column:
    # polars reads every spelling, but a forked child needs a way without it.
    if is_forked() or not text.implementation.is_polars():
        codes, distinct = number_column(text)
        if all(map(_ISO.fullmatch, map(str, distinct))):
            with suppress(ValueError):
                times = np.array([*distinct, "NaT"], "datetime64[us]")[codes]
                return nw.new_series(text.name, times, backend=text.implementation)
    from multiweights.io.tables.dates import parse_times

    return nw.from_native(parse_times(text), series_only=True)


def factorize(column: Column) -> tuple[Ints, list[Any]]:
    """Number the values of a column without gaps, in order of appearance."""
    if len(column) == 0:
        return np.empty(0, np.int64), []
    # Runs of one value, as in a table sorted by series, need looking up only once.
    has_runs = len(set(column.head(100).to_list())) <= 50
    if not has_runs or is_forked() or column.dtype in (nw.Categorical, nw.Object):
        return number_column(column)
    starts = np.append(0, np.flatnonzero((column[1:] != column[:-1]).to_numpy()) + 1)
    codes, distinct = number_column(column[starts])
    return np.repeat(codes, np.diff(starts, append=len(column))), distinct
