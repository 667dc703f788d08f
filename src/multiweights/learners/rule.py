"""What a rule is: frozen settings, two compiled steps and a bound."""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import MISSING, asdict, dataclass, fields
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights._core.errors import InputError
from multiweights._core.jit import REDUCTION, jitable
from multiweights._core.spans import spans
from multiweights._core.text import unknown
from multiweights._core.vectors import dot

#: Losses lie strictly within this of zero, so that no total overflows.
LARGEST_LOSS = 1e280


class State(NamedTuple):
    """All that a rule remembers. Its size never changes."""

    prior: Floats  #: (n,), sums to 1; never written by the rule.
    vectors: Floats  #: (k, n): one row for each number kept per expert.
    scalars: Floats  #: Settings and running totals.


class Round(NamedTuple):
    """One round as a rule sees it. Expert i's regret is ``paid - losses[i]``.

    A sleeping expert is charged ``paid``, so its regret is 0 and every bound carries over.
    """

    weights: Floats  #: The distribution that was played.
    losses: Floats  #: The experts' losses, less ``offset``.
    paid: float  #: The learner's loss, less ``offset``.
    offset: float  #: Taken out to keep digits.


@dataclass(frozen=True)
class Bound:
    """Regret against a distribution u is at most ``kl_factor * KL(u || prior) + u . terms``."""

    kl_factor: float
    terms: Floats | float

    def per_expert(self, prior: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.where(prior > 0, self.terms - self.kl_factor * np.log(prior), np.inf)

    def against(self, comparator: Floats, prior: Floats) -> float:
        used = comparator > 0
        shares = comparator[used]
        entropy = -float(shares @ np.log(shares))
        return float(shares @ self.per_expert(prior)[used]) - self.kl_factor * entropy


@jitable(fastmath=REDUCTION)
def expected_loss(weights: Floats, losses: Floats) -> float:
    """``weights @ losses``, where no weight times an infinite loss is 0."""
    result = 0.0
    for i in range(len(weights)):
        loss = losses[i]
        result += weights[i] * (loss if weights[i] > 0.0 else 0.0)
    return result


_RULES: dict[str, type["Rule"]] = {}


@dataclass(frozen=True)
class Rule(ABC):
    """Base of the update rules. Subclass it, as a frozen dataclass, to add your own.

    Its static methods are compiled by Numba; only ``score`` and ``update`` are required. The same
    code serves ``Learner``, ``replay`` and ``combine``, and ``check_rule`` tests it.
    """

    #: The name in saved files and on the command line. It defaults to the class's own.
    name: ClassVar[str]
    #: Whether adding one number to all of a round's losses leaves the rule unchanged.
    shift_invariant: ClassVar[bool] = True

    def __init_subclass__(cls, abstract: bool = False) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__
        if abstract:
            return
        if not _is_built_in(cls) and cls.name in _built_in_names():
            raise InputError(f"the name {cls.name!r} belongs to a built-in rule")
        _RULES[cls.name] = cls

    @abstractmethod
    def start(self, prior: Floats) -> State:
        """Return the state before the first round."""

    @staticmethod
    @abstractmethod
    def score(state: State, awake: Floats, out: Floats) -> None:
        """Write finite scores >= 0, to which the awake experts' weights are proportional.

        ``awake`` holds 1.0 and 0.0. A rule needs it only to keep awake scores from underflowing.
        """

    @staticmethod
    @abstractmethod
    def update(state: State, played: Round) -> None:
        """Learn from one round. ``score`` has just run, with the same experts awake."""

    @staticmethod
    def pay(state: State, weights: Floats, losses: Floats) -> float:
        """The learner's loss. Sleepers' losses, and perhaps others, are ``+inf``."""
        return expected_loss(weights, losses)

    @staticmethod  # noqa: B027
    def audit(state: State, played: Round) -> None:
        """Before ``update``, keep the totals that only ``bound`` needs."""

    @staticmethod
    def admits(state: State, losses: Floats, awake: Floats) -> bool:
        """Whether to accept a round in which some losses are ``+inf``."""
        return False

    def loss_limit(self, state: State) -> float:
        """The least finite loss that the rule refuses."""
        return LARGEST_LOSS

    def bound(self, state: State) -> Bound | None:
        """The guarantee for the rounds seen so far, or None if none holds."""
        return None

    def switching_bound(self, state: State, visited: Ints) -> float | None:
        """The guarantee against a sequence that follows the ``visited`` experts in turn."""
        bound = self.bound(state) if len(visited) == 1 else None
        return None if bound is None else float(bound.per_expert(state.prior)[visited[0]])

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that rebuild this rule."""
        return asdict(self)


def _is_built_in(rule: type[Rule]) -> bool:
    return rule.__module__.startswith("multiweights.")


Weigh = Callable[[State, Floats, Floats], None]
View = Callable[[Any], Any]


@jitable
def _as_they_are(arrays: Any) -> Any:
    return arrays


def view_for(rule: type[Rule]) -> View:
    """How a kernel sees a tuple of arrays: spans are quicker, but users' rules expect NumPy."""
    return spans if _is_built_in(rule) else _as_they_are


@cache
def weigher(rule: type[Rule]) -> Weigh:
    """The compiled step from a rule's scores to a distribution over the awake experts."""
    score = jitable(rule.score)

    @jitable
    def weigh(state: State, awake: Floats, out: Floats) -> None:
        score(state, awake, out)
        mass = dot(out, awake)
        if not mass > 1e-300:
            # The rule has no opinion: play the prior, or evenly if that too is all asleep.
            trusts_prior = dot(state.prior, awake) > 1e-300
            for i in range(len(out)):
                out[i] = state.prior[i] if trusts_prior else 1.0
            mass = dot(out, awake)
        for i in range(len(out)):
            out[i] = out[i] * awake[i] / mass

    return weigh


def rule_classes() -> Mapping[str, type[Rule]]:
    """Every rule by name: each one in the ``rules`` folder, and each that the user has defined."""
    _built_in_names()
    return _RULES


@cache
def _built_in_names() -> frozenset[str]:
    package = importlib.import_module("multiweights.learners.rules")
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    return frozenset(n for n, rule in _RULES.items() if _is_built_in(rule))


def make_rule(name: str, settings: Mapping[str, Any]) -> Rule:
    """Build a rule from its name and settings."""
    classes = rule_classes()
    if name not in classes:
        raise InputError(unknown("rule", name, sorted(classes)))
    known = {field.name: field for field in fields(classes[name])}
    for setting in settings.keys() - known.keys():
        raise InputError(f"the rule {name!r} has no setting {setting!r}")
    for field in known.values():
        if field.name not in settings and field.default is field.default_factory is MISSING:
            raise InputError(f"the rule {name!r} needs a {field.name}")
    return classes[name](**settings)


def as_rule(rule: object) -> Rule:
    """Accept a rule, or the name of one."""
    if isinstance(rule, str):
        return make_rule(rule, {})
    if not isinstance(rule, Rule):
        raise InputError(f"rule must be a rule such as MLPoly(), or its name, not {rule!r}")
    return rule
