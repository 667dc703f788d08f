from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from forecast_tables import EXPERTS, experts_of, series_table
from scipy.optimize import linprog, minimize

import multiweights as mw

RULES = [None, "mlpoly", "boa", "adahedge", mw.Hedge(0.05), mw.FixedShare(0.05)]
TIMINGS = [{}, {"delay": 3}, {"update_every": 5}, {"delay": 2, "update_every": 4}]


def score(result, name):
    return result.scores.row(by_predicate=pl.col("name") == name, named=True)


def last_usable(t, delay=0, update_every=1):
    return t // update_every * update_every - delay - 1


@pytest.mark.parametrize("timing", TIMINGS)
@pytest.mark.parametrize("rule", [None, "mlpoly"])
def test_an_outcome_is_used_exactly_when_it_is_known(rule, timing):
    table = series_table(40)
    before = mw.combine(table, rule=rule, **timing).forecast
    for changed in (0, 7, 19, 20):
        mirrored = before[changed] + 9 * (before[changed] - table["y"][changed])
        y = table["y"].clone().scatter(changed, mirrored)
        after = mw.combine(table.with_columns(y), rule=rule, **timing).forecast
        first = next(t for t in range(40) if last_usable(t, **timing) >= changed)
        assert np.array_equal(before[:first], after[:first])
        assert before[first] != after[first]


@pytest.mark.parametrize("timing", TIMINGS)
@pytest.mark.parametrize("rule", RULES[1:])
def test_a_named_rule_is_the_learner_fed_gradients(rule, timing):
    table = series_table(absent=0.2, unknown=0.1)
    x, y = experts_of(table), table["y"].to_numpy()
    learner, expected, learned = mw.Learner(rule, 4), [], 0
    for t in range(len(y)):
        while learned <= last_usable(t, **timing):
            awake, row = ~np.isnan(x[learned]), np.nan_to_num(x[learned])
            if awake.any() and not np.isnan(y[learned]):
                own = learner.weights_among(awake) @ row
                learner.update(2 * (own - y[learned]) * row, awake)
            learned += 1
        awake = ~np.isnan(x[t])
        expected.append(
            learner.weights_among(awake) @ np.nan_to_num(x[t]) if awake.any() else np.nan
        )
    np.testing.assert_allclose(mw.combine(table, rule=rule, **timing).forecast, expected, rtol=1e-9)


def test_adahedge_on_plain_losses_is_adahedge():
    table = series_table()
    losses = (experts_of(table) - table["y"].to_numpy()[:, None]) ** 2
    weights = mw.combine(table, rule="adahedge", gradient=False).weights.to_numpy()
    np.testing.assert_allclose(weights, mw.replay("adahedge", losses).weights, atol=1e-9)


@pytest.mark.parametrize("rule", RULES)
def test_weights_recheck_the_forecast(rule):
    table = series_table(absent=0.3, unknown=0.1)
    result, x = mw.combine(table, rule=rule, delay=1), experts_of(table)
    weights, anyone = result.weights.to_numpy(), ~np.isnan(x).all(axis=1)
    assert result.weights.columns == EXPERTS
    assert np.isnan(result.forecast[~anyone]).all()
    assert not weights[anyone][np.isnan(x[anyone])].any()
    np.testing.assert_allclose(weights[anyone].sum(axis=1), 1)
    np.testing.assert_allclose(np.nansum(weights * x, axis=1)[anyone], result.forecast[anyone])


@pytest.mark.parametrize("rule", [None, "mlpoly", "boa", "adahedge"])
@pytest.mark.parametrize("unit", [1e-60, 1e-3, 7.3, 1e60])
def test_units_change_nothing(rule, unit):
    # Equal forecasts, and one at the mean of the others, leave only rounding to learn from.
    ties = pl.DataFrame({"time": [-2, -1], "y": [3.0, 0.7]}).with_columns(
        pl.Series(name, [0.1, value])
        for name, value in zip(EXPERTS, [0.1, 0.2, 0.2, 0.3], strict=True)
    )
    table = pl.concat([ties, series_table(absent=0.1)])
    scaled = table.with_columns(pl.exclude("time") * unit)
    expected = mw.combine(table, rule=rule).forecast
    np.testing.assert_allclose(mw.combine(scaled, rule=rule).forecast / unit, expected, rtol=1e-9)


@pytest.mark.parametrize("rule", [None, "boa"])
def test_the_order_of_rows_and_columns_changes_nothing(rule):
    table = series_table(absent=0.2)
    shuffled = table.sample(fraction=1, shuffle=True, seed=0).select(reversed(table.columns))
    expected = mw.combine(table, rule=rule).forecast[shuffled["time"].to_numpy()]
    assert np.array_equal(mw.combine(shuffled, rule=rule).forecast, expected, equal_nan=True)


def test_an_empty_target_teaches_nothing():
    table = series_table(unknown=0.3)
    known = table["y"].is_not_null().to_numpy()
    forecast = mw.combine(table).forecast
    assert np.isfinite(forecast).all()
    assert np.array_equal(forecast[known], mw.combine(table.drop_nulls("y")).forecast)


