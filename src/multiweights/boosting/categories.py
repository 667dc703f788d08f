"""Finding a fitted category again when a column has been read as another type."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

import numpy as np

from multiweights._core.arrays import Floats

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?")
#: How numbers and truth values are named: without padding, so unlike "007" or "1.10".
_PRINTED = re.compile(r"-?(0|[1-9]\d*)(\.\d*[1-9])?|True|False")
_TRUTHS = {"false": 0, "true": 1}


def category_codes(texts: Sequence[str | None], known: Sequence[str], is_text: bool) -> Floats:
    """Each name's place among ``known``, or NaN.

    A name that is not there takes the one category that differs from it only in outer spaces or,
    unless both were text, only in how its value is written: 7 finds "007", and True finds "true".
    """
    codes: dict[str | None, float] = {text: code for code, text in enumerate(known)}
    if strangers := [text for text in texts if text is not None and text not in codes]:
        key = _tidied if is_text and not all(map(_PRINTED.fullmatch, known)) else _value
        alike: dict[Hashable, float] = {}
        for code, found in enumerate(map(key, known)):
            alike[found] = np.nan if found in alike else code
        codes |= {text: alike.get(key(text), np.nan) for text in strangers}
    return np.array([codes.get(text, np.nan) for text in texts], np.float64)


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _value(text: str) -> Hashable:
    text = _tidied(text)
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return _TRUTHS.get(text.lower(), text)
