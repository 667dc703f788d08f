"""Bayesian model averaging, in its own words."""

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Floats, Ints
from multiweights._core.errors import InputError
from multiweights._core.validation import as_floats, as_number, as_vector, require_all
from multiweights.learners.learner import Learner
from multiweights.learners.rules.bayes import Bayes


class Posterior(Learner):
    """A ``Learner`` of the rule ``Bayes`` whose ``update`` takes each model's log-likelihood.

    ``weights`` is the posterior. A log-likelihood of ``-inf`` rules a model out, and an
    observation that every remaining model calls impossible is refused.

    Examples
    --------
    >>> import numpy as np, multiweights as mw
    >>> heads = np.array([0.2, 0.5, 0.8])
    >>> coin = mw.Posterior(n_experts=3)
    >>> for _ in range(4):
    ...     coin.update(np.log(heads))
    >>> coin.weights.round(3), coin.credible_set(0.95)
    (array([0.003, 0.132, 0.865]), array([2, 1]))
    >>> round(float(coin.predictive(heads)), 3), round(coin.log_evidence, 3)
    (0.758, -1.846)
    """

    _kind = "posterior"

    def __init__(
        self,
        n_experts: int | None = None,
        *,
        prior: ArrayLike | None = None,
        tempering: float = 1.0,
        switching: float = 0.0,
        seed: int | np.random.Generator | None = None,
    ) -> None:
        super().__init__(Bayes(tempering, switching), n_experts, prior=prior, gains=True, seed=seed)

    @property
    def log_evidence(self) -> float:
        """The log of the probability that the predictive mixtures gave to all the observations."""
        return -self.loss

    def predictive(self, probabilities: ArrayLike) -> Floats:
        """Mix the models' probabilities or densities: one for each model, or a row for each."""
        table = as_floats(probabilities, "probabilities", 2 if np.ndim(probabilities) > 1 else 1)
        if len(table) != self.n_experts:
            raise InputError(f"probabilities has {len(table)} rows for {self.n_experts} models")
        require_all(table >= 0, table, "probabilities", "at least 0")
        return self.weights @ table

    def predictive_moments(
        self, means: ArrayLike, variances: ArrayLike | None = None
    ) -> tuple[float, float]:
        """The mixture's mean, and its variance: the models' own plus their disagreement."""
        weights, centres = self.weights, as_vector(means, "means", self.n_experts)
        spreads = np.zeros(self.n_experts)
        if variances is not None:
            spreads = as_vector(variances, "variances", self.n_experts)
            require_all(spreads >= 0, spreads, "variances", "at least 0")
        mean = float(weights @ centres)
        return mean, float(weights @ (spreads + (centres - mean) ** 2))

    def credible_set(self, level: float = 0.95) -> Ints:
        """The fewest models that hold ``level`` of the posterior, the likeliest first."""
        level, weights = as_number(level, "level", above=0, at_most=1), self.weights
        ranked = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        held = weights[ranked].cumsum()
        return ranked if level == 1 else ranked[: 1 + held.searchsorted(level * held[-1] - 1e-15)]
