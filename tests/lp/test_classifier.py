import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import multiweights as mw


def planted(flipped=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 60)) * (rng.random((300, 60)) < 0.6)
    scores = X[:, :3] @ [2, -3, 1] + 1
    X, y = X[np.abs(scores) > 0.6], np.sign(scores[np.abs(scores) > 0.6])
    return X, np.where(rng.random(len(y)) < flipped, -y, y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_contract():
    check_estimator(mw.MarginClassifier())


@pytest.mark.parametrize(("nu", "flipped"), [("auto", 0), (0, 0), ("auto", 0.2), (0.7, 0.1)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_margin_is_certified(nu, flipped, form):
    X, y = planted(flipped)
    model = mw.MarginClassifier(nu).fit(form(X), y)
    (used,), (mix,), (margin,), (upper,) = (
        model.nu_,
        model.dual_,
        model.margin_,
        model.margin_upper_,
    )
    assert (used > 0) == (flipped > 0)
    cap, coef = 1 / max(1, used * len(y)), model.coef_[0]
    norm = np.abs(coef * model.scale_).sum() + abs(model.intercept_[0] + coef @ model.center_)
    scaled = (X - model.center_) / model.scale_
    margins = np.sort(y * model.decision_function(X)) / norm
    assert np.clip(1 - cap * np.arange(len(y)), 0, cap) @ margins == pytest.approx(margin)
    assert mix.max() <= cap
    assert np.abs((mix * y) @ np.c_[scaled, np.ones(len(y))]).max() <= upper + 1e-12
    assert 0 < margin <= upper <= margin + 1e-7
    assert (model.predict(X) != y).mean() <= used


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize(
    ("unit", "origin"),
    [(1, 1e6), (1, -1.7e9), (1e-13, 0), (1e200, 0), ([1e-9, 1, 1e9, 1], [0, 1e7, 0, -5])],
)
def test_units_and_origins_do_not_matter(unit, origin, form):
    X = np.random.default_rng(0).normal(size=(100, 4))
    y, moved = X @ [1, -2, 1, 0.5] > 0.3, form(X * unit + origin)
    plain, model = mw.MarginClassifier().fit(X, y), mw.MarginClassifier().fit(moved, y)
    assert (model.score(moved, y), model.nu_[0]) == (1, 0)
    assert model.margin_ == pytest.approx(plain.margin_, rel=1e-4)
    assert model.decision_function(moved) == pytest.approx(plain.decision_function(X), rel=1e-3)


def test_timestamps_beside_constant_features():
    y = np.arange(20) > 9
    X = np.c_[np.arange(20.0) + 1.7e9, np.zeros(20), np.where(y, 0.3, 0.1 + 0.2)]
    model = mw.MarginClassifier().fit(X, y)
    assert (model.score(X, y), model.nu_[0]) == (1, 0)
    assert model.margin_[0] == pytest.approx(0.5 / 9.5)
    assert model.coef_[0] == pytest.approx([2, 0, 0])


def test_few_weights_with_the_right_signs():
    model = mw.MarginClassifier(0.1).fit(*planted())
    assert np.sign([*model.coef_[0, :3], model.intercept_[0]]).tolist() == [1, -1, 1, 1]
    assert (model.coef_ == 0).sum() > 15
    assert mw.MarginClassifier(fit_intercept=False).fit(*planted()).intercept_ == 0


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_accuracy_is_near_logistic_regression(load):
    X, y = load(return_X_y=True)
    X, held, y, answers = train_test_split(StandardScaler().fit_transform(X), y, random_state=0)
    peer = LogisticRegression().fit(X, y).score(held, answers)
    assert mw.MarginClassifier().fit(X, y).score(held, answers) >= peer - 0.05


def test_a_nu_with_no_margin_is_refused_and_not_answered_with_zeros():
    with pytest.raises(mw.InputError, match="raise nu"):
        mw.MarginClassifier(0).fit(*planted(0.3))


def test_only_the_classifier_loads_scikit_learn():
    names = "mw.solve_covering, mw.max_margin, mw.read_lp, mw.sparsify, mw.oracle_feasibility"
    program = f"import sys, multiweights as mw; {names}; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
