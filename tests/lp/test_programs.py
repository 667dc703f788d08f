"""solve_covering and solve_packing."""

import itertools
import json
import math
import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

import multiweights as mw

from support import shared_data

SOLVERS = {"covering": mw.solve_covering, "packing": mw.solve_packing}
INSTANCES = [
    *("scp41", "scp51", "scpa1", "scpd1", "scpnre1", "scpnrf1", "scpnrg1", "scpnrh1", "scpcyc08"),
    *("rail507", "rail516", "rail582", "ramos3", "mknapcb1", "mknapcb9", "mod008", "seymour"),
    "stein45",
]
either_kind = pytest.mark.parametrize("kind", SOLVERS)


def optimum(kind, A, b, c, x_max):
    sign = 1 if kind == "covering" else -1
    bounds = np.c_[np.zeros(len(c)), x_max]
    found = linprog(sign * c, -sign * A, -sign * b, bounds=bounds, options={"presolve": False})
    return sign * found.fun if found.success else math.inf


def awkward(seed):
    """Small problems with zeros everywhere, uneven scales and all sorts of bounds."""
    rng = np.random.default_rng(seed)
    m, n = rng.integers(1, rng.choice([4, 12, 50]), 2)
    zeros, spread = rng.choice([0, 0, 0.2]), rng.choice([0, 0.5, 2])
    A = rng.lognormal(0, spread, (m, n)) * (rng.random((m, n)) < rng.choice([0.2, 0.5, 1]))
    b, c, x_max = (rng.lognormal(0, spread, k) * (rng.random(k) >= zeros) for k in (m, n, n))
    if rng.random() < 0.7:
        b = (A @ x_max) * rng.uniform(0, 0.99, m) * (b > 0)
    x_max[rng.random(n) < rng.choice([0, 0.3, 1])] = np.inf
    return A, b, c, x_max


def uneven(seed, m=60, n=400, density=0.08):
    rng = np.random.default_rng(seed)
    A = sparse.random_array((m, n), density=density, rng=rng, format="csr")
    A += sparse.csr_array((np.ones(n), (np.arange(n) % m, np.arange(n))))
    return A, rng.uniform(1, 2, m), A.sum(axis=0) * rng.lognormal(0, 0.3, n)


@pytest.mark.parametrize("name", INSTANCES)
def test_reference_instances(name, recheck):
    known = json.loads(shared_data("lp/values.json").read_text())[name]
    model = mw.read_lp(shared_data(f"lp/{known['file']}"))
    assert (*model.A.shape, model.A.nnz) == (known["rows"], known["cols"], known["nnz"])
    assert known["kind"].startswith(model.kind)
    for settings in ({}, {"tol": 1e-4}, {"time_limit": 0}, {"time_limit": 1e-3}, {"max_rounds": 9}):
        lp = model.solve(**settings)
        recheck(model.kind, lp, model.A, model.b, model.c, model.x_max)
        for bounds in (lp, *lp.history):
            assert bounds.lower * (1 - 1e-9) <= known["optimum"] <= bounds.upper * (1 + 1e-9)
        if settings.keys() <= {"tol"}:
            assert lp.status == mw.Status.OPTIMAL
            assert lp.upper / lp.lower - 1 <= settings.get("tol", 1e-3)


@either_kind
def test_awkward_problems_against_highs(kind, recheck):
    statuses = set()
    for seed in range(250):
        data = awkward(seed)
        lp, best = SOLVERS[kind](*data, tol=1e-5), optimum(kind, *data)
        statuses.add(lp.status)
        assert lp.lower * (1 - 1e-6) <= best <= lp.upper * (1 + 1e-6), seed
        if best < math.inf:
            assert lp.upper <= lp.lower * (1 + 1e-5), seed
            recheck(kind, lp, *data)
            recheck(kind, SOLVERS[kind](*data, max_rounds=3), *data)
    assert statuses == {"optimal", "infeasible" if kind == "covering" else "unbounded"}


