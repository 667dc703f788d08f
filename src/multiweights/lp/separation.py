"""The textbook method for finding a distribution that satisfies rows with a promised margin."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError
from multiweights._core.solving import Callback, Monitor, Solution, Status
from multiweights._core.validation import as_choice, as_count, as_number, as_vector, require_all
from multiweights.learners.learner import MOST_EXPERTS, Learner
from multiweights.learners.rules.hedge import Hedge
from multiweights.learners.rules.linear import LinearWeights
from multiweights.lp.matrices import Rows, as_rows, dense_row

# What rounding may add to a product with a row, as a share of the width.
_ROUNDING = 1e-12


@dataclass(frozen=True, kw_only=True, eq=False)
class MarginFeasibility(Solution):
    """The outcome of ``margin_feasibility``. The bounds are on the best margin.

    Attributes
    ----------
    status
        ``FEASIBLE``: ``A @ x >= 0``. ``INFEASIBLE``: every entry of ``mix @ rows`` is below 0.
        ``NO_MARGIN``: every entry is below the promised margin.
    x
        The last distribution tried. ``value`` and ``lower`` are its margin; an oracle shows only
        that this is at least 0, or at least ``-width``.
    mix, rows
        A distribution over ``rows``, which is A, or the distinct rows that the oracle returned.
    round_bound
        The most rounds that the theorem allows.
    """

    x: Floats = field(repr=False)
    mix: Floats = field(repr=False)
    rows: Rows = field(repr=False)
    round_bound: int


class _Matrix:
    """Finds the most violated row."""

    def __init__(self, matrix: Any) -> None:
        self.rows = as_rows(matrix)
        self.counts = np.zeros(self.rows.shape[0])

    def separate(self, x: Floats) -> tuple[Floats | None, float]:
        """Return a row that x violates, if any, and a lower bound on its margin."""
        margins = self.rows @ x
        worst = int(np.argmin(margins))
        if margins[worst] >= 0:
            return None, float(margins[worst])
        self.counts[worst] += 1
        return dense_row(self.rows, worst), float(margins[worst])


class _Oracle:
    """Checks the user's answers, and counts each distinct row."""

    def __init__(self, oracle: Callable[[Floats], ArrayLike | None], n: int, width: float) -> None:
        self._oracle, self._n, self._width = oracle, n, width
        self._counts: dict[bytes, int] = {}

    def separate(self, x: Floats) -> tuple[Floats | None, float]:
        answer = self._oracle(x.copy())
        if answer is None:
            return None, 0.0
        name, width = "the oracle's row", self._width
        row = as_vector(answer, name, self._n)
        require_all(np.abs(row) <= width, row, name, f"within the width, {width:g}, of 0")
        if row @ x > _ROUNDING * width:
            raise InputError(
                f"{name} is not violated: row @ x is {row @ x:g}; return None if no row is"
            )
        key = row.tobytes()
        self._counts[key] = self._counts.get(key, 0) + 1
        return row, -width

    @property
    def rows(self) -> Floats:
        return np.frombuffer(b"".join(self._counts)).reshape(-1, self._n)

    @property
    def counts(self) -> Floats:
        return np.array(list(self._counts.values()), np.float64)


def margin_feasibility(
    A: Any,
    margin: float,
    *,
    n_variables: int | None = None,
    width: float | None = None,
    rule: Literal["linear", "hedge"] = "linear",
    time_limit: float | None = None,
    callback: Callback | None = None,
) -> MarginFeasibility:
    """Find a distribution x with ``A @ x >= 0``, given that one has ``A @ x >= margin``.

    The coordinates are experts, and gain the entries of a violated row each round. This takes at
    most ``ceil(4 width**2 ln n / margin**2)`` rounds, however many rows there are, and half as
    many with ``rule="hedge"``. If the promise is false, the result proves so, or finds x anyway.

    Parameters
    ----------
    A
        (k, n), dense or sparse. Or a separation oracle: a function of x that returns any row with
        ``row @ x < 0``, or None if there is none.
    margin
        The promise.
    n_variables, width
        For an oracle only: n, and a limit on the magnitude of its entries.

    Examples
    --------
    >>> import multiweights as mw
    >>> found = mw.margin_feasibility([[3, -2, -2], [-1, 1, 1], [1, 2, -3]], margin=0.1)
    >>> print(found.status, found.value >= 0, found.rounds <= found.round_bound)
    feasible True True
    >>> refuted = mw.margin_feasibility([[1, -2], [-2, 1]], margin=0.1)
    >>> print(refuted.status, refuted.mix @ refuted.rows)
    infeasible [-0.5 -0.5]

    References
    ----------
    Arora, Hazan and Kale (2012), The multiplicative weights update method.
    """
    monitor, margin = Monitor(time_limit, callback), as_number(margin, "margin", above=0)
    linear = as_choice(rule, "rule", ("linear", "hedge")) == "linear"
    source, n, width = _source(A, n_variables, width)
    share = min(1.0, margin / width)
    if share < 1e-9:
        raise InputError(f"margin must be at least 1e-9 of the width, {width:g}; use max_margin")
    round_bound = max(1, math.ceil((4 if linear else 2) * math.log(n) / share**2))
    learner = Learner(LinearWeights(share / 2) if linear else Hedge(share), n, gains=True)
    total, status = np.zeros(n), None
    while status is None:
        x = learner.weights
        row, lower = source.separate(x)
        if row is not None:
            learner.update(row / width)
            total += row / width
        rounds = learner.rounds + (row is None)
        upper = width * float(total.max()) / learner.rounds if learner.rounds else width
        status = monitor.report(rounds, lower, max(lower, upper))
        if row is None:
            status = Status.FEASIBLE
        elif upper < -_ROUNDING * width:
            status = Status.INFEASIBLE
        elif rounds == round_bound:
            status = Status.NO_MARGIN
    rows, counts = source.rows, source.counts
    counts = counts if counts.any() else np.ones(len(counts))
    mix = counts / max(1.0, counts.sum())
    return MarginFeasibility(
        status=status,
        value=lower,
        lower=lower,
        upper=max(lower, float((mix @ rows).max())) if len(mix) else width,
        rounds=rounds,
        seconds=monitor.seconds,
        history=monitor.history,
        x=x,
        mix=mix,
        rows=rows,
        round_bound=round_bound,
    )


def _source(A: Any, n: int | None, width: float | None) -> tuple[_Matrix | _Oracle, int, float]:
    if not callable(A):
        if n is not None or width is not None:
            raise InputError("n_variables and width are for an oracle; a matrix shows its own")
        matrix = _Matrix(A)
        rows = matrix.rows
        return matrix, rows.shape[1], float(max(rows.max(), -rows.min())) or 1.0
    if n is None or width is None:
        raise InputError("an oracle needs n_variables, and a width that no entry's size exceeds")
    n, width = as_count(n, "n_variables", at_most=MOST_EXPERTS), as_number(width, "width", above=0)
    return _Oracle(A, n, width), n, width
