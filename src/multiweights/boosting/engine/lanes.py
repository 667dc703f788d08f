"""Vector addition at any address, which Numba's loops reach only after costly checks."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

#: How many float64 values ``add_lanes`` adds.
LANES = 4


@intrinsic  # type: ignore[untyped-decorator]
def add_lanes(_context: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """``target[at : at + LANES] += source[start : start + LANES]``. It checks nothing."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        def address(kind: Any, array: Any, index: Any) -> Any:
            data = context.make_array(kind)(context, builder, array).data
            vector = ir.VectorType(ir.DoubleType(), LANES)
            return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())

        into, added = address(target, *arguments[:2]), address(source, *arguments[2:])
        total = builder.fadd(builder.load(into, align=8), builder.load(added, align=8))
        builder.store(total, into, align=8)

    return types.void(target, types.intp, source, types.intp), generate
