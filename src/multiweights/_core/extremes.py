"""Minima and maxima of numbers that are not NaN, in a form that loops over them vectorise.

A comparison followed by a choice does not, because Numba puts no fast-math flags on the choice.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _call(name: str) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, arguments, fastmath=("nnan", "nsz"))

    return types.float64(types.float64, types.float64), build


@intrinsic  # type: ignore[untyped-decorator]
def lesser(_context: Any, _a: Any, _b: Any) -> Any:
    return _call("llvm.minnum.f64")


@intrinsic  # type: ignore[untyped-decorator]
def greater(_context: Any, _a: Any, _b: Any) -> Any:
    return _call("llvm.maxnum.f64")
