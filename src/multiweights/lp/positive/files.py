"""Packing and covering LPs from files."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy import sparse

from multiweights._core.arrays import Bools, Floats
from multiweights._core.errors import InputError
from multiweights._core.solving import Callback, Progress
from multiweights._core.validation import as_choice, as_count
from multiweights.io.atomic import FilePath
from multiweights.io.lp_model import LinearProgram
from multiweights.io.mps import is_mps, parse_mps
from multiweights.io.orlib import parse_orlib
from multiweights.io.sources import read_source
from multiweights.lp.positive.api import LPSolution, Method, describe, solve_covering, solve_packing
from multiweights.lp.positive.pair import NEGLIGIBLE, inner
from multiweights.lp.positive.rounding import WholeCover

Format = Literal["mps", "scp", "rail", "mknap"]


@dataclass(frozen=True, kw_only=True, eq=False)
class LPProblem:
    """A file's LP, in the form that ``solve_covering`` or ``solve_packing`` takes.

    The file's variables are ``x_min + x``, and its objective is ``sign * (c @ x) + offset``.

    Attributes
    ----------
    n_integers
        How many variables the file wants whole. If any, this LP is its relaxation.
    """

    kind: Literal["covering", "packing"]
    A: sparse.csr_array | sparse.csc_array = field(repr=False)
    b: Floats = field(repr=False)
    c: Floats = field(repr=False)
    x_max: Floats = field(repr=False)
    x_min: Floats = field(repr=False)
    sign: float
    offset: float
    n_integers: int
    row_names: Sequence[str | int] = field(repr=False)
    column_names: Sequence[str | int] = field(repr=False)

    def solve(
        self,
        *,
        tol: float = 1e-3,
        rounding: bool = False,
        method: Method = "fast",
        max_rounds: int | None = None,
        time_limit: float | None = None,
        callback: Callback | None = None,
        n_threads: int | None = None,
    ) -> LPSolution:
        """Solve with the settings of ``solve_covering``, and answer in the file's own terms.

        The dual still prices the rows of ``A``.
        """
        if rounding and (self.kind == "packing" or self.sign < 0 or np.any(self.x_min % 1)):
            raise InputError("rounding needs a covering LP that minimises, with whole lower bounds")
        cover = partial(solve_covering, rounding=rounding)
        lp = (solve_packing if self.kind == "packing" else cover)(
            self.A,
            self.b,
            self.c,
            self.x_max,
            tol=tol,
            method=method,
            max_rounds=max_rounds,
            time_limit=time_limit,
            callback=(lambda now: callback(self._restated(now)))
            if callable(callback)
            else callback,
            n_threads=n_threads,
        )
        bounds = self._restated(Progress(lp.rounds, lp.seconds, lp.lower, lp.upper))
        whole = lp.whole and WholeCover(
            lp.whole.x + self.x_min, lp.whole.value + self.offset, bounds.lower
        )
        return replace(
            lp,
            x=lp.x + self.x_min,
            value=self.sign * lp.value + self.offset,
            lower=bounds.lower,
            upper=bounds.upper,
            history=tuple(map(self._restated, lp.history)),
            whole=whole,
        )

    def explain(self, lp: LPSolution) -> str:
        """The solution's ``message``, with the file's own name for a row or column."""
        row = None if lp.row is None else self.row_names[lp.row]
        column = None if lp.column is None else self.column_names[lp.column]
        return describe(lp.status, row, column)

    def _restated(self, progress: Progress) -> Progress:
        lower, upper = sorted(self.sign * v + self.offset for v in (progress.lower, progress.upper))
        return replace(progress, lower=lower, upper=upper)


def read_lp(source: FilePath, format: Format | None = None, problem: int = 1) -> LPProblem:
    """Read a packing or covering LP from an MPS or OR-Library file, gzipped or not.

    Any other LP is refused, naming the first row or column that does not fit.

    Parameters
    ----------
    source
        A path, or ``-`` for standard input.
    format
        ``"mps"``, or one of OR-Library's layouts: ``"scp"`` (set cover by rows), ``"rail"`` (by
        columns) or ``"mknap"`` (knapsacks). By default the contents tell.
    problem
        Which of a knapsack file's problems, from 1.

    Examples
    --------
    >>> import multiweights as mw, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "cover.txt")
    ...     _ = path.write_text("2 3   4 1 2   2 1 2   2 1 3")
    ...     problem = mw.read_lp(path)
    >>> problem.kind, round(problem.solve(tol=1e-6).value, 3)
    ('covering', 3.0)
    """
    if format is not None:
        as_choice(format, "format", ("mps", "scp", "rail", "mknap"))
    problem, file = as_count(problem, "problem"), read_source(source).as_utf8()
    if format == "mps" or (format is None and is_mps(file)):
        programs = [parse_mps(file)]
    else:
        programs = parse_orlib(file, format)
    if problem > len(programs):
        raise InputError(f"{file.name} has no problem {problem}; it holds {len(programs)}")
    try:
        return _standard_form(programs[problem - 1])
    except InputError as error:
        raise InputError(f"{file.name} is not a packing or covering LP: {error}") from None


def _standard_form(program: LinearProgram) -> LPProblem:
    matrix, x_min = program.matrix, program.lower
    columns = program.column_names
    _refuse("column", columns, (~np.isfinite(x_min), "has no lower bound"))
    _refuse(
        "column", columns, (program.upper < x_min, "has bounds that cross, so it is infeasible")
    )
    rises, falls = _rows_with(matrix, matrix.data > 0), _rows_with(matrix, matrix.data < 0)
    # Turn each row so that its entries are positive, and count the variables from their minima.
    turn, base = np.where(falls, -1.0, 1.0), matrix @ x_min if x_min.any() else 0.0
    least, most = np.where(
        falls,
        [base - program.row_upper, base - program.row_lower],
        [program.row_lower - base, program.row_upper - base],
    )
    for limit in (least, most):
        limit[np.abs(limit) <= NEGLIGIBLE * np.abs(base)] = 0.0
    demands, limits = least > 0, (most < np.inf) & (rises | falls)

    costs = -program.costs if program.maximise else program.costs
    covering = _is_covering(costs, demands, limits)
    _refuse(
        "row",
        program.row_names,
        (rises & falls, "has both positive and negative coefficients"),
        (most < 0, "can never be met, so it is infeasible"),
        (demands & limits & (least == most), "is an equality"),
        (demands & limits, "is limited on both sides"),
        (limits & covering, "is a capacity, but the objective is a cost to keep low"),
        (demands & (not covering), "is a demand, but the objective is a profit to raise"),
    )
    c = costs if covering else -costs
    _refuse(
        "column",
        columns,
        (c < 0, "has the wrong sign in the objective"),
        (~np.isfinite(c), "has an infinite cost"),
    )
    # A row that limits nothing is emptied, so that all rows keep their numbers.
    turn *= covering or limits
    turned = matrix if (turn == 1).all() else sparse.diags_array(turn) @ matrix
    return LPProblem(
        kind="covering" if covering else "packing",
        A=turned,
        b=np.maximum(least, 0.0) if covering else np.where(limits, most, 0.0),
        c=c + 0.0,
        x_max=program.upper - x_min,
        x_min=x_min,
        sign=-1.0 if covering == program.maximise else 1.0,
        offset=program.offset + inner(program.costs, x_min),
        n_integers=program.n_integers,
        row_names=program.row_names,
        column_names=columns,
    )


def _rows_with(matrix: Any, marked: Bools) -> Bools:
    """Which rows hold a marked entry."""
    if not marked.any():
        return np.zeros(matrix.shape[0], np.bool_)
    marks = type(matrix)((marked, matrix.indices, matrix.indptr), matrix.shape)
    found: Bools = marks @ np.ones(matrix.shape[1], np.bool_)
    return found


def _is_covering(costs: Floats, demands: Bools, limits: Bools) -> bool:
    """The objective, as one to minimise, decides; where it cannot, most rows do."""
    if (costs > 0).any() != (costs < 0).any():
        return bool((costs > 0).any())
    return bool(demands.sum() >= limits.sum())


def _refuse(what: str, names: Sequence[str | int], *faults: tuple[Bools, str]) -> None:
    """Name the first row or column that has a fault, and its first fault."""
    found = [(int(np.argmax(has)), rank) for rank, (has, _) in enumerate(faults) if has.any()]
    if found:
        index, rank = min(found)
        raise InputError(f"{what} {names[index]!r} {faults[rank][1]}")
