"""Fitted voters: our own trees, or a user's scikit-learn classifiers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.threads import split
from multiweights.boosting.engine.bins import Binner, fit_as_bytes
from multiweights.boosting.engine.cuts import Binning
from multiweights.boosting.engine.forest import FEATURE, Forest
from multiweights.boosting.engine.pruning import pruned
from multiweights.boosting.engine.types import Features

#: Rows are binned and scored in batches of about this many cells.
_BATCH_CELLS = 1 << 23


@dataclass(frozen=True)
class Ensemble(ABC):
    """A row's scores are ``base`` plus each round's. Two classes have one score, for the second."""

    base: Floats

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def first(self, n_rounds: int) -> "Ensemble":
        """The ensemble after that many rounds."""

    @abstractmethod
    def staged_scores(self, features: Features) -> Iterator[Floats]:
        """Yield one array, after each round has added to it."""

    @abstractmethod
    def importances(self, n_features: int) -> Floats:
        """Each feature's part in the fit, not normalised."""

    @abstractmethod
    def largest_lead(self) -> float:
        """A bound on how far one class's score can lead another's."""

    def start(self, n_rows: int) -> Floats:
        return np.tile(self.base, (n_rows, 1))

    def scores(self, features: Features, n_threads: int) -> Floats:
        scores = self.start(features.shape[0])
        for scores in self.staged_scores(features):  # noqa: B007
            pass
        return scores


@dataclass(frozen=True)
class TreeEnsemble(Ensemble):
    binning: Binning
    forest: Forest

    def __len__(self) -> int:
        return len(self.forest)

    def first(self, n_rounds: int) -> "TreeEnsemble":
        return replace(self, forest=self.forest.between(0, n_rounds))

    @cached_property
    def _pruned(self) -> tuple[Binner, Forest]:
        return pruned(self.binning, self.forest)

    def scores(self, features: Features, n_threads: int) -> Floats:
        scores = self.start(features.shape[0])
        self.add_scores(features, scores, n_threads)
        return scores

    def add_scores(self, features: Features, scores: Floats, n_threads: int = 1) -> None:
        """Add the trees' values, without ``base``."""
        binner, forest = self._pruned
        for start, stop in split(
            0, len(scores), 1 + len(scores) * len(binner.columns) // _BATCH_CELLS
        ):
            bins = binner.apply(features, np.arange(start, stop), n_threads)
            forest.add_scores(bins, scores[start:stop], n_threads)

    def staged_scores(self, features: Features) -> Iterator[Floats]:
        scores = self.start(features.shape[0])
        rows = np.arange(len(scores))
        step = max(1, len(self) * fit_as_bytes(features, len(self._pruned[0].columns)))
        for first in range(0, len(self), step):
            binner, forest = pruned(self.binning, self.forest.between(first, first + step))
            bins = binner.apply(features, rows)
            for tree in range(len(forest)):
                forest.between(tree, tree + 1).add_scores(bins, scores)
                yield scores

    def importances(self, n_features: int) -> Floats:
        sums = np.bincount(self.forest.splits[:, FEATURE], self.forest.gains, n_features)
        return sums.astype(np.float64)

    def largest_lead(self) -> float:
        spans = _spans(self.forest.values)
        tops = np.maximum.reduceat(spans, self.forest.starts[:-1]) if len(self) else spans
        return float(_spans(self.base[None])[0] + tops.sum())


def _spans(values: Floats) -> Floats:
    return 2 * np.abs(values[:, 0]) if values.shape[1] == 1 else np.ptp(values, axis=1)


@dataclass(frozen=True)
class EstimatorEnsemble(Ensemble):
    """Classifiers of class codes. Each adds its vote to one class, and takes it from the others."""

    estimators: tuple[Any, ...]
    votes: tuple[float, ...]

    def __len__(self) -> int:
        return len(self.estimators)

    def first(self, n_rounds: int) -> "EstimatorEnsemble":
        return replace(self, estimators=self.estimators[:n_rounds], votes=self.votes[:n_rounds])

    def staged_scores(self, features: Features) -> Iterator[Floats]:
        scores = self.start(features.shape[0])
        for estimator, vote in zip(self.estimators, self.votes, strict=True):
            add_vote(scores, estimator.predict(features), vote)
            yield scores

    def importances(self, n_features: int) -> Floats:
        pairs = zip(self.estimators, self.votes, strict=True)
        return sum((vote * e.feature_importances_ for e, vote in pairs), np.zeros(n_features))

    def largest_lead(self) -> float:
        return 2 * sum(self.votes)


def add_vote(scores: Floats, predicted: Any, vote: float) -> None:
    outputs = np.arange(scores.shape[1]) + (scores.shape[1] == 1)
    scores += np.where(predicted[:, None] == outputs, vote, -vote)
