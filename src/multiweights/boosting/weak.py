"""A scikit-learn classifier as a weak learner."""

from typing import Any

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError


def require_classifier(estimator: Any, name: str) -> None:
    methods = ("fit", "predict", "get_params")
    if isinstance(estimator, type) or not all(hasattr(estimator, method) for method in methods):
        raise InputError(f"{name} must be a scikit-learn classifier, not {estimator!r}")


def fit_weighted(estimator: Any, X: Any, y: Any, weights: Floats, rng: np.random.Generator) -> Any:
    """Fit a seeded copy to a distribution over rows: by resampling, if it takes no weights."""
    from sklearn.base import clone
    from sklearn.dummy import DummyClassifier
    from sklearn.utils import _safe_indexing
    from sklearn.utils.validation import has_fit_parameter

    fitted = clone(estimator)
    seeded = [name for name in fitted.get_params() if name.endswith("random_state")]
    fitted.set_params(**{name: int(rng.integers(2**31)) for name in seeded})
    if has_fit_parameter(fitted, "sample_weight"):
        return fitted.fit(X, y, sample_weight=weights)
    drawn = rng.choice(len(y), len(y), p=weights)
    if (y[drawn] == y[drawn[0]]).all():  # Many classifiers refuse a single class.
        fitted = DummyClassifier()
    return fitted.fit(_safe_indexing(X, drawn), y[drawn])
