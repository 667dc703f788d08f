"""Finding a fitted category again when a column has been read as another type."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.categories import is_missing, name_of

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?")
#: How numbers and truth values are named: without padding, so unlike "007" or "1.10".
_PRINTED = re.compile(r"-?(0|[1-9]\d*)(\.\d*[1-9])?(e-\d+)?|true|false", re.I)
_TRUTHS = {"false": 0, "true": 1}

Key = Callable[[str], Hashable]


def category_name(value: Any) -> str | None:
    """The same for 3, 3.0, "3", "3.0" and b"3"; None for a missing value."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if is_missing(value) else name_of(value)


class Categories:
    """Names in the order of their codes."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(names)
        self._indexes: dict[Key, dict[Hashable, float]] = {}

    @classmethod
    def among(cls, values: Iterable[Any]) -> "Categories":
        return cls(sorted({name for name in map(category_name, values) if name is not None}))

    def codes(self, values: Sequence[Any]) -> Floats:
        """Each value's code, or NaN.

        A name that is not here takes the one category that differs from it only in outer spaces
        or, if either may have been read as a value, in how that is written: "7" finds "007", but
        "07" does not.
        """
        return np.array([self._code(value) for value in values], np.float64)

    def _code(self, value: Any) -> float:
        if (name := category_name(value)) is None:
            return np.nan
        if (code := self._index(str).get(name)) is not None:
            return code
        may_be_value = not isinstance(value, str) or self._are_printed or _PRINTED.fullmatch(name)
        keys: list[Key] = [_tidied, _value, _single] if may_be_value else [_tidied]
        for key in keys:
            if (code := self._index(key).get(key(name))) is not None:
                return code
        return np.nan

    @cached_property
    def _are_printed(self) -> bool:
        return all(map(_PRINTED.fullmatch, self.names))

    def _index(self, key: Key) -> dict[Hashable, float]:
        """The code for each key; NaN where several names share it."""
        if key not in self._indexes:
            index: dict[Hashable, float] = {}
            for code, found in enumerate(map(key, self.names)):
                index[found] = np.nan if found in index else code
            self._indexes[key] = index
        return self._indexes[key]


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _value(text: str) -> Hashable:
    text = _tidied(text)
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return _TRUTHS.get(text.lower(), text)


def _single(text: str) -> Hashable:
    """A fraction as float32 holds it. Whole numbers are codes, in which every digit counts."""
    value = _value(text)
    is_fraction = isinstance(value, Decimal) and 1e-37 < abs(value) < 1e7 and value % 1 != 0
    return np.float32(str(value)) if is_fraction else value
