"""Hedge over the labellings that a class gives to inputs that are known beforehand."""

from collections.abc import Callable, Iterable
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Bools, Floats
from multiweights._core.errors import InputError
from multiweights._core.validation import as_bit, as_choice, as_count, as_floats, as_mask
from multiweights.io.saved import Contents, Saveable, Saved
from multiweights.learners.classes.littlestone import as_hypotheses
from multiweights.learners.learner import Learner
from multiweights.learners.rules.hedge import Hedge

MOST_LABELS = 200_000_000
MOST_FUNCTIONS = 100_000

Hypotheses = Literal["thresholds", "intervals"] | Iterable[Callable[[Floats], ArrayLike]]


def labellings(inputs: ArrayLike, hypotheses: Hypotheses) -> Bools:
    """The distinct ways in which a class labels some inputs, one in each row.

    A class of VC dimension d gives T inputs at most about ``T**d`` labellings, even if it is
    infinite. More than 200 million labels in all, or 100,000 functions, are refused.

    Parameters
    ----------
    inputs
        A number for each input; for your own functions, a number or a row of them.
    hypotheses
        ``"thresholds"`` (1 from some point on), ``"intervals"`` (1 between two points), or
        functions that each map the array of inputs to 0/1 labels.

    Examples
    --------
    >>> import multiweights as mw
    >>> mw.labellings([0.7, 0.2], "thresholds").astype(int).tolist()
    [[1, 1], [1, 0], [0, 0]]
    """
    has_rows = not isinstance(hypotheses, str) and np.ndim(inputs) > 1
    points = as_floats(inputs, "inputs", 2 if has_rows else 1)
    if not isinstance(hypotheses, str):
        return _by_functions(points, hypotheses)
    distinct, ranks = np.unique(points, return_inverse=True)
    n_cuts = len(distinct) + 1
    if as_choice(hypotheses, "class", ("thresholds", "intervals")) == "thresholds":
        _require_small(n_cuts, len(points))
        return np.asarray(ranks >= np.arange(n_cuts)[:, None])
    _require_small(n_cuts * len(distinct) // 2 + 1, len(points))
    starts, stops = (np.append(ends, 0)[:, None] for ends in np.triu_indices(n_cuts, 1))
    return np.asarray((ranks >= starts) & (ranks < stops))


def _by_functions(points: Floats, functions: Iterable[Callable[[Floats], ArrayLike]]) -> Bools:
    found: dict[bytes, Bools] = {}
    for number, function in enumerate(functions):
        if number == MOST_FUNCTIONS:
            raise InputError(f"the class is too large to list: over {MOST_FUNCTIONS:,} functions")
        labels = as_mask(function(points), f"hypotheses[{number}](inputs)", (len(points),))
        found.setdefault(labels.tobytes(), labels.copy())
        _require_small(len(found), len(points))
    return np.array(list(found.values()), np.bool_).reshape(len(found), len(points))


def _require_small(n_labellings: int, n_inputs: int) -> None:
    if n_labellings * n_inputs > MOST_LABELS:
        raise InputError(
            f"the class is too large to list: {n_labellings:,} labellings of {n_inputs:,} inputs "
            f"exceed the limit of {MOST_LABELS:,} labels"
        )


class KnownInputs(Saveable):
    """Hedge over a table of ``labellings``. An input is the number of its column.

    No hypothesis need be perfect. At the default rate, predicting 1 with ``probability`` gives a
    regret of at most ``sqrt(T ln N / 2)`` on T inputs with N labellings. ``predict`` follows the
    majority, which makes at most twice the expected mistakes.

    Attributes
    ----------
    mistakes
        Those of ``predict``.
    learner
        The Hedge inside. Its ``loss`` is the expected mistakes, and its ``regret`` and
        ``regret_bound`` are to the best hypothesis.

    Examples
    --------
    >>> import multiweights as mw
    >>> learner = mw.KnownInputs(mw.labellings([0.1, 0.5, 0.9], "thresholds"), learning_rate=3)
    >>> learner.update(1, label=0)
    >>> learner.predict(0), learner.mistakes
    (0, 1)
    """

    _kind = "known-inputs"

    def __init__(self, hypotheses: ArrayLike, learning_rate: float | None = None) -> None:
        self._by_input = np.ascontiguousarray(as_hypotheses(hypotheses).T)
        n_inputs, n_labellings = self._by_input.shape
        rule = Hedge(horizon=n_inputs) if learning_rate is None else Hedge(learning_rate)
        self.learner, self.mistakes = Learner(rule, n_labellings), 0

    def probability(self, x: int) -> float:
        """The weight of the labellings that give 1."""
        return float(self.learner.weights @ self._labels(x))

    def predict(self, x: int) -> int:
        """The heavier label; 1 on a tie."""
        return int(self.probability(x) >= 0.5)

    def update(self, x: int, label: int) -> None:
        """Count a mistake if there is one, and learn."""
        truth = as_bit(label, "label")
        self.mistakes += self.predict(x) != truth
        self.learner.update(self._labels(x) != truth)

    def _labels(self, x: int) -> Bools:
        return np.asarray(
            self._by_input[as_count(x, "x", at_least=0, at_most=len(self._by_input) - 1)]
        )

    def _contents(self) -> Contents:
        settings, arrays = self.learner._contents()
        return settings | {"mistakes": self.mistakes}, arrays | {"by_input": self._by_input}

    @classmethod
    def _rebuild(cls, file: Saved) -> Self:
        inner = Learner._rebuild(file)
        learner = cls(file.array("by_input", np.bool_, None, inner.n_experts).T)
        learner.learner = inner
        learner.mistakes = as_count(file.settings["mistakes"], "mistakes", at_least=0)
        return learner
