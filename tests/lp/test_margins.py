"""margin_feasibility, max_margin, sparsify and oracle_feasibility."""

import itertools
import math
import runpy

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import multiweights as mw
from multiweights._core.solving import Monitor

from support import ROOT

PAIRS = np.array(
    [1 - 2.0 * np.isin(range(8), pair) for pair in itertools.combinations(range(8), 2)]
)


def best_margin(A, cap=1.0):
    """By HiGHS, from the side of the rows."""
    k, n = A.shape
    bounds, ones = [(0, cap)] * k + [(None, None)], [np.r_[np.ones(k), 0]]
    return linprog(
        np.r_[np.zeros(k), 1], np.c_[A.T, -np.ones(n)], np.zeros(n), ones, [1], bounds
    ).fun


def with_margin(seed, margin):
    rng = np.random.default_rng(seed)
    A = rng.uniform(-1, 1, rng.integers(2, 25, 2))
    return A - best_margin(A) + margin


def first_violated(A):
    return lambda x: next((row for row in A if row @ x < 0), None)


@pytest.mark.parametrize(("rule", "factor"), [("linear", 4), ("hedge", 2)])
def test_a_true_promise_is_met_within_the_round_count(rule, factor):
    for seed in range(15):
        A = with_margin(seed, 0.05) * 10.0 ** (seed - 7)
        margin, width, n = 0.05 * 10.0 ** (seed - 7), np.abs(A).max(), A.shape[1]
        for found in (
            mw.margin_feasibility(A, margin, rule=rule),
            mw.margin_feasibility(sparse.csc_array(A), margin, rule=rule),
            mw.margin_feasibility(first_violated(A), margin, rule=rule, n_variables=n, width=width),
        ):
            assert found.status == mw.Status.FEASIBLE
            assert (A @ found.x >= 0).all()
            assert found.x.sum() == pytest.approx(1)
            assert found.round_bound == math.ceil(factor * width**2 * math.log(n) / margin**2)
            assert found.rounds <= found.round_bound
            assert found.lower <= margin * (1 + 1e-6) <= found.upper * (1 + 2e-6)


@pytest.mark.parametrize("oracle", [False, True])
@pytest.mark.parametrize(("best", "status"), [(-0.5, "infeasible"), (-1e-9, "no_margin")])
def test_a_false_promise_is_refuted_with_a_mix_of_rows(oracle, best, status):
    for seed in range(5):
        A = with_margin(seed, best)
        described = {"n_variables": A.shape[1], "width": np.abs(A).max()} if oracle else {}
        found = mw.margin_feasibility(first_violated(A) if oracle else A, 0.25, **described)
        assert found.status == status
        assert found.mix.sum() == pytest.approx(1)
        assert all((row == A).all(axis=1).any() for row in found.rows)
        assert (found.mix @ found.rows).max() == found.upper < (0 if best < -0.1 else 0.25)


def test_a_margin_of_zero_can_be_feasible():
    found = mw.margin_feasibility([[1, -1], [-1, 1]], margin=0.1)
    assert (found.status, found.x.tolist()) == ("feasible", [0.5, 0.5])
    assert mw.max_margin([[1, -1], [-1, 1]]).value == pytest.approx(0, abs=1e-8)


def test_one_coordinate_and_early_stops():
    assert mw.margin_feasibility([[2], [0]], 1).status == "feasible"
    assert mw.margin_feasibility([[2], [-1]], 1).status == "infeasible"
    A = with_margin(0, -1e-9)
    assert mw.margin_feasibility(A, 0.01, time_limit=0).status == "time_limit"
    assert mw.margin_feasibility(A, 0.01, callback=lambda p: p.rounds == 5).rounds == 5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("cap", [0.3, 1 / 32, None])
@pytest.mark.parametrize("level", [0.1, -0.7, 0, 1e9 / 7])
def test_constant_and_nearly_constant_matrices(level, cap, form):
    flat = mw.max_margin(form(np.full((32, 42), level)), cap=cap)
    assert flat.status == mw.Status.OPTIMAL
    assert (flat.lower, flat.upper) == pytest.approx((level, level), rel=1e-15, abs=0)
    ripple = np.random.default_rng(0).random((32, 42))
    found = mw.max_margin(form(level * (1 + 1e-11 * ripple)), cap=cap)
    assert found.status == mw.Status.OPTIMAL
    expected = level + 1e-11 * best_margin(level * ripple, cap or 1)
    assert found.value == pytest.approx(expected, rel=1e-14, abs=0)


