import json

import numpy as np
import polars as pl
import pytest

import multiweights as mw

from support import shared_data

CASES = [
    *(f"{rule}_{mode}" for rule in ("ewa", "fs", "mlpol", "boa") for mode in ("grad", "plain")),
    *(f"{rule}_{loss}" for rule in ("mlpol", "boa") for loss in ("pinball90", "absolute")),
    *(f"{rule}_missing" for rule in ("ewa", "fs", "mlpol")),
]


def read(name):
    return pl.read_csv(shared_data(f"forecasts/{name}.csv"), infer_schema_length=None)


def reference(name):
    return json.loads(shared_data(f"forecasts/opera_{name}.json").read_text())


@pytest.mark.parametrize("name", CASES)
def test_trajectory(name):
    case, table = reference("trajectories")["cases"][name], read("electric_load")
    if case["missing"]:
        row = pl.int_range(1, len(table) + 1)
        gap = (row >= 30) & (row <= 107) & (row % 7 == 2)
        table = table.with_columns(gbm=pl.when(row > 20).then("gbm"), ar=pl.when(~gap).then("ar"))
    rule = {"EWA": mw.Hedge, "FS": mw.FixedShare, "MLpol": mw.MLPoly, "BOA": mw.BOA}[case["model"]]
    loss = case["loss"]
    options = {"loss": loss} if isinstance(loss, str) else {"quantiles": loss["tau"]}
    settings = dict(case["parameters"]).values()
    result = mw.combine(table, rule=rule(*settings), gradient=case["gradient"], **options)
    np.testing.assert_allclose(result.weights.to_numpy(), case["weights"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(result.forecast, case["prediction"], rtol=1e-9)
    np.testing.assert_allclose(list(result.next_weights.values()), case["next_weights"], atol=1e-9)
    assert result.scores["loss"][0] == pytest.approx(case["mean_loss"], rel=1e-9)


@pytest.mark.parametrize(
    ("name", "update_every", "most"),
    [
        ("electric_load", 1, 1.0),
        ("tennis", 1, 1.002),
        ("vic_elec", 1, 1.0),
        ("france_regional", 1, 0.98),
        ("vic_elec", 48, 0.98),
        ("bike", 1, 0.96),
    ],
)
def test_default_beside_opera(name, update_every, most):
    table, losses = read(name), reference("losses")["tables"][name]
    theirs = losses["MLpol"]["mse" if update_every == 1 else "mse_block48"]
    options = {"update_every": update_every, "row_order": name == "tennis"}  # Its days repeat.
    mlpoly = mw.combine(table, rule="mlpoly", **options).forecast
    assert np.mean((mlpoly - table["y"].to_numpy()) ** 2) == pytest.approx(theirs, rel=1e-8)
    result = mw.combine(table, **options)
    assert np.mean((result.forecast - table["y"].to_numpy()) ** 2) <= most * theirs
    scores = dict(result.scores.select("name", "loss").iter_rows())
    for ours, key in (
        ("mean", "uniform"),
        ("best expert", "best_expert"),
        ("best convex blend", "best_convex_exact_nnls"),
    ):
        assert scores[ours] == pytest.approx(losses["oracles"][key], rel=1e-6)


def test_default_survives_the_blow_up():
    result = mw.combine(read("vic_elec_blowup"), update_every=48)
    scores = dict(result.scores.select("name", "loss").iter_rows())
    assert scores["blend"] < scores["median"] < 1e5
    assert {"spline_lag", "spline_nolag"} <= result.clipped.keys()
    exact = reference("losses")["tables"]["vic_elec_blowup"]["oracles"]["best_convex_exact_nnls"]
    assert scores["best convex blend"] == pytest.approx(exact, rel=1e-6)


@pytest.mark.parametrize(("rule", "low", "high"), [("mlpoly", 0.9999, 1.0001), (None, 0, 0.96)])
def test_panel_beside_opera(rule, low, high):
    ours = mw.combine(read("m3_panel"), rule=rule).series_scores["blend"].to_numpy()
    theirs = reference("losses")["tables"]["m3_panel"]["MLpol"]["mse_by_series"]
    assert low <= np.exp(np.log(ours / theirs).mean()) <= high
