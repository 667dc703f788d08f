"""Finding a column by the name that a user gave."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache


def find_column(columns: Iterable[str], name: str) -> str | None:
    """Return the column called ``name``, or else the first that differs only in case or spaces.

    >>> find_column(["Time", "Unique ID"], "unique_id")
    'Unique ID'
    """
    names = list(columns)
    if name in names:
        return name
    folded, wanted = list(map(_folded, names)), _folded(name)
    return names[folded.index(wanted)] if wanted in folded else None


@lru_cache(maxsize=1 << 14)
def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", str(name)).strip()).casefold()