def test_every_solution_of_the_pairs_needs_four_coordinates():
    best = mw.max_margin(PAIRS)
    assert best.value == pytest.approx(0.5)
    supports = [len(mw.sparsify(PAIRS, best.x, seed=seed).support) for seed in range(50)]
    assert min(supports) == 4


@pytest.mark.parametrize("share", [0, 0.13, 0.5, 0.999, 1])
def test_hard_and_soft_margins_against_highs(share):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        k, n = rng.integers(1, 60), rng.integers(1, 300 if seed % 2 else 10)
        A = (
            rng.integers(-2, 3, (k, n))
            * (rng.random((k, n)) < 0.5)
            * (1 + (seed % 3 > 0) * rng.random((k, n)))
        )
        cap, scale = 1 / max(1, share * k), 10.0 ** (3 * seed - 15)
        found = mw.max_margin(sparse.csr_array(A * scale) if seed % 4 < 2 else A * scale, cap=cap)
        assert found.status == mw.Status.OPTIMAL
        assert found.gap <= 1e-8 * np.ptp(A) * scale
        assert found.value / scale == pytest.approx(best_margin(A, cap), abs=1e-6)
        worst_rows = np.clip(1 - cap * np.arange(k), 0, cap)
        assert worst_rows @ np.sort(A @ found.x) >= found.lower / scale - 1e-12
        assert (found.mix @ A).max() <= found.upper / scale + 1e-12
        assert (found.x.sum(), found.mix.sum()) == pytest.approx((1, 1), abs=1e-12)
        assert min(found.x.min(), found.mix.min(), cap - found.mix.max()) >= 0


def test_a_soft_margin_stopped_early_has_true_bounds():
    A = np.random.default_rng(0).normal(size=(60, 200))
    for settings in ({"time_limit": 0}, {"callback": lambda p: p.rounds == 3}):
        found = mw.max_margin(A, cap=0.1, **settings)
        assert found.status in ("time_limit", "stopped")
        assert found.lower < best_margin(A, 0.1) < found.upper


def test_a_soft_margin_hears_its_time_limit_within_a_newton_step(monkeypatch):
    A = np.random.default_rng(0).normal(size=(60, 200))
    looks = iter([False])  # Time is up from just after the first bounds.
    monkeypatch.setattr(Monitor, "out_of_time", property(lambda _: next(looks, True)))
    found = mw.max_margin(A, cap=0.1, time_limit=1)
    assert (found.status, found.rounds) == ("time_limit", 0)
    assert found.lower < best_margin(A, 0.1) < found.upper


def test_the_support_depends_on_the_rows_and_not_on_the_coordinates():
    rng, bounds = np.random.default_rng(0), set()
    for n in (200, 20_000):
        A = rng.choice([-1.0, 1.0], p=[0.3, 0.7], size=(40, n))
        sample = mw.sparsify(A, np.ones(n), loss=0.1, seed=1)
        assert (A @ sample.x).min() == sample.margin >= A.mean(axis=1).min() - 0.1
        assert len(sample.support) <= sample.n_draws <= sample.draw_bound
        np.testing.assert_array_equal(mw.sparsify(A, np.ones(n), loss=0.1, seed=1).x, sample.x)
        bounds.add(sample.draw_bound)
    assert bounds == {math.ceil(2 * math.log(2 * 40) / 0.1**2)}


def test_thinning_both_strategies_of_a_game():
    payoffs = np.random.default_rng(0).random((150, 150))
    game = mw.solve_game(payoffs)
    rows = mw.sparsify(payoffs.T, game.row_strategy, loss=0.15, seed=0)
    columns = mw.sparsify(-payoffs, game.column_strategy, loss=0.15, seed=0)
    assert (rows.x @ payoffs).min() >= game.lower - 0.15
    assert (payoffs @ columns.x).max() <= game.upper + 0.15
    assert max(len(rows.support), len(columns.support)) < (game.row_strategy > 1e-6).sum() / 1.5


def best_corner(A):
    return lambda weights: np.eye(A.shape[1])[np.argmax(weights @ A)]


