import json
import resource
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from forecast_tables import panel_table, series_table

import multiweights as mw

FIXTURES = Path(__file__).with_name("data")


def same(a, b):
    return np.array_equal(a, b, equal_nan=True)


def by_cutoff(table):
    return table.sort("cutoff" if "cutoff" in table.columns else "ds", maintain_order=True)


GAPS = {"absent": 0.1, "unknown": 0.1}
RUNS = {
    "one series": (series_table(30, **GAPS), {}),
    "delay and blocks": (series_table(30, **GAPS), {"delay": 2, "update_every": 3}),
    "quantiles": (series_table(30, **GAPS), {"rule": "mlpoly", "quantiles": [0.1, 0.9]}),
    "panel": (by_cutoff(panel_table(3, 10, **GAPS)), {"delay": 1}),
    "horizons": (by_cutoff(panel_table(2, 7, horizons=3, **GAPS)), {}),
    "dated horizons": (
        by_cutoff(panel_table(2, 7, horizons=3)).with_columns(pl.col("ds", "cutoff").cast(pl.Date)),
        {},
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_resuming_at_any_row_equals_one_run(name, tmp_path):
    table, options = RUNS[name]
    expected = mw.combine(table, **options).forecasts
    for cut in range(1, len(table)):
        mw.combine(table[:cut], **options).combiner.save(tmp_path / "state")
        rest = mw.Combiner.load(tmp_path / "state").update(table[cut:])
        assert same(rest.forecasts, expected[cut:])


@pytest.mark.parametrize("name", RUNS)
def test_the_same_rows_twice_change_nothing(name, tmp_path):
    table, options = RUNS[name]
    first = mw.combine(table, **options)
    first.combiner.save(tmp_path / "first")
    second = mw.Combiner.load(tmp_path / "first").update(table)
    second.combiner.save(tmp_path / "second")
    assert second.is_repeat
    assert same(second.forecasts, first.forecasts)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.parametrize("form", ["whole history", "only outcomes"])
def test_nights_of_a_panel_equal_the_backtest(form):
    table = by_cutoff(panel_table(3, 25, horizons=2))
    live, forecasts = mw.Combiner(), []
    for today in table["cutoff"].unique().sort():
        tonight = table.with_columns(y=pl.when(pl.col("ds") <= today).then("y"))
        if form == "whole history":
            tonight = tonight.filter(pl.col("cutoff") <= today)
        else:
            actuals = tonight.filter(ds=today).select("unique_id", "ds", "y").unique()
            tonight = pl.concat([tonight.filter(cutoff=today), actuals], how="diagonal")
        forecast = live.update(tonight).forecast
        forecasts.append(forecast[(tonight["cutoff"] == today).fill_null(False).to_numpy()])
    assert same(np.concatenate(forecasts), mw.combine(table).forecast)


def test_an_open_row_is_forecast_afresh_until_its_outcome_comes():
    table, live = series_table(20), mw.Combiner()
    hidden = lambda known: table.with_columns(y=pl.when(pl.col("time") < known).then("y"))  # noqa: E731
    first, second = (live.update(hidden(known)).forecast for known in (10, 11))
    assert same(second, mw.combine(hidden(11)).forecast)
    assert first[15] != second[15]
    assert same(live.update(table).forecast, second)


def test_an_outcome_may_come_long_after_later_ones():
    table = series_table(100)
    live = mw.combine(table.with_columns(y=pl.when(pl.col("time") != 5).then("y"))).combiner
    before = live.weights()
    assert not live.update(table.select("time", "y")[5]).is_repeat
    assert live.weights() != before


def test_contradictions_are_refused():
    table = series_table(20)
    live = mw.combine(table.filter(pl.col("time") != 12)).combiner
    with pytest.raises(mw.InputError, match=r"row 1 \(time 15\) has outcome 1.0, but .* before"):
        live.update(table[15].with_columns(y=1.0))
    with pytest.raises(mw.InputError, match=r"time 12\) was never forecast"):
        live.update(table)
    with pytest.raises(mw.InputError, match="dates"):
        live.update(table.with_columns(pl.col("time").cast(pl.Date)))


@pytest.mark.parametrize("make", [series_table, lambda n: panel_table(3, n, horizons=2)])
def test_the_file_does_not_grow_with_settled_history(make, tmp_path):
    for n_rows in (100, 3000):
        mw.combine(make(n_rows)).combiner.save(tmp_path / str(n_rows))
    assert (tmp_path / "3000").stat().st_size == (tmp_path / "100").stat().st_size


def test_format_1_still_opens():
    table = by_cutoff(pl.read_csv(FIXTURES / "cross_validation.csv", try_parse_dates=True))
    result = mw.Combiner.load(FIXTURES / "combiner_v1.npz").update(table[150:])
    np.testing.assert_allclose(result.forecast, mw.combine(table).forecast[150:], rtol=1e-9)


def test_live_keys_and_a_users_loss_survive_saving(tmp_path):
    loss = mw.Loss("mine", lambda f, y: (f - y) ** 2, lambda f, y: 2 * (f - y))
    mw.Combiner(loss=loss, delay=2).save(tmp_path / "state")
    with pytest.raises(mw.InputError, match="unknown loss 'mine'"):
        mw.Combiner.load(tmp_path / "state")
    assert mw.Combiner.load(tmp_path / "state", loss=loss).settings.delay == 2
    live, keys = mw.Combiner(), ["text", ("shop", 3), 2**70, 7]
    for key in keys:
        live.predict({"a": 1.0, "b": 2.0}, key)
    live.save(tmp_path / "state")
    loaded = mw.Combiner.load(tmp_path / "state")
    for combiner in (live, loaded):
        for key in keys:
            combiner.observe(key, 1.2)
    assert loaded.weights() == live.weights()


def rewrite(path, change):
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    with path.open("wb") as file:
        np.savez(file, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


def test_a_crafted_file_gives_a_clear_error_or_works(tmp_path):
    table, path, rng = (
        by_cutoff(panel_table(horizons=2)),
        tmp_path / "state",
        np.random.default_rng(0),
    )
    junk, refused = [-1, 0, 0.5, 7, 1e18, np.nan, np.inf], 0

    def change(header, arrays):
        if rng.random() < 0.3:
            settings = header["settings"] if rng.random() < 0.5 else header["settings"]["settings"]
            settings[rng.choice(list(settings))] = [None, 3, "x", [], [[1]], {}][rng.integers(6)]
            return
        name = rng.choice([name for name in arrays if name != "header"])
        if rng.random() < 0.3:
            arrays[name] = arrays[name][1:] if rng.random() < 0.5 else arrays[name][..., 1:]
        else:
            arrays[name].flat[rng.integers(arrays[name].size)] = rng.choice(
                junk[: 5 if name == "horizons" else 7]
            )

    original = mw.combine(table[:100]).combiner
    for _ in range(300):
        original.save(path)
        rewrite(path, change)
        try:
            live = mw.Combiner.load(path)
            live.weights("s0")
            live.update(table[100:])
        except mw.InputError:
            refused += 1
    assert 100 < refused < 300


@pytest.fixture
def night(tmp_path, cli):
    """A state after the first night, and the arguments of the second."""
    table = series_table(120)
    table[:60].write_csv(tmp_path / "first.csv")
    table[60:].write_csv(tmp_path / "second.csv")
    assert cli("combine", tmp_path / "first.csv", "--state", tmp_path / "state").status == 0
    return [
        "combine",
        tmp_path / "second.csv",
        "--state",
        tmp_path / "state",
        "--output",
        tmp_path / "out.csv",
    ]


def test_the_nightly_job_twice(night, cli, tmp_path):
    files = [tmp_path / "state", tmp_path / "out.csv"]
    assert cli(*night).status == 0
    assert same(pl.read_csv(files[1])["forecast"], mw.combine(series_table(120)).forecast[60:])
    first = [file.read_bytes() for file in files]
    assert cli(*night).status == 0
    assert [file.read_bytes() for file in files] == first


@pytest.mark.parametrize(
    ("spoil", "flags", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-40]), [], "damaged"),
        (lambda path: path.write_bytes(b""), [], "damaged"),
        (lambda path: rewrite(path, lambda header, _: header.update(version=2)), [], "newer"),
        (lambda path: mw.Learner("mlpoly", 2).save(path), [], "not a saved combiner"),
        (lambda path: None, ["--rule", "boa"], "rule = default"),
        (lambda path: None, ["--delay", "1"], "delay = 0, not 1"),
        (lambda path: None, ["--loss", "absolute"], "loss = square"),
    ],
)
def test_an_unusable_state_is_left_alone(night, cli, tmp_path, spoil, flags, message):
    spoil(tmp_path / "state")
    before = (tmp_path / "state").read_bytes()
    assert message in cli(*night, *flags).error
    assert (tmp_path / "state").read_bytes() == before
    assert not (tmp_path / "out.csv").exists()


