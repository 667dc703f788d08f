"""Packing and covering LPs to a certified 0.1%, against HiGHS and PDLP."""

import multiprocessing
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

import multiweights as mw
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
from multiweights.lp.positive.incumbent import Incumbent
from multiweights.lp.positive.inputs import as_pair
from multiweights.lp.positive.pair import COVER, PACKING

TOL = 1e-3


class Problem(NamedTuple):
    covering: bool
    A: Any
    b: np.ndarray
    c: np.ndarray
    x_max: np.ndarray


def generate(covering, m, n, *, weighted=False, bounded=False, seed=2024):
    """About 10 non-zeros a column, with log-normal degrees, row popularities and costs."""
    rng = np.random.default_rng([seed, covering, m, n])
    degrees = rng.lognormal(np.log(8), 0.7, n).round().clip(1, m).astype(int)
    popularity = rng.lognormal(0, 0.7, m)
    rows = np.r_[rng.choice(m, degrees.sum(), p=popularity / popularity.sum()), np.arange(m)]
    columns = np.r_[np.repeat(np.arange(n), degrees), rng.integers(n, size=m)]
    entries = np.ones(len(rows)), (rows.astype(np.int32), columns.astype(np.int32))
    A = sparse.csc_array(entries, shape=(m, n))
    A.data[:] = rng.uniform(0.1, 1, A.nnz) if weighted else 1
    c = A.sum(axis=0) * rng.lognormal(0, 0.4, n)
    if bounded:
        return Problem(covering, A, A.sum(axis=1) * rng.uniform(0.02, 0.2, m), c, np.ones(n))
    b = rng.uniform(1, 4, m) if weighted else np.ones(m)
    return Problem(covering, A, b, c, np.full(n, np.inf))


def solve(problem, **settings):
    return (mw.solve_covering if problem.covering else mw.solve_packing)(*problem[1:], **settings)


def check(problem, lp, tol=TOL):
    covering, A, b, c, x_max = problem
    sign = 1 if covering else -1
    excess = np.maximum(sign * (lp.dual @ A - c), 0)
    bound = b @ lp.dual - sign * x_max[excess > 0] @ excess[excess > 0]
    assert (sign * (A @ lp.x - b) >= 0).all()
    assert ((lp.x >= 0) & (lp.x <= x_max)).all()
    assert (lp.dual >= 0).all()
    assert 0 < max(c @ lp.x, bound) <= (1 + tol) * min(c @ lp.x, bound)


def row_limits(problem):
    infinite = np.full(len(problem.b), np.inf)
    return (problem.b, infinite) if problem.covering else (-infinite, problem.b)


def highs(problem, limit, solver):
    """The seconds to an optimum and its value, or None. The interior point skips crossover."""
    import highspy

    A, model, lp = problem.A.tocsc(), highspy.Highs(), highspy.HighsLp()
    lp.num_row_, lp.num_col_ = A.shape
    lp.col_cost_ = problem.c if problem.covering else -problem.c
    lp.col_lower_, lp.col_upper_ = np.zeros(A.shape[1]), problem.x_max
    lp.row_lower_, lp.row_upper_ = row_limits(problem)
    lp.a_matrix_.start_, lp.a_matrix_.index_, lp.a_matrix_.value_ = A.indptr, A.indices, A.data
    model.silent()
    model.passModel(lp)
    for option, value in {"solver": solver, "time_limit": limit, "run_crossover": "off"}.items():
        model.setOptionValue(option, value)
    began = perf_counter()
    model.run()
    seconds = perf_counter() - began
    if model.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    return seconds, abs(model.getObjectiveValue())


def pdlp(problem, limit):
    """The seconds that it ran, and the gap of its answer after our own repair."""
    from ortools.pdlp import solvers_pb2
    from ortools.pdlp.python import pdlp

    lp, settings = pdlp.QuadraticProgram(), solvers_pb2.PrimalDualHybridGradientParams()
    lp.constraint_matrix = sparse.csc_matrix(problem.A)
    lp.objective_vector = problem.c if problem.covering else -problem.c
    lp.constraint_lower_bounds, lp.constraint_upper_bounds = row_limits(problem)
    lp.variable_lower_bounds, lp.variable_upper_bounds = np.zeros(len(problem.c)), problem.x_max
    settings.num_threads, settings.termination_criteria.time_sec_limit = 2, limit
    began = perf_counter()
    result = pdlp.primal_dual_hybrid_gradient(lp, settings)
    seconds = perf_counter() - began
    primal, dual = result.primal_solution.clip(0, problem.x_max), np.abs(result.dual_solution)
    x, y = (primal, dual) if problem.covering else (dual, primal)
    pair = as_pair(*problem[1:], COVER if problem.covering else PACKING, n_threads=1)
    best = Incumbent(pair)
    best.offer_cover(x, pair.cover.loads_on(pair.packing, x))
    best.offer_packing(y, pair.packing.loads_on(pair.cover, y), x)
    best.polish()
    return seconds, best.gap