@either_kind
@pytest.mark.parametrize("x_max", [np.inf, 0.3, 1e18])
def test_scaling_rows_and_columns_changes_nothing(kind, x_max, recheck):
    A, b, c = uneven(1)
    plain, rng = SOLVERS[kind](A, b, c, x_max), np.random.default_rng(0)
    assert plain.status == mw.Status.OPTIMAL
    # Powers of 4 scale without rounding, square roots included, so every round is the same.
    for base in (4.0, 10.0):
        rows, columns = (base ** rng.integers(-15, 16, k) for k in A.shape)
        data = A * rows[:, None] * columns, b * rows, c * columns, x_max / columns
        scaled = SOLVERS[kind](*data)
        recheck(kind, scaled, *data)
        assert scaled.rounds == plain.rounds
        np.testing.assert_allclose(scaled.x * columns, plain.x, rtol=1e-6, atol=1e-9)
        np.testing.assert_allclose(scaled.dual * rows, plain.dual, rtol=1e-6, atol=1e-9)


@either_kind
def test_every_form_of_matrix_gives_one_answer_and_is_left_alone(kind):
    A, b, c = uneven(2)
    A.data = np.ceil(4 * A.data)
    expected, entries = SOLVERS[kind](A, b, c), A.tocoo()
    doubled = (np.repeat(A.data / 2, 2), np.repeat(A.indices, 2), 2 * A.indptr)
    with_zeros = (np.c_[A.data, 0 * A.data].ravel(), *doubled[1:])
    wide = A.copy()
    wide.indices, wide.indptr = A.indices.astype(np.int64), A.indptr.astype(np.int64)
    dense = A.toarray()
    for form in (
        *(dense, dense.tolist(), np.asfortranarray(dense), dense.astype(np.uint8)),
        *(entries, A.tocsc(), A.tolil(), sparse.csr_matrix(A, dtype=np.float32), wide),
        *(sparse.csr_array(parts, shape=A.shape) for parts in (doubled, with_zeros)),
    ):
        before = form.data.copy() if getattr(form, "format", "") == "csr" else None
        np.testing.assert_array_equal(SOLVERS[kind](form, b, c).x, expected.x)
        assert before is None or np.array_equal(form.data, before)


def test_one_row_is_solved_directly():
    knapsack = mw.solve_packing([[6, 5, 4, 0]], [10], [9, 6, 4, 1], x_max=1)
    cover = mw.solve_covering([[6, 5, 4]], [10], [9, 6, 4], x_max=1)
    unbounded = mw.solve_packing([[2, 4]], [8], [3, 7])
    for lp, x, value in (
        (knapsack, [1, 0.8, 0, 1], 14.8),
        (cover, [1 / 6, 1, 1], 11.5),
        (unbounded, [0, 2], 14),
    ):
        assert (lp.status, lp.rounds) == ("optimal", 0)
        assert lp.x == pytest.approx(x)
        assert (lp.lower, lp.upper) == pytest.approx((value, value), rel=1e-12)


def test_zero_column_with_profit_is_unbounded_unless_capped():
    lp = mw.solve_packing([[1, 0, 0], [2, 0, 0]], c=[1, 0, 5])
    assert (lp.status, lp.column, lp.upper) == ("unbounded", 2, math.inf)
    assert "column 2" in lp.message
    assert mw.solve_packing([[1, 0, 0], [2, 0, 0]], c=[1, 0, 5], x_max=3).x[2] == 3


def test_zero_capacity_fixes_its_variables_at_zero(recheck):
    data = np.array([[1, 1, 0], [0, 1, 1]]), [0, 2], [5, 5, 1]
    lp = mw.solve_packing(*data)
    recheck("packing", lp, *data)
    assert lp.x[:2].tolist() == [0, 0]
    assert lp.value == pytest.approx(2)


