"""How a table is read and written. This loads no library, so the command line can show it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from multiweights._core.errors import InputError
from multiweights.io.atomic import FilePath

#: Which sides of a payoff table have labels. Messages call the option ``--payoff-labels``.
PayoffLabels = Literal["none", "rows", "columns", "both"]


@dataclass(frozen=True, kw_only=True)
class TableFormat:
    """How to read a table.

    Parameters
    ----------
    decimal
        The decimal mark in a number such as 1,234 or 1.234, if the file does not show it.
    date_order
        Whether 01/02/2024 is day, month, year or month, day, year.
    totals
        What to do with a row that looks like the table's totals.
    repeated_names
        Of columns with one name, keep the first, or number them (a, a_2).
    sheet
        The name or number of the sheet to read from a workbook.
    separator
        The character between fields, or tab, if it is not detected.
    """

    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    totals: Literal["drop", "keep"] | None = None
    repeated_names: Literal["first", "number"] | None = None
    sheet: str | None = None
    separator: str | None = None

    @property
    def day_first(self) -> bool | None:
        """``date_order`` as ``parse_times`` takes it."""
        return None if self.date_order is None else self.date_order == "dmy"


def written_format(path: FilePath) -> tuple[Literal["csv", "tsv", "parquet"], bool]:
    """The format that a name promises, and whether it is gzip. A name without an ending is CSV.

    >>> written_format("weights.tsv.gz")
    ('tsv', True)
    """
    name = Path(path).name.lower()
    ending, is_gzip = Path(name.removesuffix(".gz")).suffix[1:], name.endswith(".gz")
    if ending in ("parquet", "pq") and not is_gzip:
        return "parquet", False
    if ending in ("tsv", "tab"):
        return "tsv", is_gzip
    if ending in ("", "csv", "txt", "dat", "out", "tmp") or ending[:2].isdigit():
        return "csv", is_gzip
    raise InputError(f"cannot write a table to {path}: end the name in .csv, .tsv or .parquet")
