"""Labels of series, classes and categories: their names, and their numbers in a column."""

from typing import Any

import numpy as np

from multiweights._core.arrays import Ints
from multiweights._core.forks import is_forked


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN, or one of pandas' own missing values."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def name_of(label: object) -> str:
    """A label as text. pandas turns 1 into 1.0 so easily that they must be one name."""
    text = str(label)
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdigit() else text


def number_values(values: list[Any]) -> tuple[Ints, list[Any]]:
    """Each value's place among the distinct ones, and those in order of appearance."""
    places = {value: place for place, value in enumerate(dict.fromkeys(values))}
    return np.fromiter(map(places.__getitem__, values), np.int64, len(values)), list(places)


def number_column(column: Any) -> tuple[Ints, list[Any]]:
    """The same for a narwhals column, in which a missing value's place is -1.

    Each library's own hashing is several times faster than anything common to them.
    """
    import narwhals as nw

    if column.implementation.is_pandas_like():
        codes, distinct = column.to_native().factorize()
        return np.asarray(codes, np.int64), distinct.tolist()
    is_text = column.dtype in (nw.String, nw.Categorical, nw.Enum)
    column = column.cast(nw.String) if is_text else column
    if column.implementation.is_pyarrow():
        encoded = column.to_native().combine_chunks().dictionary_encode()
        return np.asarray(encoded.indices.fill_null(-1), np.int64), encoded.dictionary.to_pylist()
    if is_forked():
        codes, distinct = number_values([None, *column.to_list()])
        return codes[1:] - 1, distinct[1:]
    distinct = column.unique(maintain_order=True).drop_nulls().to_list()
    if not distinct:
        return np.full(len(column), -1), []
    if is_text:
        codes = column.cast(nw.Enum(distinct)).to_native().to_physical()
    else:
        codes = column.to_native().replace_strict(distinct, range(len(distinct)), default=None)
    return np.asarray(codes.cast(int).fill_null(-1)), distinct
