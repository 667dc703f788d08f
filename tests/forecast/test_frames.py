from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from forecast_tables import EXPERTS, panel_table, series_table

import multiweights as mw

KINDS = {
    "pandas": (pl.DataFrame.to_pandas, pd.DataFrame),
    "nullable pandas": (lambda table: table.to_pandas().convert_dtypes(), pd.DataFrame),
    "pandas on Arrow": (lambda t: t.to_pandas(use_pyarrow_extension_array=True), pd.DataFrame),
    "pandas of objects": (lambda table: table.to_pandas().astype(object), pd.DataFrame),
    "arrow": (pl.DataFrame.to_arrow, pa.Table),
    "lazy polars": (pl.DataFrame.lazy, pl.DataFrame),
    "dict": (lambda table: table.to_dict(as_series=False), pl.DataFrame),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("make", [series_table, panel_table])
def test_each_kind_of_table(kind, make):
    table, (convert, frame) = make(absent=0.2, unknown=0.1), KINDS[kind]
    table = table.sample(fraction=1, shuffle=True, seed=0)
    result = mw.combine(convert(table))
    assert np.array_equal(result.forecast, mw.combine(table).forecast, equal_nan=True)
    for part in (result.weights, result.scores, result.table, result.series_scores):
        assert isinstance(part, frame)


def dated(table):
    return table.with_columns(time=pl.lit(date(2024, 1, 1)) + pl.duration(days="time"))


@pytest.mark.parametrize(
    "respell",
    [
        lambda t: t.with_columns(pl.col("time").cast(pl.String)),
        lambda t: t.with_columns(pl.col("time").dt.strftime("%m/%d/%Y")),
        lambda t: t.with_columns(pl.col("time").cast(pl.Datetime("ns", "Europe/Paris"))),
        lambda t: t.rename({"time": "when", "y": "Y"}),
        lambda t: t.to_pandas().set_index("time"),
        lambda t: t.to_pandas().set_index("time").rename_axis(None),
        lambda t: t.to_pandas().set_index("time").to_period("D"),
        lambda t: t.to_pandas(date_as_object=True),
        lambda t: t.to_pandas().rename(columns={name: i for i, name in enumerate(sorted(EXPERTS))}),
        lambda t: t.with_columns(pl.col("time").rank().alias("year")).drop("time"),
    ],
)
def test_times_are_found_and_sorted(respell):
    table = series_table()
    result = mw.combine(respell(dated(table).reverse()))
    assert np.array_equal(result.forecast, mw.combine(table).forecast[::-1])


@pytest.mark.parametrize("kind", ["pandas", "arrow", "lazy polars"])
@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Int32, pl.Float64, pl.Date])
@pytest.mark.parametrize("order", ["unique_id", "ds"])
def test_kinds_of_series_ids(kind, dtype, order):
    table = panel_table(60, 4).with_columns(pl.col("unique_id").str.slice(1)).sort(order)
    ids = table["unique_id"] if dtype == pl.Categorical else table["unique_id"].cast(int)
    result = mw.combine(KINDS[kind][0](table.with_columns(ids.cast(dtype))))
    assert np.array_equal(result.forecast, mw.combine(table).forecast)


def test_pandas_results_keep_the_index():
    table = dated(series_table()).to_pandas()
    for indexed in (table.set_index("time"), table.set_axis(table.index[::-1] + 7)):
        result = mw.combine(indexed)
        assert result.weights.index.equals(indexed.index)
        assert result.table.index.equals(indexed.index)
        assert np.array_equal(result.table["forecast"], result.forecast)


def test_a_result_does_not_follow_later_edits():
    table = series_table().to_pandas()
    expected, result = mw.combine(table.copy()), mw.combine(table)
    table.loc[3, ["y", "good"]] = 1e6
    assert result.scores.equals(expected.scores)
    assert result.weights.equals(expected.weights)


@pytest.mark.parametrize("dtype", [pl.UInt8, pl.Float32, pl.Decimal(10, 2), pl.String])
def test_number_types(dtype):
    table = series_table().with_columns(pl.all().round())
    cast = table.with_columns(pl.exclude("time").cast(dtype))
    assert np.array_equal(mw.combine(cast).forecast, mw.combine(table).forecast)


def test_ids_years_and_text_are_not_experts():
    extra = {"year": 2020, "store_id": 7, "Unnamed: 0": pl.col("time"), "note": pl.lit("fine")}
    result = mw.combine(series_table().with_columns(**extra))
    assert list(result.experts) == EXPERTS
    assert "year, store_id, Unnamed: 0, note" in str(result)
    assert mw.combine(series_table().with_columns(**extra), experts=["good", "year"]).experts == (
        "good",
        "year",
    )


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize("form", ["2024-01-{}", "{}.01.2024", "{} Jan 2024"])
def test_dates_in_text_are_the_time_under_any_name(frame, form):
    days = [form.format(day) for day in (15, 14, 13)]
    table = frame({"Datum": days, "place": ["Market 12"] * 3, "y": [1, 2, 3], "a": [2, 1, 3]})
    assert mw.combine(table).roles.time == "Datum"


