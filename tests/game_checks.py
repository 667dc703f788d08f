"""Independent checks of a game's answer, and games of the kinds that break solvers."""

import numpy as np
from scipy.optimize import linprog

import multiweights as mw


def check_proof(payoffs, game):
    """The strategies are distributions and prove the bounds. Return the gap over the range."""
    payoffs = np.asarray(payoffs, dtype=np.longdouble)
    x, y = game.row_strategy, game.column_strategy
    for strategy, size in zip((x, y), payoffs.shape, strict=True):
        assert strategy.dtype == np.float64
        assert strategy.min() >= 0
        assert abs(strategy.sum() - 1) < 1e-12
        np.random.default_rng(0).choice(size, p=strategy)
    low, spread = payoffs.min(), np.ptp(payoffs)
    floor = (x @ (payoffs - low)).min() / x.sum(dtype=np.longdouble)
    ceiling = ((payoffs - low) @ y).max() / y.sum(dtype=np.longdouble)
    digit = 3 * np.spacing(abs(float(low))) if abs(low) > 1e3 * spread else 1e-18 * spread
    assert game.lower - low - digit <= floor <= game.lower - low + 1e-11 * spread + digit
    assert game.upper - low + digit >= ceiling >= game.upper - low - 1e-11 * spread - digit
    assert game.lower <= game.value <= game.upper
    return float((ceiling - floor) / (spread or 1))


def check_solved(payoffs, game, tol=1e-8):
    assert game.status == mw.Status.OPTIMAL
    assert check_proof(payoffs, game) <= tol


def highs_value(payoffs):
    (m, n), low, spread = payoffs.shape, payoffs.min(), np.ptp(payoffs) or 1.0
    found = linprog(
        np.append(np.zeros(n), 1),
        A_ub=np.hstack([(payoffs - low) / spread, -np.ones((m, 1))]),
        b_ub=np.zeros(m),
        A_eq=[np.append(np.ones(n), 0)],
        b_eq=[1],
    )
    return low + spread * found.fun


def _repeated(rng, m, n):
    distinct = rng.standard_normal((m // 2 + 1, n // 2 + 1))
    return distinct[rng.integers(m // 2 + 1, size=m)][:, rng.integers(n // 2 + 1, size=n)]


def _tournament(rng, m, _):
    wins = np.triu(rng.choice([-1.0, 1.0], (m, m)), 1)
    return wins - wins.T


def _distances(m, n):
    return np.linspace(0, 1, m)[:, None] - np.linspace(0, 1, n)


KINDS = {
    "gaussian": lambda rng, m, n: rng.standard_normal((m, n)),
    "degenerate": lambda rng, m, n: rng.integers(-1, 2, (m, n)) * 1.0,
    "low rank": lambda rng, m, n: rng.integers(-2, 3, (m, 3)) @ rng.integers(-2, 3, (3, n)) * 1.0,
    "nearly low rank": lambda rng, m, n: (
        rng.standard_normal((m, 4)) @ rng.standard_normal((4, n))
        + 10 ** rng.uniform(-9, -2) * rng.standard_normal((m, n))
    ),
    "repeated": _repeated,
    "tournament": _tournament,
    "badly scaled": lambda rng, m, n: (
        rng.standard_normal((m, n)) * 10 ** rng.uniform(-4, 4, (m, 1)) * 10 ** rng.uniform(-4, 4, n)
    ),
    "tiny": lambda rng, m, n: 1e-10 * rng.random((m, n)),
    "mostly zero": lambda rng, m, n: rng.standard_normal((m, n)) * (rng.random((m, n)) < 4 / n),
    "diagonal": lambda rng, m, n: np.diag(10 ** rng.uniform(-3, 0, m)),
    "smooth": lambda rng, m, n: np.exp(-(_distances(m, n) ** 2) * 10 ** rng.uniform(1, 3)),
}
