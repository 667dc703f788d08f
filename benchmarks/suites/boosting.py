"""Boosting against LightGBM, XGBoost and scikit-learn's AdaBoost, on two threads."""

import contextlib
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import multiweights as mw
from benchmarks import boosting_tables as tables
from benchmarks.harness import (
    duration,
    extra_memory,
    geometric_mean,
    in_turns,
    megabytes,
    print_header,
    print_row,
    ratio,
    timed,
)
from multiweights.cli import run

ours = partial(mw.BoostClassifier, n_threads=2)
lightgbm = partial(LGBMClassifier, n_jobs=2, verbose=-1)


def error(model, X, y):
    return 100 * np.mean(model.predict(X) != y)


def warm_up():
    X, y = tables.generated(300)
    for rows in (X, X.astype(np.float64)):
        ours().fit(rows, y).predict(rows)


def million_rows(depth, rate):
    warm_up()
    (X, y), test = tables.generated(1_000_000), tables.generated(500_000, seed=1)
    shared = {"n_estimators": 200, "max_depth": depth, "learning_rate": rate}
    peers = {
        "LightGBM": lightgbm(num_leaves=2**depth, **shared),
        "XGBoost": XGBClassifier(n_jobs=2, **shared),
    }
    own = {
        "multiweights": ours(**shared),
        'algorithm="discrete"': ours(algorithm="discrete", n_estimators=200, max_depth=depth),
        "subsample=1": ours(subsample=1, **shared),
    }
    print_header(f"Depth {depth}", "Fit", "Lead", "Predict", "Lead", "Test error")
    fastest = np.full(2, np.inf)
    for name, model in (peers | own).items():
        fit, _ = timed(partial(model.fit, X, y), repeats=3)
        predict, _ = timed(partial(model.predict, X), repeats=3, budget=1)
        if name in peers:
            fastest = np.minimum(fastest, [fit, predict])
        leads = ["", ""] if name in peers else [ratio(lead) for lead in fastest / [fit, predict]]
        cells = duration(fit), leads[0], duration(predict), leads[1]
        print_row(name, *cells, f"{error(model, *test):.2f}%")


def large_depth_1():
    million_rows(1, 0.7)


def large_depth_3():
    million_rows(3, 0.35)


def large_depth_6():
    million_rows(6, 0.15)


def against_adaboost():
    """The same call with the import changed, and with the peer's own algorithm."""
    warm_up()
    for depth in (1, 3):
        shared = {"estimator": DecisionTreeClassifier(max_depth=depth), "n_estimators": 100}
        titles = "scikit-learn", "Error", "multiweights", "Error", "discrete", "Error"
        print_header(f"Depth {depth}", *titles)
        results = []
        for name, X, y in tables.real_tables():
            X, X_test, y, y_test = tables.split(tables.as_numbers(X), y)
            models = AdaBoostClassifier(**shared), ours(**shared), ours(algorithm="SAMME", **shared)
            times = [timed(partial(model.fit, X, y), budget=0.15)[0] for model in models]
            errors = [error(model, X_test, y_test) for model in models]
            results.append((times[0] / np.array(times), errors))
            pairs = zip(map(duration, times), (f"{e:.1f}%" for e in errors), strict=True)
            print_row(name, *(cell for pair in pairs for cell in pair))
        if results:
            leads, errors = np.transpose(results, (1, 2, 0))
            means = [
                (ratio(geometric_mean(a)), f"{e.mean():.1f}%")
                for a, e in zip(leads, errors, strict=True)
            ]
            print_row("lead, and mean error", *(cell for pair in means for cell in pair))
        print()


def compare_defaults(sets):
    warm_up()
    print_header("Table", "Error", "LightGBM", "Log loss", "LightGBM", "Fit", "LightGBM")

    def measure(model, X, X_test, y, y_test):
        seconds, _ = timed(partial(model.fit, X, y), repeats=2, budget=0.2)
        return error(model, X_test, y_test), log_loss(y_test, model.predict_proba(X_test)), seconds

    def show(name, errors, losses, times):
        print_row(name, *(f"{e:.2f}%" for e in errors), *(f"{x:.3f}" for x in losses), *times)

    results = []
    for name, X, y in sets:
        splits = [tables.split(X, y, seed) for seed in range(3)]
        runs = [[measure(make(), *split) for make in (ours, lightgbm)] for split in splits]
        results.append(np.mean(runs, axis=0).T)
        show(name, *results[-1][:2], map(duration, results[-1][2]))
    if results:
        lead = geometric_mean([peer / own for _, _, (own, peer) in results])
        show("mean, and lead", *np.mean(results, axis=0)[:2], [ratio(lead), ""])


