"""Inside someone else's program: threads, forks and Ctrl-C."""

import multiprocessing
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from forecast_tables import EXPERTS, panel_table, series_table

import multiweights as mw


@pytest.fixture(scope="module")
def table():
    """Large enough for the thread pool, with text for ids and times."""
    part = panel_table(4, 200).with_columns(pl.col("ds").cast(pl.Date).cast(pl.String))
    copies = (part.with_columns(pl.col("unique_id") + f"-{i}") for i in range(150))
    return pl.concat(copies).sort("ds").with_columns(note=pl.lit("text")).to_pandas()


def two_nights(table):
    return mw.combine(table[:-100]).combiner.update(table[-100:]).forecast


def test_two_threads_at_once(table):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(two_nights, [table, table])
    assert np.array_equal(first, second)
    assert np.array_equal(first, two_nights(table))


def in_a_forked_child(work):
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    child = context.Process(target=lambda: answers.put(work()), daemon=True)
    with warnings.catch_warnings(action="ignore"):
        child.start()
    try:
        return answers.get(timeout=60)
    finally:
        child.kill()


def every_result(table):
    result = mw.combine(table)
    frames = result.table, result.weights, result.scores, result.series_scores
    return str(result), [frame.shape for frame in frames], two_nights(table).tolist()


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.table])
def test_a_forked_child(table, kind):
    table = table.assign(y=table["y"].where(table.index > 5))
    table.loc[:9, EXPERTS] = np.nan
    frame = kind(table.astype({EXPERTS[0]: "float32"}))
    expected = every_result(frame)
    assert in_a_forked_child(lambda: every_result(frame)) == expected


def test_a_forked_child_gets_an_error_where_polars_would_hang(monkeypatch):
    monkeypatch.setattr("multiweights._core.forks._PATIENCE", 0.3)
    table = pd.DataFrame({"y": [1, 2], "a": ["1,5", "2,5"]})
    assert mw.combine(table).forecast.tolist() == [1.5, 2.5]

    def complaint():
        with pytest.raises(mw.MultiweightsError) as caught:
            mw.combine(table)
        return str(caught.value)

    assert "'spawn'" in in_a_forked_child(complaint)


def test_ctrl_c_leaves_the_combiner_as_it_was():
    table = series_table(2_000_000).to_pandas()
    live = mw.combine(table[:10]).combiner
    before = live.weights()
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            live.update(table[10:])
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert live.weights() == before
