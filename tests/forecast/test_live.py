import copy
import tracemalloc

import numpy as np
import polars as pl
import pytest
from forecast_tables import EXPERTS, panel_table, series_table

import multiweights as mw


def stream(live, table, lag=0):
    """Predict each row in turn, telling each outcome ``lag`` rows later."""
    rows, forecasts = table.to_dicts(), []
    for t, row in enumerate(rows):
        where = {"series": row.get("unique_id"), "cutoff": row.get("cutoff")}
        forecasts.append(
            live.predict({e: row[e] for e in EXPERTS}, row.get("time", row.get("ds")), **where)
        )
        if t >= lag and (told := rows[t - lag])["y"] is not None:
            live.observe(told.get("time", told.get("ds")), told["y"], series=told.get("unique_id"))
    return np.array(forecasts)


def same(a, b):
    return np.array_equal(a, b, equal_nan=True)


@pytest.mark.parametrize("rule", [None, "mlpoly", "adahedge"])
@pytest.mark.parametrize("timing", [{}, {"delay": 3}, {"delay": 1, "update_every": 4}])
def test_streaming_gives_the_numbers_of_the_batch(rule, timing):
    table = series_table(absent=0.15, unknown=0.1)
    expected = mw.combine(table, rule=rule, **timing)
    live = mw.Combiner(rule=rule, **timing)
    assert same(stream(live, table), expected.forecast)
    assert live.weights() == expected.next_weights


@pytest.mark.parametrize("rule", [None, "mlpoly"])
def test_late_outcomes_are_a_delay(rule):
    table = series_table()
    assert same(
        stream(mw.Combiner(rule=rule), table, lag=12),
        mw.combine(table, rule=rule, delay=12).forecast,
    )


@pytest.mark.parametrize(("horizons", "timing"), [(0, {}), (0, {"delay": 2}), (3, {})])
@pytest.mark.parametrize("dated", [False, True])
def test_a_streamed_panel_gives_the_numbers_of_the_batch(horizons, timing, dated):
    table = panel_table(horizons=horizons, absent=0.1, unknown=0.1)
    table = table.sort("cutoff" if horizons else "ds", maintain_order=True)
    if dated:
        table = table.with_columns(pl.col("^(ds|cutoff)$").cast(pl.Date))
    assert same(stream(mw.Combiner(**timing), table), mw.combine(table, **timing).forecast)


def test_streamed_quantiles_give_the_numbers_of_the_batch():
    table, options = series_table(absent=0.1), {"quantiles": [0.2, 0.5, 0.8], "rule": "mlpoly"}
    assert same(stream(mw.Combiner(**options), table), mw.combine(table, **options).forecasts)


def test_the_order_of_outcomes_between_two_forecasts_changes_nothing():
    table, results = series_table(10), []
    for order in (range(10), np.random.default_rng(0).permutation(10)):
        live = mw.Combiner()
        for row in table.iter_rows(named=True):
            live.predict({e: row[e] for e in EXPERTS}, ("order", row["time"]))
        for t in order:
            live.observe(("order", t), table["y"][int(t)])
        results.append(live.weights())
    assert results[0] == results[1]
    assert results[0]["good"] > results[0]["noisy"]


@pytest.mark.parametrize("rule", [None, "mlpoly", "boa", mw.Hedge(0.05)])
def test_experts_join_and_leave_as_if_absent(rule):
    table = series_table().with_columns(
        fair=pl.when(pl.col("time") >= 25).then("fair"),
        noisy=pl.when(pl.col("time") < 50).then("noisy"),
    )
    live, forecasts = mw.Combiner(rule=rule, delay=1), []
    for row in table.iter_rows(named=True):
        forecasts.append(
            live.predict({e: row[e] for e in reversed(EXPERTS) if row[e]}, row["time"])
        )
        live.observe(row["time"], row["y"])
    np.testing.assert_allclose(
        forecasts, mw.combine(table, rule=rule, delay=1).forecast, rtol=1e-10
    )


