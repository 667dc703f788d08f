"""Distributions of small support, by sampling."""

import math
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Floats, Ints
from multiweights._core.errors import InputError
from multiweights._core.validation import as_distribution, as_generator, as_number
from multiweights.lp.matrices import as_rows


@dataclass(frozen=True, eq=False)
class Sample:
    """What ``sparsify`` returns.

    Attributes
    ----------
    x
        The average of ``n_draws`` coordinates, so it has at most that many non-zeros.
    margin
        ``min(A @ x)``.
    draw_bound
        The theorem's number of draws, which ``n_draws`` never exceeds.
    attempts
        How many samples were drawn and checked.
    """

    x: Floats = field(repr=False)
    margin: float
    n_draws: int
    draw_bound: int
    attempts: int

    @property
    def support(self) -> Ints:
        """The coordinates that are not zero."""
        return np.flatnonzero(self.x)


def sparsify(
    A: Any,
    x: ArrayLike,
    *,
    loss: float | None = None,
    seed: int | np.random.Generator | None = None,
) -> Sample:
    """Replace a distribution by one of small support whose ``min(A @ x)`` is at most ``loss`` less.

    For k rows whose entries lie within rho of some centre, the average of
    ``ceil(2 rho**2 ln(2 k) / loss**2)`` draws from x succeeds at least half the time, however many
    coordinates there are. Each sample is checked, and smaller ones are tried first.

    Parameters
    ----------
    A
        (k, n), dense or sparse. To thin a game's row strategy pass ``payoffs.T``, and for its
        column strategy ``-payoffs``.
    loss
        By default the whole margin of x, which leaves ``A @ x >= 0``.

    Examples
    --------
    >>> import multiweights as mw, numpy as np
    >>> A = np.random.default_rng(0).choice([-1, 1], p=[0.3, 0.7], size=(50, 10_000))
    >>> sample = mw.sparsify(A, np.ones(10_000), seed=0)
    >>> sample.margin >= 0, len(sample.support) <= sample.draw_bound < 100
    (True, True)

    References
    ----------
    Lipton and Young (1994), Simple strategies for large zero-sum games.
    """
    rows, generator = as_rows(A), as_generator(seed)
    k, n = rows.shape
    weights = as_distribution(x, "x", n)
    margin = float((rows @ weights).min())
    if loss is None and margin <= 0:
        raise InputError(f"x has no margin to spend, as min(A @ x) is {margin:g}; give a loss")
    loss = margin if loss is None else as_number(loss, "loss", above=0)
    high, low = float(rows.max()), float(rows.min())
    if loss < 1e-8 * max(high, -low):
        raise InputError(
            f"a loss of {loss:g} is under 1e-8 of the largest entry: too small to sample"
        )
    draw_bound = max(1, math.ceil(2 * ((high / 2 - low / 2) / loss) ** 2 * math.log(2 * k)))
    support = np.flatnonzero(weights)
    for attempt in count(1):
        n_draws = min(2 ** (attempt - 1), draw_bound)
        shares = generator.multinomial(n_draws, weights[support]) / n_draws
        sample, drawn = np.zeros(n), support[shares > 0]
        sample[support] = shares
        # Most samples fail, which their own columns show without a pass over the matrix.
        if 16 * len(drawn) < n and (rows[:, drawn] @ sample[drawn]).min() < margin - loss:
            continue
        if (reached := float((rows @ sample).min())) >= margin - loss:
            break
    return Sample(sample, reached, n_draws, draw_bound, attempt)