def apart(peer, problem, limit, *arguments):
    """Run a peer in its own process: their libraries clash, and they overrun their limits."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            run = pool.apply_async(peer, (problem, limit, *arguments))
            return run.get(limit + 0.6 + problem.A.nnz * 4e-7)
        except multiprocessing.TimeoutError:
            return None


def time_highs(problem, lp, limit, solver):
    seconds, optimum = apart(highs, problem, limit, solver) or (None, None)
    assert optimum is None or lp.lower * (1 - 1e-6) <= optimum <= lp.upper * (1 + 1e-6)
    return seconds


def time_pdlp(problem, lp, limit):
    """Step its time limit by factors of 1.4, and take the middle of the step where it succeeds."""
    allowed, too_little, enough = limit / 1.4**3, None, None
    while allowed <= 1.01 * limit and not (too_little and enough):
        seconds, gap = apart(pdlp, problem, allowed) or (allowed, np.inf)
        if gap <= TOL:
            enough, allowed = seconds, min(allowed, seconds) / 1.4
        else:
            too_little, allowed = allowed, allowed * 1.4
    return enough and geometric_mean([too_little, enough])


PEERS = {
    "simplex": partial(time_highs, solver="simplex"),
    "interior point": partial(time_highs, solver="ipm"),
    "PDLP": time_pdlp,
}


def race(problem, lp, limit):
    """Each peer's seconds, or None where it was stopped at the limit or at the best so far."""
    times = {}
    # The likely winner goes first, which keeps the others short.
    for name in sorted(PEERS, reverse=problem.A.nnz < 900_000):
        times[name] = PEERS[name](problem, lp, limit)
        limit = min(limit, times[name] or limit)
    return times, limit


def compare(problems, most):
    """Print a row for each problem. No peer runs for more than ``most`` times our own time."""
    print_header("Problem", "Rows x columns", "Non-zeros", "Ours", *PEERS, "Ratio")
    ratios = []
    for name, problem in problems:
        solve(problem, max_rounds=20)
        ours, lp = timed(lambda problem=problem: solve(problem), budget=1.0)
        check(problem, lp)
        times, best = race(problem, lp, most * ours)
        ratios.append(best / ours)
        cells = [duration(times[peer]) if times[peer] else "stopped" for peer in PEERS]
        shown = ratio(ratios[-1]) if best < most * ours else f"over {most}x"
        shape = "{:,} x {:,}".format(*problem.A.shape)
        print_row(name, shape, f"{problem.A.nnz:,}", duration(ours), *cells, shown)
    print(f"\nGeometric mean: {ratio(geometric_mean(ratios))}")


def from_files(*names):
    if not (DATA / "lp").exists():
        print(f"Skipped: {DATA / 'lp'} is absent.")
        return
    models = {name: mw.read_lp(DATA / "lp" / f"{name}.txt.gz") for name in names}
    compare([(name, Problem(True, m.A, m.b, m.c, m.x_max)) for name, m in models.items()], 300)


def rail():
    from_files("rail507", "rail516", "rail582")


def scpnr():
    from_files("scpnre1", "scpnrf1", "scpnrg1", "scpnrh1")


def generated_1e6():
    problems = {
        "set cover": generate(True, 2_000, 100_000),
        "set packing": generate(False, 2_000, 100_000),
        "covering, weighted": generate(True, 20_000, 100_000, weighted=True),
        "packing, weighted": generate(False, 20_000, 100_000, weighted=True),
        "covering, x <= 1": generate(True, 5_000, 100_000, weighted=True, bounded=True),
        "packing, x <= 1": generate(False, 5_000, 100_000, weighted=True, bounded=True),
    }
    compare(problems.items(), 40)


def generated_3e6():
    compare([("set packing", generate(False, 5_000, 300_000))], 35)


def generated_1e7():
    compare([("set cover", generate(True, 10_000, 1_000_000))], 15)


def dense():
    rng = np.random.default_rng(2024)
    weights = rng.random((30, 20_000))
    profits = weights.mean(axis=0) + 0.3 * rng.random(20_000)
    data = {
        "covering": (
            True,
            rng.random((400, 800)),
            np.ones(400),
            np.ones(800),
            np.full(800, np.inf),
        ),
        "knapsack": (False, weights, weights.sum(axis=1) / 4, profits, np.ones(20_000)),
    }
    compare([(k, Problem(v[0], sparse.csc_array(v[1]), *v[2:])) for k, v in data.items()], 40)


def memory():
    print_header("Problem", "Matrix", "Added by the solve", "Total / matrix")
    problems = {
        "set cover, 10,000 x 1,000,000": generate(True, 10_000, 1_000_000),
        "packing, x <= 1, 15,000 x 300,000": generate(
            False, 15_000, 300_000, weighted=True, bounded=True
        ),
        "covering, 300,000 x 300,000": generate(True, 300_000, 300_000, weighted=True),
    }
    for name, (covering, A, *vectors) in problems.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "problem.npz")
            np.savez(path, A.data, A.indices, A.indptr, *vectors)
            setup = (
                "import numpy as np; from scipy import sparse\n"
                "from benchmarks.suites.lp import Problem, generate, solve\n"
                f"solve(generate({covering}, 50, 200, bounded=True))\n"
                f"parts = list(np.load({str(path)!r}).values())\n"
                f"A = sparse.csc_array(tuple(parts[:3]), {A.shape})"
            )
            added = extra_memory(setup, f"solve(Problem({covering}, A, *parts[3:]))")
        size = A.data.nbytes + A.indices.nbytes + A.indptr.nbytes
        print_row(name, megabytes(size), megabytes(added), f"{1 + added / size:.2f}")


SECTIONS = [rail, scpnr, generated_1e6, generated_3e6, generated_1e7, dense, memory]