def test_a_newcomer_under_fixed_share_gets_about_its_share():
    live = mw.Combiner(rule=mw.FixedShare(0.01))
    stream(live, series_table())
    live.predict({"new": 50.0}, "next")
    assert 0.1 < live.weights()["new"] < 0.3


@pytest.mark.parametrize(
    "make", [series_table, lambda: panel_table(horizons=2).sort("cutoff", maintain_order=True)]
)
def test_a_backtest_goes_on_live_and_back(make):
    table = make()
    live = mw.combine(table[:30]).combiner
    forecasts = [stream(live, table[30:55]), live.update(table[55:]).forecast]
    assert same(np.concatenate(forecasts), mw.combine(table).forecast[30:])


def test_predicting_an_open_key_again_replaces_its_forecast():
    table, live = series_table(), mw.Combiner()
    live.predict(dict.fromkeys(EXPERTS, 0.0), 0)
    assert same(stream(live, table), mw.combine(table).forecast)


def test_nobody_present_gives_no_forecast():
    live = mw.Combiner()
    live.predict({"a": 1, "b": 2}, "first")
    assert np.isnan(live.predict({}, "second"))
    live.observe("second", 1.0)
    assert live.weights() == pytest.approx({"a": 0.5, "b": 0.5})


FORECASTS = dict.fromkeys(EXPERTS, 50.0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda live: live.observe("never", 1.0), "unknown key 'never'"),
        (lambda live: live.observe(0, 1.0), "settled long ago"),
        (lambda live: live.observe(70, 1.0), "already has the outcome"),
        (lambda live: live.observe(79, 1.0), "already has the outcome"),
        (lambda live: live.observe("open", np.nan), "must be finite"),
        (lambda live: live.observe("open", "1"), "must be a number"),
        (lambda live: live.predict(FORECASTS, 3), "settled long ago"),
        (lambda live: live.predict(FORECASTS, 79), "already has its outcome"),
        (
            lambda live: live.predict(FORECASTS | {"good": np.inf}, 80),
            r"forecasts\['good'\] is inf",
        ),
        (lambda live: live.predict(FORECASTS | {"good": "50"}, 80), "must be a number"),
        (lambda live: live.predict({"new": 1.0, "good": [1, 2]}, 80), "must have 1 entries"),
        (lambda live: live.predict([1, 2, 3, 4], 80), "must map"),
        (lambda live: live.predict(FORECASTS, None), "a key must be"),
        (lambda live: live.predict(FORECASTS, "2027-01-02"), "unlike this combiner's times"),
        (lambda live: live.predict(FORECASTS, 80, series="a"), "no series"),
        (lambda live: live.update(series_table(90).with_columns(good=np.inf)), "is inf"),
        (lambda live: live.update(panel_table()), "column"),
    ],
)
def test_a_refused_call_changes_nothing(call, message, tmp_path):
    live = mw.Combiner()
    live.predict(FORECASTS, "open")
    stream(live, series_table())
    live.save(tmp_path / "before")
    with pytest.raises(mw.InputError, match=message):
        call(live)
    live.observe(79, series_table()["y"][79])  # The same outcome again is fine.
    live.save(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()


def test_a_copy_is_independent():
    table, live = series_table(), mw.Combiner()
    stream(live, table[:40])
    twin = copy.deepcopy(live)
    assert same(stream(live, table[40:]), stream(twin, table[40:]))


@pytest.mark.parametrize("series", [None, "a"])
def test_memory_does_not_grow(series):
    live = mw.Combiner()

    def run(keys):
        for key in keys:
            live.predict({"a": 1.0, "b": 2.0 + key % 3}, key, series=series)
            live.observe(key, 1.5, series=series)
        return tracemalloc.get_traced_memory()[0]

    run(range(10))
    tracemalloc.start()
    before, after = run(range(10, 600)), run(range(600, 3000))
    tracemalloc.stop()
    assert after - before < 20_000


def test_keys_that_are_ids_may_come_in_any_order():
    table = series_table(200)
    shuffled = table.with_columns(pl.col("time").shuffle(seed=0))
    assert same(stream(mw.Combiner(), shuffled), mw.combine(table).forecast)
