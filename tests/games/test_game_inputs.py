import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from game_checks import KINDS, check_proof, check_solved
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import multiweights as mw
from multiweights.games.payoffs import dense

FORMS = {
    "list": np.ndarray.tolist,
    "Fortran order": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "float32": lambda a: a.astype(np.float32),
    "int8": lambda a: a.astype(np.int8),
    "big-endian": lambda a: a.astype(">f8"),
    "csr": sparse.csr_array,
    "coo matrix": sparse.coo_matrix,
    "operator": aslinearoperator,
    "pandas": pd.DataFrame,
}


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_value(form):
    rng = np.random.default_rng(0)
    payoffs = rng.integers(-100, 101, (70, 80)) * (rng.random((70, 80)) < 0.2) * 1.0
    before = payoffs.copy()
    game = mw.solve_game(FORMS[form](payoffs))
    check_solved(payoffs, game)
    np.testing.assert_allclose(game.row_payoffs, payoffs @ game.column_strategy, atol=1e-12)
    np.testing.assert_allclose(game.column_payoffs, game.row_strategy @ payoffs, atol=1e-12)
    np.testing.assert_array_equal(payoffs, before)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("offset", "dtype"), [(1000, np.float32), (0, np.float32), (0, float)])
def test_a_large_memory_map_is_read_in_place_by_threads(
    order, offset, dtype, tmp_path, monkeypatch
):
    monkeypatch.setattr(dense, "_MOST_COPIED_CELLS", 0)
    monkeypatch.setattr(dense, "_CELLS_FOR_A_THREAD", 20_000)
    monkeypatch.setattr(dense, "_CELLS_AT_ONCE", 30_000)
    payoffs = offset + np.random.default_rng(1).random((350, 400), dtype)
    np.save(tmp_path / "game.npy", np.asarray(payoffs, order=order))
    check_solved(payoffs, mw.solve_game(np.load(tmp_path / "game.npy", mmap_mode="r")))


def test_a_banded_game_is_solved_without_a_dense_matrix():
    n = 50_000
    chances = np.random.default_rng(2).uniform(0.5, 1, n)
    game = mw.solve_game(sparse.diags_array(chances))
    assert game.lower <= 1 / (1 / chances).sum() <= game.upper <= game.lower + 1e-8


@pytest.mark.parametrize("order", "CF")
def test_a_mostly_constant_game_is_solved(order):
    payoffs = 0.3 - KINDS["mostly zero"](np.random.default_rng(3), 500, 400)
    check_solved(payoffs, mw.solve_game(np.asarray(payoffs, order=order)))


def test_repeated_sparse_entries_add_up_and_stay_as_they_were():
    payoffs = sparse.csr_array(([1.0, 2.0, 0.0, 1.0], [0, 0, 1, 1], [0, 3, 4]), (2, 2))
    assert mw.solve_game(payoffs, method="hedge").value == pytest.approx(0.75, abs=0.03)
    assert payoffs.data.tolist() == [1, 2, 0, 1]


NAMES = ["rock", "paper", "scissors", "nothing"]
COLUMNS = {"stone": [0, 1, -1, -1], "sheet": [-1, 0, 1, -1], "shears": [1, -1, 0, -1]}


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(COLUMNS, index=NAMES),
        pd.DataFrame({"name": NAMES} | COLUMNS),
        pl.DataFrame({"name": NAMES} | COLUMNS),
        pa.table({"name": NAMES} | COLUMNS),
    ],
)
def test_labels_carry_through(frame):
    game = mw.solve_game(frame)
    assert (game.row_labels, game.column_labels) == (tuple(NAMES), tuple(COLUMNS))
    table = game.table()
    assert type(table) is type(frame)
    assert np.asarray(table["strategy"]).tolist() == NAMES + list(COLUMNS)
    np.testing.assert_allclose(table["probability"], np.array([1, 1, 1, 0, 1, 1, 1]) / 3)
    np.testing.assert_allclose(table["payoff"], [0, 0, 0, -1, 0, 0, 0], atol=1e-12)


def with_value(shape, place, value, order="C"):
    payoffs = np.random.default_rng(4).random(shape).copy(order)
    payoffs[place] = value
    return payoffs


