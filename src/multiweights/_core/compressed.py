"""Checks of SciPy's sparse matrices. Kernels trust their indices, so each is checked here."""

from typing import Any

import numpy as np

from multiweights._core.arrays import Bools, Floats
from multiweights._core.errors import InputError
from multiweights._core.validation import place


def as_compressed(matrix: Any, name: str) -> Any:
    """A sound, real CSR or CSC matrix. It shares the arrays of one that is given."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must be a 2-dimensional matrix of real numbers, not {matrix.dtype} of shape "
            f"{matrix.shape}"
        )
    if matrix.format not in ("csr", "csc"):
        return matrix.tocsr()
    try:
        # A new wrapper, since the check may tidy the one that it is called on.
        checked = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
        checked.check_format(full_check=True)
    except ValueError as error:
        raise InputError(f"{name} is not a sound sparse matrix: {error}") from None
    return checked


def from_dense(dense: Floats) -> Any:
    """The same as ``csr_array(dense)``, in a fraction of its time and memory."""
    from scipy import sparse

    filled = dense != 0
    kind = sparse.get_index_dtype(maxval=dense.size)
    columns = np.broadcast_to(np.arange(dense.shape[1], dtype=kind), dense.shape)[filled]
    starts = np.concatenate([[0], filled.sum(axis=1).cumsum()], dtype=kind)
    return sparse.csr_array((dense[filled], columns, starts), dense.shape)


def tidy_copy(matrix: Any) -> Any:
    """A float64 copy of a compressed matrix, without repeated or zero entries."""
    tidy = matrix.astype(np.float64, copy=True)
    tidy.sum_duplicates()
    tidy.eliminate_zeros()
    return tidy


def require_entries(holds: Bools, matrix: Any, name: str, need: str) -> None:
    """Name the first stored entry of a compressed matrix at which ``holds`` is false."""
    if not holds.all():
        at = int(np.argmin(holds))
        index = matrix.indptr.searchsorted(at, "right") - 1, matrix.indices[at]
        where = place(name, index if matrix.format == "csr" else index[::-1])
        raise InputError(f"{where} is {matrix.data[at]}, but must be {need}")
