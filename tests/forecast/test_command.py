import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from forecast_tables import EXPERTS, series_table

import multiweights as mw

from support import ROOT


@pytest.fixture
def path(tmp_path):
    series_table().write_csv(tmp_path / "table.csv")
    return tmp_path / "table.csv"


def test_the_example_keeps_pace_with_its_best_model(cli):
    scores = cli("combine", ROOT / "examples" / "sea_temperature.csv", "--json").json["scores"]
    assert all(score["ratio"] < 1.05 for score in scores if score["kind"] in ("expert", "baseline"))


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--delay 2 --update-every 3", {"delay": 2, "update_every": 3}),
        (
            "--rule mlpoly --loss absolute --plain",
            {"rule": "mlpoly", "loss": "absolute", "gradient": False},
        ),
        ("--rule fixed-share --learning-rate 0.1 --share 0.2", {"rule": mw.FixedShare(0.1, 0.2)}),
        ("--experts good,fair noisy", {"experts": ["good", "fair", "noisy"]}),
        ("--rule mlpoly --quantiles 0.1 0.9", {"rule": "mlpoly", "quantiles": [0.1, 0.9]}),
    ],
)
def test_flags_give_the_numbers_of_the_library(cli, path, flags, options):
    out, weights = path.with_name("out.parquet"), path.with_name("weights.csv")
    document = cli(
        "combine", path, *flags.split(), "--json", "--output", out, "--weights", weights
    ).json
    expected = mw.combine(series_table(), **options)
    assert pl.read_parquet(out).equals(expected.table)
    assert pl.read_csv(weights).drop("time").equals(expected.weights)
    assert document["loss"] == expected.scores["loss"][0]
    assert document["regret_bound"] == expected.regret_bound  # Kept along the way, and replayed.


def test_the_summary_shows_open_forecasts(cli, path):
    table = series_table().with_columns(y=pl.when(pl.col("time") < 79).then("y"))
    table.write_parquet(path)
    forecast = mw.combine(table).forecast[-1]
    text = cli("combine", path).out
    assert all(
        word in text for word in ("median", "chosen in hindsight", f"{forecast:.6g}", *EXPERTS)
    )
    assert cli("combine", path, "--json").json["open_rows"] == [{"time": 79, "forecast": forecast}]


def test_names_cannot_drive_the_terminal_or_a_spreadsheet(cli, path):
    series_table().rename({"good": "\x1b[2Jgood", "fair": "=1+1"}).write_parquet(path)
    assert "\x1b" not in cli("combine", path, "--weights", path.with_name("weights.csv")).out
    assert ",=1+1" not in path.with_name("weights.csv").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "sales"], "sales"),
        (["--rule", "nope"], "unknown rule"),
        (["--rule", "mlpoly", "--share", "0.1"], "no setting 'share'"),
        (["--learning-rate", "1"], "--rule"),
        (["--delay", "soon"], "soon"),
        (["--quantiles", "half"], "half"),
        (["--output", "table.csv"], "named twice"),
        (["--output", "nowhere/out.csv"], "no folder"),
        (["--weights", "weights.csv", "--output", "out.xlsx"], "out.xlsx"),
        (["--row-order", "--state", "state"], "needs a time column"),
    ],
)
def test_one_message_for_bad_flags(cli, path, monkeypatch, flags, message):
    monkeypatch.chdir(path.parent)
    assert message in cli("combine", path, *flags).error
    assert pl.read_csv(path).equals(series_table())
    assert not path.with_name("weights.csv").exists()


def test_standard_input(path):
    command = [
        sys.executable,
        "-m",
        "multiweights",
        "combine",
        "-",
        "--output",
        path.with_name("out.csv"),
    ]
    subprocess.run(command, input=path.read_bytes(), check=True, capture_output=True)
    forecast = pl.read_csv(path.with_name("out.csv"))["forecast"]
    assert np.array_equal(forecast, mw.combine(series_table()).forecast)
