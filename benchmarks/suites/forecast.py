"""``combine`` and ``Combiner`` against river's ``EWARegressor``, and accuracy against opera."""

import json
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from river import base, ensemble

import multiweights as mw
from benchmarks.features import command
from benchmarks.harness import (
    DATA,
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

RULES = {"ML-Poly": "mlpoly", "default": None}


class Column(base.Regressor):
    """An expert whose forecast is already in the row."""

    def __init__(self, name):
        self.name = name

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x[self.name]


def make_table(n_rows, n_experts, n_series=1, seed=0):
    """Experts of uneven bias and noise around a random walk."""
    rng = np.random.default_rng(seed)
    y = rng.normal(0, 0.1, (n_series, n_rows)).cumsum(axis=1).ravel()
    columns = {"ds": np.tile(np.arange(n_rows), n_series), "y": y}
    for i in range(n_experts):
        columns[f"m{i}"] = y + rng.normal(rng.normal(0, 0.3), rng.uniform(0.2, 1), len(y))
    table = pl.DataFrame(columns)
    if n_series == 1:
        return table
    names = pl.Series("unique_id", [f"series-{i}" for i in range(n_series)])
    return table.with_columns(names.gather(np.repeat(np.arange(n_series), n_rows)))


def stream_of(table):
    return table.select("^m.*$").to_dicts(), table["y"].to_list()


def new_peer(names):
    return ensemble.EWARegressor([Column(name) for name in names], learning_rate=0.05)


def river_run(parts):
    """river's quickest way through series whose rows are already dictionaries."""
    streams = [stream_of(part) for part in parts]

    def run():
        for rows, outcomes in streams:
            step = new_peer(rows[0]).learn_predict_one
            [step(row, outcome) for row, outcome in zip(rows, outcomes, strict=True)]

    return run


def check(table, forecast):
    """The blend must beat every expert."""
    errors = table.select(((pl.col("^m.*$") - pl.col("y")) ** 2).mean())
    assert np.mean((forecast - table["y"].to_numpy()) ** 2) < errors.to_numpy().min()


def compare(title, table, samples):
    """river is timed on the samples of the table, and scaled."""
    frames = table, table.to_pandas().copy(), table.to_arrow()
    for name, rule in RULES.items():
        works = [lambda f=frame, r=rule: mw.combine(f, rule=r).forecast for frame in frames]
        (peer, _), *runs = in_turns(river_run(samples), *works, budget=8)
        peer *= len(table) / sum(map(len, samples))
        for _, forecast in runs:
            check(table, forecast)
        cells = [f"{duration(seconds)} ({ratio(peer / seconds)})" for seconds, _ in runs]
        print_row(title, name, duration(peer), *cells)


def one_series():
    print_header("rows x experts", "rule", "river", "polars", "pandas", "Arrow")
    for n_rows, n_experts in ((1000, 10), (100_000, 10), (1_000_000, 10), (10_000, 1000)):
        table = make_table(n_rows, n_experts)
        compare(f"{n_rows:,} x {n_experts:,}", table, [table.head(100_000 // n_experts)])


def panels():
    print_header("series x 500 x 10", "rule", "river", "polars", "pandas", "Arrow")
    for n_series in (1000, 10_000):
        table = make_table(500, 10, n_series)
        samples = [table.slice(500 * i, 500) for i in range(50)]
        compare(f"{n_series:,}", table, samples)
    compare("10,000, sorted by time", table.sort("ds", maintain_order=True), samples)


def live():
    print_header("rule", "keys", "river", "predict and observe")
    for kind, n_series in (("numbers", 1), ("ISO dates", 1), ("numbers, in 100 series", 100)):
        table = make_table(20_000 // n_series, 10, n_series).sort("ds", maintain_order=True)
        times = table["ds"].cast(pl.Date).cast(pl.String) if kind == "ISO dates" else table["ds"]
        names = table["unique_id"] if n_series > 1 else [None] * len(table)
        stream = list(zip(times, names, *stream_of(table), strict=True))
        works = [partial(live_rounds, stream, rule) for rule in RULES.values()]
        (theirs, _), *runs = in_turns(partial(river_rounds, stream), *works, budget=6)
        for name, (seconds, forecasts) in zip(RULES, runs, strict=True):
            check(table, np.array(forecasts))
            ours = f"{duration(seconds / len(table))} ({ratio(theirs / seconds)})"
            print_row(name, kind, duration(theirs / len(table)), ours)


def river_rounds(stream):
    models = defaultdict(lambda: new_peer(stream[0][2]))
    for _, series, row, outcome in stream:
        models[series].predict_one(row)
        models[series].learn_one(row, outcome)


def live_rounds(stream, rule):
    combiner, forecasts = mw.Combiner(rule=rule), []
    for key, series, row, outcome in stream:
        forecasts.append(combiner.predict(row, key, series=series))
        combiner.observe(key, outcome, series=series)
    return forecasts


def state():
    table = make_table(21, 10, 100_000)
    history, tonight = table.filter(pl.col("ds") < 20), table.filter(ds=20)
    print_header("100,000 series", "file", "load", "update by a row each", "save")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "state"
        for name, rule in RULES.items():
            mw.combine(history, rule=rule).combiner.save(path)
            load, combiner = timed(lambda: mw.Combiner.load(path), repeats=1)
            update, result = timed(lambda: combiner.update(tonight), repeats=1)  # noqa: B023
            save, _ = timed(lambda: combiner.save(path), repeats=1)  # noqa: B023
            assert np.array_equal(result.forecast, mw.combine(table, rule=rule).forecast[20::21])
            print_row(name, megabytes(path.stat().st_size), *map(duration, (load, update, save)))


def memory():
    size = 5_000_000 * (12 * 8 + 16)  # Twelve columns of numbers, and one of short strings.
    print_header("10,000 series x 500 x 10", "table", "peak beyond the table")
    for name, rule in RULES.items():
        setup = (
            "import multiweights as mw\nfrom benchmarks.suites.forecast import make_table\n"
            f"table = make_table(500, 10, 10_000)\nmw.combine(table.head(600), rule={rule!r})"
        )
        extra = extra_memory(setup, f"mw.combine(table, rule={rule!r})")
        print_row(name, megabytes(size), f"{megabytes(extra)} ({extra / size:.1f} tables)")


def large_file():
    with tempfile.TemporaryDirectory() as folder:
        make_table(1_100_000, 10).write_csv(path := Path(folder) / "large.csv", float_precision=4)
        table = pl.read_csv(path)
        print_header("file", "rule", "polars' read", "combine", "with its summary", "the command")
        for name, rule in RULES.items():
            works = (
                partial(pl.read_csv, path),
                partial(mw.combine, table, rule=rule),
                lambda rule=rule: mw.combine(table, rule=rule).summary,
                command("combine", str(path), "--rule", rule or "default"),
            )
            times = [seconds for seconds, _ in in_turns(*works, budget=10)]
            print_row(megabytes(path.stat().st_size), name, *map(duration, times))


def accuracy():
    folder = DATA / "forecasts"
    if not folder.exists():
        print("Skipped: the reference tables are absent.")
        return
    tables = json.loads((folder / "opera_losses.json").read_text())["tables"]
    print_header(
        "table",
        "updated every",
        "default / opera's ML-Poly",
        "default / opera's best rule",
        "default / median",
    )
    for name, losses in tables.items():
        table = pl.read_csv(folder / f"{name}.csv", infer_schema_length=None)
        rules = [
            loss for rule, loss in losses.items() if rule in ("MLpol", "BOA", "MLprod", "EWA", "FS")
        ]
        if "unique_id" in table.columns:
            ours = mw.combine(table).series_scores["blend"].to_numpy()
            each = [geometric_mean(ours / rule["mse_by_series"]) for rule in rules]
            print_row(f"{name} (geometric mean)", 1, f"{each[0]:.3f}", f"{max(each):.3f}", "")
        for every, key in ((1, "mse"), (48, "mse_block48")):
            if key in rules[0]:
                ours, _, median = mw.combine(table, update_every=every, row_order=True).scores[
                    "loss"
                ][:3]
                others = rules[0][key], min(rule[key] for rule in rules), median
                print_row(name, every, *(f"{ours / other:.4g}" for other in others))


SECTIONS = [one_series, panels, live, state, memory, large_file, accuracy]
