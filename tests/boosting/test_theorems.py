"""The bounds hold, and the compiled rounds are the published ones."""

import math

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import multiweights as mw
from multiweights.boosting.engine.weights import cap_weights

EXACT = {"subsample": 1.0, "max_features": 1.0, "max_bins": 255, "calibrate": False}


def barely(edge, rng):
    """A weak learner that is right on no more weight than it promised."""

    def learn(X, y, weights):
        order = np.argsort(-weights * rng.uniform(0.5, 1, len(y)))
        right = order[: np.searchsorted(weights[order].cumsum(), 0.5 + edge) + 1]
        labels = 1 - y
        labels[right] = y[right]
        learn.heaviest = max(learn.heaviest, weights.max())
        return lambda rows: labels[rows]

    learn.heaviest = 0.0
    return learn


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("rule", ["linear", "hedge"])
@pytest.mark.parametrize(("edge", "error"), [(0.05, 0.1), (0.1, 0.02), (0.3, 0.001)])
def test_majority_reaches_its_error_in_the_promised_rounds(edge, error, rule, smooth):
    rng = np.random.default_rng(1)
    X, y, learn = np.arange(200), rng.integers(2, size=200), barely(edge, rng)
    vote = mw.boost_by_majority(learn, X, y, edge=edge, error=error, rule=rule, smooth=smooth)
    linear_rounds = 2 * math.log(1 / error) / edge**2
    assert vote.promised_rounds == math.ceil(linear_rounds / (1 if rule == "linear" else 4))
    assert vote.stop_reason == "reached"
    assert np.mean(vote.predict(X) != y) <= vote.errors[-1] <= error
    assert vote.errors[-1] == np.mean(vote.margins(X, y) <= 0)
    assert (vote.edges >= edge - 1e-12).all()
    assert (vote.errors <= vote.error_bounds).all()
    textbook = np.exp(-(edge**2) * np.arange(1, len(vote.edges) + 1) / 2)
    assert (vote.error_bounds <= np.maximum(textbook, error * smooth) + 1e-12).all()
    assert not smooth or learn.heaviest <= 1 / (error * 200) + 1e-12


def test_the_smooth_version_caps_weights_that_would_pass_the_cap(make):
    X, y = make(n_rows=200, flip=0.2)
    heaviest = {False: 0.0, True: 0.0}
    for smooth in heaviest:

        def learn(X, y, weights, smooth=smooth):
            heaviest[smooth] = max(heaviest[smooth], weights.max())
            return DecisionTreeClassifier(max_depth=1, random_state=0).fit(X, y, weights)

        mw.boost_by_majority(learn, X, y, edge=0.3, error=0.2, smooth=smooth, max_rounds=3)
        vote = mw.boost_by_majority(learn, X, y, edge=0.4, error=0.22, smooth=smooth)
        assert (vote.errors <= vote.error_bounds).all()
    assert heaviest[True] <= 1 / 40 + 1e-12
    assert heaviest[True] < heaviest[False]


def test_majority_returns_a_perfect_hypothesis_alone():
    X, y = np.arange(4), np.array(["a", "a", "b", "b"])
    answers = iter([np.array(["a", "a", "b", "a"]), y])
    vote = mw.boost_by_majority(lambda *_: next(answers).__getitem__, X, y, edge=0.1)
    assert (vote.stop_reason, len(vote.hypotheses), vote.errors[-1]) == ("perfect", 1, 0)


def test_majority_reports_no_edge_on_xor():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    vote = mw.boost_by_majority(DecisionTreeClassifier(max_depth=1), X, y, edge=0.1)
    assert vote.stop_reason == "no edge"
    with pytest.raises(mw.InputError, match="no edge"):
        vote.predict(X)


def test_majority_resamples_for_a_classifier_without_weights(make):
    X, y = make(n_classes=3, n_rows=150)
    vote = mw.boost_by_majority(KNeighborsClassifier(3), X, y, edge=0.2, error=0.05)
    assert np.mean(vote.predict(X) != y) <= 0.05


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        (GaussianNB(), {"edge": 0.5}, "edge must be below"),
        (GaussianNB(), {"edge": 0.1, "error": 0}, "error must be above"),
        ("tree", {"edge": 0.1}, "must be a scikit-learn classifier"),
        (lambda *_: 3, {"edge": 0.1}, "must return a function"),
        (lambda *_: lambda X: [7, 7], {"edge": 0.1}, "predicted 7"),
        (lambda *_: lambda X: [0], {"edge": 0.1}, "for 2 rows"),
    ],
)
def test_majority_refuses(learner, options, message):
    with pytest.raises(mw.InputError, match=message):
        mw.boost_by_majority(learner, [[0], [1]], [0, 1], **options)


