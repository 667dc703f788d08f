"""Constraint matrices of any sign, dense or sparse."""

from typing import Any

import numpy as np
from scipy import sparse

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError
from multiweights._core.validation import as_floats, place

#: A NumPy array or a SciPy CSR array.
Rows = Any


def is_sparse(matrix: Any) -> bool:
    return sparse.issparse(matrix)


def as_rows(matrix: Any) -> Rows:
    """Convert to a float64 array or CSR array that is finite and not empty."""
    if not is_sparse(matrix):
        rows: Rows = as_floats(matrix, "A", 2)
    elif matrix.ndim != 2 or matrix.dtype.kind == "c":
        raise InputError(f"A must be a real matrix, not {matrix.dtype} of shape {matrix.shape}")
    else:
        rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        if not np.isfinite(rows.data).all():
            entries = rows.tocoo()
            at = np.argmin(np.isfinite(entries.data))
            where = place("A", (entries.row[at], entries.col[at]))
            raise InputError(f"{where} is {entries.data[at]}, but must be finite")
    if 0 in rows.shape:
        raise InputError(f"A is empty: it has shape {rows.shape}")
    return rows


def dense_row(rows: Rows, index: int) -> Floats:
    if isinstance(rows, np.ndarray):
        row: Floats = rows[index]
        return row
    entries = slice(rows.indptr[index], rows.indptr[index + 1])
    row = np.zeros(rows.shape[1])
    row[rows.indices[entries]] = rows.data[entries]
    return row
