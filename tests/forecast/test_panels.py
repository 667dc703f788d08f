from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from forecast_tables import EXPERTS, panel_table

import multiweights as mw

MODELS = ("Naive", "SeasonalNaive", "HistoricAverage")


@pytest.fixture
def cross_validation():
    path = Path(__file__).with_name("data") / "cross_validation.csv"
    return pd.read_csv(path, parse_dates=["ds", "cutoff"], dtype={"unique_id": "category"})


def test_statsforecast_output_works_as_it_comes(cross_validation):
    result = mw.combine(cross_validation)
    assert result.experts == MODELS
    assert result.summary.as_dict()["horizons"] == [1, 2, 3]
    assert result.scores["loss"][0] < result.scores.set_index("name")["loss"]["mean"]


def test_each_horizon_of_each_series_is_its_own_delayed_run(cross_validation):
    forecast = mw.combine(cross_validation, rule="mlpoly").forecast
    horizon = cross_validation.groupby(["unique_id", "cutoff"], observed=True).cumcount()
    for (_, delay), rows in cross_validation.groupby(["unique_id", horizon], observed=True):
        alone = mw.combine(rows[["ds", "y", *MODELS]], rule="mlpoly", delay=delay)
        assert np.array_equal(alone.forecast, forecast[rows.index])


def test_statsforecast_intervals(cross_validation):
    result = mw.combine(cross_validation, quantiles=[0.1, 0.5, 0.9])
    assert result.experts == MODELS
    assert (np.diff(result.forecasts) >= 0).all()
    first = cross_validation["cutoff"].argmin()
    for column, suffix in zip(result.forecasts.T, ("-lo-80", "", "-hi-80"), strict=True):
        assert column[first] == pytest.approx(
            cross_validation[[m + suffix for m in MODELS]].iloc[first].mean()
        )
    assert "The 80% interval covered" in str(result)


@pytest.mark.parametrize(
    ("horizons", "options"), [(3, {}), (0, {}), (0, {"delay": 2}), (0, {"update_every": 3})]
)
def test_no_outcome_reaches_a_forecast_made_before_it_was_known(horizons, options):
    table = panel_table(horizons=horizons, absent=0.1)
    before = mw.combine(table, **options).forecast
    known_by = table["cutoff"] if horizons else table["ds"] - 1 - options.get("delay", 0)
    others = (table["unique_id"] != "s1").to_numpy()
    for time in (2, 3, 9, 15):
        chosen = (pl.col("unique_id") == "s1") & (pl.col("ds") == time)
        altered = table.with_columns(y=pl.when(chosen).then(pl.col("y") + 40).otherwise("y"))
        after, early = mw.combine(altered, **options).forecast, (known_by < time).to_numpy()
        assert np.array_equal(before[early], after[early], equal_nan=True)
        assert np.nanmax(abs(before - after)[~early & others]) > 0  # The pool does carry it.


def test_each_series_units_change_nothing():
    table = panel_table(horizons=2)
    factor = np.where(table["unique_id"] == "s2", 2.0**40, 1.0)
    scaled = table.with_columns(pl.col("y", *EXPERTS) * pl.Series(factor))
    assert np.array_equal(mw.combine(scaled).forecast / factor, mw.combine(table).forecast)


def test_a_new_series_starts_from_what_the_others_learned():
    table = panel_table(n_series=12, n_rows=30)
    first = table["unique_id"].index_of("s11")
    weights = mw.combine(table).weights.row(first, named=True)
    assert weights["good"] > 0.35
    assert weights["noisy"] < 0.2


@pytest.mark.parametrize("rule", [None, "mlpoly"])
def test_threads_and_row_order_change_nothing(rule):
    parts = [panel_table(4, 50, horizons=2, seed=seed, absent=0.1) for seed in range(3)]
    table = pl.concat(
        parts[i % 3].with_columns(pl.col("unique_id") + f"-{i}") for i in range(150)
    ).with_row_index()
    expected = mw.combine(table, rule=rule, n_threads=1).forecast
    shuffled = table.sample(fraction=1, shuffle=True, seed=0)
    forecast = mw.combine(shuffled, rule=rule, n_threads=3).forecast
    assert np.array_equal(forecast, expected[shuffled["index"].to_numpy()], equal_nan=True)


def test_packed_dates_have_horizons_by_rank():
    table = panel_table(horizons=2)
    packed = table.with_columns(
        (pl.col(c) // 12 * 100 + pl.col(c) % 12 + 202001) for c in ("ds", "cutoff")
    )
    assert np.array_equal(mw.combine(packed).forecast, mw.combine(table).forecast)
