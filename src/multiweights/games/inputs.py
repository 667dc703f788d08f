"""Users' matrices and their labels. Nothing here loads SciPy, which small games do not need."""

from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiweights._core.errors import InputError
from multiweights._core.validation import as_floats
from multiweights.io.game_file import GameFile

MOST_STRATEGIES = 100_000_000

_MOST_CONVERTED_CELLS = 1 << 25
_FLOAT = np.dtype(np.float64)


class Labels(NamedTuple):
    """The names of the strategies, and the dataframe library that they came from."""

    rows: tuple[Any, ...] | None = None
    columns: tuple[Any, ...] | None = None
    backend: str = "polars"

    def place(self, row: int, column: int) -> str:
        """``payoffs[0, 2] (row 'rock', column 'paper')``."""
        sides = ("row", self.rows, row), ("column", self.columns, column)
        names = ", ".join(f"{side} {names[k]!r}" for side, names, k in sides if names)
        return f"payoffs[{row}, {column}]" + (f" ({names})" if names else "")


NO_LABELS = Labels()


def as_matrix(payoffs: Any) -> tuple[Any, Labels]:
    """Return a contiguous array, or a sparse matrix or operator as it is, and the labels."""
    if type(payoffs) is np.ndarray and payoffs.dtype is _FLOAT and payoffs.flags.carray:
        check_shape(payoffs.shape)
        return payoffs, NO_LABELS
    if isinstance(payoffs, (np.ndarray, list, tuple)):
        return _as_array(payoffs), NO_LABELS
    if isinstance(payoffs, GameFile):
        return as_matrix(payoffs.payoffs)[0], Labels(payoffs.row_labels, payoffs.column_labels)
    if hasattr(payoffs, "tocsr") or hasattr(payoffs, "rmatvec"):
        check_shape(payoffs.shape)
        if np.dtype(payoffs.dtype).kind not in "biuf":
            raise InputError(f"payoffs must be real numbers, not {payoffs.dtype}")
        return payoffs, NO_LABELS
    if isinstance(payoffs, str | PathLike):
        raise InputError(f"payoffs is the text {str(payoffs)[:60]!r}; read a file with read_game")
    if callable(payoffs):
        raise InputError("payoffs is a function; solve_oracle_game takes a best-response function")
    if hasattr(payoffs, "columns"):
        return _from_frame(payoffs)
    return _as_array(payoffs), NO_LABELS


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        hint = "; solve_games takes a stack of games" if len(shape) == 3 else ""
        raise InputError(f"payoffs must be 2-dimensional, but has shape {shape}{hint}")
    if 0 in shape:
        raise InputError(f"payoffs is empty, with shape {shape}; each player needs a strategy")
    if shape[0] > MOST_STRATEGIES or shape[1] > MOST_STRATEGIES:
        raise InputError(f"payoffs has shape {shape}; the limit is {MOST_STRATEGIES:,} a side")


def _as_array(payoffs: Any) -> NDArray[Any]:
    try:
        array = np.asarray(payoffs)
    except ValueError:
        raise InputError(_uneven(payoffs)) from None
    check_shape(array.shape if array.size or array.ndim > 1 else (0, 0))
    kind = array.dtype
    is_too_large_to_convert = array.size > _MOST_CONVERTED_CELLS and kind.kind in "biu"
    is_usable = kind.char in "fd" or is_too_large_to_convert
    if not (is_usable and kind.isnative and array.flags.aligned) or hasattr(payoffs, "recordmask"):
        return as_floats(payoffs, "payoffs", 2, finite=False)
    return array if array.flags.forc else np.ascontiguousarray(array)


def _uneven(rows: Any) -> str:
    lengths = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
    for i, length in enumerate(lengths):
        if length != lengths[0]:
            return f"payoffs[{i}] has length {length}, but payoffs[0] has length {lengths[0]}"
    return "payoffs must be a table of real numbers, but some cells hold sequences"


def _from_frame(table: Any) -> tuple[NDArray[Any], Labels]:
    """Rows are named by a first column of text, or else by pandas' index."""
    import narwhals as nw

    index = getattr(table, "index", None)
    if index is not None and all(kind.kind in "biuf" for kind in table.dtypes):
        # Directly, because clones may share a name, which narwhals refuses.
        values = table.to_numpy(dtype=np.float64, na_value=np.nan)
        return _as_array(values), Labels(tuple(index), tuple(table.columns), "pandas")
    try:
        frame = nw.from_native(table, eager_only=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"payoffs cannot be read as a table: {error}") from None
    check_shape(frame.shape)
    columns = list(frame.iter_columns())
    rows = None if index is None else tuple(index)
    if isinstance(columns[0].dtype, nw.String | nw.Categorical | nw.Enum):
        rows = tuple(columns.pop(0).to_list())
    check_shape((len(frame), len(columns)))
    values = np.empty((len(columns), len(frame)))
    for j, column in enumerate(columns):
        try:
            if not (
                column.dtype.is_numeric() or column.dtype in (nw.Boolean, nw.Object, nw.Unknown)
            ):
                raise TypeError
            values[j] = column.cast(nw.Float64).to_numpy()
        except (TypeError, ValueError, NotImplementedError):
            raise InputError(
                f"column {column.name!r} of payoffs holds {column.dtype} values, not numbers; "
                "only the first column may name the rows"
            ) from None
    names = tuple(column.name for column in columns)
    return values.T, Labels(rows, names, frame.implementation.value)