def defaults_on_real_tables():
    compare_defaults(tables.real_tables())


def defaults_on_other_tables():
    compare_defaults(tables.other_tables())


def flipped_labels():
    """Mean error on clean test labels, over the real tables."""
    discrete = partial(ours, algorithm="discrete", n_estimators=200)
    makers = {
        "LightGBM": lightgbm,
        "multiweights": ours,
        'weight_cap="auto"': partial(ours, weight_cap="auto"),
        "discrete, 200 rounds": discrete,
        'the same, weight_cap="auto"': partial(discrete, weight_cap="auto"),
    }
    splits = [tables.split(X, y) for _, X, y in tables.real_tables()]
    print_header("Labels flipped", "0%", "10%", "20%")
    for name, make in makers.items() if splits else ():
        errors = [
            [
                error(make().fit(X, tables.flipped(y, share)), X_test, y_test)
                for share in (0, 0.1, 0.2)
            ]
            for X, X_test, y, y_test in splits
        ]
        print_row(name, *(f"{e:.2f}%" for e in np.mean(errors, axis=0)))


def sparse_words():
    """50,000 documents of 60 words from 50,000, with a fiftieth of the words telling."""
    rng, n = np.random.default_rng(0), 50_000
    words = (n * rng.random(60 * n) ** 4).astype(np.int32)
    X = sparse.csr_matrix((np.ones(len(words)), (np.arange(len(words)) // 60, words)), (n, n))
    signal = X @ (rng.standard_normal(n) * (rng.random(n) < 0.02))
    X, X_test, y, y_test = tables.split(X, signal + 0.2 * rng.logistic(size=n) > 0)
    ours(n_estimators=1).fit(X[:99], y[:99])
    shared = {"n_estimators": 100, "max_depth": 6, "learning_rate": 0.3}
    print_header("100 rounds of depth 6", "Fit", "Test error")
    for name, model in {"LightGBM": lightgbm(**shared), "multiweights": ours(**shared)}.items():
        seconds, _ = timed(partial(model.fit, X, y), repeats=1)
        print_row(name, duration(seconds), f"{error(model, X_test, y_test):.2f}%")


def memory():
    """Peak memory that a fit adds, at depth 6."""
    setup = "from benchmarks.suites.boosting import *; warm_up(); X, y = tables.generated({})"
    print_header("Rows", "multiweights", "LightGBM")
    for n_rows in (100_000, 1_000_000, 10_000_000):
        works = (f"{name}(n_estimators=5, max_depth=6).fit(X, y)" for name in ("ours", "lightgbm"))
        print_row(f"{n_rows:,}", *(megabytes(extra_memory(setup.format(n_rows), w)) for w in works))


def commands():
    """Each command on a 100 MB file, in a warm process, against reading it and the plain call."""
    warm_up()
    X, y = tables.with_text(1_100_000, (5, 40, 1000))
    table = pl.DataFrame({name: X[name].tolist() for name in X}).with_row_index("id")
    table = table.with_columns(label=pl.Series(["no", "yes"]).gather(y))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table.write_csv("rows.csv")
        read = partial(pl.read_csv, "rows.csv")
        X, model = read().drop("id", "label"), ours(n_estimators=100)
        fit, predict = partial(model.fit, X, table["label"]), partial(model.predict_proba, X)
        print(f"The file has {megabytes(Path('rows.csv').stat().st_size)}.\n")
        print_header("Command", "Time", "polars' read", "Library call", "Time / (read + call)")
        for line, call in {
            "fit rows.csv --n-estimators 100 --model model": fit,
            "predict model rows.csv --keep id --output out.csv": predict,
            "predict model rows.csv --keep x0 --output out.csv": predict,
            "predict model rows.csv --json": predict,
            "evaluate model rows.csv": predict,
            "evaluate model rows.csv --output out.csv": predict,
        }.items():
            with Path("printed").open("w") as printed, contextlib.redirect_stdout(printed):
                runs = in_turns(partial(run, ["boost", *line.split()]), read, call, budget=8)
            assert runs[0][1] == 0
            times = [seconds for seconds, _ in runs]
            print_row(f"`{line}`", *map(duration, times), ratio(times[0] / sum(times[1:])))
        written = pl.read_csv("out.csv")["prediction"]
        assert (written.to_numpy() == model.predict(X)).all()


SECTIONS = [
    large_depth_1,
    large_depth_3,
    large_depth_6,
    against_adaboost,
    defaults_on_real_tables,
    defaults_on_other_tables,
    flipped_labels,
    sparse_words,
    memory,
    commands,
]
