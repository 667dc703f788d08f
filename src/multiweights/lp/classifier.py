"""A linear classifier of greatest L1 margin. No other module here loads scikit-learn."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError
from multiweights._core.solving import Progress, Solution
from multiweights._core.validation import as_number
from multiweights.lp.capped_game import soft_minimum
from multiweights.lp.margins import max_margin
from multiweights.lp.matrices import Rows, is_sparse

# The values of nu that "auto" chooses among, as shares of the nu beyond which a constant vote for
# the larger class has a margin.
_RUNGS = (0.0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.1)


@dataclass(frozen=True)
class _Plane:
    """One class against the rest. The weights end with the intercept, if there is one."""

    weights: Floats
    nu: float
    lower: float
    upper: float
    mix: Floats


class MarginClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The linear classifier with the greatest L1 margin, and a proof that none has more.

    The margin is the mean of ``y * decision_function(X)``, with y = -1 or 1, over the share ``nu``
    of the rows where it is least, divided by the L1 norm of the weights and intercept that the
    plane has on ``(X - center_) / scale_``. So the features' units and origins do not matter. Few
    weights are non-zero. With more than two classes, each is fitted against the rest.

    Parameters
    ----------
    nu
        From 0, the hard margin, to 1. At most this share of the training rows is misclassified.
        ``"auto"`` takes the hard margin if the classes can be separated, and otherwise the least
        of a ladder of values that leaves a positive margin.
    fit_intercept
        Whether to add a feature that is always 1.
    tol
        How close the margin's bounds must be, as a share of the range of the scaled features.

    Attributes
    ----------
    classes_, coef_, intercept_
        As in scikit-learn. The weights are scaled to put the edge of the margin at 1.
    center_, scale_
        Each feature's median, or 0 without an intercept, and its greatest distance from that.
        ``coef_`` and ``intercept_`` apply to X as it is given.
    margin_, margin_upper_
        For each row of ``coef_``: its margin, and one that no classifier exceeds.
    dual_
        For each row of ``coef_``, a distribution over the m training rows, capped at
        ``1 / (nu_ * m)``, under which no scaled feature times y has a mean beyond
        ``margin_upper_``.
    nu_
        The ``nu`` used for each row of ``coef_``.

    Examples
    --------
    >>> import multiweights as mw
    >>> X, y = [[-2, 1], [-1, -1], [1, 1], [3, -1]], ["no", "no", "yes", "yes"]
    >>> model = mw.MarginClassifier().fit(X, y)
    >>> model.predict([[0.5, 0]]).tolist(), model.margin_.round(6)
    (['yes'], array([0.428571]))

    References
    ----------
    Demiriz, Bennett and Shawe-Taylor (2002), Linear programming boosting via column generation.
    """

    def __init__(
        self,
        nu: float | Literal["auto"] = "auto",
        *,
        fit_intercept: bool = True,
        tol: float = 1e-12,
    ) -> None:
        self.nu = nu
        self.fit_intercept = fit_intercept
        self.tol = tol

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit to (m, d) features, dense or sparse, and m labels."""
        nu = None if self.nu == "auto" else as_number(self.nu, "nu", at_least=0, at_most=1)
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y holds only one class, but a classifier needs two")
        scaled, center, scale = _standardised(X, bool(self.fit_intercept))
        planes = []
        for code in range(len(classes) == 2, len(classes)):
            signs = np.where(codes == code, 1.0, -1.0)
            rows = _signed_rows(scaled, signs, bool(self.fit_intercept))
            if nu is None:
                planes.append(_hardest_plane(rows, 1 - abs(signs.mean()), self.tol))
            elif _shows_margin(plane := _plane(rows, nu, self.tol)):
                planes.append(plane)
            else:
                raise InputError(
                    f"no plane has a margin for class {classes.tolist()[code]!r} at nu={nu:g}; "
                    'raise nu, or use nu="auto"'
                )
        weights, d = np.array([plane.weights for plane in planes]), X.shape[1]
        self.classes_, self.center_, self.scale_ = classes, center, scale
        self.coef_ = weights[:, :d] / scale
        self.intercept_ = weights[:, d:].sum(axis=1) - self.coef_ @ center
        self.margin_ = np.array([plane.lower for plane in planes])
        self.margin_upper_ = np.array([plane.upper for plane in planes])
        self.dual_ = np.array([plane.mix for plane in planes])
        self.nu_ = np.array([plane.nu for plane in planes])
        return self

    def decision_function(self, X: Any) -> Floats:
        """Scores: (m,) for two classes, positive for the second, and otherwise one column each."""
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        scores: Floats = X @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the highest score."""
        scores = self.decision_function(X)
        codes = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return np.asarray(self.classes_[codes])


