import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import multiweights as mw
from multiweights import BoostClassifier

DATA = Path(__file__).with_name("data")


@pytest.fixture
def path(tmp_path, mixed):
    BoostClassifier(n_estimators=4, max_depth=3).fit(*mixed).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, change):
    with np.load(path) as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].tobytes())
    change(arrays, header["settings"])
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(path.with_name("changed.npz"), **arrays)
    return path.with_name("changed.npz")


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({}, ["no", "yes"]),
        ({"class_weight": {3: 2.0}, "random_state": None}, [3, 10]),
        ({"estimator": DecisionTreeClassifier(max_depth=2), "weight_cap": "auto"}, [False, True]),
        ({"algorithm": "discrete", "categorical_features": pd.Index(["age"])}, [1.0, 2.0, 5.0]),
        ({}, ["alone"]),
    ],
)
def test_a_loaded_model_is_the_same(tmp_path, mixed, options, labels):
    X, y = mixed
    y = np.array(labels)[((y == "yes") * (1 + X.member)).clip(upper=len(labels) - 1)]
    model = BoostClassifier(n_estimators=10, warm_start=True, **options).fit(X, y)
    model.save(tmp_path / "model")
    loaded = BoostClassifier.load(tmp_path / "model")
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()
    assert loaded.predict(X).dtype == model.predict(X).dtype
    assert (loaded.feature_importances_ == model.feature_importances_).all()
    continued = [m.set_params(n_estimators=15).fit(X, y).predict_proba(X) for m in (model, loaded)]
    assert (continued[0] == continued[1]).all()


def test_format_version_1_still_loads():
    rows = pd.read_csv(DATA / "model_v1.csv")
    model = BoostClassifier.load(DATA / "model_v1.npz")
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], rows["expected"], rtol=1e-9)


def test_a_failed_save_keeps_the_old_file(path, make):
    before = path.read_bytes()
    with pytest.raises(mw.InputError, match="only the built-in trees"):
        BoostClassifier(GaussianNB(), n_estimators=2).fit(*make()).save(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "index", "value"),
    [
        ("splits", (1, 0), 200),
        ("splits", (1, 1), 4),
        ("splits", (1, 1), -1),
        ("splits", (1, 3), 2**63 - 1),
        ("starts", 1, 10**9),
        ("starts", 1, 0),
        ("edge_starts", 1, -(2**63)),
        ("category_starts", 2, 3),
        ("values", (0, 0), np.nan),
        ("base", 0, np.inf),
    ],
)
def test_a_crafted_array_is_refused(path, name, index, value):
    with pytest.raises(mw.InputError, match="damaged"):
        BoostClassifier.load(
            rewrite(path, lambda arrays, _: arrays[name].__setitem__(index, value))
        )


def test_any_change_is_refused_or_harmless(path, mixed):
    rng = np.random.default_rng(0)
    oddities = [None, -1, 10**30, "U999999999", [], [[0, [1]]], {"a": 1}, [[]], 1e308, ["a"]]

    def change(arrays, settings):
        name = rng.choice(sorted(set(arrays) - {"header"}))
        if (kind := rng.integers(4)) == 0:
            settings[rng.choice(sorted(settings))] = oddities[rng.integers(len(oddities))]
        elif kind == 1:
            arrays[name] = arrays[name][: rng.integers(-2, 2)]
        elif arrays[name].size:
            cells = arrays[name].reshape(-1).view(np.uint8)
            cells[rng.integers(len(cells))] = rng.integers(256)

    n_refused = 0
    for _ in range(300):
        try:
            model = BoostClassifier.load(rewrite(path, change))
        except mw.InputError:
            n_refused += 1
        else:
            assert np.isfinite(model.predict_proba(mixed[0][:50].to_numpy())).all()
    assert 100 < n_refused < 300


def test_a_cut_or_foreign_file_is_refused(path):
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(mw.InputError, match="damaged"):
        BoostClassifier.load(path)
    mw.Learner("adahedge", 2).save(path)
    with pytest.raises(mw.InputError, match="not a saved boost"):
        BoostClassifier.load(path)