@pytest.mark.parametrize(
    ("payoffs", "message"),
    [
        ([[1, np.nan], [0, 1]], r"payoffs\[0, 1\] is nan"),
        ([[1, 0], [None, 1]], r"payoffs\[1, 0\] is nan"),
        (with_value((40, 40), (39, 17), -np.inf), r"payoffs\[39, 17\] is -inf"),
        (with_value((900, 700), (800, 3), np.nan), r"payoffs\[800, 3\] is nan"),
        (with_value((900, 700), (2, 650), np.inf, "F"), r"payoffs\[2, 650\] is inf"),
        (sparse.coo_array(([np.nan], ([700], [5])), (900, 900)), r"payoffs\[700, 5\] is nan"),
        (np.ma.masked_equal([[1.0, 9.0]], 9), r"payoffs\[0, 1\] is nan"),
        (pd.DataFrame({"b": [1, None]}, ["x", "y"], dtype="Int64"), "row 'y', column 'b'"),
        (pl.DataFrame({"name": ["x", "y"], "b": [1, None]}), "row 'y', column 'b'"),
        (pl.DataFrame({"a": [1, 2], "b": ["x", "y"]}), "column 'b' of payoffs holds String"),
        (pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), "column 'b' of payoffs holds String"),
        ([], "empty"),
        (np.empty((3, 0)), "empty"),
        (pd.DataFrame(), "empty"),
        ([1, 2], "2-dimensional"),
        ("game.csv", "read_game"),
        (np.zeros((2, 2, 2)), "solve_games"),
        ([[1, 2], [3]], r"payoffs\[1\] has length 1"),
        ([["a", "b"]], "real numbers"),
        ([[1j]], "real numbers"),
        (sparse.eye_array(3) * 1j, "real numbers"),
        (sparse.coo_array((10**12, 2)), "the limit is"),
        (min, "solve_oracle_game"),
        (LinearOperator((2, 2), matvec=lambda y: y), "needs an rmatvec"),
        (LinearOperator((2, 2), matvec=lambda y: y, rmatvec=lambda x: -x), "not the transpose"),
        (aslinearoperator(np.array([[1, np.nan]])), "is nan"),
    ],
)
def test_bad_payoffs_are_named(payoffs, message):
    with pytest.raises(mw.InputError, match=message):
        mw.solve_game(payoffs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tol": 0}, "tol must be above 0"),
        ({"time_limit": -1}, "time_limit"),
        ({"method": "hedg"}, "did you mean 'hedge'"),
        ({"method": "hedge", "max_entropy": True}, "need method='auto'"),
        ({"start": 3}, "pair of strategies"),
        ({"start": ([1, 0, 0], [1, 0])}, "row strategy must have 2 entries"),
        ({"start": ([1, 0], [2, -1])}, "at least 0"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(mw.InputError, match=message):
        mw.solve_game(np.eye(2), **options)


def game_of(stack, k):
    names = ["status", "value", "lower", "upper", "row_strategy", "column_strategy"]
    fields = {name: getattr(stack, name)[k] for name in names[1:]}
    return type("Game", (), fields | {"status": stack.status})


@pytest.mark.usefixtures("route")
def test_a_stack_is_solved_like_its_games():
    rng = np.random.default_rng(5)
    kinds = [kind for kind in KINDS if kind not in ("tournament", "diagonal")]
    payoffs = np.array([KINDS[kind](rng, 4, 6) for kind in kinds * 3])
    stack = mw.solve_games(payoffs)
    for k, game in enumerate(payoffs):
        check_solved(game, game_of(stack, k))
        alone = mw.solve_game(game)
        np.testing.assert_array_equal(stack.row_strategy[k], alone.row_strategy)
        np.testing.assert_array_equal(stack.column_payoffs[k], alone.column_payoffs)


def test_a_stack_is_the_same_on_any_number_of_threads():
    payoffs = np.random.default_rng(6).integers(-2, 3, (30_000, 5, 5))
    one, many = (mw.solve_games(payoffs, n_threads=n) for n in (1, 3))
    np.testing.assert_array_equal(one.column_strategy, many.column_strategy)
    upper = np.einsum("kij,kj->ki", payoffs, many.column_strategy).max(axis=1)
    lower = np.einsum("ki,kij->kj", many.row_strategy, payoffs).min(axis=1)
    assert (upper - lower).max() <= many.gap.max() < 1e-12


def test_a_stack_names_its_faults():
    with pytest.raises(mw.InputError, match=r"payoffs\[7, 1, 2\] is nan"):
        mw.solve_games(with_value((9, 3, 3), (7, 1, 2), np.nan))
    assert mw.solve_games(np.empty((0, 2, 3))).column_strategy.shape == (0, 3)
    payoffs = np.array([np.eye(3), np.ones((3, 3))])
    stack = mw.solve_games(payoffs, tol=1e-30)
    assert (stack.status, stack.solved.tolist()) == (mw.Status.STALLED, [False, True])
    assert check_proof(payoffs[0], game_of(stack, 0)) < 1e-12


def solve_seeded(seed):
    rng = np.random.default_rng(seed)
    stack = mw.solve_games(rng.random((5000, 5, 5)))
    return mw.solve_game(rng.random((360, 360))).value, stack.value.sum()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_a_forked_child_get_the_same_answers():
    expected = [solve_seeded(seed) for seed in range(2)]
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(solve_seeded, range(2))) == expected
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert child.map_async(solve_seeded, range(2)).get(60) == expected


@pytest.mark.parametrize("shape", [(6, 6), (42, 32), (90, 70)])
@pytest.mark.parametrize("method", ["auto", "hedge", "optimistic"])
def test_a_constant_operator_is_solved_at_once(shape, method):
    game = mw.solve_game(aslinearoperator(np.full(shape, 0.1)), method=method)
    assert (game.status, game.lower, game.upper, game.rounds) == ("optimal", 0.1, 0.1, 0)
