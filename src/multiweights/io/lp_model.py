"""A linear program as a file states it."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipy import sparse

from multiweights._core.arrays import Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class LinearProgram:
    """Optimise ``costs @ x + offset``, with limits on ``matrix @ x`` and on x."""

    matrix: sparse.csr_array | sparse.csc_array
    row_lower: Floats
    row_upper: Floats
    costs: Floats
    lower: Floats
    upper: Floats
    maximise: bool
    offset: float = 0.0
    n_integers: int  #: How many variables the file wants whole.
    row_names: Sequence[str | int]
    column_names: Sequence[str | int]
