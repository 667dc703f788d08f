"""Learners for a table of hypotheses of which one is perfect."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Bools, Ints
from multiweights._core.errors import InputError
from multiweights._core.validation import as_bit, as_count
from multiweights.io.saved import Contents, Saveable, Saved
from multiweights.learners.classes.littlestone import Dimensions, as_bits, as_hypotheses


class Halving(Saveable):
    """Follow the majority of the hypotheses that have been right so far.

    Each mistake at least halves them, so it makes at most ``log2`` of their number. A label that
    none of them gives is refused.

    Parameters
    ----------
    hypotheses
        A row of 0/1 labels for each hypothesis. An input is the number of its column.

    Attributes
    ----------
    mistakes, mistake_bound
        So far, and at most.

    Examples
    --------
    >>> import numpy as np, multiweights as mw
    >>> learner = mw.Halving(np.tri(8))
    >>> learner.predict(6)
    0
    >>> learner.update(6, label=1)
    >>> learner.mistakes, learner.mistake_bound, learner.consistent
    (1, 3, array([6, 7]))
    """

    _kind = "halving"

    def __init__(self, hypotheses: ArrayLike) -> None:
        self._table = as_hypotheses(hypotheses)
        self._alive = np.ones(len(self._table), np.bool_)
        self.mistakes, self.mistake_bound = 0, len(self._table).bit_length() - 1

    @property
    def consistent(self) -> Ints:
        """The hypotheses that agree with every label so far."""
        return np.flatnonzero(self._alive)

    def predict(self, x: int) -> int:
        """The label whose side is the stronger; 1 on a tie."""
        zeros, ones = self._sides(x)
        return int(self._strength(ones) >= self._strength(zeros))

    def update(self, x: int, label: int) -> None:
        """Count a mistake if there is one, and drop the hypotheses that were wrong."""
        truth = int(as_bit(label, "label"))
        remaining = self._sides(x)[truth]
        if not remaining.any():
            raise InputError(
                f"no hypothesis that was right so far gives input {x} the label {truth}"
            )
        self.mistakes += self.predict(x) != truth
        self._alive = remaining

    def _sides(self, x: int) -> tuple[Bools, Bools]:
        labels = self._table[:, as_count(x, "x", at_least=0, at_most=self._table.shape[1] - 1)]
        return self._alive & ~labels, self._alive & labels

    def _strength(self, side: Bools) -> int:
        return int(np.count_nonzero(side))

    def _contents(self) -> Contents:
        return {"mistakes": self.mistakes}, {"table": self._table, "alive": self._alive}

    @classmethod
    def _rebuild(cls, file: Saved) -> Self:
        learner = cls(file.array("table", np.bool_, None, None))
        learner._alive = file.array("alive", np.bool_, len(learner._table))
        learner.mistakes = as_count(file.settings["mistakes"], "mistakes", at_least=0)
        return learner


class StandardOptimal(Halving):
    """Like ``Halving``, but follow the side that has the larger Littlestone dimension.

    Each mistake lowers the dimension, so it makes no more than the class's own, and no learner
    can promise fewer.

    Examples
    --------
    >>> import numpy as np, multiweights as mw
    >>> mw.StandardOptimal(np.eye(64)).mistake_bound, mw.Halving(np.eye(64)).mistake_bound
    (1, 6)

    References
    ----------
    Littlestone (1988), Learning quickly when irrelevant attributes abound.
    """

    _kind = "standard-optimal"

    def __init__(self, hypotheses: ArrayLike) -> None:
        super().__init__(hypotheses)
        self._dimensions = Dimensions(self._table)
        self.mistake_bound = self._strength(self._alive)

    def _strength(self, side: Bools) -> int:
        return self._dimensions.of(as_bits(side))
