"""Hints to the optimiser and the processor. None changes what a kernel computes."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from multiweights._core.spans import Span


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_context: Any, array: Any, index: Any) -> Any:
    """Start to load an entry, counted through the whole array, that will be needed soon."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if isinstance(array, Span):
            data = builder.extract_value(arguments[0], 0)
        else:
            data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])
        return context.get_dummy_value()

    return types.none(array, types.intp), build


@intrinsic  # type: ignore[untyped-decorator]
def opaque(_context: Any, count: Any) -> Any:
    """The same number, with its origin hidden from the optimiser.

    In an outer loop of few turns, LLVM would keep a running pointer for every view that the counter
    selects. Setting those up costs more than the loop's own work.
    """

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(arguments[0].type, [arguments[0].type])
        return builder.asm(kind, "", "=r,0", arguments, side_effect=False)

    return count(count), build


@intrinsic  # type: ignore[untyped-decorator]
def prefer_narrow_vectors(_context: Any) -> Any:
    """Keep the calling kernel's loops to 256 bits.

    Where wider vectors exist, short loops mix both widths, and each wide load of what two narrow
    stores have just written stalls.
    """

    def build(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        # llvmlite's own `add` takes only attributes without a value.
        set.add(builder.function.attributes, '"prefer-vector-width"="256"')
        return context.get_dummy_value()

    return types.none(), build