@pytest.mark.parametrize("rule", RULES)
def test_untrained_equal_forecasts(rule):
    table = {"y": [None], "a": [10], "b": [10], "c": [10]}
    assert mw.combine(table, rule=rule).forecast[0] == pytest.approx(10, rel=1e-15)


def test_huge_losses_do_not_wipe_out_the_weights():
    table = {"y": [0, 0], "a": [39, 39], "b": [40, 40]}
    assert mw.combine(table, rule=mw.Hedge(0.5), gradient=False).forecast[1] == pytest.approx(39)


@pytest.mark.parametrize("size", [1e4, 1e30, -1e300])
@pytest.mark.parametrize("experts", [EXPERTS, ["good", "fair"]])
def test_the_default_survives_an_explosion(size, experts):
    table = series_table(200)
    exploded = table.with_columns(table["good"].clone().scatter([0, 50, 51, 120], size))
    result = mw.combine(exploded, experts=experts, update_every=10)
    clean = mw.combine(table, experts=experts, update_every=10)
    assert score(result, "blend")["loss"] < 1.3 * score(clean, "blend")["loss"]
    assert result.clipped["good"] == 4
    assert "good (4)" in str(result.summary)
    assert "good" not in clean.clipped


def test_a_lone_expert_that_foresees_spikes_is_clipped_only_once():
    table = series_table(300)
    spike = pl.when(pl.col("time") % 20 == 19).then(500).otherwise(0)
    result = mw.combine(table.with_columns(pl.col("y", "good") + spike))
    assert result.clipped["good"] == 1
    assert score(result, "blend")["loss"] < 0.3 * score(result, "median")["loss"]


def probabilities(n_rows=300):
    rng = np.random.default_rng(0)
    chance = rng.random(n_rows)
    guesses = np.clip(chance[:, None] + rng.normal(0, [0.05, 0.1, 0.2, 0.4], (n_rows, 4)), 0, 1)
    return pl.DataFrame(
        {"y": 1.0 * (rng.random(n_rows) < chance), **dict(zip(EXPERTS, guesses.T, strict=True))}
    )


def log_loss(f, y):
    return -np.log(np.maximum(np.where(y == 1, f, 1 - f), 1e-15))


LOSSES = {
    "square": lambda f, y: (f - y) ** 2,
    "absolute": lambda f, y: abs(f - y),
    "percentage": lambda f, y: abs(f / y - 1),
    "pinball": lambda f, y: np.maximum(0.8 * (y - f), 0.2 * (f - y)),
    "log": log_loss,
}


def best_convex(loss, x, y):
    if loss in ("square", "log"):
        found = minimize(
            lambda w: LOSSES[loss](x @ w, y).mean(),
            np.full(4, 0.25),
            method="SLSQP",
            bounds=[(0, 1)] * 4,
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
            tol=1e-12,
        )
        return found.fun
    costs = np.r_[np.zeros(4), LOSSES[loss](y + 1, y), LOSSES[loss](y - 1, y)] / len(y)
    rows = np.block([[x, -np.eye(len(y)), np.eye(len(y))], [np.ones(4), np.zeros(2 * len(y))]])
    return linprog(costs, A_eq=rows, b_eq=np.r_[y, 1]).fun


@pytest.mark.parametrize("loss", LOSSES)
def test_scores_and_regret(loss):
    table = probabilities() if loss == "log" else series_table(300)
    x, y, judge = experts_of(table), table["y"].to_numpy(), LOSSES[loss]
    result = mw.combine(
        table, rule="mlpoly", loss=loss, quantiles=0.8 if loss == "pinball" else None
    )
    each = judge(x, y[:, None]).mean(axis=0)
    expected = {
        "blend": judge(result.forecast, y).mean(),
        "mean": judge(x.mean(axis=1), y).mean(),
        "median": judge(np.median(x, axis=1), y).mean(),
        "best expert": each.min(),
        **dict(zip(EXPERTS, each, strict=True)),
    }
    for name, value in expected.items():
        assert score(result, name)["loss"] == pytest.approx(value)
    assert score(result, "best convex blend")["loss"] == pytest.approx(
        best_convex(loss, x, y), rel=1e-3
    )
    assert set(result.scores.filter("hindsight")["name"]) == {"best expert", "best convex blend"}
    assert result.regret == pytest.approx(len(y) * (expected["blend"] - each.min()))
    assert result.regret <= result.regret_bound


def test_an_absent_expert_is_scored_on_its_own_rows():
    table = series_table(absent=0.3)
    result, errors = mw.combine(table), (table["good"] - table["y"]).to_numpy()
    present = ~np.isnan(errors)
    ours = (result.forecast - table["y"].to_numpy())[present]
    assert score(result, "good")["rows"] == present.sum()
    assert score(result, "good")["ratio"] == pytest.approx((ours**2).sum() / np.nansum(errors**2))


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(5))
def test_the_bound_holds_when_the_outcome_is_chosen_to_hurt(rule, seed):
    rng = np.random.default_rng(seed)
    gradient = rule is None or seed % 2 == 0
    live, rows = mw.Combiner(rule=rule, gradient=gradient), []
    for t in range(150):
        forecasts = dict(zip(EXPERTS, rng.random(4), strict=True))
        outcome = float(live.predict(forecasts, t) < forecasts["good"])
        live.observe(t, outcome)
        rows.append({"y": outcome, **forecasts})
    result = mw.combine(pl.DataFrame(rows), rule=rule, gradient=gradient)
    assert 0 < result.regret <= result.regret_bound


