"""Checks of arguments. Each returns the converted value, or names the argument and the place."""

import math
import numbers
import operator
from collections.abc import Collection
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from multiweights._core.arrays import Bools, Floats
from multiweights._core.errors import InputError
from multiweights._core.text import unknown

Name = TypeVar("Name", bound=str)


def place(name: str, index: tuple[Any, ...]) -> str:
    """``losses[3, 1]``."""
    return f"{name}[{', '.join(str(int(i)) for i in index)}]" if index else name


def require_all(holds: NDArray[np.bool_], values: NDArray[Any], name: str, need: str) -> None:
    """Name the first entry of ``values`` at which ``holds`` is false."""
    if np.count_nonzero(holds) < holds.size:  # Quicker than `all`, on short arrays.
        index = np.unravel_index(np.argmin(holds), holds.shape)
        raise InputError(f"{place(name, index)} is {values[index]}, but must be {need}")


def as_floats(values: object, name: str, ndim: int, *, finite: bool = True) -> Floats:
    """Convert to a C-contiguous float64 array, which may be ``values`` itself.

    Masked entries become NaN.
    """
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"found {array.dtype} values")
        array = np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None
    if hasattr(values, "recordmask"):
        array = np.where(np.ma.getmaskarray(values), np.nan, array)  # type: ignore[call-overload]
    if array.ndim != ndim:
        raise InputError(f"{name} must be {ndim}-dimensional, but has shape {array.shape}")
    if finite:
        require_all(np.isfinite(array), array, name, "finite")
    return array


def as_vector(values: object, name: str, size: int, *, finite: bool = True) -> Floats:
    """Convert to a float64 vector of ``size`` entries."""
    vector = as_floats(values, name, 1, finite=finite)
    if len(vector) != size:
        raise InputError(f"{name} must have {size} entries, but has {len(vector)}")
    return vector


def as_distribution(values: object, name: str, size: int) -> Floats:
    """Rescale non-negative weights to sum to 1, in a new array."""
    weights = as_vector(values, name, size)
    require_all(weights >= 0, weights, name, "at least 0")
    if not weights.any():
        raise InputError(f"{name} is all zero; at least one entry must be positive")
    weights = weights / float(weights.max())
    return weights / float(weights.sum())


def as_range(ends: object, name: str, *, any_width: bool = False) -> tuple[float, float]:
    """Accept ``(low, high)``. Unless ``any_width``, the width must be safe to divide by."""
    low, high = as_vector(ends, name, 2).tolist()
    if not (low <= high if any_width else 1e-280 < high - low < 1e280):
        raise InputError(f"{name} must be (low, high) with low < high, not {ends}")
    return low, high


def as_mask(values: object, name: str, shape: tuple[int, ...]) -> Bools:
    """Convert booleans, or zeros and ones, to a C-contiguous boolean array."""
    if not (isinstance(values, np.ndarray) and values.dtype == np.bool_):
        floats = as_floats(values, name, len(shape), finite=False)
        values = np.asarray(floats == 1)
        require_all(values == floats, floats, name, "0 or 1")
    if values.shape != shape:
        raise InputError(f"{name} must have shape {shape}, but has {values.shape}")
    return np.asarray(values, dtype=np.bool_, order="C")


def as_bit(value: object, name: str) -> bool:
    """Convert True, False, 0 or 1."""
    is_plain = isinstance(value, int | float | np.bool_ | np.integer) and value in (0, 1)
    return bool(value if is_plain else as_mask(value, name, ()))


def as_generator(seed: object) -> "np.random.Generator":
    """A generator of our own, from None, a whole number, or a draw from the user's generator."""
    if isinstance(seed, np.random.Generator):
        seed = seed.integers(2**62)
    if seed is None:
        return np.random.default_rng()
    return np.random.default_rng(as_count(seed, "seed", at_least=0, at_most=2**128))


def as_number(
    value: object,
    name: str,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
    finite: bool = True,
) -> float:
    """Convert a real number within the given limits."""
    if isinstance(value, bool) or not isinstance(value, (float, int, numbers.Real)):
        raise InputError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if math.isnan(number) or (finite and math.isinf(number)):
        raise InputError(f"{name} must be a {'finite ' * finite}number, not {number}")
    for words, limit, fails in (
        ("at least", at_least, operator.lt),
        ("above", above, operator.le),
        ("at most", at_most, operator.gt),
        ("below", below, operator.ge),
    ):
        if limit is not None and fails(number, limit):
            raise InputError(f"{name} must be {words} {limit:g}, not {number:g}")
    return number


def as_count(value: object, name: str, *, at_least: int = 1, at_most: int = 2**62) -> int:
    """Convert a whole number within the given limits."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    count = int(value)
    if count < at_least:
        raise InputError(f"{name} must be at least {at_least}, not {count}")
    if count > at_most:
        raise InputError(f"{name} must be at most {at_most:,}, not {count:,}")
    return count


def as_choice(value: object, name: str, choices: Collection[Name]) -> Name:
    """Return the choice that equals ``value``."""
    for choice in choices:
        if isinstance(value, str) and value == choice:
            return choice
    raise InputError(unknown(name, value, choices))
