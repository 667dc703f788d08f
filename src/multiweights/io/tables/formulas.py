"""Keeping text from opening as a spreadsheet formula, in a way that reading undoes."""

import polars as pl

# A spreadsheet set to another separator starts a cell after a semicolon, tab or line end too.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA = r"""(['" ]*[-=+@\uff1d\uff0b\uff0d\uff20])"""
_HARMLESS = r"^[-+]([0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?)?$"


def guarded(text: pl.Series) -> pl.Series:
    """Put an apostrophe before whatever a spreadsheet would take for a formula."""
    risky = text.str.contains(_CELL_START + _FORMULA)
    if risky.any():
        risky &= ~text.str.contains(_HARMLESS)
    if not risky.any():
        return text
    return text.str.replace_all(_CELL_START + _FORMULA, "${1}'${2}").zip_with(risky, text)


def unguarded(text: pl.Series) -> pl.Series:
    """Undo ``guarded``."""
    return text.str.replace_all(f"{_CELL_START}'{_FORMULA}", "${1}${2}")
