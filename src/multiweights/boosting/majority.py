"""Boosting by majority: the textbook theorem, on the package's own learners."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Floats, Ints
from multiweights._core.errors import InputError
from multiweights._core.text import listing
from multiweights._core.validation import as_choice, as_count, as_generator, as_number
from multiweights.boosting import plots
from multiweights.boosting.engine.types import Array
from multiweights.boosting.labels import encode_labels, known_codes
from multiweights.boosting.scores import margins
from multiweights.boosting.weak import fit_weighted, require_classifier
from multiweights.learners.constraints import Capped
from multiweights.learners.learner import Learner
from multiweights.learners.rules.hedge import Hedge
from multiweights.learners.rules.linear import LinearWeights

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Hypothesis = Callable[[Any], ArrayLike]

_ROUNDING = 1e-12


@dataclass(frozen=True)
class MajorityVote:
    """Hypotheses with one vote each, and the record of their rounds.

    Attributes
    ----------
    hypotheses
        Functions from rows to labels.
    classes
        The labels, sorted.
    edges
        Each round's weighted accuracy, less 1/2.
    errors
        The share of training rows that lack a strict majority for their label, after each round.
    error_bounds
        What the theorem proves of ``errors``, from the edges that were seen.
    promised_rounds
        The rounds within which the target is reached, if every edge is as promised.
    stop_reason
        "reached"; "perfect", if one hypothesis made no mistake and is returned alone; "no edge",
        if the weak learner did no better than a coin; or "rounds".
    """

    hypotheses: tuple[Hypothesis, ...] = field(repr=False)
    classes: Array
    edges: Floats = field(repr=False)
    errors: Floats = field(repr=False)
    error_bounds: Floats = field(repr=False)
    promised_rounds: int
    stop_reason: str

    def _votes(self, X: Any) -> Floats:
        if not self.hypotheses:
            raise InputError("there is no vote: the weak learner had no edge in the first round")
        codes = (_codes(hypothesis, X, self.classes) for hypothesis in self.hypotheses)
        return np.asarray(sum(np.eye(max(2, len(self.classes)))[own] for own in codes))

    def predict(self, X: Any) -> Array:
        """The labels with the most votes."""
        return np.asarray(self.classes[self._votes(X).argmax(axis=1)])

    def margins(self, X: Any, y: Any) -> Floats:
        """The share of votes for each row's label, less the share against."""
        votes = self._votes(X)
        codes = known_codes(y, len(votes), self.classes)
        return margins(votes, codes, len(self.hypotheses), np.nansum)

    def plot_errors(self) -> "Figure":
        """Plot the training error by round, beside its bound."""
        return plots.error_figure({"training error": self.errors}, self.error_bounds)

    def plot_margins(self, X: Any, y: Any) -> "Figure":
        """Plot the distribution of the margins."""
        return plots.margin_figure(self.margins(X, y))


