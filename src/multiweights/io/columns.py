"""Finding a column by the name that a user gave."""

import re
import unicodedata
from collections.abc import Iterable


def find_column(columns: Iterable[str], name: str) -> str | None:
    """Return the column called ``name``, or else the first that differs only in case or spaces.

    >>> find_column(["Time", "Unique ID"], "unique_id")
    'Unique ID'
    """
    names = list(columns)
    if name in names:
        return name
    wanted = _folded(name)
    return next((column for column in names if _folded(column) == wanted), None)


def _folded(name: object) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", str(name)).strip()).casefold()