@pytest.mark.parametrize("rule", ["adaptive", "hedge", "linear"])
@pytest.mark.parametrize("slack", [0.0, -0.1])
def test_oracle_feasibility_keeps_its_theorem(rule, slack):
    for seed in range(8):
        b = np.random.default_rng(seed).normal(size=len(with_margin(seed, 0)))
        residuals = with_margin(seed, slack + 1e-9)
        A, (low, high) = residuals + b[:, None], (residuals.min(), residuals.max())
        found = mw.oracle_feasibility(
            A, b, best_corner(A), tol=0.05, rule=rule, residual_range=(low, high)
        )
        assert found.violation == pytest.approx(max(0, (b - A @ found.x).max()))
        assert found.upper == pytest.approx((found.weights @ residuals).max())
        assert found.lower - 1e-7 <= slack <= found.upper + 1e-7
        if slack == 0:
            assert (found.status, found.violation <= 0.05) == ("feasible", True)
        else:
            assert (found.status, found.upper < 0) == ("infeasible", True)
        counts = {"hedge": (high - low) ** 2 / 2, "linear": -8 * low * max(high, -low)}
        if rule in counts:
            assert found.round_bound == math.ceil(counts[rule] * math.log(len(b)) / 0.05**2)
            assert found.rounds <= found.round_bound


def test_oracle_feasibility_stopped_early():
    A = with_margin(0, 0)
    found = mw.oracle_feasibility(A, np.zeros(len(A)), best_corner(A), tol=1e-9, max_rounds=7)
    assert (found.status, found.rounds) == ("round_limit", 7)
    assert found.violation == pytest.approx(-(A @ found.x).min())


def test_multicommodity_flow_agrees_with_highs(capsys):
    example = runpy.run_path(ROOT / "examples" / "multicommodity_flow.py", run_name="__main__")
    assert "infeasible" in capsys.readouterr().out
    demands = np.ones(example["N_COMMODITIES"])
    demands /= example["least_congestion"](demands)
    fitting, excessive = example["route"](demands), example["route"](1.03 * demands)
    assert fitting.status == mw.Status.FEASIBLE
    assert 1 - 1e-7 <= (fitting.x / example["capacities"]).max() <= 1.01
    assert excessive.status == mw.Status.INFEASIBLE
    assert 1 < 1 - excessive.upper <= 1.03 + 1e-7


EYE, ORACLE = np.eye(2), {"margin": 0.1, "n_variables": 2, "width": 1}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mw.margin_feasibility(EYE, 0), "margin must be above 0"),
        (lambda: mw.margin_feasibility(EYE, 1e-200), "1e-9 of the width"),
        (lambda: mw.margin_feasibility(np.empty((0, 2)), 1), "empty"),
        (lambda: mw.margin_feasibility(EYE, 1, width=3), "for an oracle"),
        (lambda: mw.margin_feasibility(lambda x: None, 1), "needs n_variables"),
        (lambda: mw.margin_feasibility(lambda x: [1, 1], **ORACLE), "not violated"),
        (lambda: mw.margin_feasibility(lambda x: [1, -2], **ORACLE), r"row\[1\] is -2"),
        (lambda: mw.margin_feasibility(lambda x: [-1], **ORACLE), "must have 2 entries"),
        (lambda: mw.max_margin(sparse.csr_array([[1, np.nan]])), r"A\[0, 1\] is nan"),
        (lambda: mw.max_margin(EYE, cap=0.4), "cap must be at least 1 / 2"),
        (lambda: mw.sparsify(EYE, [1, 0]), "give a loss"),
        (lambda: mw.sparsify(EYE, [1, -1]), r"x\[1\] is -1"),
        (lambda: mw.sparsify(EYE, [1, 1], loss=1e-30), "too small"),
        (lambda: mw.oracle_feasibility(EYE, [1, 1], None), "must be a function"),
        (lambda: mw.oracle_feasibility(EYE, [1, 1], lambda p: [1, np.nan]), "oracle's point"),
        (lambda: mw.oracle_feasibility(EYE, [1, 1], abs, rule="hedge"), "needs a residual_range"),
        (lambda: mw.oracle_feasibility(EYE, [1, 1], abs, residual_range=(0, 1)), "within"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(mw.InputError, match=message):
        call()