def test_a_full_disk_keeps_the_old_state(night, cli, tmp_path):
    before, limits = (tmp_path / "state").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (100, len(before) - 100):  # Too little for the output, then only for the state.
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            outcome = cli(*night)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert "too large" in outcome.error
        assert (tmp_path / "state").read_bytes() == before
        assert (tmp_path / "out.csv").exists() == (room > 100)
    assert not list(tmp_path.glob("*.tmp"))


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_growing_file_keeps_its_earlier_output(cli, tmp_path, ending):
    table = series_table(120).with_columns(pl.col("time").cast(pl.Date))
    out, weights = tmp_path / f"out.{ending}", tmp_path / f"weights.{ending}"
    weights.write_text("something else")
    for n_rows in (100, 101, 120, 120):
        table[:n_rows].write_csv(tmp_path / "in.csv")
        flags = "--state", tmp_path / "state", "--output", out, "--weights", weights
        assert cli("combine", tmp_path / "in.csv", *flags).status == 0
    read, expected = getattr(pl, f"read_{ending}"), mw.combine(table)
    assert same(read(out)["forecast"], expected.forecast)
    assert same(read(weights).drop("time"), expected.weights)


def test_forecasts_and_outcomes_in_tables_of_their_own():
    table = by_cutoff(panel_table(2, 12)).with_columns(pl.col("unique_id").str.slice(1).cast(int))
    live = mw.combine(table.filter(ds=0)).combiner
    live.update({"unique_id": [0], "ds": [999], "y": [1.0]})  # A stray outcome blocks nothing.
    forecasts = []
    for _, rows in table.filter(pl.col("ds") > 0).group_by("ds", maintain_order=True):
        forecasts += live.update(rows.drop("y")).forecast.tolist()
        live.update(rows.select(pl.col("unique_id").cast(float), "ds", "y"))
    assert same(forecasts, mw.combine(table).forecast[1:])


def test_a_row_that_had_no_forecasts_may_get_them_with_its_outcome():
    table = series_table(20)
    live = mw.combine(pl.concat([table[:10], table[10:].select("time")], how="diagonal")).combiner
    assert same(live.update(table[10:]).forecast, mw.combine(table).forecast[10:])


def test_times_with_and_without_a_zone_do_not_mix():
    table = series_table().with_columns(pl.col("time").cast(pl.Date).cast(pl.Datetime))
    live = mw.combine(
        table.with_columns(pl.col("time").dt.replace_time_zone("Europe/Paris"))
    ).combiner
    for call in (lambda: live.update(table), lambda: live.observe(table["time"][-1], 1.0)):
        with pytest.raises(mw.InputError, match="time zone"):
            call()