def test_whole_forecasts_of_a_growing_count_are_experts():
    cases = np.arange(10, 40) ** 3
    table = {"y": cases, "lagging": cases // 3, "none": 0 * cases}
    assert mw.combine(table).experts == ("lagging", "none")


def test_a_later_table_may_change_the_case_of_names():
    table = series_table()
    later = mw.combine(table[:40]).combiner.update(table[40:].rename(str.upper))
    assert list(later.experts) == EXPERTS
    np.testing.assert_array_equal(later.forecast, mw.combine(table).forecast[40:])


def test_an_expert_that_never_shows_is_absent():
    result = mw.combine(series_table().with_columns(retired=None))
    assert result.missing == {"retired": 80}
    np.testing.assert_allclose(result.forecast, mw.combine(series_table()).forecast)


def changed(column, value, row=4):
    table = series_table().to_dict(as_series=False)
    table[column][row] = value
    return pd.DataFrame(table)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (changed("fair", "n/a?"), {}, r"row 5, column 'fair'.*'n/a\?' is not a number"),
        (changed("y", "oops"), {}, "row 5, column 'y'"),
        (changed("fair", np.inf), {}, r"row 5 \(time 4\), column 'fair' is inf"),
        (changed("fair", 1e200), {"rule": "mlpoly"}, "row 5.*'fair'.*within 1e"),
        (changed("y", -np.inf), {}, "row 5.*y = -inf"),
        (changed("y", 0), {"loss": "percentage", "rule": "mlpoly"}, "row 5.*not 0"),
        (changed("time", 2), {}, r"row 5 \(time 2\) repeats the time of row 3"),
        (changed("time", None), {}, "row 5.*has no 'time'"),
        (series_table(), {"loss": "log"}, "row 1.*between 0 and 1"),
        (series_table(), {"target": "sales"}, "unknown target column 'sales'"),
        (series_table(), {"time": "when"}, "unknown time column 'when'"),
        (series_table(), {"time": "y"}, "two roles"),
        (series_table(), {"experts": ["godo"]}, "did you mean 'good'"),
        (series_table(), {"experts": "good"}, "list of names"),
        (series_table(), {"prior": {"godo": 2}}, "unknown expert in prior"),
        (series_table(), {"rule": "mlpol"}, "did you mean 'mlpoly'"),
        (series_table(), {"rule": "hedge"}, "needs a learning_rate"),
        (series_table(), {"loss": "huber"}, "unknown loss"),
        (series_table(), {"dealy": 1}, "unknown setting 'dealy'"),
        (series_table(), {"delay": -1}, "delay must be at least 0"),
        (series_table(), {"update_every": 1.5}, "update_every must be a whole number"),
        (series_table(), {"quantiles": [0.5, 90]}, "quantile must be below 1"),
        (series_table(), {"gradient": False}, "name a rule"),
        (
            series_table().drop("time").with_columns(month=pl.int_range(80) % 12),
            {},
            "out of order by 'month'",
        ),
        (
            {"y": [1], "a": [2], "a-lo-80": [1]},
            {"quantiles": [0.05, 0.1]},
            "no column holds the quantile 0.05",
        ),
        (series_table().head(0), {}, "no rows"),
        (series_table().select("time", "y"), {}, "no column holds forecasts"),
        (series_table().with_columns(n=pl.col("time") + 1), {}, "'n' counts rows"),
        (series_table().to_pandas().rename(columns={"fair": "good"}), {}, "two columns are named"),
        (np.ones((3, 3)), {}, "pandas, polars or Arrow"),
        ({"y": [1, 2], "a": [1]}, {}, "do not make a table"),
        (panel_table().drop("ds"), {}, "needs a time column"),
        (panel_table(horizons=2), {"delay": 1}, "says what was known"),
        (panel_table(horizons=1).with_columns(cutoff="ds"), {}, "not after its 'cutoff'"),
        (
            panel_table().with_columns(unique_id=pl.when(pl.col("ds") != 3).then("unique_id")),
            {},
            "row 4",
        ),
    ],
)
def test_bad_input_names_the_cause(table, options, message):
    with pytest.raises(mw.InputError, match=message):
        mw.combine(table, **options)


def test_live_keys_name_the_rows_of_a_table():
    table = dated(series_table(10)).with_columns(y=None)
    live, day = mw.combine(table).combiner, date(2024, 1, 1)
    keys = [
        "2024-01-01",
        day + timedelta(1),
        pd.Timestamp("2024-01-03"),
        np.datetime64("2024-01-04"),
    ]
    for key in keys:
        live.observe(key, Decimal(50))
    known = table.with_columns(y=pl.when(pl.int_range(10) < 4).then(50.0))
    assert live.update(known[:4]).is_repeat
