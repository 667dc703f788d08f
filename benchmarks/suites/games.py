"""Zero-sum games against HiGHS, QuantEcon's minmax and OR-Tools' PDLP."""

import math
from functools import partial

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import multiweights as mw
from benchmarks import game_families as families
from benchmarks.harness import (
    DATA,
    duration,
    extra_memory,
    geometric_mean,
    megabytes,
    print_header,
    print_row,
    ratio,
    timed,
)

SEED = 2718
#: HiGHS is stopped at this multiple of our time, and is then counted as if it had finished.
CAP = 80
LARGE = [
    (families.uniform, 1000),
    (families.gaussian, 2000),
    (families.near_low_rank, 1000),
    (families.ratings, 4000),
    (families.blotto, 2000),
    (families.search, 2000),
    (families.patrol, 4000),
    (families.random_sparse, 2000),
    (families.wide, 4000),
    (families.tall, 4000),
]


def make(family, n):
    return family(np.random.default_rng(SEED), n)


def relative_gap(payoffs, x, y):
    x, y = np.maximum(x, 0), np.maximum(y, 0)
    gap = (payoffs @ y).max() / y.sum() - (x @ payoffs).min() / x.sum()
    return float(gap / (payoffs.max() - payoffs.min()))


def ours(payoffs, tol=1e-8, **timing):
    seconds, game = timed(lambda: mw.solve_game(payoffs, tol=tol), **timing)
    assert relative_gap(payoffs, game.row_strategy, game.column_strategy) <= tol
    return seconds


def as_program(payoffs):
    """Minimise u with ``A y - u <= 0`` and ``sum(y) = 1``. Building it is not timed."""
    m, n = payoffs.shape
    scaled = sparse.csc_array(payoffs / (payoffs.max() - payoffs.min()))
    return {
        "c": np.append(np.zeros(n), 1.0),
        "A_ub": sparse.hstack([scaled, -np.ones((m, 1))], format="csc"),
        "b_ub": np.zeros(m),
        "A_eq": np.append(np.ones(n), 0.0)[None],
        "b_eq": np.ones(1),
        "bounds": np.array([(0, np.inf)] * n + [(-np.inf, np.inf)]),
    }


def highs(payoffs, cap, **timing):
    """The faster method's time and name. The second is stopped at the first one's time."""
    program, best = as_program(payoffs), (cap, "stopped")
    for method, name in (("highs-ipm", "interior point"), ("highs-ds", "simplex")):
        solve = partial(linprog, **program, method=method, options={"time_limit": best[0]})
        seconds, found = timed(solve, **timing)
        if found.status == 0:
            assert relative_gap(payoffs, -found.ineqlin.marginals, found.x[:-1]) < 1e-6
            best = min(best, (seconds, name))
    return best


def size(payoffs):
    return "{:,} x {:,}".format(*payoffs.shape)


def print_mean(ratios):
    print(f"\nGeometric mean {ratio(geometric_mean(ratios))}; worst {ratio(min(ratios))}.")


def large_games():
    print_header("Family", "Size", "Ours", "HiGHS", "Its faster method", "Ratio")
    ratios = []
    for family, n in LARGE:
        payoffs = make(family, n)
        seconds = ours(payoffs, repeats=3, budget=5.0)
        theirs, method = highs(payoffs, CAP * seconds, repeats=1)
        ratios.append(theirs / seconds)
        times = duration(seconds), duration(theirs)
        print_row(family.__name__, size(payoffs), *times, method, ratio(ratios[-1]))
    print_mean(ratios)


def real_games():
    from quantecon.optimize import minmax

    paths = sorted((DATA / "games").glob("*.npz"))
    if not paths:
        print("The reference matrices are absent.")
        return
    print_header("Game", "Size", "Ours", "minmax", "HiGHS", "Ratio")
    ratios, timing = [], {"repeats": 200, "budget": 0.05}
    minmax(np.eye(2), max_iter=5000)
    ours(np.eye(2))
    for path in paths:
        payoffs = np.ascontiguousarray(np.load(path)["A"])
        if max(payoffs.shape) >= 500:
            continue
        seconds, by_highs = ours(payoffs, **timing), highs(payoffs, 10.0, **timing)[0]
        by_minmax, (_, x, y) = timed(partial(minmax, payoffs, max_iter=5000), **timing)
        with np.errstate(all="ignore"):
            is_right = relative_gap(payoffs, x, y) < 1e-6
        ratios.append(min(by_highs, by_minmax if is_right else math.inf) / seconds)
        times = duration(seconds), duration(by_minmax) if is_right else "fails", duration(by_highs)
        print_row(path.stem, size(payoffs), *times, ratio(ratios[-1]))
    print_mean(ratios)


