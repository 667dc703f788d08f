"""Settings that settle what a table file leaves ambiguous. The command line shows them as is."""

from dataclasses import dataclass
from typing import Literal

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
