"""Users' text in our messages."""

import math
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from unicodedata import category

from rich.cells import cell_len


def printable(text: object) -> str:
    """Spell out control characters, so that a name cannot drive a terminal."""
    return "".join(
        c if c.isprintable() or category(c) == "Zs" else ascii(c)[1:-1] for c in str(text)
    )


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join the first few names for a message, and cut any that is very long.

    >>> len(listing(["a" * 1000]))
    100
    """
    shown = [text if len(text) <= 100 else f"{text[:97]}..." for text in map(repr, names)]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def unknown(what: str, name: object, choices: Iterable[str]) -> str:
    """Say that ``name`` is not among ``choices``, and suggest the nearest."""
    known = list(choices)
    nearest = get_close_matches(str(name), known, n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    return f"unknown {what} {name!r}{hint}; choose from {listing(known)}"


class Fixed(float):
    """A number that a table shows with three decimals."""


def table_lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Align columns: numbers to the right with six digits, text to the left."""
    body = list(rows)
    cells = [list(header), *([cell_text(value) for value in row] for row in body)]
    columns = range(len(header))
    widths = [max(cell_len(row[j]) for row in cells) for j in columns]
    numeric = [any(isinstance(row[j], int | float) for row in body) for j in columns]
    lines = []
    for row in cells:
        gaps = [" " * (widths[j] - cell_len(row[j])) for j in columns]
        padded = (gaps[j] + row[j] if numeric[j] else row[j] + gaps[j] for j in columns)
        lines.append("  ".join(padded).rstrip())
    return lines


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return (
            ""
            if math.isnan(value)
            else format(value, ".3f" if isinstance(value, Fixed) and value < 1e6 else ".6g")
        )
    return "" if value is None else printable(value)
