"""Every public feature through each of its interfaces, as a job that grows with one size.

A feature is ``prepare(size) -> work``. Only the work is timed.
"""

import contextlib
import io
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

import multiweights as mw
from multiweights import cli

FEATURES = {}
rng = np.random.default_rng(20270102)


def feature(title, usual, **variants):
    """Register a feature, once for each variant. Its title names what the size counts."""

    def register(prepare):
        for name, variant in variants.items() or [("", None)]:
            label = title.format(name.replace("_", " "))
            FEATURES[label] = usual, (lambda n, v=variant: prepare(n, v)) if variants else prepare

    return register


def command(*words):
    def work():
        with contextlib.redirect_stdout(io.StringIO()):
            assert cli.run(words) == 0

    return work


def each(step, *columns):
    return lambda: all(step(*row) is None for row in zip(*columns, strict=True))


@feature("Learner, {}: rounds", 10_000, stream={}, capped={"constraint": mw.Capped(0.2)})
def _(n, options):
    return each(mw.Learner(mw.Hedge(0.1), 10, **options).update, rng.random((n, 10)))


@feature("Learner, sleeping experts: rounds", 10_000)
def _(n):
    awake = (rng.random((n, 10)) < 0.7) | np.eye(1, 10, dtype=bool)
    return each(mw.Learner("adahedge", 10).update, rng.random((n, 10)), awake)


@feature("Posterior, stream: rounds", 10_000)
def _(n):
    return each(mw.Posterior(10).update, np.log(rng.random((n, 10))))


@feature("replay, {}: rounds", 100_000, plain={}, floor={"constraint": mw.Floor(0.01)})
def _(n, options):
    losses = rng.random((n, 10))
    return lambda: mw.replay(mw.Hedge(0.1), losses, **options)


@feature("replay, polytope: rounds", 100)
def _(n):
    losses = rng.random((n, 10)) + np.arange(10) / 10
    polytope = mw.Polytope(np.eye(3, 10), [0.12] * 3)
    return lambda: mw.replay(mw.Hedge(0.1), losses, constraint=polytope)


@feature("replay_switching: rounds", 100_000)
def _(n):
    losses = rng.random((n, 10))
    return lambda: mw.replay_switching(mw.FixedShare(1.0), losses, 10)


@feature(
    "{}, batch: rounds", 100_000, WeightedMajority=mw.WeightedMajority, Aggregating=mw.Aggregating
)
def _(n, kind):
    votes = rng.random((n, 11)) < 0.5
    return lambda: kind(10).update_many(votes[:, 1:], votes[:, 0])


@feature(
    "{}, stream: rounds", 2000, WeightedMajority=mw.WeightedMajority, Aggregating=mw.Aggregating
)
def _(n, kind):
    return each(
        kind(10).update, 1.0 * (rng.random((n, 10)) < 0.5), rng.integers(2, size=n).tolist()
    )


@feature("Exp3IX.simulate: rounds", 100_000)
def _(n):
    losses = rng.random((n, 10))
    return lambda: mw.Exp3IX(10, n).simulate(losses)


@feature("Thresholds: rounds", 5000)
def _(n):
    return each(mw.Thresholds().update, rng.random(n).tolist(), rng.random(n) < 0.5)


@feature("Exp3IX, stream: rounds", 10_000)
def _(n):
    bandit = mw.Exp3IX(10, 100 * n)
    return each(lambda loss: bandit.update(bandit.choose(), loss), rng.random(n).tolist())


@feature(
    "{}, 100 rounds: hypotheses",
    10_000,
    Halving=mw.Halving,
    KnownInputs=lambda table: mw.KnownInputs(table, learning_rate=1),
)
def _(n, kind):
    table = rng.random((n, 100)) < 0.5
    return lambda: each(kind(table).update, range(100), table[0])()


@feature("labellings and StandardOptimal: cells", 100_000)
def _(n):
    inputs = rng.random(round(n**0.5))

    def work():
        learner = mw.StandardOptimal(mw.labellings(inputs, "thresholds"))
        return each(learner.update, range(len(inputs)), inputs > 0.4)()

    return work


@feature("check_rule: rounds", 200)
def _(n):
    return lambda: mw.check_rule("hedge", n_rounds=n)


