import json

import numpy as np
import pandas as pd
import pytest
from game_checks import KINDS, check_proof, check_solved
from scipy import sparse
from scipy.optimize import linprog

import multiweights as mw

from support import shared_data

RPS = np.array([[0.0, -1, 1], [1, 0, -1], [-1, 1, 0]])


def entropy_left(payoffs, x):
    """A bound, from the tangent at x, on the entropy that any strategy as good could add."""
    slope = -np.log(np.maximum(x, 1e-12))
    (m, n), value = payoffs.shape, (x @ payoffs).min()
    best = linprog(-slope, -payoffs.T, np.full(n, -value), np.ones((1, m)), [1])
    return -best.fun - slope @ x


@pytest.mark.parametrize("kind", ["degenerate", "low rank", "repeated", "mostly zero"])
def test_no_equilibrium_has_more_entropy(kind):
    rng = np.random.default_rng(0)
    for shape in [(3, 20), (20, 3), *rng.integers(2, 15, (8, 2))]:
        payoffs = KINDS[kind](rng, *shape)
        game = mw.solve_game(payoffs, max_entropy=True, merge_clones=False)
        check_solved(payoffs, game)
        assert entropy_left(payoffs, game.row_strategy) < 1e-4
        assert entropy_left(-payoffs.T, game.column_strategy) < 1e-4


@pytest.mark.parametrize("kind", KINDS)
def test_cloning_changes_no_rating(kind):
    rng = np.random.default_rng(1)
    payoffs = KINDS[kind](rng, 9, 11)
    m, n = payoffs.shape
    game = mw.solve_game(payoffs, max_entropy=True)
    rows = np.append(np.arange(m), [game.row_strategy.argmax()] * 3)
    columns = np.append(np.arange(n), [game.column_strategy.argmax(), 0])
    cloned = mw.solve_game(payoffs[rows][:, columns], max_entropy=True)
    check_solved(payoffs[rows][:, columns], cloned)
    near = {"rtol": 0, "atol": 1e-6 * np.ptp(payoffs)}
    np.testing.assert_allclose(cloned.row_payoffs, game.row_payoffs[rows], **near)
    np.testing.assert_allclose(cloned.column_payoffs, game.column_payoffs[columns], **near)


def test_clones_count_once_unless_asked():
    # The first two rows are both optimal, and the third rates the columns.
    payoffs = np.array([[0.0, 1, 2], [0, 2, 1], [0, 2, 1]])
    merged = mw.solve_game(payoffs, max_entropy=True)
    apart = mw.solve_game(payoffs, max_entropy=True, merge_clones=False)
    np.testing.assert_allclose(merged.row_strategy, [0.5, 0.25, 0.25], atol=1e-7)
    np.testing.assert_allclose(apart.row_strategy, [1 / 3] * 3, atol=1e-7)


def test_clones_may_share_a_name():
    which, names = [0, 1, 2, 2], ["rock", "paper", "scissors", "scissors"]
    game = mw.solve_game(pd.DataFrame(RPS[which][:, which], names, names), max_entropy=True)
    np.testing.assert_allclose(game.table()["probability"], np.array([2, 2, 1, 1] * 2) / 6)


def test_form_order_offset_and_scale_change_nothing():
    rng = np.random.default_rng(2)
    payoffs = np.round(KINDS["mostly zero"](rng, 40, 60))
    payoffs, order = payoffs[rng.integers(40, size=50)], rng.permutation(50)
    x = mw.solve_game(payoffs, max_entropy=True).row_strategy[order]
    for other in (payoffs, sparse.csr_array(payoffs), payoffs * 1e-10, payoffs + 1e9):
        game = mw.solve_game(other[order], max_entropy=True)
        np.testing.assert_allclose(game.row_strategy, x, atol=1e-6)


def test_a_constant_game_and_a_time_limit():
    assert mw.solve_game(np.ones((2, 4)), max_entropy=True).column_strategy.tolist() == [0.25] * 4
    for payoffs in (RPS, [[0, 1], [0, 2]]):
        late = mw.solve_game(payoffs, max_entropy=True, time_limit=0)
        assert late.status == mw.Status.TIME_LIMIT
        check_proof(payoffs, late)


def test_the_callback_can_stop_the_search_for_entropy():
    payoffs, seen = KINDS["repeated"](np.random.default_rng(3), 30, 30), []
    whole = mw.solve_game(payoffs, max_entropy=True, callback=seen.append)
    assert seen == list(whole.history)
    assert seen[-1].rounds == whole.rounds
    rounds = mw.solve_game(payoffs).rounds + 3
    stopped = mw.solve_game(payoffs, max_entropy=True, callback=lambda now: now.rounds == rounds)
    assert (stopped.status, stopped.rounds) == (mw.Status.STOPPED, rounds)
    assert check_proof(payoffs, stopped) < 1e-8


def test_reference_games():
    for case in json.loads(shared_data("games/awkward.json").read_text()):
        game = mw.solve_game(case["A"], max_entropy=True)
        check_solved(case["A"], game)
        if "max_entropy_row" in case:
            np.testing.assert_allclose(game.row_strategy, case["max_entropy_row"], atol=1e-8)
    for path in shared_data("games").glob("*.npz"):
        payoffs = np.load(path)["A"]
        if len(payoffs) < 500:
            game = mw.solve_game(payoffs, max_entropy=True)
            check_solved(payoffs, game)
            if np.array_equal(payoffs, -payoffs.T):
                np.testing.assert_allclose(game.row_strategy, game.column_strategy, atol=1e-6)
