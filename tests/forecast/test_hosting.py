"""Inside someone else's program: threads, forks and Ctrl-C."""

import multiprocessing
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from forecast_tables import panel_table, series_table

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


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child(table):
    expected = two_nights(table)
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert np.array_equal(child.apply_async(two_nights, [table]).get(30), expected)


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