def boost_by_majority(
    weak_learner: Any,
    X: Any,
    y: Any,
    *,
    edge: float,
    error: float = 0.01,
    smooth: bool = False,
    rule: str = "linear",
    max_rounds: int | None = None,
    seed: int | np.random.Generator | None = 0,
) -> MajorityVote:
    """Boost a weak learner to a given training error, with the rows as experts.

    A row loses weight whenever it is classified correctly. If every hypothesis is right on a
    weight of at least ``1/2 + edge``, their plain majority errs on at most a share ``error`` of
    the rows within ``ceil(2 ln(1 / error) / edge**2)`` rounds. It stops as soon as it does.

    Parameters
    ----------
    weak_learner
        A scikit-learn classifier, or a function of ``(X, y, weights)`` that returns a hypothesis:
        a function from rows to labels, or an object with ``predict``.
    X, y
        The rows, in any form that the weak learner takes, and their labels.
    edge
        The promised edge, gamma, which is also the learning rate.
    error
        The training error to reach, eps.
    smooth
        Whether to cap weights at ``1 / (error * n_rows)`` by KL projection. The bound is the same.
    rule
        "linear", or "hedge", which needs only a quarter of the rounds.
    max_rounds
        By default the promised number.
    seed
        Seeds a scikit-learn classifier.

    Examples
    --------
    >>> import multiweights as mw
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> vote = mw.boost_by_majority(DecisionTreeClassifier(max_depth=1), X, y, edge=0.1, error=0.02)
    >>> vote.stop_reason, vote.promised_rounds
    ('reached', 783)
    >>> bool((vote.errors <= vote.error_bounds).all())
    True

    References
    ----------
    Arora, Hazan and Kale (2012), The multiplicative weights update method.
    """
    edge = as_number(edge, "edge", at_least=1e-6, below=0.5)
    error = as_number(error, "error", above=0, below=1)
    n_rows = _count_rows(X)
    classes, codes = encode_labels(y, n_rows)
    fit = _as_function(weak_learner, as_generator(seed))
    cap = Capped(1 / (error * n_rows)) if smooth and error * n_rows > 1 else None
    # A right row's weight is multiplied by ``kept``.
    if as_choice(rule, "rule", ("linear", "hedge")) == "linear":
        kept, promised = 1 - edge, math.ceil(2 * -math.log(error) / edge**2)
        learner = Learner(LinearWeights(edge), n_rows, constraint=cap)
    else:
        kept, promised = (1 - 2 * edge) / (1 + 2 * edge), math.ceil(-math.log(error) / edge**2 / 2)
        learner = Learner(Hedge(-math.log(kept)), n_rows, constraint=cap)
    hypotheses: list[Hypothesis] = []
    records: list[tuple[float, float, float]] = []
    n_right, log_bound, reason = np.zeros(n_rows, np.int64), 0.0, "rounds"
    for t in range(promised if max_rounds is None else as_count(max_rounds, "max_rounds")):
        hypothesis = fit(X, classes[codes], learner.weights)
        is_right = _codes(hypothesis, X, classes) == codes
        accuracy = float(learner.weights[is_right].sum())
        if is_right.all():
            hypotheses, records, reason = [hypothesis], [(0.5, 0.0, 0.0)], "perfect"
            break
        if accuracy <= 0.5 + _ROUNDING:
            reason = "no edge"
            break
        learner.update(is_right.astype(np.float64))
        n_right += is_right
        # The total weight shrinks as below, but a row without a majority keeps kept**(t / 2).
        log_bound += math.log1p(-(1 - kept) * accuracy) - math.log(kept) / 2
        bound = max(math.exp(min(0.0, log_bound)), 0.0 if cap is None else error)
        hypotheses.append(hypothesis)
        records.append((accuracy - 0.5, float(np.mean(2 * n_right <= t + 1)), bound))
        if records[-1][1] <= error:
            reason = "reached"
            break
    edges, errors, bounds = np.array(records).reshape(-1, 3).T.copy()
    return MajorityVote(tuple(hypotheses), classes, edges, errors, bounds, promised, reason)


def _count_rows(X: Any) -> int:
    try:
        n_rows = int(X.shape[0]) if hasattr(X, "shape") else len(X)
    except (TypeError, IndexError):
        n_rows = 0
    if n_rows == 0:
        raise InputError("X must hold at least one row")
    return n_rows


def _as_function(
    weak_learner: Any, rng: np.random.Generator
) -> Callable[[Any, Array, Floats], Hypothesis]:
    is_function = callable(weak_learner) and not hasattr(weak_learner, "fit")
    if not is_function:
        require_classifier(weak_learner, "weak_learner, unless it is a function,")

    def fit(X: Any, y: Array, weights: Floats) -> Hypothesis:
        if is_function:
            fitted = weak_learner(X, y, weights)
        else:
            fitted = fit_weighted(weak_learner, X, y, weights, rng)
        hypothesis: Hypothesis = getattr(fitted, "predict", fitted)
        if not callable(hypothesis):
            raise InputError(f"the weak learner must return a function of rows, not {fitted!r}")
        return hypothesis

    return fit


def _codes(hypothesis: Hypothesis, X: Any, classes: Array) -> Ints:
    labels, n_rows = np.asarray(hypothesis(X)), _count_rows(X)
    if labels.shape != (n_rows,):
        raise InputError(f"a hypothesis gave labels of shape {labels.shape} for {n_rows} rows")
    codes = known_codes(labels, n_rows, classes)
    if (codes < 0).any():
        raise InputError(
            f"a hypothesis predicted {listing(labels[codes < 0][:1].tolist())}, "
            f"but the labels are {listing(classes.tolist())}"
        )
    return codes
