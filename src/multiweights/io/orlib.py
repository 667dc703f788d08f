"""OR-Library's set-cover and knapsack files: numbers, with line breaks anywhere."""

from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from multiweights._core.arrays import Floats, OutVector, Vector, writes
from multiweights._core.compressed import from_dense
from multiweights._core.errors import InputError
from multiweights._core.jit import kernel
from multiweights.io.lp_model import LinearProgram
from multiweights.io.numerals import find_word, read_numbers
from multiweights.io.sources import Source

Layout = Literal["scp", "rail", "mknap"]

_Narrow = Annotated[NDArray[np.int32], writes(np.int32)]
# Rows that no column names take no room in a rail file, but do in memory.
_MOST_UNNAMED_ROWS = 100_000
_BAD_COUNT, _BAD_ITEM = 1, 2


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
        self, n_lists: int, n_items: int, item: str, costs: bool
    ) -> tuple[Floats, tuple[Floats, _Narrow, _Narrow]]:
        """Read the rest: lists of a cost if they have one, a count and that many items from 1 up.

        Return the costs, and the lists in compressed sparse form.
        """
        rest = self.values[self.at :]
        n_lists = min(n_lists, len(rest) + 1)
        heads, starts = np.empty(n_lists * costs), np.zeros(n_lists + 1, np.int32)
        items, seen = np.empty(len(rest), np.int32), np.full(n_items + 1, -1, np.int32)
        length, fault = _walk(rest, heads, starts, items, seen)
        self.at += length
        if fault == _BAD_COUNT:
            self.count(f"{item}s")
        if fault == _BAD_ITEM:
            value = self.take(1, f"the {item}s of a list")[0]
            raise _Misfit(self.at - 1, f"{value:g} is not a {item} from 1 to {n_items}")
        self.finish()
        return heads, (np.ones(starts[-1]), items[: starts[-1]], starts)

    def finish(self) -> None:
        if self.at < len(self.values):
            raise _Misfit(self.at, "numbers are left over")


@kernel
def _walk(
    values: Vector, costs: OutVector, starts: _Narrow, items: _Narrow, seen: _Narrow
) -> tuple[int, int]:
    """Return how many numbers were read, and what is wrong with the next, if anything."""
    at = kept = 0
    for line in range(len(starts) - 1):
        if len(costs) and at < len(values):
            costs[line], at = values[at], at + 1
        if at == len(values) or values[at] < 0.0 or values[at] != np.floor(values[at]):
            return at, _BAD_COUNT
        count, at = int(min(values[at], len(values))), at + 1
        for _ in range(count):
            value = values[at] if at < len(values) else 0.0
            if not (1.0 <= value < len(seen) and value == np.floor(value)):
                return at, _BAD_ITEM
            item = np.uint64(value)
            items[kept], at = item - 1, at + 1
            kept += seen[item] != line  # A set that names an element twice covers it once.
            seen[item] = line
        starts[line + 1] = kept
    return at, 0


def _set_cover(matrix: sparse.csr_array | sparse.csc_array, costs: Floats) -> LinearProgram:
    m, n = matrix.shape
    return _binary(matrix, np.ones(m), np.full(m, np.inf), costs, np.full(n, np.inf), False)


def _knapsack(weights: Floats, capacities: Floats, profits: Floats) -> LinearProgram:
    (m, n), matrix = weights.shape, from_dense(weights)
    return _binary(matrix, np.full(m, -np.inf), capacities.copy(), profits, np.ones(n), True)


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
    _, rows = numbers.lists(m, n, "column", costs=False)
    return [_set_cover(sparse.csr_array(rows, (m, n)), costs)]


def _rail(numbers: _Numbers) -> list[LinearProgram]:
    m, n = numbers.count("rows"), numbers.count("columns")
    if m > len(numbers.values) + _MOST_UNNAMED_ROWS:
        raise _Misfit(0, f"the file is far too short for {m:g} rows")
    costs, columns = numbers.lists(n, m, "row", costs=True)
    return [_set_cover(sparse.csc_array(columns, (m, n)), costs)]


def _mknap(numbers: _Numbers) -> list[LinearProgram]:
    problems = []
    for _ in range(numbers.count("problems")):
        n, m = numbers.count("items"), numbers.count("knapsacks")
        if not (m and n):
            raise _Misfit(numbers.at - 1, "a problem has no items or no knapsacks")
        profits = numbers.take(1 + n, "the profits")[1:]  # After the best value known.
        weights = numbers.take(m * n, "the weights").reshape(m, n)
        problems.append((weights, numbers.take(m, "the capacities"), profits))
    numbers.finish()
    return [_knapsack(*problem) for problem in problems]


_READERS: dict[Layout, Callable[[_Numbers], list[LinearProgram]]] = {
    "scp": _scp,
    "rail": _rail,
    "mknap": _mknap,
}


def parse_orlib(file: Source, layout: Layout | None = None) -> list[LinearProgram]:
    """Read a UTF-8 file's problems. Without a layout, the numbers must fit exactly one."""
    name, values = file.name, read_numbers(file)
    if not len(values):
        raise InputError(f"{name} is empty")
    if not (finite := np.isfinite(values)).all():
        line, word = find_word(file, int(np.argmin(finite)))
        raise InputError(
            f"{name}, line {line}: {word[:30]!r} is not a number. An OR-Library file holds only "
            "numbers, and an MPS file has a line that says ROWS"
        )
    fits, misfits = {}, {}
    for candidate in _READERS if layout is None else [layout]:
        try:
            fits[candidate] = _READERS[candidate](_Numbers(values))
        except _Misfit as misfit:
            misfits[candidate] = misfit.args
    if len(fits) > 1:
        raise InputError(f"{name} can be read as {' or as '.join(fits)}; give its format")
    if not fits:
        reasons = "; ".join(
            f"as {candidate}, {reason} (line {find_word(file, at)[0]})"
            for candidate, (at, reason) in misfits.items()
        )
        raise InputError(f"{name} does not follow an OR-Library layout: {reasons}")
    return next(iter(fits.values()))
