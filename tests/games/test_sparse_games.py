import numpy as np
import pytest
from game_checks import check_proof, check_solved, highs_value
from scipy import sparse

import multiweights as mw
from multiweights._core.solving import Monitor
from multiweights.games.dominance import undominated
from multiweights.games.elimination import Ordering
from multiweights.games.interior import central_path


def band(n, reach):
    return sparse.csr_array(1.0 * (abs(np.arange(n)[:, None] - np.arange(n)) <= reach))


def tree(rng, n):
    """A guard sees its own node and its neighbours."""
    children = np.arange(1, n)
    links = sparse.coo_array((np.ones(n - 1), (children, rng.integers(children))), (n, n))
    return sparse.csr_array(links + links.T + sparse.eye_array(n))


def remaining(payoffs):
    payoffs = sparse.csr_array(payoffs)
    return undominated(payoffs, payoffs.T.tocsr(), lambda: None)


@pytest.mark.parametrize("values", [[1], [-1], [1, 2], [-1, 1], [-2, -1, 1, 2]])
def test_what_dominance_leaves_solves_the_whole_game(values):
    rng, n_removed = np.random.default_rng(0), 0
    for _ in range(100):
        shape = rng.integers(1, 12, 2)
        payoffs = rng.choice(values, shape) * (rng.random(shape) < rng.random()) * 1.0
        rows, columns = remaining(payoffs)
        game = mw.solve_game(payoffs[rows][:, columns])
        floor = (game.row_strategy @ payoffs[rows]).min()
        assert (payoffs[:, columns] @ game.column_strategy).max() <= floor + 1e-9
        n_removed += shape.sum() - len(rows) - len(columns)
    assert n_removed > 200


def test_dominance_leaves_a_diagonal_of_a_band():
    payoffs = band(700, 3)
    rows, columns = remaining(payoffs)
    core = payoffs[rows][:, columns].toarray()
    np.testing.assert_array_equal(core[core.any(axis=1)], np.eye(100))


def test_a_shuffled_band_or_a_tree_has_a_sparse_factor():
    rng = np.random.default_rng(1)
    for payoffs in (band(2000, 2)[rng.permutation(2000)], tree(rng, 2000)):
        ordering = Ordering(payoffs, lambda: None)
        assert sorted(ordering.order) == list(range(2000))
        assert len(ordering.rows) + ordering.tail**2 < 10 * 2000


def test_the_time_limit_is_heard_while_the_factor_is_planned(monkeypatch):
    def slow_ordering(matrix, pause):
        monkeypatch.setattr(Monitor, "out_of_time", True)
        pause()
        pytest.fail("the ordering went on")

    monkeypatch.setattr("multiweights.games.payoffs.sparse.Ordering", slow_ordering)
    payoffs = sparse.diags_array(np.arange(1.0, 501))
    assert mw.solve_game(payoffs, time_limit=60).status == "time_limit"


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("kind", ["band", "tree", "grid", "tall", "wide"])
def test_structured_games_agree_with_highs(kind, is_weighted):
    rng = np.random.default_rng(2)
    payoffs = {
        "band": band(500, 4),
        "tree": tree(rng, 500),
        "grid": sparse.kron(band(22, 1), band(22, 1), "csr"),
        "tall": sparse.vstack([tree(rng, 300), band(300, 1)], "csr"),
        "wide": -sparse.hstack([tree(rng, 300), band(300, 1)], "csr"),
    }[kind]
    if is_weighted:
        payoffs.data *= rng.uniform(0.5, 1, payoffs.nnz)
    dense = payoffs.toarray()
    value = highs_value(dense)
    for form, offset in ((payoffs, 0), (dense + 7, 7)):
        game = mw.solve_game(form)
        check_solved(dense + offset, game)
        assert all(now.lower - 1e-7 <= value + offset <= now.upper + 1e-7 for now in game.history)
    check_proof(dense, mw.solve_game(payoffs, callback=lambda _: True))
    check_proof(dense, mw.solve_game(payoffs, time_limit=0))


def test_single_precision_never_spoils_the_last_digits():
    rng = np.random.default_rng(3)
    payoffs = sparse.random_array((600, 700), density=0.03, rng=rng) + sparse.eye_array(600, 700)
    payoffs = payoffs.power(6).toarray()
    point = next(p for p in central_path(payoffs, lambda: None) if p.products.sum() < 1e-10)
    assert (payoffs @ point.y).max() - (point.x @ payoffs).min() < 1e-9
