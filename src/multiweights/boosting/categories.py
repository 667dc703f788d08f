"""Finding a fitted category again when a column has been read as another type."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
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
    if either may have been read as a value, in how that is written: "7" finds "007", "07" does not.
    """
    codes: dict[str | None, float] = {text: code for code, text in enumerate(known)}
    strangers = [text for text in texts if text is not None and text not in codes]
    if strangers:
        codes |= _matches(strangers, known, _tidied)
        if is_text and not all(map(_PRINTED.fullmatch, known)):
            strangers = list(filter(_PRINTED.fullmatch, strangers))
        codes = _matches(strangers, known, _value) | codes
    return np.array([codes.get(text, np.nan) for text in texts], np.float64)


def _matches(
    texts: Sequence[str], known: Sequence[str], key: Callable[[str], Hashable]
) -> dict[str | None, float]:
    """The codes of the texts that share their key with a category; NaN if with several."""
    alike: dict[Hashable, float] = {}
    for code, found in enumerate(map(key, known) if texts else ()):
        alike[found] = np.nan if found in alike else code
    return {text: alike[found] for text in texts if (found := key(text)) in alike}


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _value(text: str) -> Hashable:
    text = _tidied(text)
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return _TRUTHS.get(text.lower(), text)