def stack_of_games():
    from quantecon.optimize import minmax

    stack = np.random.default_rng(SEED).random((100_000, 5, 5))
    minmax(stack[0])
    theirs, values = timed(lambda: [minmax(game)[0] for game in stack])
    print_header("100,000 games of 5 x 5", "Ours", "Loop over minmax", "Ratio")
    for title, n_threads in (("one thread", 1), ("all cores", None)):
        seconds, games = timed(partial(mw.solve_games, stack, n_threads=n_threads))
        assert np.allclose(games.value, values, rtol=0, atol=1e-8)
        print_row(title, duration(seconds), duration(theirs), ratio(theirs / seconds))


def pdlp(payoffs, tol, cap):
    """The time of the loosest of PDLP's own tolerances that gives the gap, and the gap."""
    from ortools.pdlp import solvers_pb2
    from ortools.pdlp.python import pdlp as solver

    parts, program = as_program(payoffs), solver.QuadraticProgram()
    program.objective_vector = parts["c"]
    program.constraint_matrix = sparse.csc_matrix(sparse.vstack([parts["A_ub"], parts["A_eq"]]))
    program.constraint_lower_bounds = np.append(parts["b_ub"] - np.inf, 1.0)
    program.constraint_upper_bounds = np.append(parts["b_ub"], 1.0)
    program.variable_lower_bounds, program.variable_upper_bounds = parts["bounds"].T
    settings = solvers_pb2.PrimalDualHybridGradientParams(num_threads=2)
    settings.termination_criteria.time_sec_limit = cap
    criteria = settings.termination_criteria.simple_optimality_criteria
    for own_tolerance in tol * np.array([3, 1, 0.3, 0.1]):
        criteria.eps_optimal_absolute, criteria.eps_optimal_relative = own_tolerance, 0.0
        seconds, found = timed(partial(solver.primal_dual_hybrid_gradient, program, settings), 1)
        gap = relative_gap(payoffs, -found.dual_solution[:-1], found.primal_solution[:-1])
        if gap <= tol or seconds >= cap:
            break
    return seconds, gap


def rough_answers():
    print_header("Family", "Size", "Ours to 1e-4", "PDLP", "Its gap", "Ratio")
    ratios = []
    for family, n in LARGE:
        payoffs = make(family, n if family in (families.patrol, families.wide) else 1000)
        seconds, (theirs, gap) = ours(payoffs, 1e-4, repeats=3), pdlp(payoffs, 1e-4, cap=5.0)
        ratios.append(theirs / seconds)
        times = duration(seconds), duration(theirs)
        print_row(family.__name__, size(payoffs), *times, f"{gap:.0e}", ratio(ratios[-1]))
    print_mean(ratios)


_HUGE = """
payoffs = np.random.default_rng(0).random((20_000, 20_000), np.float32)
game = mw.solve_game(payoffs, tol=1e-4)
x, y = game.row_strategy, game.column_strategy
upper = max((rows @ y).max() for rows in np.split(payoffs, 200))
lower = sum(part @ rows for part, rows in zip(np.split(x, 200), np.split(payoffs, 200))).min()
assert upper - lower <= 1e-4
print(f"Solved to 1e-4 in {game.seconds:.1f} s and {game.rounds} rounds.", file=sys.stderr)
"""


def huge_game():
    matrix_bytes = 4 * 20_000**2
    peak = extra_memory("import sys, numpy as np, multiweights as mw", _HUGE)
    print(
        f"A uniform float32 game of 20,000 x 20,000 takes {megabytes(matrix_bytes)}. Peak memory, "
        f"with the matrix, is {megabytes(peak)}: {peak / matrix_bytes:.2f} times as much."
    )


SECTIONS = [large_games, real_games, stack_of_games, rough_answers, huge_game]
