"""One ensemble in the making, and its scores on rows that it is not fitted to."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights.boosting.engine import state
from multiweights.boosting.engine.bins import Binner, bin_entries, fit_as_bytes
from multiweights.boosting.engine.booster import Booster, Recipe
from multiweights.boosting.engine.cuts import fit_binning
from multiweights.boosting.engine.forest import Forest, joined, no_trees
from multiweights.boosting.engine.types import Features
from multiweights.boosting.engine.weights import LARGEST_VALUE, LEAST_EDGE, LIGHTEST, cap_weights
from multiweights.boosting.ensembles import Ensemble, EstimatorEnsemble, TreeEnsemble, add_vote
from multiweights.boosting.targets import Targets
from multiweights.boosting.weak import fit_weighted


@dataclass(frozen=True)
class Problem:
    """What every run of one fit shares. Without an ``estimator`` it grows our own trees."""

    features: Features
    n_categories: Ints
    recipe: Recipe
    estimator: Any

    def cells_per_round(self, targets: Targets) -> int:
        """About how many additions it takes to grow a tree."""
        features, recipe, n_classes = self.features, self.recipe, len(targets.classes)
        per_row = features.size / features.shape[0] * recipe.max_features * recipe.subsample
        lanes = 1 + n_classes / 2 if recipe.has_weight_per_class(n_classes) else 1
        return int(len(targets.rows) * (4 + per_row * (1 + recipe.max_depth / 2)) * lanes)


@dataclass(frozen=True)
class Grown:
    """An ensemble, each round's edge, and the training error's bound after each round."""

    ensemble: Ensemble
    edges: Floats
    error_bounds: Floats


class Run(ABC):
    """``halt`` says why it cannot go on, if it cannot."""

    def __init__(self, problem: Problem, targets: Targets, base: Floats, held: Ints) -> None:
        self.problem, self.targets, self.base = problem, targets, base
        self.held_scores = np.tile(base, (len(held), 1))
        self.halt = state.RUNNING if len(targets.classes) > 1 else state.PERFECT
        self.edges: list[float] = []
        self.log_shrinkages: list[float] = []
        self.log_start = 0.0

    def grow_to(self, n_rounds: int) -> None:
        if not self.halt and n_rounds > len(self.edges):
            self._grow(n_rounds - len(self.edges))

    @property
    def error_bound(self) -> float:
        """The bound on the training error so far."""
        return float(self._error_bounds(len(self.edges))[-1]) if self.edges else 1.0

    def result(self, n_rounds: int) -> Grown:
        """The first rounds, at most this many."""
        n_rounds = min(n_rounds, len(self.edges))
        ensemble, edges = self._ensemble().first(n_rounds), np.array(self.edges[:n_rounds])
        return Grown(ensemble, edges, self._error_bounds(n_rounds))

    def _error_bounds(self, n_rounds: int) -> Floats:
        recipe, n_classes = self.problem.recipe, len(self.targets.classes)
        logs = self.log_start + np.cumsum(self.log_shrinkages[:n_rounds])
        if recipe.has_weight_per_class(n_classes):
            logs += math.log(n_classes / 2)
        floor = 1 / recipe.weight_cap if recipe.weight_cap else LIGHTEST
        return np.asarray(np.maximum(np.exp(np.minimum(logs, 0.0)), floor))

    @abstractmethod
    def _grow(self, n_rounds: int) -> None: ...

    @abstractmethod
    def _ensemble(self) -> Ensemble: ...


def start_run(
    problem: Problem, targets: Targets, held: Ints, n_threads: int, earlier: Grown | None = None
) -> Run:
    """Begin a run on ``targets``, or take up an earlier one."""
    if problem.estimator is None:
        return _TreeRun(problem, targets, held, n_threads, earlier)
    return _EstimatorRun(problem, targets, held, earlier)


def _zero_scores(n_classes: int) -> Floats:
    return np.zeros(n_classes if n_classes > 2 else 1)


def _base_scores(recipe: Recipe, targets: Targets) -> Floats:
    """Half the log odds of each class, so that no round is spent on learning them."""
    n_classes = len(targets.classes)
    if recipe.algorithm == "discrete" or recipe.weight_cap or n_classes == 1:
        return _zero_scores(n_classes)
    totals = np.bincount(targets.labels, targets.weights, n_classes) + 0.5
    odds: Floats = np.log(totals / (totals.sum() - totals)) / 2
    return odds if n_classes > 2 else odds[1:]


class _TreeRun(Run):
    def __init__(
        self, problem: Problem, targets: Targets, held: Ints, n_threads: int, earlier: Grown | None
    ) -> None:
        features, recipe = problem.features, problem.recipe
        rows, labels, weights = targets.rows, targets.labels, targets.weights
        if earlier is not None:
            assert isinstance(earlier.ensemble, TreeEnsemble)
            start = earlier.ensemble
        else:
            base = _base_scores(recipe, targets)
            cuts = fit_binning(features, problem.n_categories, rows, labels, weights)
            start = TreeEnsemble(base, cuts, no_trees(len(base)))
        super().__init__(problem, targets, start.base, held)
        self._binning = start.binning
        self._is_dense = fit_as_bytes(features, features.shape[1])
        if self._is_dense:
            binner = Binner(self._binning)
            bins, self._held = binner.apply(features, rows, n_threads), binner.apply(features, held)
        else:
            bins, self._held = bin_entries(self._binning, features[rows]), features[held]
        self._booster = Booster(
            recipe,
            self._binning,
            bins,
            labels,
            max(2, len(targets.classes)),
            weights,
            self.base,
            n_threads,
        )
        self.log_start = self._booster.log_start
        self._forests: list[Forest] = []
        edges = np.empty(0) if earlier is None else earlier.edges
        self._add(start.forest, edges, self._booster.replay(start.forest))

    def _add(self, forest: Forest, edges: Floats, log_shrinkages: Floats) -> None:
        self._forests.append(forest)
        self.edges += edges.tolist()
        self.log_shrinkages += log_shrinkages.tolist()
        if not (len(forest) and len(self.held_scores)):
            return
        if self._is_dense:
            forest.add_scores(self._held, self.held_scores)
        else:
            TreeEnsemble(self.base, self._binning, forest).add_scores(self._held, self.held_scores)

    def _grow(self, n_rounds: int) -> None:
        forest, history = self._booster.grow(n_rounds)
        self.halt = self._booster.halt
        if self.halt == state.PERFECT:
            forest, history = forest.between(len(forest) - 1, len(forest)), history[-1:]
            self._forests, self.edges, self.log_shrinkages = [], [], []
            self.held_scores[:] = 0.0
        self._add(forest, history[:, state.EDGE], history[:, state.LOG_SHRINKAGE])
        if self.halt == state.NO_EDGE:
            del self.edges[-self._booster.idle_rounds :]

    def _ensemble(self) -> TreeEnsemble:
        return TreeEnsemble(self.base, self._binning, joined(self._forests))


class _EstimatorRun(Run):
    """SAMME on a user's classifier."""

    def __init__(
        self, problem: Problem, targets: Targets, held: Ints, earlier: Grown | None
    ) -> None:
        super().__init__(problem, targets, _zero_scores(len(targets.classes)), held)
        self._rows, self._held = problem.features[targets.rows], problem.features[held]
        self._weights = targets.weights.copy()
        self._estimators: list[Any] = []
        self._votes: list[float] = []
        if earlier is not None:
            assert isinstance(earlier.ensemble, EstimatorEnsemble)
            known = earlier.ensemble.estimators, earlier.ensemble.votes, earlier.edges
            for estimator, vote, edge in zip(*known, strict=True):
                self._add(estimator, estimator.predict(self._rows) != targets.labels, vote, edge)

    def _add(self, estimator: Any, is_wrong: Any, vote: float, edge: float) -> None:
        self._estimators.append(estimator)
        self._votes.append(vote)
        self.edges.append(edge)
        weights = self._weights * np.where(is_wrong, math.exp(vote), math.exp(-vote))
        self.log_shrinkages.append(math.log(weights.mean()))
        self._weights = weights / weights.mean() + LIGHTEST
        if cap := self.problem.recipe.weight_cap:
            cap_weights(self._weights, self.targets.weights, cap, weights)
        if len(self.held_scores):
            add_vote(self.held_scores, estimator.predict(self._held), vote)

    def _grow(self, n_rounds: int) -> None:
        recipe, n_classes = self.problem.recipe, len(self.targets.classes)
        labels = self.targets.labels.astype(np.int64)
        for _ in range(n_rounds):
            rng = np.random.default_rng([recipe.seed, len(self.edges)])
            shares = self._weights / self._weights.sum()
            estimator = fit_weighted(self.problem.estimator, self._rows, labels, shares, rng)
            is_wrong = estimator.predict(self._rows) != labels
            error = float(shares[is_wrong].sum())
            if (edge := 1 - error - 1 / n_classes) < LEAST_EDGE:
                self.halt = state.NO_EDGE
                return
            if not is_wrong.any():
                self.halt = state.PERFECT
                self._estimators, self._votes, self.edges, self.log_shrinkages = [], [], [], []
                self.held_scores[:] = 0.0
                self._add(estimator, is_wrong, LARGEST_VALUE, edge)
                return
            vote = recipe.learning_rate * math.log((1 - error) * (n_classes - 1) / error) / 2
            self._add(estimator, is_wrong, min(vote, LARGEST_VALUE), edge)

    def _ensemble(self) -> EstimatorEnsemble:
        return EstimatorEnsemble(self.base, tuple(self._estimators), tuple(self._votes))
