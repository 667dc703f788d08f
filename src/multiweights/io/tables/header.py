"""Finding a table's header, and naming its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import count, takewhile

from multiweights._core.errors import InputError
from multiweights._core.text import listing
from multiweights.io.tables.columns import find_column
from multiweights.io.tables.grid import Rows, is_numeral

INDEX = "index"


def find_header(top: Rows, needs: Sequence[str]) -> int:
    """The row that holds the needed columns or, failing that, the one most like a header."""
    first = next(j for j, column in enumerate(zip(*top, strict=True)) if any(column))
    # A saved index leaves the header's first cell empty.
    filled = [1 + sum(map(bool, row[first + 1 :])) for row in top]
    holding = [i for i, row in enumerate(top) if needs and holds(row, needs)]
    holding = [i for i in holding if not _is_data(top, filled, i, needs)]
    if holding:
        return max(holding, key=lambda i: filled[i])
    widest = max(filled)
    wide = [i for i in range(len(top)) if 2 * filled[i] > widest]
    worded = takewhile(lambda i: not any(map(is_numeral, top[i])), wide)
    return max(worded, key=lambda i: filled[i], default=wide[0])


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


def distinct_names(names: Sequence[str], repeated_names: str | None) -> list[str | None]:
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
