"""Users' text in our messages."""

from collections.abc import Iterable
from difflib import get_close_matches


def printable(text: object) -> str:
    """Spell out control characters, so that a name cannot drive a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join the first few names for a message."""
    shown = [repr(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def unknown(what: str, name: object, choices: Iterable[str]) -> str:
    """Say that ``name`` is not among ``choices``, and suggest the nearest."""
    known = list(choices)
    nearest = get_close_matches(str(name), known, n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    return f"unknown {what} {name!r}{hint}; choose from {listing(known)}"
