"""Array access for kernels that Numba does not offer."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from multiweights._core.spans import Span


@intrinsic  # type: ignore[untyped-decorator]
def as_matrix(_context: Any, flat: Any, n_rows: Any, n_columns: Any) -> Any:
    """View the start of a vector as a matrix. Unlike ``reshape`` it is free, and checks nothing."""
    is_span = isinstance(flat, Span)
    matrix = Span(flat.dtype, 2) if is_span else flat.copy(ndim=2)

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if is_span:
            address = builder.extract_value(arguments[0], 0)
            return cgutils.pack_struct(builder, [address, *arguments[1:]])
        source = context.make_array(flat)(context, builder, arguments[0])
        view, size = context.make_array(matrix)(context, builder), source.itemsize
        strides = [builder.mul(arguments[2], size), size]
        populate_array(view, source.data, list(arguments[1:]), strides, size, meminfo=None)
        return view._getvalue()

    return matrix(flat, types.intp, types.intp), build
