import math
import runpy

import numpy as np
import pytest
from game_checks import KINDS, check_proof, check_solved
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse.linalg import aslinearoperator

import multiweights as mw
from multiweights.games.record import Record

from support import ROOT

ROUNDS = {
    "hedge": lambda m, n, tol: math.log(m) / (2 * tol**2),
    "linear": lambda m, n, tol: 4 * math.log(m) / (2 * tol) ** 2,
    "optimistic": lambda m, n, tol: (1.25 * math.log(m * n) + 0.4) / tol,
}


@pytest.mark.parametrize("method", ROUNDS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_tolerance_is_met_within_the_round_count(method, kind):
    rng = np.random.default_rng(0)
    for shape, tol in [((1, 4), 0.05), ((2, 2), 0.04), ((30, 12), 0.05), ((5, 40), 0.7)]:
        payoffs = KINDS[kind](rng, *shape) * 1e-10
        game = mw.solve_game(payoffs, method=method, tol=tol)
        check_solved(payoffs, game, tol)
        assert game.rounds <= max(1, math.ceil(ROUNDS[method](*payoffs.shape, tol)))


@pytest.mark.parametrize("method", ROUNDS)
def test_the_round_count_suffices_without_early_stopping(method, monkeypatch):
    monkeypatch.setattr(Record, "is_solved", False)
    payoffs = KINDS["tournament"](np.random.default_rng(1), 9, 9)
    game = mw.solve_game(payoffs, method=method, tol=0.03)
    assert game.status == mw.Status.ROUND_LIMIT
    assert game.rounds == math.ceil(ROUNDS[method](9, 9, 0.03))
    assert check_proof(payoffs, game) <= 0.03


@pytest.mark.parametrize("method", ["hedge", "linear"])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array, aslinearoperator, "oracle"])
def test_the_answer_is_the_average_play_and_the_frequencies(method, form):
    payoffs, tol = 5 + np.random.default_rng(2).random((70, 80)), 0.05
    if form == "oracle":
        limits = payoffs.min(), payoffs.max()
        game = mw.solve_oracle_game(
            oracle_of(payoffs), 70, payoff_range=limits, method=method, tol=tol
        )
        frequencies = np.bincount(game.responses, game.column_strategy, 80)
    else:
        game = mw.solve_game(form(payoffs), method=method, tol=tol)
        frequencies = game.column_strategy
    gains = 2 * (payoffs - payoffs.min()) / np.ptp(payoffs) - 1
    weights, plays, counts = np.ones(70), np.zeros(70), np.zeros(80)
    for _ in range(game.rounds):
        plays += weights / weights.sum()
        response = (weights @ gains).argmin()
        counts[response] += 1
        gain = gains[:, response]
        weights *= np.exp(2 * tol * gain) if method == "hedge" else 1 + tol * gain
    np.testing.assert_allclose(game.row_strategy, plays / game.rounds)
    np.testing.assert_allclose(frequencies, counts / game.rounds)


def test_self_play_on_pennies_cycles_but_its_averages_converge():
    pennies = np.array([[1.0, -1.0], [-1.0, 1.0]])
    rows = mw.Learner(mw.Hedge(0.1), prior=np.exp([0.1, 0]), gains=True)
    columns, plays = mw.Learner(mw.Hedge(0.1), 2), []
    for _ in range(10_000):
        plays.append((rows.weights, columns.weights))
        rows.update(pennies @ plays[-1][1])
        columns.update(plays[-1][0] @ pennies)
    gaps = [(pennies @ y).max() - (x @ pennies).min() for x, y in (np.mean(plays, 0), plays[-1])]
    assert gaps == pytest.approx([0.014, 2.0], rel=0.05)
    uneven = pennies + np.diag([0.5, 0])
    check_solved(uneven, mw.solve_game(uneven, method="optimistic"), 1e-3)


