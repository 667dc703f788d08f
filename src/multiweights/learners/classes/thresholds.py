"""Exponential weights over every threshold of an interval."""

import math
from typing import Self

import numpy as np

from multiweights._core.validation import as_bit, as_count, as_number, as_range
from multiweights.io.saved import Contents, Saveable, Saved
from multiweights.learners.classes import interval_tree as tree


class Thresholds(Saveable):
    """Hedge over the continuum of rules "1 if x is at least the threshold", exactly.

    The prior is uniform on ``interval``. A round takes logarithmic time, and memory grows with
    the distinct inputs. If the best thresholds make M mistakes and are a share s of the interval,
    predicting 1 with ``probability`` makes at most ``(rate M + ln(1 / s)) / (1 - exp(-rate))`` in
    expectation. An adversary that bisects halves s each round, and so can force them all.

    Attributes
    ----------
    mistakes, expected_mistakes
        Those of ``predict``, and of predicting 1 with ``probability``.

    Examples
    --------
    >>> import multiweights as mw
    >>> learner = mw.Thresholds(interval=(0, 10), learning_rate=5.0)
    >>> learner.update(4.0, label=0)
    >>> learner.update(6.0, label=1)
    >>> round(learner.probability(5.0), 6), learner.best_mistakes
    (0.5, 0)
    """

    _kind = "thresholds"

    def __init__(
        self, interval: tuple[float, float] = (0.0, 1.0), learning_rate: float = 1.0
    ) -> None:
        self.interval = as_range(interval, "interval")
        self.learning_rate = as_number(learning_rate, "learning_rate", above=0, at_most=1e6)
        self.mistakes, self.expected_mistakes = 0, 0.0
        self._n_zeros = 0  # The mistakes of the lowest threshold, to which the tree's are relative.
        self._nodes = np.zeros((8, tree.N_FIELDS))
        self._links = np.zeros((8, tree.N_LINKS), np.int64)
        self._nodes[0], self._nodes[1, tree.END], self._n_nodes = tree.EMPTY, self.interval[1], 1
        self._add_step(self.interval[0], 0.0)

    @property
    def best_mistakes(self) -> int:
        """The mistakes of the best thresholds."""
        return self._n_zeros + int(self._nodes[self._links[0, tree.LEFT], tree.FEWEST])

    @property
    def mistake_bound(self) -> float:
        """The bound on ``expected_mistakes``."""
        length = self._nodes[self._links[0, tree.LEFT], tree.FEWEST_LENGTH]
        surprise = math.log(self.interval[1] - self.interval[0]) - math.log(length)
        rate = self.learning_rate
        return (rate * self.best_mistakes + surprise) / -math.expm1(-rate)

    def probability(self, x: float) -> float:
        """The weight of the thresholds that label x with 1."""
        point = as_number(x, "x", at_least=self.interval[0], at_most=self.interval[1])
        return tree.share_up_to(self._nodes, self._links, point, self.learning_rate)

    def predict(self, x: float) -> int:
        """The heavier label; 1 on a tie."""
        return int(self.probability(x) >= 0.5)

    def update(self, x: float, label: int) -> None:
        """Count the round's mistakes, and learn."""
        chance, truth = self.probability(x), as_bit(label, "label")
        self._add_step(float(x), 1.0 if truth else -1.0)
        self._n_zeros += not truth
        self.mistakes += (chance >= 0.5) != truth
        self.expected_mistakes += 1 - chance if truth else chance

    def _add_step(self, x: float, step: float) -> None:
        if self._n_nodes == len(self._nodes):
            self._nodes = np.vstack([self._nodes, np.zeros_like(self._nodes)])
            self._links = np.vstack([self._links, np.zeros_like(self._links)])
        arguments = self._n_nodes, x, step, self.learning_rate
        self._n_nodes += tree.add_step(self._nodes, self._links, *arguments)

    def _contents(self) -> Contents:
        names = ("interval", "learning_rate", "mistakes", "expected_mistakes", "_n_zeros")
        steps = self._nodes[1 : self._n_nodes, [tree.START, tree.STEP]]
        return {name.lstrip("_"): vars(self)[name] for name in names}, {"steps": steps}

    @classmethod
    def _rebuild(cls, file: Saved) -> Self:
        """The same points in the same order build the same tree, so no link is ever trusted."""
        settings = file.settings
        learner = cls(settings["interval"], settings["learning_rate"])
        low, high = learner.interval
        for x, step in file.array("steps", np.float64, None, 2).tolist():
            point = as_number(x, "a point", at_least=low, at_most=high)
            learner._add_step(point, as_number(step, "a step", above=-1e15, below=1e15))
        learner.mistakes = as_count(settings["mistakes"], "mistakes", at_least=0)
        learner._n_zeros = as_count(settings["n_zeros"], "n_zeros", at_least=0)
        learner.expected_mistakes = float(settings["expected_mistakes"])
        return learner