@pytest.mark.parametrize(("A", "x_max"), [([[1, 1], [0, 0]], None), ([[1, 1], [0.5, 0.4]], 1)])
def test_infeasible_row_is_named(A, x_max):
    lp = mw.solve_covering(A, x_max=x_max)
    assert (lp.status, lp.row, lp.dual.tolist(), lp.lower) == ("infeasible", 1, [0, 1], math.inf)
    assert "row 1" in lp.message


def test_free_columns_and_rows_that_need_everything(recheck):
    A = np.array([[3, 1, 0, 0], [0, 1e-6, 1e3, 0], [0, 0, 1, 1]])
    data = A, [1, 1e3 + 1e-6, 1.5], [0, 2, 3, 4], 1
    lp = mw.solve_covering(*data, tol=1e-4)
    assert (lp.status, lp.rounds < 100) == ("optimal", True)
    assert lp.x[1:] == pytest.approx([1, 1, 0.5], rel=1e-3)
    free = mw.solve_covering(A, 1, 0)
    recheck("covering", free, A, 1, 0)
    assert (free.status, free.upper) == ("optimal", 0)


@pytest.mark.parametrize("speck", [1e-14, 1e-22])
def test_specks_in_rows_that_need_everything_leave_the_bound_alone(speck):
    lp = mw.solve_covering([[1, speck], [speck, 1]], c=[0.3, 0.7], x_max=1)
    assert (lp.status, lp.lower, lp.upper) == ("optimal", pytest.approx(1), pytest.approx(1))
    lp = mw.solve_covering([[1, speck]], c=[0.3, 0.7], x_max=1)
    assert (lp.status, lp.lower, lp.upper) == ("optimal", pytest.approx(0.3), pytest.approx(0.3))


@either_kind
@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 3)])
def test_problems_with_nothing_in_them(kind, shape):
    lp = SOLVERS[kind](np.zeros(shape), 0, 0)
    assert (lp.status, lp.lower, lp.upper) == ("optimal", 0, 0)
    assert (len(lp.dual), len(lp.x)) == shape


@pytest.mark.parametrize("seed", [80, 262, 443])
def test_working_sets_settle_in_a_degenerate_packing(seed):
    rng = np.random.default_rng(seed)
    links = sparse.random_array((200, 200), density=0.015, rng=rng)
    lp = mw.solve_packing(links + links.T, 1, rng.random(200), 1, max_rounds=3000)
    assert lp.status == "optimal"


def test_items_at_their_caps_cannot_strand_a_constraint():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        A = rng.integers(0, 4, (15, 80)) * (rng.random((15, 80)) < 0.3)
        x_max = rng.lognormal(0, 2, 80)
        b = A @ x_max * rng.choice([0.9, 0.95, 1], 15)
        lp = mw.solve_packing(A, b, rng.lognormal(0, 1, 80), x_max, tol=1e-5, max_rounds=20_000)
        assert lp.status == mw.Status.OPTIMAL, seed


@either_kind
@pytest.mark.parametrize(("spread", "tol"), [(1.0, 1e-3), (0.01, 1e-4), (0.0, 1e-6)])
def test_dense_matrices_take_long_steps(kind, spread, tol, recheck):
    A = 1 - spread * np.random.default_rng(0).random((200, 200))
    lp = SOLVERS[kind](A, tol=tol, max_rounds=2_000 if spread < 1 else 1_000)
    assert lp.status == mw.Status.OPTIMAL
    recheck(kind, lp, A, 1, 1)


@either_kind
def test_stopping_early(kind, recheck):
    data, seen = uneven(3), []
    stops = {
        "stopped": {"callback": lambda progress: seen.append(progress) or len(seen) == 2},
        "time_limit": {"time_limit": 0},
        "round_limit": {"max_rounds": 25},
        "stalled": {"tol": 1e-17},
    }
    for status, settings in stops.items():
        lp = SOLVERS[kind](*data, **settings)
        assert lp.status == status
        recheck(kind, lp, *data)
    assert seen[0].lower <= seen[1].lower <= seen[1].upper <= seen[0].upper