@pytest.mark.parametrize("method", ROUNDS)
def test_a_time_limit_and_a_constant_game(method):
    payoffs = np.random.default_rng(3).random((20, 30))
    game = mw.solve_game(payoffs, method=method, tol=1e-9, time_limit=0.01)
    assert game.status == mw.Status.TIME_LIMIT
    check_proof(payoffs, game)
    assert mw.solve_game(np.full((2, 3), 7.0), method=method).gap == 0


def oracle_of(payoffs):
    def best_response(x):
        column = int((x @ (payoffs - payoffs.min())).argmin())
        return column, payoffs[:, column]

    return best_response


def check_oracle(payoffs, game):
    """Return the gap, after the checks of the listed game."""
    y = np.bincount(game.responses, game.column_strategy, payoffs.shape[1])
    return check_proof(payoffs, type("Listed", (), vars(game) | {"column_strategy": y}))


@pytest.mark.parametrize("kind", KINDS)
def test_kept_responses_solve_exactly(kind):
    payoffs = KINDS[kind](np.random.default_rng(4), 25, 300)
    game = mw.solve_oracle_game(oracle_of(payoffs), 25)
    assert game.status == mw.Status.OPTIMAL
    assert check_oracle(payoffs, game) <= 1e-8


@pytest.mark.parametrize("method", ["auto", "hedge", "linear"])
def test_an_oracle_is_called_within_the_count_whatever_the_offset(method):
    payoffs, calls = np.random.default_rng(5).integers(0, 9, (12, 50)) + 1e12, []

    def best_response(x):
        calls.append(x)
        return oracle_of(payoffs)(x)

    options = {"payoff_range": (1e12, 1e12 + 8), "method": method}
    game = mw.solve_oracle_game(best_response, 12, tol=0.03, **options)
    assert check_oracle(payoffs, game) <= 0.03
    assert game.calls == len(calls) <= ROUNDS.get(method, ROUNDS["hedge"])(12, 50, 0.03)
    late = mw.solve_oracle_game(best_response, 12, time_limit=0, **options)
    assert late.status == mw.Status.TIME_LIMIT
    check_oracle(payoffs, late)


@pytest.mark.parametrize(
    ("best_response", "options", "message"),
    [
        (lambda x: np.ones(2), {}, "must return a pair"),
        (lambda x: (0, [1, 2, 3]), {}, "must have 2 entries"),
        (lambda x: (0, [1, np.nan]), {}, r"call 1 of best_response\)\[1\] is nan"),
        (lambda x: (0, [1, 2]), {"method": "hedge"}, "needs payoff_range"),
        (lambda x: (0, [1, 2]), {"payoff_range": (0, 1)}, "payoff 2.0, outside"),
        (lambda x: (0, [1, 2]), {"payoff_range": (1, 0)}, "low < high"),
        (lambda x: (0, [5, 6] if x[0] == 0.5 else [0, 1]), {}, "not giving best responses"),
        (np.eye(2), {}, "must be a function"),
    ],
)
def test_a_bad_oracle_is_named(best_response, options, message):
    with pytest.raises(mw.InputError, match=message):
        mw.solve_oracle_game(best_response, 2, **options)


def test_the_smuggler_with_trillions_of_routes_matches_a_maximum_flow(capsys):
    example = runpy.run_path(ROOT / "examples" / "inspect_routes.py", run_name="__main__")
    starts, ends, chances, game = (example[n] for n in ("starts", "ends", "chances", "game"))
    assert "32,247,603,683,100 routes: optimal" in capsys.readouterr().out
    # Caught with chance v means that one unit flows through capacities of v / chance.
    places = np.arange(1, ends.max())[:, None]
    flow = linprog(
        -1.0 * (starts == 0),
        A_eq=1.0 * (starts == places) - (ends == places),
        b_eq=0 * places,
        bounds=np.column_stack([0 * chances, 1 / chances]),
    )
    assert game.value == pytest.approx(-1 / flow.fun, abs=1e-8)
    caught = sum(
        share * np.isin(np.arange(len(chances)), route) * chances
        for route, share in zip(game.responses, game.column_strategy, strict=True)
    )
    assert caught.max() <= game.upper
    assert "in use" in game.plot().axes[1].get_title()
