"""Finding a table's header, and naming its columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import count, dropwhile, takewhile

import polars as pl

from multiweights._core.errors import InputError
from multiweights._core.text import listing
from multiweights.io.tables.columns import find_column
from multiweights.io.tables.grid import Rows, is_blank, is_note, is_numeral, is_word

INDEX = "index"


def find_header(top: Rows, needs: Sequence[str] = ()) -> int:
    """The row that holds the needed columns or, failing that, the first row below any titles."""
    first = next(j for j, column in enumerate(zip(*top, strict=True)) if any(column))
    # A saved index leaves the header's first cell empty.
    filled = [any(row) + sum(map(bool, row[first + 1 :])) for row in top]
    holding = [i for i, row in enumerate(top) if needs and filled[i] and holds(row, needs)]
    holding = [i for i in holding if not _is_data(top, filled, i, needs)]
    if holding:
        return max(holding, key=lambda i: filled[i])
    rows = [i for i, row in enumerate(top) if filled[i]]
    widest = max((filled[i] for i in rows if not is_note(top[i])), default=0)
    rows = list(dropwhile(lambda i: _is_title(top[i], 2 * filled[i] <= widest), rows)) or rows
    worded = takewhile(lambda i: not any(map(is_numeral, top[i])), rows)
    return max(worded, key=lambda i: filled[i], default=rows[0])


def _is_title(row: Sequence[str], is_short: bool) -> bool:
    return is_note(row) or (is_short and is_word(next(filter(None, row))))


def refuse_units(rows: Rows, labels: Collection[int]) -> None:
    """Refuse a first row that has words where the rows below it have numbers."""
    first, *others = [row for row in rows if any(row)][:6] or [[]]
    if not others or any(map(is_numeral, first)):
        return
    is_unit = bool if set(first) <= {"", "-"} else is_word  # A dash says that there is no unit.
    words = [j for j, cell in enumerate(first) if is_unit(cell) and j not in labels]
    units = [first[j] for j in words if all(is_numeral(row[j]) for row in others)]
    if units and len(units) >= min(2, sum(map(bool, first))):
        raise InputError(
            f"the row below the header looks like units or more names, as it has {listing(units)} "
            "above numbers; delete it, so that the header is one row"
        )


def holds(row: Sequence[str], needs: Sequence[str]) -> bool:
    """Whether a row has all the needed names."""
    names = [INDEX if is_unnamed(cell) else cell for cell in row]
    return all(find_column(names, name) is not None for name in needs)


def _is_data(top: Rows, filled: list[int], i: int, needs: Sequence[str]) -> bool:
    """Whether a row holds the needed names as mere values, as a column of y and n holds y."""
    if max(filled[:i], default=0) < filled[i]:
        return False
    return any(map(is_numeral, top[i])) or sum(holds(row, needs) for row in top) > 1


def is_unnamed(name: str) -> bool:
    """Whether a name is empty, or one that pandas gives to a column without a name."""
    return re.fullmatch(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__", name) is not None


def name_columns(
    cells: pl.DataFrame, header: Sequence[str], repeated_names: str | None
) -> tuple[pl.DataFrame, list[str]]:
    """Name the columns, without those that have neither name nor values; list the indexes."""
    kept: list[tuple[str, pl.Series]] = []
    for j, column in enumerate(cells):
        name = header[j] if j < len(header) else ""
        if not is_unnamed(name):
            kept.append((name, column))
        elif len(rows := (~is_blank(column)).arg_true()):
            if not name and any(earlier for earlier, _ in kept):
                raise InputError(
                    f"data row {rows[0] + 1} has {str(column[rows[0]])[:60]!r} in column {j + 1}, "
                    "which has no name; name the column, or quote values that hold the separator"
                )
            kept.append(("", column))
    names = _distinct_names([name for name, _ in kept], repeated_names)
    named = [(new, old, column) for new, (old, column) in zip(names, kept, strict=True) if new]
    table = pl.DataFrame([column.alias(new) for new, _, column in named])
    return table, [new for new, old, _ in named if not old]


def _distinct_names(names: Sequence[str], repeated_names: str | None) -> list[str | None]:
    """Give each column a name of its own, or None if it is to be left out."""
    repeated = [name for name, n in Counter(names).items() if n > 1 and name]
    if repeated and repeated_names is None:
        raise InputError(
            f"more than one column is named {listing(repeated)}; rename them, or use "
            "--repeated-names first to keep the first or --repeated-names number to keep all"
        )
    reserved, numbers = set(names), {}
    result: list[str | None] = []
    for name in names:
        stem = name or INDEX
        if stem not in numbers and (name or stem not in reserved):
            numbers[stem] = count(2)
            result.append(stem)
        elif name and repeated_names == "first":
            result.append(None)
        else:
            numbered = (f"{stem}_{n}" for n in numbers.setdefault(stem, count(2)))
            result.append(next(new for new in numbered if new not in reserved))
    return result