@either_kind
def test_textbook_method_keeps_to_its_round_count(kind, recheck):
    for seed in range(40):
        A, b, c, x_max = awkward(seed)
        x_max = x_max if kind == "packing" else np.full(len(c), np.inf)
        lp, best = (
            SOLVERS[kind](A, b, c, x_max, tol=0.25, method="textbook"),
            optimum(kind, A, b, c, x_max),
        )
        if best < math.inf:
            k = len(c) if kind == "covering" else len(b) + np.isfinite(x_max).sum()
            assert lp.status == mw.Status.OPTIMAL
            assert lp.rounds <= max(1, k * math.ceil(math.log(k) / 0.1**2))
            assert lp.lower * (1 - 1e-7) <= best <= lp.upper * (1 + 1e-7)
            recheck(kind, lp, A, b, c, x_max)


def test_rounding_gives_a_minimal_whole_cover_near_the_best():
    excesses = []
    for seed in range(24):
        rng = np.random.default_rng(seed)
        A = (rng.random((20, 40)) < 0.25) * rng.integers(1, 2 + seed % 3, (20, 40))
        b, c = np.minimum(1 + seed % 2 * 2, A.sum(axis=1)), rng.integers(seed % 4 > 0, 20, 40)
        x_max = [np.inf, 1, 2.5][seed // 8]
        lp = mw.solve_covering(A, b, c, x_max, rounding=True)
        x, slack = lp.whole.x, A @ lp.whole.x - b
        assert (x == x.round()).all()
        assert (x <= x_max).all()
        assert (slack >= 0).all()
        assert (slack[:, None] < A[:, x > 0]).any(axis=0).all()
        best = milp(
            c, constraints=LinearConstraint(A, b), integrality=1, bounds=Bounds(0, np.floor(x_max))
        ).fun
        assert lp.whole.lower == lp.lower <= best + 1e-6 <= lp.whole.value + 2e-6
        assert lp.whole.relative_gap == pytest.approx(c @ x / lp.lower - 1)
        excesses.append(lp.whole.value / best - 1)
    assert np.mean(excesses) < 0.1


@pytest.mark.parametrize(
    ("A", "b", "x_max", "x"),
    [
        ([[0.2]], 1, None, [5]),
        ([[0.1, 0], [0, 0.1]], 1, None, [10, 10]),
        ([[0.3]], 3, None, [10]),
        ([[0.3]], 0.9, None, [4]),  # 0.3 * 3 < 0.9
        ([[0.3, 0.7, 0.01]], 1, 1, [1, 1, 0]),
        ([[0.7, 0.2, 0.1, 0.01]], 1, 1, [1, 1, 1, 1]),
        ([[1, 1], [1, 0]], [1e-20, 0], None, [1, 0]),
    ],
)
def test_rounding_decimals_buys_just_enough(A, b, x_max, x):
    c = 1 + np.arange(len(x))
    assert mw.solve_covering(A, b, c, x_max, rounding=True).whole.x.tolist() == x


def covers_in_every_order(A, x, b):
    return all(
        np.cumsum([0, *order])[-1] >= demand
        for terms, demand in zip(A * x, b, strict=True)
        for order in itertools.permutations(terms[terms > 0])
    )


def test_whole_covers_of_decimals_are_feasible_and_minimal():
    for seed in range(150):
        rng = np.random.default_rng(seed)
        A, b = rng.integers(1, 10, (3, 5)) / 10, rng.integers(1, 12, 3) / 10
        x = mw.solve_covering(A, b, rng.integers(1, 5, 5), 2, rounding=True).whole.x
        assert covers_in_every_order(A, x, b), seed
        assert (A @ x >= b).all(), seed
        assert not any(covers_in_every_order(A, x - unit, b) for unit in np.eye(5)[x > 0]), seed


def test_an_optimum_of_zero_is_reached(recheck):
    lp = mw.solve_covering([[1, 1], [1, 1]], 0.5, [0, 1], 0.5)
    assert (lp.status, lp.upper, lp.x.tolist()) == ("optimal", 0, [0.5, 0])
    for seed in range(100):
        rng = np.random.default_rng(seed)
        n_free, steps = rng.integers(1, 20), [8, 10][seed % 2]
        A, x_max = (rng.integers(1, 10, shape) / steps for shape in ((4, n_free + 2), n_free + 2))
        c = (np.arange(n_free + 2) >= n_free) * 1.0
        data = A, A @ (x_max * (c == 0)), c, x_max
        lp = mw.solve_covering(*data)
        assert lp.status == mw.Status.OPTIMAL, seed
        assert lp.upper <= (0 if steps == 8 or n_free == 1 else 1e-11), seed
        recheck("covering", lp, *data)


@pytest.mark.parametrize("time_limit", [None, 0])
def test_rounding_a_crew_schedule(time_limit):
    model = mw.read_lp(shared_data("lp/rail516.txt.gz"))
    whole = model.solve(rounding=True, time_limit=time_limit).whole
    assert (model.A @ whole.x >= 1).all()
    assert set(whole.x) == {0, 1}
    assert time_limit == 0 or whole.relative_gap < 0.02


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"A": [[1, 2], [-3, 4]]}, r"A\[1, 0\] is -3"),
        ({"A": sparse.csc_array([[1, np.nan], [3, 4]])}, r"A\[0, 1\] is nan"),
        ({"A": [[1, 2], [3, np.inf]]}, r"A\[1, 1\] is inf"),
        ({"A": [1, 2]}, "2-dimensional"),
        ({"A": sparse.csr_array([[1j, 1], [1, 1]])}, "real numbers"),
        ({"A": sparse.csr_array(([1.0], [7], [0, 1, 1]), shape=(2, 2))}, "not a sound"),
        ({"A": [[1e-320, 0], [0, 1]]}, "overflow"),
        ({"b": [1, 2, 3]}, "b must have 2 entries"),
        ({"b": [1, -1]}, r"b\[1\] is -1"),
        ({"c": [np.inf, 1]}, r"c\[0\] is inf"),
        ({"c": "cheap"}, "c must be"),
        ({"x_max": np.nan}, "x_max is nan"),
        ({"tol": 0}, "tol must be above 0"),
        ({"method": "simplex"}, "unknown method"),
        ({"method": "textbook", "x_max": 1}, "not for covering"),
        ({"x_max": 0.9, "rounding": True}, "no whole numbers within x_max cover row 0"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(mw.InputError, match=message):
        mw.solve_covering(**{"A": [[1, 2], [3, 4]]} | arguments)


@either_kind
def test_memory_stays_under_four_times_the_matrix(kind):
    A, b, c = uneven(4, 1_000, 20_000, 0.01)
    SOLVERS[kind](*uneven(0), 1)
    tracemalloc.start()
    SOLVERS[kind](A, 10 * b, c, 1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * 12 * A.nnz


@either_kind
def test_a_second_thread_changes_nothing(kind):
    data = uneven(5, 500, 13_000, 0.1)
    one, two = (SOLVERS[kind](*data, tol=0.01, n_threads=n) for n in (1, 2))
    assert (one.status, one.lower, one.upper) == ("optimal", two.lower, two.upper)
    np.testing.assert_array_equal(one.x, two.x)


def test_a_packing_stopped_at_once_is_filled_greedily():
    A, b, c = uneven(6)
    assert mw.solve_packing(A, b, c, time_limit=0).value > 0.3 * mw.solve_packing(A, b, c).value


def _value(seed):
    return mw.solve_covering(*uneven(seed)).value


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_a_forked_child():
    expected = [_value(seed) for seed in range(4)]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(_value, range(4))) == expected
    context = multiprocessing.get_context("fork")
    queue = context.SimpleQueue()
    child = context.Process(target=lambda: queue.put(_value(0)))
    child.start()
    child.join(30)
    assert child.exitcode == 0
    assert queue.get() == expected[0]
