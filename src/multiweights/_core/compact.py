"""Keeping the rarely run parts of a large kernel cheap to compile."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def compile_compactly(_context: Any) -> Any:
    """Call this in a ``jitable`` to keep it a function of its own, with no loop unrolled."""

    def mark(_context: Any, builder: Any, _signature: Any, _values: Any) -> None:
        attributes = builder.function.attributes
        attributes.discard("alwaysinline")
        attributes.add("noinline")
        attributes.add("optsize")

    return types.void(), mark
