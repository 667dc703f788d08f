"""Settings that settle what a table file leaves ambiguous. The command line shows them as is."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class TableFormat:
    """How to read a table.

    Parameters
    ----------
    decimal
        The decimal mark, if the file does not show which it is.
    """

    decimal: Literal[".", ","] | None = None
