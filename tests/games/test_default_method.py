import json
from fractions import Fraction

import numpy as np
import pytest
from game_checks import KINDS, check_proof, check_solved, highs_value
from scipy import sparse

import multiweights as mw
from multiweights.games import default, tracking

from support import shared_data

B = np.array([[2.0, -1.0], [-1.0, 1.0]])


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_highs(kind):
    rng = np.random.default_rng(1)
    for shape in [(1, 7), (7, 1), (3, 90), (90, 3), *rng.integers(2, 40, (6, 2))]:
        payoffs = KINDS[kind](rng, *shape)
        game = mw.solve_game(payoffs)
        check_solved(payoffs, game)
        assert abs(game.value - highs_value(payoffs)) <= 1e-6 * np.ptp(payoffs)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(380, 420), (2500, 60)])
def test_solves_large_games(kind, shape):
    shape = (380, 380) if kind in ("tournament", "diagonal") else shape
    payoffs = KINDS[kind](np.random.default_rng(2), *shape)
    check_solved(payoffs, mw.solve_game(payoffs))


def test_solves_every_reference_matrix():
    folder = shared_data("games")
    references = json.loads((folder / "values.json").read_text())
    assert set(references) == {path.name for path in folder.glob("*.npz")}
    for name, reference in references.items():
        payoffs = np.load(folder / name)["A"]
        game = mw.solve_game(payoffs)
        check_solved(payoffs, game)
        assert abs(game.value - reference["value"]) <= 1e-7 * np.ptp(payoffs), name


@pytest.mark.usefixtures("route")
def test_awkward_values_lie_inside_the_bounds():
    for case in json.loads(shared_data("games/awkward.json").read_text()):
        game = mw.solve_game(case["A"])
        check_solved(case["A"], game)
        assert game.lower <= float(Fraction(case["value_exact"])) <= game.upper, case["symptom"]


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize(
    ("scale", "offset"),
    [(1, 0), (1e-9, 0), (1e20, 0), (1, 1e12), (1, -1e12), (1e-300, 0), (8e307, 0)],
)
def test_offset_and_scale_change_nothing(scale, offset):
    payoffs = B * scale + offset
    game = mw.solve_game(payoffs)
    check_solved(payoffs, game)
    np.testing.assert_allclose([game.row_strategy, game.column_strategy], [[0.4, 0.6]] * 2, 1e-7)
    assert game.lower <= 0.2 * scale + offset <= game.upper
    assert game.gap <= 3e-8 * scale


def test_subnormal_payoffs_get_true_bounds():
    tiniest = np.nextafter(0, 1)
    game = mw.solve_game(B * 1001 * tiniest)
    assert game.lower / tiniest <= 200.2 <= game.upper / tiniest


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array])
def test_a_large_game_with_a_saddle_point_needs_no_rounds(form):
    payoffs = KINDS["mostly zero"](np.random.default_rng(10), 400, 500)
    payoffs[17], payoffs[:, 450] = abs(payoffs[17]), -abs(payoffs[:, 450]) * (np.arange(400) != 17)
    game = mw.solve_game(form(payoffs))
    check_solved(payoffs, game)
    assert (game.rounds, game.value) == (0, 0)


def test_scale_does_not_change_the_choice_among_equilibria():
    rng = np.random.default_rng(3)
    for _ in range(50):
        payoffs = KINDS["degenerate"](rng, 8, 9)
        first, second = mw.solve_game(payoffs), mw.solve_game(payoffs * 1e-10 + 7e-10)
        np.testing.assert_allclose(first.row_strategy, second.row_strategy, atol=1e-9)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("payoffs", [[[3.5]], np.full((4, 6), -0.1), np.zeros((2, 2))])
def test_a_constant_game_has_no_gap_at_once(payoffs):
    game = mw.solve_game(payoffs)
    check_solved(payoffs, game)
    assert (game.gap, game.rounds, game.value) == (0, 0, payoffs[0][0])


