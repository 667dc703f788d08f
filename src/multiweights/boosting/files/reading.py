"""A file's columns in their roles: features, labels, weights, and those that are left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import narwhals as nw
import numpy as np
import polars as pl

from multiweights._core.arrays import Ints
from multiweights._core.errors import InputError
from multiweights._core.text import listing
from multiweights.boosting.categories import Categories, category_name
from multiweights.boosting.columns import as_distinct
from multiweights.boosting.model import Model
from multiweights.io.atomic import FilePath
from multiweights.io.tables.column_types import tidy_text
from multiweights.io.tables.columns import find_column
from multiweights.io.tables.format import TableFormat
from multiweights.io.tables.header import INDEX
from multiweights.io.tables.identifiers import is_identifier
from multiweights.io.tables.missing import MISSING
from multiweights.io.tables.numbers import is_mostly_numbers, require_numbers
from multiweights.io.tables.reader import read_table

_USUAL_TARGETS = ("target", "label", "class", "y")
#: With more distinct labels than this, fractions are a quantity and not the names of classes.
_MOST_FRACTIONS = 10
#: Among fewer rows, any column may count them or differ in all of them.
_ROWS_TO_TELL = 20
_GLANCE = 1000


@dataclass(frozen=True)
class Roles:
    """The columns that a user has named."""

    target: str | None
    weight: str | None
    ignore: Sequence[str]
    include: Sequence[str]
    categorical: Sequence[str]


@dataclass(frozen=True)
class Labelled:
    """A table's features, labels and weights, and the columns that were taken for identifiers."""

    X: pl.DataFrame
    y: pl.Series
    weights: pl.Series | None = None
    identifiers: Sequence[str] = ()

    def codes(self, model: Model) -> Ints:
        """Each label's place among the model's classes, however it is written, or -1."""
        classes = Categories(str(category_name(label)) for label in model.classes.tolist())
        places, distinct = as_distinct(nw.from_native(self.y, series_only=True))
        codes = classes.codes(distinct)
        if np.isnan(codes).all():
            raise InputError(
                f"column {self.y.name!r} has none of the model's labels, "
                f"which are {listing(model.classes.tolist())}"
            )
        return np.nan_to_num(codes, nan=-1).astype(np.int64)[places]


def read_training(source: FilePath, reading: TableFormat | None, roles: Roles) -> Labelled:
    """Every column is a feature, unless it has another role or identifies the rows."""
    targets = [roles.target] if roles.target else _USUAL_TARGETS
    unused = [name for name in (roles.target, roles.weight, *roles.ignore) if name]
    wanted = [*roles.include, *roles.categorical]
    labels = [*targets, *roles.categorical]
    table = read_table(source, needs=[*unused, *wanted], labels=labels, table_format=reading)
    if len(found := _found(table, targets)) != 1:
        raise InputError(
            f"{source}: say with --target which of {listing(table.columns)} to predict"
        )
    y = _typed(_labels(table[found[0]], source), source)
    weights = table[_found(table, [roles.weight])[0]] if roles.weight else None
    X = _without(table, _found(table, [y.name, *unused]))
    named = [name for name in _without(X, _found(X, wanted)).columns if is_identifier(name)]
    _refuse_stray_text(_without(X, [*named, *_found(X, roles.categorical)]), source)
    identifiers = [
        column.name
        for column in _without(X, _found(X, wanted))
        if column.name in named or _identifies_rows(column)
    ]
    if X.width == len(identifiers):
        hint = f"; {listing(identifiers)} would identify rows: use --include" if X.width else ""
        raise InputError(f"{source} has no column to predict {y.name!r} from{hint}")
    return Labelled(_without(X, identifiers), y, weights, identifiers)


def _identifies_rows(column: pl.Series) -> bool:
    """Whether it counts the rows, or is text that never repeats."""
    if len(column) < _ROWS_TO_TELL or column.null_count():
        return False
    if column.dtype.is_integer():
        return all((part.diff() == 1).all() for part in (column.head(_GLANCE), column))
    parts = (column.head(_GLANCE), column)
    return column.dtype == pl.String and all(part.n_unique() == len(part) for part in parts)