def forecasts(n, n_series=1):
    y = rng.normal(size=n)
    table = pl.DataFrame(y[:, None] + rng.normal(0, rng.uniform(0.5, 2, 10), (n, 10)))
    table = table.with_columns(y=y, ds=pl.int_range(n) // n_series)
    return table.with_columns(unique_id=pl.int_range(n) % n_series) if n_series > 1 else table


@feature(
    "combine, {}: rows",
    100_000,
    polars=lambda table: lambda: mw.combine(table),
    pandas=lambda table: lambda frame=table.to_pandas(): mw.combine(frame),  # noqa: B008
    Arrow=lambda table: lambda frame=table.to_arrow(): mw.combine(frame),  # noqa: B008
    delayed=lambda table: lambda: mw.combine(table, delay=24),
    weights=lambda table: lambda: mw.combine(table).weights,
    summary=lambda table: lambda: mw.combine(table).summary,
    report=lambda table: lambda: mw.combine(table).report("report.html"),
)
def _(n, work):
    return work(forecasts(n))


@feature("combine, quantiles and summary: rows", 10_000)
def _(n):
    table = forecasts(n)
    return lambda: mw.combine(table, quantiles=[0.1, 0.5, 0.9]).summary


@feature("combine, classes and summary: rows", 10_000)
def _(n):
    chances = rng.dirichlet(np.ones(3), (n, 5)).reshape(n, 15)
    table = pl.DataFrame(chances, [f"m{m}_{c}" for m in range(5) for c in "abc"])
    table = table.with_columns(y=rng.choice(list("abc"), n))
    return lambda: mw.combine(table, classes=list("abc")).summary


@feature("combine, panel of 50 times, {}: rows", 100_000, one_horizon=1, five_horizons=5)
def _(n, n_horizons):
    table = forecasts(n // n_horizons, max(2, n // 50 // n_horizons))
    table = pl.concat(table.with_columns(cutoff=pl.col("ds") - h - 1) for h in range(n_horizons))
    return lambda: mw.combine(table)


@feature("Combiner, live, {}: rounds", 10_000, one_series=[None], a_panel=range(100))
def _(n, names):
    rows = forecasts(n).select("^column.*$").to_dicts()

    def work():
        live = mw.Combiner()
        for number, row in enumerate(rows):
            key, series = number // len(names), names[number % len(names)]
            live.observe(key, live.predict(row, key, series=series) + 0.1, series=series)

    return work


@feature("Combiner, load, update and save: series", 10_000)
def _(n):
    table = forecasts(12 * n, n)
    mw.combine(table[:-n]).combiner.save("before")
    return lambda: mw.Combiner.load("before").update(table[-n:]).combiner.save("after")


@feature("multiweights combine: rows", 100_000)
def _(n):
    forecasts(n).write_csv("in.csv", float_precision=4)
    return command("combine", "in.csv", "--output", "out.csv")


def square(cells):
    return rng.normal(size=(round(cells**0.5),) * 2)


@feature(
    "{}: cells",
    400_000,
    solve_game=mw.solve_game,
    solve_game_to_4_digits=lambda a: mw.solve_game(a, tol=1e-4),
    solve_game_by_the_textbook=lambda a: mw.solve_game(a, method="hedge", tol=0.02),
    max_margin=mw.max_margin,
    margin_feasibility=lambda a: mw.margin_feasibility(a.clip(-1, 1) + 0.1, margin=0.05),
    sparsify=lambda a: mw.sparsify(a + 0.5, np.ones(len(a)), seed=0),
)
def _(n, solve):
    payoffs = square(n)
    return lambda: solve(payoffs)


@feature(
    "{}: cells",
    40_000,
    maximum_entropy=lambda a: mw.solve_game(a - a.T, max_entropy=True),
    soft_margin=lambda a: mw.max_margin(a, cap=2 / len(a)),
    oracle_game=lambda a: mw.solve_oracle_game(lambda x: (j := (x @ a).argmin(), a[:, j]), len(a)),
    oracle_feasibility=lambda a: mw.oracle_feasibility(
        a, np.full(len(a), -0.05), lambda p: np.eye(1, len(a), (p @ a).argmax())[0], tol=0.02
    ),
)
def _(n, solve):
    payoffs = square(n)
    return lambda: solve(payoffs)


@feature(
    "solve game, {}: non-zeros",
    100_000,
    sparse=lambda a: mw.solve_game(a, tol=1e-4),
    operator=lambda a: mw.solve_game(aslinearoperator(a), tol=1e-4),
)
def _(n, solve):
    side = round((20 * n) ** 0.5)
    payoffs = sparse.random_array((side, side), density=0.05, rng=rng, format="csr")
    return lambda: solve(payoffs)


@feature("solve_games, 5 x 5: games", 100_000)
def _(n):
    games = rng.normal(size=(n, 5, 5))
    return lambda: mw.solve_games(games)


@feature("multiweights game: cells", 400_000)
def _(n):
    pl.DataFrame(square(n)).write_csv("game.csv", include_header=False, float_precision=4)
    return command("game", "game.csv")


def set_cover(n_entries):
    n_columns, n_rows = n_entries // 10, max(20, n_entries // 500)
    rows = rng.choice(n_rows, (n_columns, 10), p=rng.dirichlet(np.full(n_rows, 5)))
    rows[:n_rows, 0] = np.arange(n_rows)
    return rows, n_rows, rng.integers(1, 100, n_columns)


@feature(
    "{}: non-zeros",
    500_000,
    solve_covering=lambda a, costs: mw.solve_covering(a, 1, costs),
    solve_packing=lambda a, costs: mw.solve_packing(a, 1, costs),
    rounded_cover=lambda a, costs: mw.solve_covering(a, 1, costs, rounding=True, tol=0.01),
)
def _(n, solve):
    rows, n_rows, costs = set_cover(n)
    shape, starts = (n_rows, len(rows)), 10 * np.arange(len(rows) + 1)
    matrix = sparse.csc_array((np.ones(rows.size), rows.ravel(), starts), shape).tocsr()
    matrix.sum_duplicates()
    return lambda: solve(matrix, costs)


@feature("multiweights lp: non-zeros", 500_000)
def _(n):
    rows, n_rows, costs = set_cover(n)
    lines = (
        f"{c} {len(r)} {' '.join(map(str, r))}"
        for c, r in zip(costs, map(set, (rows + 1).tolist()), strict=True)
    )
    Path("cover.txt").write_text("\n".join([f"{n_rows} {len(rows)}", *lines]))
    return command("lp", "cover.txt", "--format", "rail")


def labelled(n):
    x = rng.normal(size=(n, 20))
    return x, x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3] > rng.logistic(0, 0.3, n)


@feature("MarginClassifier: rows", 1000)
def _(n):
    x, y = labelled(n)
    return lambda: mw.MarginClassifier().fit(x, y)


@feature(
    "BoostClassifier.fit, {}: rows",
    20_000,
    array=lambda x: x,
    sparse=lambda x: sparse.csr_array(x * (abs(x) > 1)),
    frame_with_text=lambda x: pl.DataFrame(x).with_columns(pl.nth(3).round().cast(pl.String)),
)
def _(n, convert):
    x, y = labelled(n)
    features = convert(x)
    return lambda: mw.BoostClassifier(n_estimators=100).fit(features, y)


@feature("BoostClassifier.predict_proba: rows", 100_000)
def _(n):
    model, x = mw.BoostClassifier(n_estimators=100).fit(*labelled(2000)), labelled(n)[0]
    return lambda: model.predict_proba(x)


@feature("boost_by_majority, 20 stumps: rows", 2000)
def _(n):
    from sklearn.tree import DecisionTreeClassifier

    stump, (x, _) = DecisionTreeClassifier(max_depth=1), labelled(n)
    return lambda: mw.boost_by_majority(
        stump, x, x[:, :3].sum(axis=1) > 0, edge=0.02, max_rounds=20
    )


@feature(
    "multiweights boost {}: rows",
    20_000,
    fit="fit rows.csv --model model --n-estimators 100",
    predict="predict model rows.csv --output out.csv",
    evaluate="evaluate model rows.csv",
)
def _(n, words):
    x, y = labelled(n)
    pl.DataFrame(x).with_columns(y=y).write_csv("rows.csv", float_precision=4)
    command("boost", "fit", "rows.csv", "--model", "model", "--n-estimators", "100")()
    return command("boost", *words.split())


# Last, as the idle workers would slow the features after it.
@cache
def cluster():
    from distributed import LocalCluster

    return LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


@feature("combine, Parquet on two Dask workers: rows", 200_000)
def _(n):
    table = forecasts(n, n // 100).sort("unique_id")
    Path(folder := f"panel{n}").mkdir(exist_ok=True)
    for number, part in enumerate(table.iter_slices(n // 4)):
        part.write_parquet(f"{folder}/{number}.parquet")
    address = cluster().scheduler_address
    return lambda: mw.combine(Path(folder).resolve(), scheduler=address).close()