@pytest.mark.usefixtures("route")
def test_a_dominated_column_gets_no_weight():
    game = mw.solve_game([[2, -1, 3], [-1, 1, 3]])
    np.testing.assert_allclose(game.row_strategy, [0.4, 0.6], atol=1e-7)
    np.testing.assert_allclose(game.column_strategy, [0.4, 0.6, 0], atol=1e-7)
    np.testing.assert_allclose(game.column_payoffs, [0.2, 0.2, 3], atol=1e-7)


@pytest.mark.usefixtures("route")
def test_an_impossible_tolerance_stalls_with_true_bounds():
    payoffs = np.random.default_rng(4).random((30, 40))
    game = mw.solve_game(payoffs, tol=1e-20)
    assert game.status == mw.Status.STALLED
    assert check_proof(payoffs, game) < 1e-11


@pytest.mark.parametrize("size", [30, 400])
def test_stopping_early_leaves_true_bounds(size):
    payoffs = np.random.default_rng(5).random((size, size))
    seen = []
    whole = mw.solve_game(payoffs, callback=seen.append)
    assert seen == list(whole.history)
    assert all(now.lower <= whole.value <= now.upper for now in seen)
    late = mw.solve_game(payoffs, time_limit=0)
    stopped = mw.solve_game(payoffs, callback=lambda now: now.rounds >= seen[-2].rounds)
    assert (late.status, stopped.status) == (mw.Status.TIME_LIMIT, mw.Status.STOPPED)
    assert check_proof(payoffs, late) >= check_proof(payoffs, stopped) > 1e-8


def test_a_warm_start_saves_rounds():
    rng = np.random.default_rng(6)
    payoffs = rng.standard_normal((400, 400))
    cold = mw.solve_game(payoffs)
    assert mw.solve_game(payoffs, start=cold).rounds == 0
    nearby = payoffs + 1e-3 * rng.standard_normal(payoffs.shape)
    warm = mw.solve_game(nearby, start=(cold.row_strategy, cold.column_strategy))
    check_solved(nearby, warm)
    assert warm.rounds < cold.rounds / 3
    check_solved(payoffs, mw.solve_game(payoffs, start=np.eye(2, 400)))


def test_newton_steps_from_scratch_rescue_a_lost_path(monkeypatch):
    monkeypatch.setattr(
        default, "track_support", lambda _r, known, _p: known._replace(rows=known.rows[:9])
    )
    payoffs = np.random.default_rng(7).random((360, 360))
    check_solved(payoffs, mw.solve_game(payoffs))


@pytest.mark.usefixtures("route")
def test_self_play_alone_solves_a_game_too_large_to_factor(monkeypatch):
    monkeypatch.setattr(default, "MOST_FACTOR_CELLS", 0)
    payoffs = sparse.csr_array(KINDS["mostly zero"](np.random.default_rng(8), 30, 30))
    check_solved(payoffs.toarray(), mw.solve_game(payoffs))


def test_a_smooth_game_is_solved_on_samples(monkeypatch):
    monkeypatch.setattr(default, "_finish", lambda *_: pytest.fail("no Newton step is needed"))
    places = np.linspace(0, 1, 900)
    payoffs = np.exp(-200 * (places[:, None] - places) ** 2)
    check_solved(payoffs, mw.solve_game(payoffs))


def test_one_unguarded_target_does_not_swell_the_working_set(monkeypatch):
    shapes, central_path = [], tracking.central_path

    def watched(block, *others):
        shapes.append(block.shape)
        return central_path(block, *others)

    monkeypatch.setattr(tracking, "central_path", watched)
    monkeypatch.setattr(default, "pivot_on_samples", lambda *_: None)
    for seed in range(8):
        payoffs = (np.eye(1000) - 1) * np.random.default_rng(seed).uniform(1, 10, 1000)
        check_solved(payoffs, mw.solve_game(payoffs))
    assert np.max(shapes) < 200