def test_no_bound_where_a_condition_fails():
    table = series_table()
    assert mw.combine(table, rule="mlpoly", delay=1).regret_bound is None
    assert mw.combine(table, update_every=2).regret_bound is None
    assert mw.combine(table, rule=mw.MLPoly(discount=0.9)).regret_bound is None
    assert mw.combine(series_table(absent=0.3)).regret_bound is None
    assert "delay" in str(mw.combine(table, delay=1))


def test_a_prior_sets_the_first_weights():
    weights = mw.combine(series_table(), prior={"good": 7}).weights.row(0)
    assert weights == pytest.approx([0.7, 0.1, 0.1, 0.1])


@dataclass(frozen=True)
class InverseLoss(mw.Rule):
    def start(self, prior):
        return mw.State(prior, np.zeros((1, len(prior))), np.zeros(0))

    @staticmethod
    def score(state, awake, out):
        totals = state.vectors[0]
        for i in range(len(out)):
            out[i] = 1 / (1 + totals[i] - totals.min())

    @staticmethod
    def update(state, played):
        for i in range(len(played.losses)):
            state.vectors[0, i] += played.losses[i]


def test_a_rule_and_a_loss_of_the_users_own():
    table = series_table()
    cubic = mw.Loss("cubic", lambda f, y: abs(f - y) ** 3, lambda f, y: 3 * (f - y) * abs(f - y))
    result = mw.combine(table, rule=InverseLoss(), loss=cubic, gradient=False)
    totals = (abs(experts_of(table) - table["y"].to_numpy()[:, None]) ** 3).sum(axis=0)
    expected = 1 / (1 + totals - totals.min())
    assert list(result.next_weights.values()) == pytest.approx(expected / expected.sum())
    assert result.regret_bound is None


def test_bayes_averages_probabilities():
    table = probabilities(40).with_columns(pl.col(EXPERTS).clip(0.01, 0.99))
    x, y = experts_of(table), table["y"].to_numpy()
    posterior = np.where(y[:, None] == 1, x, 1 - x).cumprod(axis=0)
    posterior /= posterior.sum(axis=1, keepdims=True)
    result = mw.combine(table, rule="bayes")
    np.testing.assert_allclose(result.forecast[1:], (posterior[:-1] * x[1:]).sum(axis=1))
    assert result.regret <= result.regret_bound + 1e-9
    assert result.regret_bound == pytest.approx(np.log(4))


@pytest.mark.parametrize("rule", ["bayes", None])
def test_several_classes(rule):
    rng, classes = np.random.default_rng(0), ["home", "draw", "away"]
    chances = {name: rng.dirichlet(np.ones(3), 200) for name in ("truth", "guess")}
    came = np.array([rng.choice(3, p=row) for row in chances["truth"]])
    table = {f"{m}_{c}": chances[m][:, j] for m in chances for j, c in enumerate(classes)}
    result = mw.combine({"y": np.array(classes)[came], **table}, classes=classes, rule=rule)
    np.testing.assert_allclose(result.forecasts.sum(axis=1), 1)
    assert result.table.columns == ["y", "forecast_home", "forecast_draw", "forecast_away"]
    assert result.next_weights["truth"] > 0.8
    assert score(result, "blend")["loss"] == pytest.approx(
        -np.log(result.forecasts[range(200), came]).mean()
    )
    if rule:
        evidence = np.mean([each[range(200), came].prod() for each in chances.values()])
        assert 200 * score(result, "blend")["loss"] == pytest.approx(-np.log(evidence))
    live = mw.Combiner(classes=classes, rule=rule)
    for t in range(200):
        assert np.array_equal(
            live.predict({m: chances[m][t] for m in chances}, t), result.forecasts[t]
        )
        live.observe(t, classes[came[t]])


def test_quantiles_never_cross_and_cover():
    rng, levels = np.random.default_rng(0), [0.1, 0.45, 0.5, 0.9]
    centre = rng.normal(size=3000)
    experts = {
        f"shift{i}": centre + shift + rng.normal(0, 0.1, 3000) for i, shift in enumerate((-3, 0, 3))
    }
    y = centre + rng.normal(size=3000)
    result = mw.combine({"y": y, **experts}, quantiles=levels, rule="mlpoly")
    assert (np.diff(result.forecasts) >= 0).all()
    assert np.array_equal(result.forecast, result.forecasts[:, 2])
    assert list(result.coverage.values()) == pytest.approx(
        (y[:, None] <= result.forecasts).mean(axis=0)
    )
    assert list(result.coverage.values()) == pytest.approx(levels, abs=0.04)
    assert result.summary.intervals == {0.8: pytest.approx(0.8, abs=0.04)}
