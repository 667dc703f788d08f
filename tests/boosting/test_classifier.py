"""The estimator's contract, and faults that other boosters have had."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import datasets
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import multiweights as mw
from multiweights import BoostClassifier
from multiweights.boosting import training
from multiweights.boosting.engine import booster
from multiweights.boosting.scores import per_class
from multiweights.report.figures import render

every_algorithm = pytest.mark.parametrize("algorithm", ["discrete", "real", "gentle"])
XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


@parametrize_with_checks([BoostClassifier(), BoostClassifier(algorithm="discrete")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline_in_two_processes(make):
    X, y = make()
    pipeline = make_pipeline(StandardScaler(), BoostClassifier(n_estimators=20))
    search = GridSearchCV(pipeline, {"boostclassifier__max_depth": [1, 5]}, cv=2, n_jobs=2)
    assert search.fit(X, y).best_params_ == {"boostclassifier__max_depth": 5}


@every_algorithm
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("rate", [3, 1e6])
def test_a_huge_rate_stays_finite(make, algorithm, n_classes, rate):
    X, y = make(n_classes, n_rows=200)
    model = BoostClassifier(algorithm=algorithm, learning_rate=rate, n_estimators=150, max_depth=2)
    probabilities = model.fit(X, y).predict_proba(X)
    assert np.isfinite(model.predict_log_proba(X)).all()
    assert (model.classes_[probabilities.argmax(axis=1)] == model.predict(X)).all()
    assert model.training_error(X, y) <= model.error_bounds_[-1]


@every_algorithm
@pytest.mark.parametrize("size", [1e-300, 1e300])
def test_the_scale_of_weights_does_not_matter(make, algorithm, size):
    X, y = make()
    model = BoostClassifier(algorithm=algorithm, n_estimators=20)
    expected = model.fit(X, y).predict_proba(X)
    assert (model.fit(X, y, np.full(len(y), size)).predict_proba(X) == expected).all()
    some = np.where(np.arange(len(y)) % 2, size, 1.0)
    assert np.isfinite(model.fit(X, y, some).predict_log_proba(X)).all()


@every_algorithm
def test_zero_weight_equals_dropping_the_row(mixed, algorithm):
    X, y = mixed
    kept = (np.arange(len(y)) % 3 > 0) & (X.colour != "blue")
    weighted = BoostClassifier(algorithm=algorithm).fit(X, y.where(kept, "other"), kept * 1.0)
    dropped = BoostClassifier(algorithm=algorithm).fit(X[kept], y[kept])
    assert (weighted.predict_proba(X) == dropped.predict_proba(X)).all()


def test_class_weights_are_sample_weights(make):
    X, y = make(flip=0.3)
    by_class = BoostClassifier(class_weight={1: 4}).fit(X, y)
    by_row = BoostClassifier().fit(X, y, 1 + 3 * y)
    assert (by_class.predict_proba(X) == by_row.predict_proba(X)).all()
    rare = (y == 0) | (np.arange(len(y)) % 8 == 0)
    balanced = BoostClassifier(class_weight="balanced").fit(X[rare], y[rare])
    assert balanced.predict(X).mean() > BoostClassifier().fit(X[rare], y[rare]).predict(X).mean()


@pytest.mark.parametrize("n_rows", [1, 200])
def test_a_single_class(make, n_rows):
    X = make()[0][:n_rows]
    model = BoostClassifier().fit(X, ["only"] * n_rows)
    assert set(model.predict(X)) == {"only"}
    assert (model.predict_proba(X) == np.ones((n_rows, 1))).all()


def test_a_class_with_one_row(make):
    X, y = make()
    y[0] = 2
    assert BoostClassifier().fit(X, y).predict_proba(X).shape == (len(y), 3)


@every_algorithm
def test_xor(algorithm):
    stumps = BoostClassifier(algorithm=algorithm, max_depth=1).fit(*XOR)
    assert (stumps.stop_reason_, stumps.n_estimators_) == ("no edge", 0)
    assert (stumps.predict_proba(XOR[0]) == 0.5).all()
    assert BoostClassifier(algorithm=algorithm).fit(*XOR).score(*XOR) == 1
    many = np.tile(XOR[0], (100, 1)), np.tile(XOR[1], 100)
    assert BoostClassifier(algorithm=algorithm).fit(*many).score(*XOR) == 1


@pytest.mark.parametrize("weak", [None, DecisionTreeClassifier(max_depth=2, criterion="entropy")])
def test_a_perfect_discrete_tree_is_returned_alone(weak):
    rng = np.random.default_rng(3)
    X = rng.integers(2, size=(40, 4))
    y = X[:, 0] ^ X[:, 1]
    options = {"max_depth": 2} if weak is None else {}
    model = BoostClassifier(weak, algorithm="discrete", **options).fit(X, y)
    assert (model.stop_reason_, model.n_estimators_, model.score(X, y)) == ("perfect", 1, 1)


def test_a_perfect_first_tree_does_not_end_the_default():
    X, y = datasets.load_wine(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.5, random_state=0)
    model = BoostClassifier().fit(X, y)
    assert BoostClassifier(algorithm="discrete", max_depth=8).fit(X, y).n_estimators_ == 1
    assert model.n_estimators_ > 1
    assert model.score(X_test, y_test) > 0.94


def test_digits():
    X, X_test, y, y_test = train_test_split(*datasets.load_digits(return_X_y=True), random_state=0)
    model = BoostClassifier().fit(X, y)
    assert model.score(X_test, y_test) > 0.96
    assert log_loss(y_test, model.predict_proba(X_test)) < 0.15


@every_algorithm
def test_shifted_or_scaled_features(make, algorithm):
    X, y = make()
    X = (X * 8).round()
    model = BoostClassifier(algorithm=algorithm, n_estimators=20)
    expected = model.fit(X, y).decision_function(X)
    for moved in (X + 1e9, X * 1e-9, X * 1e300):
        np.testing.assert_allclose(model.fit(moved, y).decision_function(moved), expected)
    close = 1e9 + np.arange(4.0)[:, None]
    stumps = BoostClassifier(algorithm=algorithm, max_depth=1).fit(close, [0, 0, 1, 1])
    assert stumps.predict(close).tolist() == [0, 0, 1, 1]


def test_noise_is_not_learned():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3400, 20)), rng.random(3400) < 0.2
    model = BoostClassifier().fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.78
    assert log_loss(y[400:], model.predict_proba(X[400:])) < 0.53  # The best possible is 0.50.


@every_algorithm
@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_calibrated(make, algorithm, n_classes):
    X, y = make(n_classes, n_rows=5000, flip=0.2)
    model = BoostClassifier(algorithm=algorithm, n_estimators=100).fit(X[:1500], y[:1500])
    scores = per_class(model.decision_function(X[1500:]).reshape(3500, -1))
    best = min(log_loss(y[1500:], softmax(s * scores, axis=1)) for s in np.geomspace(0.03, 3, 25))
    assert log_loss(y[1500:], model.predict_proba(X[1500:])) < 1.04 * best


def test_a_cap_resists_flipped_labels_and_names_them():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4500, 5))
    y = X[:, 0] + X[:, 1] > 0
    is_flipped = rng.random(1500) < 0.2
    train, test = (X[:1500], y[:1500] ^ is_flipped), (X[1500:], y[1500:])
    options = {"algorithm": "discrete", "n_estimators": 150, "max_depth": 3}
    plain = BoostClassifier(**options).fit(*train)
    capped = BoostClassifier(weight_cap="auto", **options).fit(*train)
    assert capped.weight_cap_ is not None
    assert capped.score(*test) > plain.score(*test) + 0.02
    assert is_flipped[capped.suspect_rows(*train, 100)].mean() > 0.95


@pytest.mark.parametrize(
    "options",
    [{}, {"weight_cap": 2}, {"algorithm": "discrete"}, {"estimator": GaussianNB()}],
    ids=str,
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_warm_start_equals_one_fit(make, n_classes, options):
    X, y = make(n_classes)
    whole = BoostClassifier(n_estimators=12, **options).fit(X, y)
    model = BoostClassifier(n_estimators=5, warm_start=True, **options).fit(X, y)
    stage = list(whole.staged_decision_function(X))[4]
    np.testing.assert_allclose(stage, model.decision_function(X), atol=1e-9)
    model.set_params(n_estimators=12).fit(X, y)
    assert (model.predict_proba(X) == whole.predict_proba(X)).all()
    assert (model.error_bounds_ == whole.error_bounds_).all()
    with pytest.raises(mw.InputError, match="warm start keeps"):
        model.set_params(n_estimators=3).fit(X, y)
    with pytest.raises(mw.InputError, match="needs the classes"):
        model.set_params(n_estimators=20).fit(X, y + 1)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("large", [20_000, 100_000])
def test_threads_do_not_change_the_result(make, monkeypatch, n_classes, large):
    monkeypatch.setattr(training, "LARGE", large)
    X, y = make(n_classes, n_rows=40_000)
    fits = [BoostClassifier(n_estimators=6, n_threads=n).fit(X, y) for n in (1, 2, 5)]
    assert len({model.predict_proba(X).tobytes() for model in fits}) == 1
    fitted = np.delete(np.arange(len(y)), fits[0].held_out_rows_)
    assert (len(fitted) < len(y)) == (large < len(y))
    assert fits[0].training_error(X, y) == pytest.approx(1 - fits[0].score(X[fitted], y[fitted]))


def test_histograms_too_large_to_keep_give_the_same_trees(make, monkeypatch):
    X, y = make()
    expected = BoostClassifier(n_estimators=10).fit(X, y).decision_function(X)
    monkeypatch.setattr(booster, "_STORED_HISTOGRAM_BYTES", 0)
    np.testing.assert_allclose(
        BoostClassifier(n_estimators=10).fit(X, y).decision_function(X), expected
    )


def test_deep_trees_stop_at_their_leaf_limit(make):
    X, y = make(n_rows=6000, flip=0.5)
    model = BoostClassifier(algorithm="discrete", n_estimators=2, max_depth=30).fit(X, y)
    assert np.diff(model._model.ensemble.forest.starts).tolist() == [256, 256]
    assert model.training_error(X, y) <= model.error_bounds_[-1]


def test_the_seed_decides(make):
    X, y = make()
    a, b, c = (BoostClassifier(random_state=s).fit(X, y).decision_function(X) for s in (1, 1, 2))
    assert (a == b).all()
    assert (a != c).any()


def accuracy_of_a_fit(table):
    return BoostClassifier(n_threads=2).fit(*table).score(*table)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_concurrent_callers_and_a_forked_child(make):
    expected = accuracy_of_a_fit(make())
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(accuracy_of_a_fit, [make()] * 3)) == {expected}
    context = multiprocessing.get_context("fork")
    answer = context.Value("d")
    child = context.Process(target=lambda: setattr(answer, "value", accuracy_of_a_fit(make())))
    child.start()
    child.join(30)
    assert answer.value == expected


def test_an_interrupted_fit_keeps_the_old_model(make):
    X, y = make()
    model = BoostClassifier().fit(X, y)
    before = pickle.dumps(vars(model)["_model"])

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_estimators=10**6).fit(X, 1 - y, callback=interrupt)
    assert pickle.dumps(vars(model)["_model"]) == before


def test_a_stop_ends_the_search_for_a_cap(make):
    X, y = make()
    seen = []
    model = BoostClassifier(weight_cap="auto").fit(X, y, callback=lambda p: not seen.append(p))
    assert (len(seen), model.stop_reason_, model.weight_cap_) == (1, "stopped", None)
    assert (seen[0].rounds, seen[0].upper) == (model.n_estimators_, model.error_bounds_[-1])


def test_a_time_limit_leaves_a_sound_model_and_loses_no_earlier_round(make):
    X, y = make()
    model = BoostClassifier(n_estimators=10**6, warm_start=True).fit(X, y, time_limit=0)
    assert model.stop_reason_ == "time_limit"
    assert model.training_error(X, y) <= model.error_bounds_[-1] < 1
    n_earlier = model.set_params(n_estimators=3 * model.n_estimators_).fit(X, y).n_estimators_
    assert model.set_params(n_estimators=10**6).fit(X, y, time_limit=0).n_estimators_ >= n_earlier


@pytest.mark.parametrize(
    ("n_rows", "options", "least"),
    [(400, {"n_estimators": 50}, 0.995), (40, {"n_estimators": 3, "learning_rate": 0.05}, 0.95)],
)
def test_classes_far_apart_are_told_with_confidence(n_rows, options, least):
    X, y = datasets.make_blobs(n_rows, centers=[[0, 0], [30, 30]], random_state=0)
    assert BoostClassifier(**options).fit(X, y).predict_proba(X).max(axis=1).mean() > least


def test_stages_margins_importances_and_plots():
    X = np.random.default_rng(0).normal(size=(500, 4))
    y = np.digitize(X[:, 2], [-0.5, 0.5])
    model = BoostClassifier(n_estimators=12).fit(X, y)
    stages = list(model.staged_predict_proba(X))
    assert len(stages) == 12
    np.testing.assert_allclose(stages[-1], model.predict_proba(X))
    assert list(model.staged_score(X, y))[-1] == model.score(X, y)
    margins = model.margins(X, np.roll(y, 1))
    assert ((margins > 0) == (model.predict(X) == np.roll(y, 1))).all()
    assert 0.3 < np.abs(margins).max() <= 1
    assert model.feature_importances_[2] > 0.7
    assert model.feature_importances_.sum() == pytest.approx(1)
    bound, errors, _ = model.plot_errors(X, y, X, y).axes[0].lines
    assert (errors.get_ydata() <= bound.get_ydata()).all()
    assert render(model.plot_margins(X, y)).startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "options",
    [
        {"n_estimators": 0},
        {"learning_rate": float("nan")},
        {"algorithm": "modest"},
        {"max_depth": 2.5},
        {"max_features": 2},
        {"subsample": 0},
        {"max_bins": 256},
        {"weight_cap": 1},
        {"weight_cap": "yes"},
        {"class_weight": {"cat": 2}},
        {"categorical_features": [10]},
        {"early_stopping": "yes"},
        {"n_threads": 0},
        {"random_state": "x"},
        {"estimator": "tree"},
        {"algorithm": "real", "estimator": GaussianNB()},
    ],
    ids=str,
)
def test_bad_parameters_are_named(make, options):
    with pytest.raises(mw.InputError, match=next(iter(options))):
        BoostClassifier(**options).fit(*make())