@pytest.mark.parametrize("cap", [None, 3.0])
@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize("algorithm", ["discrete", "real", "gentle"])
def test_the_training_error_stays_under_its_bound(make, algorithm, n_classes, cap):
    X, y = make(n_classes, n_rows=300)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    model = mw.BoostClassifier(algorithm=algorithm, n_estimators=60, max_depth=4, weight_cap=cap)
    model.fit(X, y, weights)
    errors = [np.average(labels != y, weights=weights) for labels in model.staged_predict(X)]
    assert (errors <= model.error_bounds_).all()
    assert model.training_error(X, y, weights) == pytest.approx(errors[-1])
    if algorithm == "discrete" and n_classes == 5:
        return  # SAMME's bound says nothing once trees are wrong on half the weight.
    assert model.error_bounds_[-1] < 0.9
    if cap is None:
        scores = model.decision_function(X)
        if n_classes == 2:
            losses = np.exp(-(2 * y - 1) * scores)
        elif algorithm == "discrete":
            losses = np.exp(-scores[np.arange(len(y)), y])
        else:
            losses = np.exp(-(2 * np.eye(n_classes)[y] - 1) * scores).sum(axis=1) / 2
        assert model.error_bounds_[-1] == pytest.approx(np.average(losses, weights=weights))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("tree", [{"max_depth": 1}, {"max_depth": 2}, None])
def test_discrete_boosting_is_scikit_learns(make, n_classes, tree):
    X, y = make(n_classes, n_rows=250)
    weak = DecisionTreeClassifier(**tree) if tree else GaussianNB()
    options = {"n_estimators": 15, "learning_rate": 0.7, "random_state": 0}
    peer = AdaBoostClassifier(weak, **options).fit(X, y)
    model = mw.BoostClassifier(weak, algorithm="discrete", **options).fit(X, y)
    errors = peer.estimator_errors_[: len(peer.estimators_)]
    np.testing.assert_allclose(1 - 1 / n_classes - model.edges_, errors, atol=1e-9)
    assert (model.predict(X) == peer.predict(X)).all()


def slow_scores(X, signs, scores, algorithm, depth, n_rounds):
    """Real or gentle AdaBoost(.MH) with exhaustive splits, rate 0.5 and smoothing 1."""
    smoothing = 1 / signs.shape[1]

    def sides(rows):
        return [(weights[rows] * (signs[rows] == sign)).sum(axis=0) for sign in (1, -1)]

    def merit(rows):
        pro, con = sides(rows)
        return np.sum((pro - con) ** 2 / (pro + con + 2 * smoothing))

    def grow(rows, depth):
        cuts = [rows & (x <= value) for x in X.T for value in np.unique(x[rows])[:-1]]
        left = max(cuts, key=lambda left: merit(left) + merit(rows & ~left), default=None)
        if depth and cuts and merit(left) + merit(rows & ~left) > merit(rows):
            return grow(left, depth - 1) + grow(rows & ~left, depth - 1)
        return [rows]

    for _ in range(n_rounds):
        weights = np.exp(-signs * scores)
        weights *= len(X) / weights.sum()
        for rows in grow(np.ones(len(X), bool), depth):
            pro, con = sides(rows)
            real = np.log((pro + smoothing) / (con + smoothing)) / 2
            gentle = (pro - con) / (pro + con + 2 * smoothing)
            scores[rows] += 0.5 * (real if algorithm == "real" else gentle)
    return scores


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("algorithm", ["real", "gentle"])
def test_confidence_rated_boosting_matches_a_slow_reference(make, algorithm, n_classes):
    X, y = make(n_classes, n_rows=200, flip=0.2)
    X = X[:, :5].round()
    signs = (2 * np.eye(n_classes)[y] - 1)[:, n_classes == 2 :]
    counts = np.bincount(y) + 0.5
    base = (np.log(counts / (counts.sum() - counts)) / 2)[n_classes == 2 :]
    expected = slow_scores(X, signs, np.tile(base, (len(y), 1)), algorithm, 3, 4)
    options = {"learning_rate": 0.5, "smoothing": 1, "min_leaf_weight": 0, **EXACT}
    model = mw.BoostClassifier(algorithm=algorithm, n_estimators=4, max_depth=3, **options)
    np.testing.assert_allclose(model.fit(X, y).decision_function(X), expected.squeeze(), atol=1e-8)


@pytest.mark.parametrize("cap", [1.1, 2.0, 10.0])
def test_the_cap_is_the_packages_projection(cap):
    weights = np.exp(3 * np.random.default_rng(0).normal(size=100))
    weights /= weights.mean()
    expected = mw.Capped(cap / 100).project(weights)
    cap_weights(weights, np.ones(100), cap, np.empty(100))
    np.testing.assert_allclose(weights / 100, expected, rtol=1e-9)
