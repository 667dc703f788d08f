"""The contract that every rule keeps, as a check that anyone can run on their own."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from multiweights._core.arrays import Bools, Floats
from multiweights._core.errors import MultiweightsError
from multiweights._core.validation import as_count, as_generator, as_range
from multiweights.learners.learner import Learner
from multiweights.learners.rule import Rule, as_rule

# Several bounds are attained, so rounding needs an allowance. It is relative to the losses.
_ALLOWANCE = 1e-9


class ContractError(MultiweightsError, AssertionError):
    """A rule broke the contract. The message says how, and on which sequence."""


@dataclass(frozen=True)
class RuleReport:
    """What ``check_rule`` saw.

    Attributes
    ----------
    rounds
        The number of rounds played.
    bounded_rounds
        The number after which the rule reported a bound; 0 means that no bound was tested.
    closest
        The largest ratio of a regret to its bound.
    """

    rounds: int
    bounded_rounds: int
    closest: float


#: From the weights about to be played, the round and a generator, to losses in [0, 1].
Adversary = Callable[[Floats, int, np.random.Generator], Floats]

_ADVERSARIES: dict[str, Adversary] = {
    "random": lambda p, t, random: random.random(len(p)),
    "one good expert": lambda p, t, random: random.random(len(p)) ** (1 + 4 * _only(p, -1)),
    "changing leader": lambda p, t, random: 1 - _only(p, int(np.log2(t + 1)) % len(p)),
    "growing scale": lambda p, t, random: random.random(len(p)) * 2.0 ** min(0, t // 2 - 30),
    "punish the heaviest": lambda p, t, random: _only(p, int(p.argmax())),
    "reward the lightest": lambda p, t, random: 1 - _only(p, int(p.argmin())),
    "punish by weight": lambda p, t, random: p / p.max() * random.random(),
}


def _only(weights: Floats, expert: int) -> Floats:
    chosen = np.zeros(len(weights))
    chosen[expert] = 1.0
    return chosen


def check_rule(
    rule: Rule | str,
    *,
    loss_range: tuple[float, float] = (0.0, 1.0),
    n_rounds: int = 100,
    seed: int = 0,
) -> RuleReport:
    """Test a rule, and raise ``ContractError`` at the first thing that is wrong.

    It plays random sequences, and adversaries that see the weights, with losses in
    ``loss_range``, with and without a prior and sleeping experts. After every round the weights
    must be a distribution on the awake experts, and the regret to each expert must be within its
    bound. Streaming, replay, and saving then resuming must agree bit for bit. Passing is
    evidence, not proof.

    Examples
    --------
    >>> import multiweights as mw
    >>> report = mw.check_rule(mw.Hedge(learning_rate=0.5), n_rounds=20)
    >>> report.bounded_rounds == report.rounds
    True
    """
    rule, (low, high) = as_rule(rule), as_range(loss_range, "loss_range")
    n_rounds, random = as_count(n_rounds, "n_rounds", at_least=2), as_generator(seed)
    # Experts, whether the prior is uneven, and whether some sleep.
    settings = [(1, False, False), (2, False, False), (3, True, True), (19, True, False)]
    cases = list(itertools.product(_ADVERSARIES, [*settings, (8, False, True)]))
    ratios: list[float] = []
    for name, (n, uneven, sleepy) in cases:
        prior = random.random(n) ** 4 + 1e-6 if uneven else None
        awake = _some_awake(n_rounds, n, random) if sleepy else None
        trial = _Trial(Learner(rule, n, prior=prior), awake, n_rounds, max(-low, high))
        try:
            for t in range(n_rounds):
                trial.play(low + (high - low) * _ADVERSARIES[name](trial.weigh(), t, random))
            trial.check_batches(Learner(rule, n, prior=prior), resume=name == "random")
        except ContractError as error:
            raise ContractError(
                f"{rule}: {error} (sequence {name!r}, round {trial.learner.rounds}, {n} experts"
                f"{', an uneven prior' * uneven}{', some asleep' * sleepy})"
            ) from None
        ratios += trial.ratios
    return RuleReport(n_rounds * len(cases), len(ratios), max(ratios, default=0.0))


def _some_awake(n_rounds: int, n_experts: int, random: np.random.Generator) -> Bools:
    awake = random.random((n_rounds, n_experts)) < random.uniform(0.3, 0.9, n_experts)
    awake[np.arange(n_rounds), random.integers(n_experts, size=n_rounds)] = True
    return awake


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ContractError(otherwise)


class _Trial:
    """One sequence, streamed and written down."""

    def __init__(self, learner: Learner, awake: Bools | None, n_rounds: int, size: float) -> None:
        self.learner, self.awake = learner, awake
        self.weights = np.empty((n_rounds, learner.n_experts))
        self.losses = np.empty_like(self.weights)
        self.allowance = _ALLOWANCE * size
        self.ratios: list[float] = []

    def _awake_in(self, rounds: int | slice) -> Bools | None:
        return None if self.awake is None else self.awake[rounds]

    def weigh(self) -> Floats:
        awake = self._awake_in(self.learner.rounds)
        weights = self.learner.weights if awake is None else self.learner.weights_among(awake)
        is_distribution = weights.min() >= 0 and abs(weights.sum() - 1) < _ALLOWANCE
        _require(is_distribution, "the weights are not a distribution")
        self.weights[self.learner.rounds] = weights
        return weights

    def play(self, losses: Floats) -> None:
        learner = self.learner
        self.losses[learner.rounds] = losses
        learner.update(losses, self._awake_in(learner.rounds))
        bounds = learner.regret_bounds
        if bounds is None:
            return
        regrets = learner.regrets
        within = regrets <= bounds + self.allowance
        if not within.all():
            i = int(within.argmin())
            raise ContractError(
                f"the regret to expert {i} is {regrets[i]:.6g}, above its bound {bounds[i]:.6g}"
            )
        self.ratios.append(float((regrets / np.maximum(bounds, self.allowance)).max()))

    def check_batches(self, other: Learner, resume: bool) -> None:
        """Replay the sequence on a new learner, in two parts, perhaps through a file."""
        state = self.learner.state
        _require(not np.isnan(state.vectors).any(), "its state holds NaN")
        _require(np.array_equal(state.prior, other.prior), "it changed the prior")
        half = len(self.losses) // 2
        first = other.update_many(self.losses[:half], self._awake_in(slice(half)))
        if resume:
            with TemporaryDirectory() as folder:
                other.save(Path(folder, "learner.npz"))
                other = Learner.load(Path(folder, "learner.npz"))
            _require(other.rule == self.learner.rule, "its settings change when it is saved")
        second = other.update_many(self.losses[half:], self._awake_in(slice(half, None)))
        _require(
            np.array_equal(np.vstack([first, second]), self.weights)
            and other.regret == self.learner.regret
            and other.regret_bound == self.learner.regret_bound,
            f"streaming differs from {'resuming' if resume else 'replay'}",
        )
        evenly = np.ones(other.n_experts)
        bound = other.regret_bound_against(evenly)
        _require(
            bound is None or other.regret_against(evenly) <= bound + self.allowance,
            "the regret to the even mixture is above its bound",
        )
