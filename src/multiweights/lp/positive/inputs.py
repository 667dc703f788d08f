"""From a user's A, b, c and x_max to a checked pair of LPs."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from multiweights._core.arrays import Floats
from multiweights._core.compressed import as_compressed, from_dense, require_entries, tidy_copy
from multiweights._core.errors import InputError
from multiweights._core.threads import thread_count
from multiweights._core.validation import as_floats, as_vector, require_all
from multiweights.lp.positive.lines import Lines, as_lines
from multiweights.lp.positive.pair import COVER, Pair, Side

# Products of three such numbers do not overflow.
_LARGEST = 1e100
_MOST_ENTRIES = 2**31 - 1


def as_pair(
    A: Any, b: ArrayLike, c: ArrayLike, x_max: ArrayLike | None, sign: float, n_threads: int | None
) -> Pair:
    """``sign`` says whether x is the COVER or the PACKING. The prices of the rows are the other."""
    rows, columns = _rows_and_columns(_compressed(A))
    m, n = len(rows.starts) - 1, len(columns.starts) - 1
    caps = _amounts(math.inf if x_max is None else x_max, "x_max", n, infinite=True)
    variables = Side(columns, _amounts(c, "c", n), caps, sign)
    duals = Side(rows, _amounts(b, "b", m), np.full(m, math.inf), -sign)
    cover, packing = (variables, duals) if sign == COVER else (duals, variables)
    return Pair(cover, packing, threaded=thread_count(n_threads) > 1)


def _amounts(given: Any, name: str, size: int, infinite: bool = False) -> Floats:
    single = np.isscalar(given) or getattr(given, "shape", None) == ()
    values = (
        as_floats(given, name, 0, finite=False)
        if single
        else as_vector(given, name, size, finite=False)
    )
    usable = (values == 0) | (values >= 1 / _LARGEST) & (values <= _LARGEST)
    require_all(values >= 0, values, name, "at least 0")
    need = f"0, or from {1 / _LARGEST:g} to {_LARGEST:g}"
    require_all(usable | infinite & (values == math.inf), values, name, need)
    return np.full(size, values) if single else values


def _compressed(matrix: Any) -> Any:
    """A CSR or CSC matrix with 32-bit indices, which shares what it can with the one given."""
    if not sparse.issparse(matrix):
        matrix = from_dense(as_floats(matrix, "A", 2, finite=False))
    if max(matrix.nnz, *matrix.shape) > _MOST_ENTRIES:
        raise InputError(f"A may have at most {_MOST_ENTRIES:,} rows, columns and non-zeros")
    given = as_compressed(matrix, "A")
    given.indices, given.indptr = sparse.safely_cast_index_arrays(given)
    return given


def _rows_and_columns(given: Any) -> tuple[Lines, Lines]:
    low, high = (given.data.min().item(), given.data.max().item()) if given.nnz else (1, 1)
    if not 0 < low <= high <= _LARGEST:
        return _rows_and_columns(_tidied(given))
    uniform = low == high
    values = np.ascontiguousarray(given.data[: 1 if uniform else None], np.float64)
    stand_in = np.ones(given.nnz, np.bool_) if uniform else values
    crossed = type(given)((stand_in, given.indices, given.indptr), shape=given.shape)
    crossed = crossed.tocsc() if given.format == "csr" else crossed.tocsr()
    if not crossed.has_canonical_format:
        del crossed
        return _rows_and_columns(_tidied(given))
    first, second = as_lines(given, values), as_lines(crossed, values if uniform else None)
    return (first, second) if given.format == "csr" else (second, first)


def _tidied(given: Any) -> Any:
    """A copy without repeated or zero entries, unless one is out of range."""
    tidy = tidy_copy(given)
    require_entries((tidy.data > 0) & (tidy.data <= _LARGEST), tidy, "A", f"from 0 to {_LARGEST:g}")
    return tidy
