"""``exp`` and ``log`` for kernels: free of branches and calls, so that loops over them vectorise.

Both are good to about one unit in the last place.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from multiweights._core.jit import jitable

#: ``exp`` is 0 below this, which keeps slow subnormal numbers out of later arithmetic.
LOG_TINY = -600.0

_LN2_HIGH = 6.93147180369123816490e-01
_LN2_LOW = 1.90821492927058770002e-10
_LOG2_E = 1 / math.log(2)
_ROUNDER = 1.5 * 2.0**52  # Adding it leaves the nearest integer in a float's low bits.
_ROUNDER_BITS = 0x4338000000000000
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_BIAS_BITS = 1023 << 52


@intrinsic  # type: ignore[untyped-decorator]
def _bits(_context: Any, _value: Any) -> Any:
    return types.int64(types.float64), lambda _c, b, _s, args: b.bitcast(args[0], ir.IntType(64))


@intrinsic  # type: ignore[untyped-decorator]
def _from_bits(_context: Any, _value: Any) -> Any:
    return types.float64(types.int64), lambda _c, b, _s, args: b.bitcast(args[0], ir.DoubleType())


@intrinsic  # type: ignore[untyped-decorator]
def fma(_context: Any, _a: Any, _b: Any, _c: Any) -> Any:
    """``a * b + c``, rounded once."""
    return types.float64(*[types.float64] * 3), lambda _c, b, _s, args: b.fma(*args)


@jitable(fastmath=("contract",))
def _exp_series(r: float, higher: float) -> float:
    """The terms of ``exp(r)`` from ``r**2`` to ``r**13``, plus ``higher * r**14``."""
    r2 = r * r
    r4 = r2 * r2
    # Estrin's order, whose products do not wait for each other.
    low = (1 / 2 + r * (1 / 6)) + r2 * (1 / 24 + r * (1 / 120))
    middle = (1 / 720 + r * (1 / 5040)) + r2 * (1 / 40320 + r * (1 / 362880))
    high = (1 / 3628800 + r * (1 / 39916800)) + r2 * (1 / 479001600 + r * (1 / 6227020800))
    return r2 * (low + r4 * (middle + r4 * (high + r4 * higher if higher else high)))


@jitable(fastmath=("contract",))
def small_exp_remainder(x: float) -> float:
    """``exp(x) - 1 - x`` for ``|x| <= 1``, which needs no reduction of the argument."""
    higher = (1 + x * (1 / 15)) + x * x * (1 / 240 + x * (1 / 4080))
    return _exp_series(x, higher * (1 / 87178291200))


@jitable(fastmath=("contract",))
def _exp_parts(x: float) -> tuple[float, float, float]:
    """Return ``(2**k, r, exp(r) - 1 - r)``, where ``x = k ln 2 + r``."""
    rounded = x * _LOG2_E + _ROUNDER
    k = rounded - _ROUNDER
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    power: float = _from_bits((_bits(rounded) << 52) + _BIAS_BITS)
    return power, r, _exp_series(r, 0.0)


@jitable(fastmath=("contract",))
def exp(x: float) -> float:
    """``exp(x)`` for ``x <= 709``; 0 below ``LOG_TINY``."""
    power, r, tail = _exp_parts(x if x > LOG_TINY else LOG_TINY)
    return power * (1.0 + (r + tail)) if x > LOG_TINY else 0.0


@jitable(fastmath=("contract",))
def exp_remainder(x: float) -> float:
    """``exp(x) - 1 - x`` for ``x <= 709``, without cancellation near 0."""
    power, r, tail = _exp_parts(x if x > LOG_TINY else LOG_TINY)
    return tail if power == 1.0 else power * (1.0 + (r + tail)) - 1.0 - x


@jitable(fastmath=("contract",))
def log(x: float) -> float:
    """``log(x)`` for finite ``x`` that is not subnormal; ``-inf`` for ``x <= 0``."""
    bits = _bits(x)
    exponent = ((bits + (_BIAS_BITS - _SQRT_HALF_BITS)) >> 52) - 1023
    f: float = _from_bits(bits - (exponent << 52)) - 1.0
    k: float = _from_bits(exponent + _ROUNDER_BITS) - _ROUNDER
    # log(1 + f) = 2 artanh(s), by its series.
    s = f / (2.0 + f)
    z = s * s
    z2 = z * z
    z4 = z2 * z2
    low = (2 / 3 + z * (2 / 5)) + z2 * (2 / 7 + z * (2 / 9))
    middle = (2 / 11 + z * (2 / 13)) + z2 * (2 / 15 + z * (2 / 17))
    tail = z * (low + z4 * (middle + z4 * (2 / 19 + z * (2 / 21))))
    return k * _LN2_HIGH + (f + (k * _LN2_LOW - s * (f - tail))) if x > 0.0 else -math.inf


@jitable
def log1p(x: float) -> float:
    """``log(1 + x)`` for finite ``x > -1``, exact for tiny ``x``."""
    rounded = 1.0 + x
    return log(rounded) + (x - (rounded - 1.0)) / rounded