def _standardised(X: Any, centred: bool) -> tuple[Rows, Floats, Floats]:
    """Return the features within [-1, 1], with their centres and scales.

    A feature that is mostly 0 has a median of 0, so a sparse matrix stays sparse.
    """
    m, d = X.shape
    center = np.zeros(d)
    if is_sparse(X):
        X = sparse.csr_array(X)
        if centred:
            filled = np.flatnonzero(2 * np.bincount(X.indices, minlength=d) >= m)
            center[filled] = np.median(X[:, filled].toarray(), axis=0)
        moved = X - sparse.csr_array(np.ones((m, 1))) @ sparse.csr_array(center[None])
        reach = abs(moved).max(axis=0).toarray().ravel()
    else:
        center = np.median(X, axis=0) if centred else center
        moved = X - center
        reach = np.abs(moved).max(axis=0)
    # Rounding noise on a constant must not be magnified, and the weights must not overflow.
    varies = reach > np.maximum(4 * np.spacing(np.abs(center)), 1e-290)
    scale = np.where(varies, reach, np.maximum(np.abs(center), 1.0))
    return moved * (1 / scale), center, scale


def _signed_rows(X: Any, signs: Floats, intercept: bool) -> Rows:
    """Each feature times the label, then each negated, so that a distribution can give signs."""
    constant = signs[:, None][:, : int(intercept)]
    if is_sparse(X):
        half = sparse.hstack([sparse.diags_array(signs) @ X, sparse.csr_array(constant)])
        return sparse.hstack([half, -half], format="csr")
    features = signs[:, None] * X
    return np.hstack([features, constant, -features, -constant])


def _cap(nu: float, rows: Rows) -> float:
    return 1 / max(1.0, nu * int(rows.shape[0]))


def _shows_margin(bounds: Progress | Solution | _Plane) -> bool:
    """Weights of 0 have a margin of 0, which rounding may lift; so ask for more than a hair."""
    return bounds.lower > 0.01 * bounds.upper > 0


def _plane(rows: Rows, nu: float, tol: float) -> _Plane:
    cap = _cap(nu, rows)
    found = max_margin(rows, cap=cap, tol=tol)
    positive, negative = np.split(found.x, 2)
    weights = _without_dust(rows, positive - negative, cap)
    scores = _scores(rows, weights)
    margin = soft_minimum(scores, cap)
    edge = np.quantile(scores, nu, method="inverted_cdf")
    return _Plane(
        weights / (edge if edge > 0 else 1.0), nu, margin, max(margin, found.upper), found.mix
    )


def _scores(rows: Rows, weights: Floats) -> Floats:
    return np.asarray(rows @ np.concatenate([weights, np.zeros(len(weights))]))


def _without_dust(rows: Rows, weights: Floats, cap: float) -> Floats:
    """Scale to norm 1, with exact zeros for the weights that the solver has only nearly zeroed."""
    weights = weights / (np.abs(weights).sum() or 1.0)
    margin = soft_minimum(_scores(rows, weights), cap)
    for least in (1e-4, 1e-6, 1e-8):
        kept = np.where(np.abs(weights) > least * np.abs(weights).max(), weights, 0.0)
        kept /= np.abs(kept).sum() or 1.0
        if soft_minimum(_scores(rows, kept), cap) >= margin - 1e-7 * abs(margin):
            return kept
    return weights


def _hardest_plane(rows: Rows, trivial_nu: float, tol: float) -> _Plane:
    """The margin grows with nu, so bisection finds the first rung that has one."""
    ladder = [min(1.0, rung * trivial_nu) for rung in _RUNGS] + [1.0]

    def has_margin(nu: float) -> bool:
        found = max_margin(rows, cap=_cap(nu, rows), tol=tol, callback=_shows_margin)
        return _shows_margin(found)

    return _plane(rows, ladder[bisect_left(ladder[:-1], True, key=has_margin)], tol)
