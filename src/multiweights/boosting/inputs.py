"""Any table that users bring, as a matrix of floats or a list of columns."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe

from multiweights._core.compressed import as_compressed
from multiweights._core.errors import InputError
from multiweights._core.text import listing
from multiweights.boosting.columns import Column
from multiweights.boosting.engine.types import Features


@dataclass(frozen=True)
class Table:
    """``cells`` is a matrix that the kernels can read, or else a list of columns."""

    cells: Features | list[Column]
    names: tuple[str, ...] | None = None

    @property
    def is_matrix(self) -> bool:
        return not isinstance(self.cells, list)

    @property
    def width(self) -> int:
        return len(self.cells) if isinstance(self.cells, list) else int(self.cells.shape[1])

    @property
    def columns(self) -> list[Column]:
        if isinstance(self.cells, list):
            return self.cells
        if not isinstance(self.cells, np.ndarray):
            raise InputError("a sparse matrix cannot have categorical features")
        return list(self.cells.T)

    def select(self, places: list[int], names: tuple[str, ...] | None) -> "Table":
        if isinstance(self.cells, list):
            return Table([self.cells[j] for j in places], names)
        return Table(_as_matrix(self.cells[:, places]), names)


def open_table(X: Any) -> Table:
    if hasattr(X, "tocsr") and X.ndim == 2 and X.dtype.kind != "c":
        X = as_compressed(X, "X")
    try:
        is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf"
        frame = None if is_plain else nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return _from_frame(frame)
        array = X if is_plain else _checked(X)
    except (ValueError, nw.exceptions.NarwhalsError) as error:
        raise InputError(f"X is not a table of features: {error}") from None
    return Table(_as_matrix(array) if array.dtype.kind in "biuf" else list(array.T))


def _from_frame(frame: nw.DataFrame[Any]) -> Table:
    if 0 in frame.shape:
        raise ValueError(f"it is empty, with shape {frame.shape}")
    labels: list[Any] = frame.columns
    native = frame.to_native()
    cells = _pandas_cells(native) if is_pandas_dataframe(native) else list(frame.iter_columns())
    if set(labels) == set(range(len(labels))):  # pandas' positions, perhaps reordered.
        table = Table(cells)
        return table if labels == sorted(labels) else table.select(list(np.argsort(labels)), None)
    if len(set(names := tuple(map(str, labels)))) < len(names):
        raise ValueError(f"two of its columns have the same name: {listing(labels)}")
    return Table(cells, names)


def _pandas_cells(frame: Any) -> Features | list[Column]:
    """Take NumPy's own arrays where pandas has them: wrapping a column outlasts scoring a row."""
    if set(frame.dtypes) <= {np.dtype(np.float32), np.dtype(np.float64)}:
        return _as_matrix(frame.to_numpy())
    return [
        series.to_numpy()
        if isinstance(series.dtype, np.dtype) and series.dtype.kind != "O"
        else nw.from_native(series, series_only=True)
        for _, series in frame.items()
    ]


def _checked(X: Any) -> Any:
    """An array or a CSR matrix, or the error that scikit-learn's users expect."""
    from sklearn.utils import check_array

    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, dtype=object)
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float), np.nan)
    return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)


def _as_matrix(array: Any) -> Features:
    if array.dtype not in (np.float32, np.float64):
        array = array.astype(np.float32 if array.dtype.itemsize <= 2 else np.float64)
    if isinstance(array, np.ndarray):
        return np.require(array, requirements=["A", "F" if np.isfortran(array) else "C"])
    if not array.has_canonical_format:
        array = array.copy()
        array.sum_duplicates()
    return array
