"""``BoostClassifier``."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from multiweights._core.arrays import Floats, Ints
from multiweights._core.errors import InputError
from multiweights._core.solving import Callback, Monitor
from multiweights._core.text import listing
from multiweights._core.threads import thread_count
from multiweights._core.validation import as_count
from multiweights.boosting import plots
from multiweights.boosting.calibration import per_class, probabilities, winners
from multiweights.boosting.engine.types import Array
from multiweights.boosting.ensembles import Ensemble, TreeEnsemble
from multiweights.boosting.features import learn_schema
from multiweights.boosting.labels import known_codes, read_targets
from multiweights.boosting.model import Model, model_contents, rebuild_model
from multiweights.boosting.runs import Problem
from multiweights.boosting.settings import settle
from multiweights.boosting.training import train
from multiweights.io.saved import Contents, Saveable, Saved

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

    _kind = "boost"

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
        if earlier is None:
            schema, features = learn_schema(X, self.categorical_features)
        else:
            schema, features = earlier.schema, earlier.schema.encode(X)
        targets = read_targets(y, features.shape[0], sample_weight, self.class_weight)
        shape = len(targets.rows), features, len(targets.classes)
        recipe, schedule, estimator = settle(self.get_params(deep=False), *shape)
        problem = Problem(features, schema.n_categories, recipe, estimator)
        if earlier is not None:
            _check_warm_start(earlier, problem, targets.classes, schedule.most_rounds)
            problem = replace(problem, recipe=replace(recipe, seed=earlier.seed))
        grown = None if earlier is None else earlier.trained.grown
        trained = train(problem, targets, schedule, monitor, grown)
        name = getattr(y, "name", None)
        target, seed = name if isinstance(name, str) else None, problem.recipe.seed
        return self._adopt(Model(schema, targets.classes, target, recipe.algorithm, seed, trained))

    def _adopt(self, model: Model) -> Self:
        self._model, trained = model, model.trained
        self.classes_, self.n_features_in_ = model.classes, model.schema.n_features
        self.__dict__.pop("feature_names_in_", None)
        if model.schema.names is not None:
            self.feature_names_in_ = np.array(model.schema.names, dtype=object)
        self.categories_, self.target_name_ = dict(model.schema.categories), model.target
        self.algorithm_, self.weight_cap_ = model.algorithm, trained.weight_cap
        self.edges_, self.error_bounds_ = trained.grown.edges, trained.grown.error_bounds
        self.n_estimators_, self.stop_reason_ = len(self.edges_), trained.stop_reason
        self.validation_loss_, self.held_out_rows_ = trained.validation_loss, trained.held_rows
        self.validation_error_ = trained.validation_error
        return self

    @property
    def _ensemble(self) -> Ensemble:
        check_is_fitted(self)
        return self._model.trained.grown.ensemble

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the gains of all splits."""
        gains = self._ensemble.importances(self.n_features_in_)
        return gains / (float(gains.sum()) or 1.0)

    def _scores(self, X: Any) -> Floats:
        ensemble, n_threads = self._ensemble, thread_count(self.n_threads)
        return _without_dust(ensemble.scores(self._model.schema.encode(X), n_threads))

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        return map(_without_dust, self._ensemble.staged_scores(self._model.schema.encode(X)))

    def _decisions(self, scores: Floats) -> Floats:
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _labels(self, scores: Floats) -> Array:
        return self.classes_.take(winners(scores))

    def _probabilities(self, scores: Floats) -> Floats:
        if len(self.classes_) == 1:
            return np.ones((len(scores), 1))
        return probabilities(scores, self._model.trained.scale)

    def decision_function(self, X: Any) -> Floats:
        """The sum of the trees' values: for the second of two classes, or for each of more."""
        return self._decisions(self._scores(X))

    def predict(self, X: Any) -> Array:
        """The most probable labels."""
        return self._labels(self._scores(X))

    def predict_proba(self, X: Any) -> Floats:
        """Calibrated probabilities, with a column for each of ``classes_``."""
        return self._probabilities(self._scores(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithms of ``predict_proba``, which are finite."""
        return np.log(self.predict_proba(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """``decision_function`` after each round."""
        return map(self._decisions, self._staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """``predict`` after each round."""
        return map(self._labels, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """``predict_proba`` after each round, with the scale that was fitted for the last."""
        return map(self._probabilities, self._staged_scores(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """The accuracy after each round."""
        for scores in self._staged_scores(X):
            yield accuracy_score(y, self._labels(scores), sample_weight=sample_weight)

    def margins(self, X: Any, y: Any) -> Floats:
        """How far each row's own class leads the next, as a share of the whole vote.

        Margins lie in [-1, 1]. A mistake's is not positive, and an unknown label's is -1.
        """
        scores = per_class(self._scores(X))
        rows, codes = np.arange(len(scores)), known_codes(y, len(scores), self.classes_)
        own = scores[rows, codes]
        scores[rows, codes] = -np.inf
        leads = (own - scores.max(axis=1)) / (self._ensemble.largest_lead() or 1.0)
        return np.where(codes < 0, -1.0, np.clip(leads, -1.0, 1.0))

    def suspect_rows(self, X: Any, y: Any, n_rows: int = 20) -> Ints:
        """The positions of the rows that are most likely mislabelled, the likeliest first."""
        return np.argsort(self.margins(X, y), kind="stable")[: as_count(n_rows, "n_rows")]

    def training_error(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The error that ``error_bounds_`` bounds: on the rows given to ``fit``, as weighted."""
        return float(self._errors([self._scores(X)], y, self._fit_weights(y, sample_weight))[0])

    def plot_errors(
        self, X: Any, y: Any, X_test: Any = None, y_test: Any = None, *, sample_weight: Any = None
    ) -> "Figure":
        """Plot the error by round on the training rows, beside its bound and any test error."""
        stages, weights = self._staged_scores(X), self._fit_weights(y, sample_weight)
        errors = {"training error": self._errors(stages, y, weights)}
        if X_test is not None:
            errors["test error"] = self._errors(self._staged_scores(X_test), y_test, None)
        return plots.error_figure(errors, self.error_bounds_)

    def _fit_weights(self, y: Any, sample_weight: Any) -> Floats:
        targets = read_targets(y, len(y), sample_weight, self.class_weight)
        is_fitted = ~np.isin(targets.rows, self.held_out_rows_)
        return np.bincount(targets.rows, targets.weights * is_fitted, len(y)).astype(np.float64)

    def _errors(self, stages: Iterable[Floats], y: Any, weights: Floats | None) -> Floats:
        errors, codes = [], None
        for scores in stages:
            codes = known_codes(y, len(scores), self.classes_) if codes is None else codes
            errors.append(np.average(winners(scores) != codes, weights=weights))
        return np.array(errors)

    def plot_margins(self, X: Any, y: Any) -> "Figure":
        """Plot the distribution of the margins."""
        return plots.margin_figure(self.margins(X, y))

    def _contents(self) -> Contents:
        check_is_fitted(self)
        params = self.get_params(deep=False)
        if (tree := params.pop("estimator")) is not None:
            params["max_depth"] = getattr(tree, "max_depth", None)
        if isinstance(self.class_weight, Mapping):
            params["class_weight"] = list(self.class_weight.items())
        if not isinstance(self.categorical_features, str | None):
            params["categorical_features"] = list(params["categorical_features"])
        params["random_state"] = self._model.seed
        return model_contents(self._model, params)

    @classmethod
    def _rebuild(cls, file: Saved) -> Self:
        model, params = rebuild_model(file, cls().get_params())
        return cls(**params)._adopt(model)


def _without_dust(scores: Floats) -> Floats:
    """Round, so that votes that tie do so in any order of addition, and in probabilities too."""
    return np.round(scores, 10)


def _check_warm_start(earlier: Model, problem: Problem, classes: Array, most_rounds: int) -> None:
    ensemble = earlier.trained.grown.ensemble
    if classes.tolist() != earlier.classes.tolist():
        raise InputError(
            f"a warm start needs the classes {listing(earlier.classes.tolist())}, "
            f"but y has {listing(classes.tolist())}"
        )
    is_same_kind = isinstance(ensemble, TreeEnsemble) == (problem.estimator is None)
    if problem.recipe.algorithm != earlier.algorithm or not is_same_kind:
        raise InputError("a warm start cannot change the algorithm or the kind of estimator")
    if most_rounds < len(ensemble):
        raise InputError(
            f"n_estimators is {most_rounds}, but a warm start keeps {len(ensemble)} rounds"
        )