def _refuse_stray_text(features: pl.DataFrame, source: FilePath) -> None:
    """One typo would otherwise turn a column of numbers into categories."""
    for column in features.select(pl.selectors.string()):
        if is_mostly_numbers(column.drop_nulls().gather_every(len(column) // _GLANCE + 1)):
            try:
                require_numbers(column)
            except InputError as error:
                raise InputError(f"{source}: {error}; mend it, or use --categorical") from None


def _found(table: pl.DataFrame, names: Sequence[str]) -> list[str]:
    columns = table.columns
    present = set(columns)
    found = (name if name in present else find_column(columns, name) for name in names)
    return [column for column in found if column]


def _without(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """``drop`` would take some names for patterns."""
    return pl.DataFrame([column for column in table if column.name not in names])


def _labels(column: pl.Series, source: FilePath) -> pl.Series:
    if column.is_empty():
        raise InputError(f"{source} has no rows")
    if column.null_count():
        row = column.is_null().arg_true()[0] + 1
        raise InputError(f"{source}: data row {row} has no label in column {column.name!r}")
    return column


def _typed(labels: pl.Series, source: FilePath) -> pl.Series:
    """Labels stay as written, so that None can be a class, unless they are plainly numbers."""
    present = _labels(tidy_text(labels, MISSING), source)
    numbers = present.cast(pl.Float64, strict=False)
    if numbers.null_count() or present.str.contains(r"^0\d").any():
        return labels
    if (numbers == numbers.round()).all():
        return numbers.cast(pl.Int64) if (numbers.abs() < 2**53).all() else labels
    return labels if labels.n_unique() <= _MOST_FRACTIONS else numbers


def read_rows(
    model: Model,
    source: FilePath,
    reading: TableFormat | None,
    extras: Sequence[str],
    *,
    as_written: bool,
) -> tuple[pl.DataFrame, list[pl.Series]]:
    """The model's features, under its names for them, and the extra columns."""
    names = model.schema.names or ()
    categorical = [names[j] for j in model.schema.categories if names]

    def read(labels: Sequence[str]) -> pl.DataFrame:
        labels = [*categorical, *labels]
        return read_table(source, needs=[*names, *extras], labels=labels, table_format=reading)

    numeric = [name for name in names if name not in categorical]
    written = list(extras) if as_written else []
    shared = [name for name in written if find_column(numeric, name)]
    apart = [name for name in written if name not in shared]
    if not Path(source).is_file():  # A pipe could not be read again, so its features stay numbers.
        written, shared = apart, []
    table = read(written)
    if table.is_empty():
        raise InputError(f"{source} has no rows")
    kept = [table[name] for name in dict.fromkeys(_found(table, extras))]
    numbers = [_plain_numbers(table[name]) for name in dict.fromkeys(_found(table, shared))]
    table = read(apart) if any(own is None for own in numbers) else table.with_columns(numbers)
    if not names:  # Such a model takes the columns in their order.
        X = _without(table, _found(table, [*extras, INDEX]))
        named = [name for name in X.columns if is_identifier(name)]
        return _without(X, named) if X.width > model.schema.n_features else X, kept
    pairs = zip(_found(table, names), names, strict=True)
    return pl.DataFrame([table[old].alias(new) for old, new in pairs]), kept


def _plain_numbers(text: pl.Series) -> pl.Series | None:
    """None if it takes the reader, which sees the whole file, to tell what they are."""
    numbers = text.cast(pl.Float64, strict=False)
    dotted = text.filter(text.str.contains(".", literal=True)).head(_GLANCE)
    may_be_thousands = len(dotted) and dotted.str.contains(r"\.\d{3}$").all()
    return None if may_be_thousands or numbers.null_count() > text.null_count() else numbers


def read_test(
    model: Model, source: FilePath, reading: TableFormat | None, target: str | None
) -> Labelled:
    if not (target := target or model.target):
        raise InputError("the model does not name its labels' column; give --target")
    X, (y,) = read_rows(
        model, source, reading, [target], as_written=model.classes.dtype.kind in "UO"
    )
    return Labelled(X, _labels(y, source))
