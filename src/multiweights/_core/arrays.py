"""Array types. In a kernel's annotations they also declare its one compiled signature."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import DTypeLike, NDArray


@dataclass(frozen=True)
class ArraySpec:
    """A C-contiguous array that a kernel reads, or also writes."""

    dtype: DTypeLike
    ndim: int
    writable: bool


def reads(dtype: DTypeLike, ndim: int = 1) -> ArraySpec:
    """Mark a kernel's input: ``Annotated[NDArray[np.uint8], reads(np.uint8, 2)]``."""
    return ArraySpec(dtype, ndim, writable=False)


def writes(dtype: DTypeLike, ndim: int = 1) -> ArraySpec:
    """Mark a buffer that a kernel writes into."""
    return ArraySpec(dtype, ndim, writable=True)


Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

Vector = Annotated[Floats, reads(np.float64)]
Matrix = Annotated[Floats, reads(np.float64, 2)]
Indices = Annotated[Ints, reads(np.int64)]
Mask = Annotated[Bools, reads(np.bool_)]
OutVector = Annotated[Floats, writes(np.float64)]
OutMatrix = Annotated[Floats, writes(np.float64, 2)]
OutIndices = Annotated[Ints, writes(np.int64)]
OutMask = Annotated[Bools, writes(np.bool_)]
