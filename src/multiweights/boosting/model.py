"""A fitted model. Nothing here needs scikit-learn, whose import would double a command's wait."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights._core.errors import InputError
from multiweights._core.solving import Monitor
from multiweights._core.text import listing
from multiweights._core.threads import thread_count
from multiweights.boosting.engine.types import Array
from multiweights.boosting.ensembles import Ensemble, TreeEnsemble
from multiweights.boosting.features import Schema, learn_schema
from multiweights.boosting.labels import known_codes
from multiweights.boosting.runs import Problem
from multiweights.boosting.scores import margins, probabilities, winners
from multiweights.boosting.settings import settle
from multiweights.boosting.targets import read_targets
from multiweights.boosting.training import Trained, train


@dataclass(frozen=True)
class Model:
    """``target`` names the column of labels, if it had a name."""

    schema: Schema
    classes: Array
    target: str | None
    algorithm: str
    seed: int
    trained: Trained

    @property
    def ensemble(self) -> Ensemble:
        return self.trained.grown.ensemble

    @property
    def importances(self) -> Floats:
        gains = self.ensemble.importances(self.schema.n_features)
        return gains / (float(gains.sum()) or 1.0)

    def scores(self, X: Any, n_threads: int | None = None) -> Floats:
        return _without_dust(self.ensemble.scores(self.schema.encode(X), thread_count(n_threads)))

    def staged_scores(self, X: Any) -> Iterator[Floats]:
        return map(_without_dust, self.ensemble.staged_scores(self.schema.encode(X)))

    def probabilities(self, scores: Floats) -> Floats:
        if len(self.classes) == 1:
            return np.ones((len(scores), 1))
        return probabilities(scores, self.trained.scale)

    def margins(self, scores: Floats, codes: Ints) -> Floats:
        return margins(scores, codes, self.ensemble.largest_lead())

    def errors(self, stages: Iterable[Floats], y: Any, weights: Floats | None) -> Iterator[float]:
        """The weighted share of mistakes at each stage."""
        codes = None
        for scores in stages:
            codes = known_codes(y, len(scores), self.classes) if codes is None else codes
            yield float(np.average(winners(scores) != codes, weights=weights))

    def fitted_weights(self, y: Any, sample_weight: Any, class_weight: Any) -> Floats:
        """The weights by which the bound counts the rows that were given to the fit."""
        targets = read_targets(y, len(y), sample_weight, class_weight)
        is_fitted = ~np.isin(targets.rows, self.trained.held_rows)
        return np.bincount(targets.rows, targets.weights * is_fitted, len(y)).astype(np.float64)


def _without_dust(scores: Floats) -> Floats:
    """Round, so that votes that tie do so in any order of addition, and in probabilities too."""
    return scores.round(10)


def fit_model(
    X: Any,
    y: Any,
    sample_weight: Any,
    params: Mapping[str, Any],
    monitor: Monitor,
    earlier: Model | None = None,
) -> Model:
    """Fit with those of ``BoostClassifier``'s parameters that are given, or add to a model."""
    if earlier is None:
        schema, features = learn_schema(X, params.get("categorical_features"))
    else:
        schema, features = earlier.schema, earlier.schema.encode(X)
    targets = read_targets(y, features.shape[0], sample_weight, params.get("class_weight"))
    recipe, schedule, estimator = settle(params, len(targets.rows), features, len(targets.classes))
    if earlier is not None:
        recipe = replace(recipe, seed=earlier.seed)
    problem = Problem(features, schema.n_categories, recipe, estimator)
    if earlier is not None:
        _check_warm_start(earlier, problem, targets.classes, schedule.most_rounds)
    trained = train(problem, targets, schedule, monitor, earlier.trained.grown if earlier else None)
    name = getattr(y, "name", None)
    target = name if isinstance(name, str) else None
    return Model(schema, targets.classes, target, recipe.algorithm, recipe.seed, trained)


def _check_warm_start(earlier: Model, problem: Problem, classes: Array, most_rounds: int) -> None:
    ensemble = earlier.ensemble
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
