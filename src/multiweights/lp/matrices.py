"""Constraint matrices of any sign, dense or sparse."""

from typing import Any

import numpy as np
from scipy import sparse

from multiweights._core.arrays import Floats
from multiweights._core.compressed import as_compressed, require_entries, tidy_copy
from multiweights._core.errors import InputError
from multiweights._core.validation import as_floats

#: A NumPy array or a SciPy CSR array.
Rows = Any


def is_sparse(matrix: Any) -> bool:
    return sparse.issparse(matrix)


def as_rows(matrix: Any) -> Rows:
    """Convert to a float64 array or CSR array that is finite and not empty."""
    if not is_sparse(matrix):
        rows: Rows = as_floats(matrix, "A", 2)
    else:
        rows = sparse.csr_array(tidy_copy(as_compressed(matrix, "A")))
        require_entries(np.isfinite(rows.data), rows, "A", "finite")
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
