"""OR-Library's set-cover and knapsack files: numbers, with line breaks anywhere."""

import re
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Literal, NoReturn

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from multiweights._core.arrays import Floats, Ints
from multiweights._core.errors import InputError
from multiweights.io.lp_model import LinearProgram

Layout = Literal["scp", "rail", "mknap"]

_Narrow = NDArray[np.int32]
_GAP, _PIECE = re.compile(r"\s(?=\S)"), 1 << 20
_WORD = re.compile(r"\S+", re.ASCII)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
# Rows that no column names take no room in a rail file, but do in memory.
_MOST_UNNAMED_ROWS = 100_000


class _Misfit(Exception):
    """The numbers do not follow a layout. Holds the place of the first that does not, and why."""


class _Numbers:
    """A cursor over a file's numbers."""

    def __init__(self, values: Floats) -> None:
        self.values, self.at = values, 0

    def take(self, count: int, what: str) -> Floats:
        if self.at + count > len(self.values):
            raise _Misfit(len(self.values), f"the file ends before all {what}")
        self.at += count
        return self.values[self.at - count : self.at]

    def count(self, what: str) -> int:
        value = float(self.take(1, f"the counts of {what}")[0])
        if value < 0 or not value.is_integer():
            raise _Misfit(self.at - 1, f"{value:g} is not a count of {what}")
        return int(value)

    def lists(
        self, n_lists: int, n_items: int, item: str, leading: int
    ) -> tuple[Ints, _Narrow, _Narrow]:
        """Read lists that each hold ``leading`` numbers, a count and that many items from 1 up.

        Return where each list begins in the file, and the items in compressed sparse form.
        """
        begin, heads = self.at, []
        for _ in range(n_lists):
            heads.append(self.at)
            self.at += leading
            self.take(self.count(f"{item}s"), f"the {item}s of a list")
        firsts = np.array([*heads, self.at], np.int64)
        is_item = np.ones(self.at, np.bool_)
        is_item[:begin] = False
        is_item[firsts[:-1, None] + np.arange(leading + 1)] = False
        items = self.values[: self.at][is_item]
        wrong = (items < 1) | (items > n_items) | (items != np.rint(items))
        if wrong.any():
            at = int(np.flatnonzero(is_item)[np.argmax(wrong)])
            raise _Misfit(at, f"{self.values[at]:g} is not a {item} from 1 to {n_items}")
        starts = firsts - begin - (leading + 1) * np.arange(n_lists + 1)
        return firsts[:-1], items.astype(np.int32) - 1, starts.astype(np.int32)

    def finish(self) -> None:
        if self.at < len(self.values):
            raise _Misfit(self.at, "numbers are left over")


def _set_cover(matrix: sparse.csr_array | sparse.csc_array, costs: Floats) -> LinearProgram:
    matrix.sum_duplicates()
    matrix.data[:] = 1.0  # A set that names an element twice covers it once.
    m, n = matrix.shape
    return _binary(matrix, np.ones(m), np.full(m, np.inf), costs, np.full(n, np.inf), False)


def _binary(
    matrix: sparse.csr_array | sparse.csc_array,
    row_lower: Floats,
    row_upper: Floats,
    costs: Floats,
    upper: Floats,
    maximise: bool,
) -> LinearProgram:
    m, n = matrix.shape
    return LinearProgram(
        matrix=matrix,
        row_lower=row_lower,
        row_upper=row_upper,
        costs=costs.copy(),
        lower=np.zeros(n),
        upper=upper,
        maximise=maximise,
        n_integers=n,
        row_names=range(1, m + 1),
        column_names=range(1, n + 1),
    )


def _scp(numbers: _Numbers) -> list[LinearProgram]:
    m, n = numbers.count("rows"), numbers.count("columns")
    costs = numbers.take(n, "the costs")
    _, columns, starts = numbers.lists(m, n, "column", leading=0)
    numbers.finish()
    return [_set_cover(sparse.csr_array((np.ones(len(columns)), columns, starts), (m, n)), costs)]


def _rail(numbers: _Numbers) -> list[LinearProgram]:
    m, n = numbers.count("rows"), numbers.count("columns")
    if m > len(numbers.values) + _MOST_UNNAMED_ROWS:
        raise _Misfit(0, f"the file is far too short for {m:g} rows")
    heads, rows, starts = numbers.lists(n, m, "row", leading=1)
    numbers.finish()
    matrix = sparse.csc_array((np.ones(len(rows)), rows, starts), (m, n))
    return [_set_cover(matrix, numbers.values[heads])]


def _mknap(numbers: _Numbers) -> list[LinearProgram]:
    programs = []
    for _ in range(numbers.count("problems")):
        n, m = numbers.count("items"), numbers.count("knapsacks")
        if not (m and n):
            raise _Misfit(numbers.at - 1, "a problem has no items or no knapsacks")
        profits = numbers.take(1 + n, "the profits")[1:]  # After the best value known.
        matrix = sparse.csr_array(numbers.take(m * n, "the weights").reshape(m, n))
        capacities = numbers.take(m, "the capacities").copy()
        programs.append(_binary(matrix, np.full(m, -np.inf), capacities, profits, np.ones(n), True))
    numbers.finish()
    return programs


_READERS: dict[Layout, Callable[[_Numbers], list[LinearProgram]]] = {
    "scp": _scp,
    "rail": _rail,
    "mknap": _mknap,
}


def parse_orlib(text: str, name: str, layout: Layout | None = None) -> list[LinearProgram]:
    """Read a file's problems. Without a layout, the numbers must fit exactly one."""
    values = _as_numbers(text, name)
    fits, misfits = {}, []
    for candidate in _READERS if layout is None else [layout]:
        try:
            fits[candidate] = _READERS[candidate](_Numbers(values))
        except _Misfit as misfit:
            at, reason = misfit.args
            misfits.append(f"as {candidate}, {reason} (line {_line(text, at)})")
    if len(fits) > 1:
        raise InputError(f"{name} can be read as {' or as '.join(fits)}; give its format")
    if not fits:
        raise InputError(f"{name} does not follow an OR-Library layout: {'; '.join(misfits)}")
    return next(iter(fits.values()))


def _as_numbers(text: str, name: str) -> Floats:
    if not text.strip():
        raise InputError(f"{name} is empty")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", DeprecationWarning)  # NumPy before 2.3 only warns.
            values = np.concatenate([np.fromstring(piece, sep=" ") for piece in _pieces(text)])
    except (ValueError, DeprecationWarning):
        _refuse_words(text, name)
    if not np.isfinite(values).all():
        _refuse_words(text, name)
    return values


def _pieces(text: str) -> Iterator[str]:
    """Cut before words, so that Ctrl-C need not wait for the whole file to be parsed."""
    start = len(text) - len(text.lstrip())
    while gap := _GAP.search(text, start + _PIECE):
        yield text[start : gap.end()]
        start = gap.end()
    yield text[start:]


def _refuse_words(text: str, name: str) -> NoReturn:
    word = next(
        word
        for word in _WORD.finditer(text)
        if not (_NUMBER.fullmatch(word[0][:400]) and np.isfinite(float(word[0][:400])))
        or len(word[0]) > 400
    )
    line = text.count("\n", 0, word.start()) + 1
    raise InputError(
        f"{name}, line {line}: {word[0][:30]!r} is not a number. An OR-Library file holds only "
        "numbers, and an MPS file has a line that says ROWS"
    )


def _line(text: str, at: int) -> int:
    """The line that holds a number, or the last."""
    word = next(islice(_WORD.finditer(text), at, None), None)
    return text.count("\n", 0, word.start() if word else len(text.rstrip())) + 1
