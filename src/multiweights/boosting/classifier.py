"""``BoostClassifier``."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from multiweights._core.arrays import Floats, Ints
from multiweights._core.solving import Callback, Monitor
from multiweights._core.validation import as_count, as_distribution
from multiweights.boosting import model_file, plots
from multiweights.boosting.engine.types import Array
from multiweights.boosting.labels import known_codes
from multiweights.boosting.model import Model, fit_model
from multiweights.boosting.scores import winners
from multiweights.io.saved import Contents, Saveable, Saved, require

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class BoostClassifier(Saveable, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """AdaBoost on histogram trees, for tables with missing values, text or sparse columns.

    After each round the training error, weighted as the rows are, is at most ``error_bounds_``.
    A parameter left as None is chosen for the table.

    Parameters
    ----------
    estimator
        A scikit-learn classifier to boost by SAMME. A ``DecisionTreeClassifier`` that sets only a
        ``max_depth`` of up to 8 is replaced by the built-in trees of that depth.
    n_estimators
        The number of rounds. By default held-out rows choose it, up to 1,000.
    learning_rate
        Shrinks each tree's values: 1 for discrete boosting, and otherwise less for deeper trees.
    algorithm
        "discrete" (SAMME), "real" or "gentle". With more than two classes the last two are
        AdaBoost.MH. "auto" is real for two classes, and gentle for more.
    max_depth
        By default 7, or 8 with more than two classes, or 3 for discrete boosting.
        A tree has at most 256 leaves.
    max_features
        The share of the features that each tree may use.
    subsample
        The chance that a row of average weight helps to choose a tree's splits; heavier rows are
        likelier. 1 takes every row. Leaf values and the bound always come from every row.
    max_bins
        The most intervals in which a tree sees a numeric feature. Below 255, each tree merges
        the feature's 255 bins from a random offset.
    smoothing
        The weight, in average rows, that each leaf adds to each side of its odds.
    min_leaf_weight
        The least weight of a leaf, in average rows.
    weight_cap
        Against wrong labels: no row's weight grows past this multiple of its first. "auto" lets
        held-out rows choose a cap, or none.
    class_weight
        "balanced", or a weight for each label. Probabilities are then those of the weighted data.
    categorical_features
        Names or positions of numeric columns that are categories. Text columns always are.
    early_stopping
        Whether held-out rows may end the fit before ``n_estimators``. By default, only if that is
        not given.
    calibrate
        Whether held-out rows set the scale of the probabilities.
    warm_start
        Whether ``fit`` keeps the rounds that it has, and adds to them.
    n_threads
        All cores by default. Results do not depend on it.
    random_state
        Seeds the folds and the sampling.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_, feature_importances_
        As in scikit-learn.
    categories_, target_name_
        The categories of each categorical feature, by position, and the name that ``y`` had.
    n_estimators_, algorithm_, weight_cap_
        What was used.
    edges_, error_bounds_
        For each round: its weighted accuracy above chance, and the bound on the training error.
    stop_reason_
        "rounds", "validation", "no edge", "time_limit", "stopped" by the callback, or "perfect" if
        one discrete tree makes no mistake.
    validation_error_, validation_loss_
        The held-out error and log loss, or None.
    held_out_rows_
        Rows that were used for validation only. There are none below 100,000 rows.

    Examples
    --------
    >>> import multiweights as mw
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> model = mw.BoostClassifier().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.95
    True
    >>> bool(1 - model.score(X[::2], y[::2]) <= model.error_bounds_[-1])
    True

    References
    ----------
    Freund and Schapire (1997), A decision-theoretic generalization of on-line learning.
    Schapire and Singer (1999), Improved boosting algorithms using confidence-rated predictions.
    """

    _kind, _version = model_file.KIND, model_file.VERSION

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int | None = None,
        learning_rate: float | None = None,
        algorithm: str = "auto",
        max_depth: int | None = None,
        max_features: float | None = None,
        subsample: float | None = None,
        max_bins: int | None = None,
        smoothing: float | None = None,
        min_leaf_weight: float | None = None,
        weight_cap: float | str | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        categorical_features: Iterable[int | str] | None = None,
        early_stopping: bool | None = None,
        calibrate: bool = True,
        warm_start: bool = False,
        n_threads: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.algorithm = algorithm
        self.max_depth = max_depth
        self.max_features = max_features
        self.subsample = subsample
        self.max_bins = max_bins
        self.smoothing = smoothing
        self.min_leaf_weight = min_leaf_weight
        self.weight_cap = weight_cap
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.early_stopping = early_stopping
        self.calibrate = calibrate
        self.warm_start = warm_start
        self.n_threads = n_threads
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        time_limit: float | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Fit to an array, a sparse matrix or a dataframe. A failed fit changes nothing.

        ``time_limit`` and ``callback`` end the fit early, as they do a solver. The ``upper`` of
        each ``Progress`` is the bound on the training error.
        """
        monitor = Monitor(time_limit, callback)
        earlier: Model | None = getattr(self, "_model", None) if self.warm_start else None
        params = self.get_params(deep=False)
        return self._adopt(fit_model(X, y, sample_weight, params, monitor, earlier))

    def _adopt(self, model: Model) -> Self:
        self._model, trained = model, model.trained
        self.classes_, self.n_features_in_ = model.classes, model.schema.n_features
        self.__dict__.pop("feature_names_in_", None)
        if model.schema.names is not None:
            self.feature_names_in_ = np.array(model.schema.names, dtype=object)
        self.categories_ = {j: own.names for j, own in model.schema.categories.items()}
        self.target_name_ = model.target
        self.algorithm_, self.weight_cap_ = model.algorithm, trained.weight_cap
        self.edges_, self.error_bounds_ = trained.grown.edges, trained.grown.error_bounds
        self.n_estimators_, self.stop_reason_ = len(self.edges_), trained.stop_reason
        self.validation_loss_, self.held_out_rows_ = trained.validation_loss, trained.held_rows
        self.validation_error_ = trained.validation_error
        return self

    @property
    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            check_is_fitted(self)
        return self._model

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the gains of all splits."""
        return self._fitted.importances

    def _scores(self, X: Any) -> Floats:
        return self._fitted.scores(X, self.n_threads)

    def _decisions(self, scores: Floats) -> Floats:
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _labels(self, scores: Floats) -> Array:
        return self.classes_.take(winners(scores))

    def decision_function(self, X: Any) -> Floats:
        """The sum of the trees' values: for the second of two classes, or for each of more."""
        return self._decisions(self._scores(X))

    def predict(self, X: Any) -> Array:
        """The most probable labels."""
        return self._labels(self._scores(X))

    def predict_proba(self, X: Any) -> Floats:
        """Calibrated probabilities, with a column for each of ``classes_``."""
        return self._fitted.probabilities(self._scores(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithms of ``predict_proba``, which are finite."""
        return np.log(self.predict_proba(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """``decision_function`` after each round."""
        return map(self._decisions, self._fitted.staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """``predict`` after each round."""
        return map(self._labels, self._fitted.staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """``predict_proba`` after each round, with the scale that was fitted for the last."""
        return map(self._fitted.probabilities, self._fitted.staged_scores(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        return next(self._accuracies([self._scores(X)], y, sample_weight))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """The accuracy after each round."""
        return self._accuracies(self._fitted.staged_scores(X), y, sample_weight)

    def _accuracies(self, stages: Iterable[Floats], y: Any, weights: Any) -> Iterator[float]:
        weights = None if weights is None else as_distribution(weights, "sample_weight", len(y))
        return (1 - error for error in self._model.errors(stages, y, weights))

    def margins(self, X: Any, y: Any) -> Floats:
        """How far each row's own class leads the next, as a share of the whole vote.

        Margins lie in [-1, 1]. A mistake's is not positive, and an unknown label's is -1.
        """
        scores = self._scores(X)
        return self._model.margins(scores, known_codes(y, len(scores), self.classes_))

    def suspect_rows(self, X: Any, y: Any, n_rows: int = 20) -> Ints:
        """The positions of the rows that are most likely mislabelled, the likeliest first."""
        return np.argsort(self.margins(X, y), kind="stable")[: as_count(n_rows, "n_rows")]

    def training_error(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The error that ``error_bounds_`` bounds: on the rows given to ``fit``, as weighted."""
        weights = self._fitted.fitted_weights(y, sample_weight, self.class_weight)
        return next(self._model.errors([self._scores(X)], y, weights))

    def plot_errors(
        self, X: Any, y: Any, X_test: Any = None, y_test: Any = None, *, sample_weight: Any = None
    ) -> "Figure":
        """Plot the error by round on the training rows, beside its bound and any test error."""
        model = self._fitted
        weights = model.fitted_weights(y, sample_weight, self.class_weight)
        errors = {"training error": model.errors(model.staged_scores(X), y, weights)}
        if X_test is not None:
            errors["test error"] = model.errors(model.staged_scores(X_test), y_test, None)
        return plots.error_figure(errors, self.error_bounds_)

    def plot_margins(self, X: Any, y: Any) -> "Figure":
        """Plot the distribution of the margins."""
        return plots.margin_figure(self.margins(X, y))

    def _contents(self) -> Contents:
        return model_file.contents(self._fitted, self.get_params(deep=False))

    @classmethod
    def _rebuild(cls, file: Saved) -> Self:
        model, params = model_file.rebuild_model(file), model_file.rebuild_params(file)
        require(set(params) <= set(cls().get_params()) - {"estimator"}, "it has unknown parameters")
        return cls(**params)._adopt(model)
