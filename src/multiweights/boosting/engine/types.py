"""Array types of the boosting kernels."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from multiweights._core.arrays import reads, writes

Array = NDArray[Any]
#: A float32 or float64 array in C or Fortran order, or a CSR array. Categories are codes.
#: Either way, ``size`` counts the values that are stored.
Features = Any

Bytes = Annotated[Array, reads(np.uint8)]
ByteMatrix = Annotated[Array, reads(np.uint8, 2)]
Words = Annotated[Array, reads(np.uint32)]
IndexMatrix = Annotated[Array, reads(np.int64, 2)]
OutBytes = Annotated[Array, writes(np.uint8)]
OutByteMatrix = Annotated[Array, writes(np.uint8, 2)]
OutWords = Annotated[Array, writes(np.uint32)]
OutWordMatrix = Annotated[Array, writes(np.uint32, 2)]
OutIndexMatrix = Annotated[Array, writes(np.int64, 2)]
OutCube = Annotated[Array, writes(np.float64, 3)]
