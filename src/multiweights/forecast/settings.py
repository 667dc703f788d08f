"""The settings that ``combine`` and ``Combiner`` share."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self, TypedDict

from multiweights._core.categories import name_of
from multiweights._core.errors import InputError
from multiweights._core.text import listing, unknown
from multiweights._core.validation import as_count, as_number
from multiweights.forecast.losses import LOG, PERCENTAGE, PINBALL, SQUARE, Loss, as_loss
from multiweights.learners.rule import Rule, as_rule, make_rule

#: Forecasts and outcomes stay within this, so that square losses and their totals are finite.
LARGEST_VALUE = 1e100
#: How far from 1 an expert's class probabilities may sum, which allows for rounding.
PROBABILITY_SLACK = 0.02


class Options(TypedDict, total=False):
    """The keyword arguments of ``combine`` and ``Combiner``; ``combine`` describes them."""

    target: str
    time: str | None
    series: str | None
    cutoff: str | None
    experts: Sequence[str] | None
    row_order: bool
    rule: Rule | str | None
    loss: Loss | str | None
    gradient: bool | None
    delay: int
    update_every: int
    quantiles: float | Sequence[float] | None
    classes: Sequence[str | int] | None
    prior: Mapping[str, float] | None


@dataclass(frozen=True)
class Settings:
    """Checked options, with each default that depends on another one settled."""

    target: str
    time: str | None
    series: str | None
    cutoff: str | None
    experts: tuple[str, ...] | None
    row_order: bool
    rule: Rule | None  #: None is the default blend.
    loss: Loss
    gradient: bool
    delay: int
    update_every: int
    quantiles: tuple[float, ...]
    classes: tuple[str, ...]
    prior: dict[str, float]

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        names = [field.name for field in fields(cls)]
        for name in options.keys() - names:
            raise InputError(unknown("setting", name, names))
        given = {name: value for name, value in options.items() if value is not None}
        rule = _as_rule(given.get("rule", "default"))
        quantiles = _as_quantiles(given.get("quantiles", ()))
        classes = _as_names(given.get("classes", ()), "classes")
        is_bayes = rule is not None and rule.name == "bayes"
        implied = PINBALL if quantiles else LOG if classes or is_bayes else SQUARE
        settings = cls(
            target=str(given.get("target", "y")),
            time=_as_name(given.get("time")),
            series=_as_name(given.get("series")),
            cutoff=_as_name(given.get("cutoff")),
            experts=_as_names(given["experts"], "experts") if "experts" in given else None,
            row_order=bool(given.get("row_order", False)),
            rule=rule,
            loss=as_loss(given.get("loss", implied)),
            gradient=bool(given.get("gradient", not is_bayes)),
            delay=as_count(given.get("delay", 0), "delay", at_least=0, at_most=10**12),
            update_every=as_count(given.get("update_every", 1), "update_every", at_most=10**12),
            quantiles=quantiles,
            classes=classes,
            prior=_as_prior(given.get("prior", {})),
        )
        settings._check(is_bayes)
        return settings

    def _check(self, is_bayes: bool) -> None:
        for wrong, message in (
            (self.experts == (), "experts is empty; name at least one column"),
            (self.quantiles and self.classes, "give quantiles or classes, not both"),
            (
                self.quantiles and self.loss.value.__code__.co_argcount < 3,
                f"quantiles need pinball loss, not {self.loss.name} loss",
            ),
            (self.classes and self.loss is not LOG, "classes need log loss"),
            (len(self.classes) == 1, "classes needs at least two names"),
            (
                is_bayes and (self.loss is not LOG or self.gradient),
                "the rule 'bayes' averages probabilities: it needs log loss, not on gradients",
            ),
            (
                self.rule is None and not self.gradient,
                "the default rule uses both gradients and plain losses; name a rule to choose",
            ),
            (self.row_order and (self.time or self.cutoff), "row_order takes no time or cutoff"),
        ):
            if wrong:
                raise InputError(message)

    @property
    def n_channels(self) -> int:
        """How many numbers an expert gives for a row: one for each quantile or class."""
        return max(1, len(self.quantiles), len(self.classes))

    @property
    def levels(self) -> tuple[float, ...]:
        """The quantile level of each blend that is learned. Classes share one blend."""
        return self.quantiles or (0.5,)

    @property
    def is_immediate(self) -> bool:
        """Whether each outcome is usable for the very next row."""
        return self.delay == 0 and self.update_every == 1

    @property
    def forecast_range(self) -> tuple[float, float]:
        """The forecasts that are accepted. The default rule copes with any that is finite."""
        if self.loss is LOG:
            return 0.0, 1.0
        limit = math.nextafter(math.inf, 0) if self.rule is None else LARGEST_VALUE
        return -limit, limit

    def accepts_outcome(self, outcome: Any) -> Any:
        """Whether an outcome, or each of an array of them, has a finite loss."""
        if self.loss is LOG:
            return (outcome >= 0) & (outcome <= self.n_channels - 1 + (not self.classes))
        sized = (outcome >= -LARGEST_VALUE) & (outcome <= LARGEST_VALUE)
        return sized & (outcome != 0) if self.loss is PERCENTAGE else sized

    @property
    def plain_outcomes(self) -> tuple[float, float]:
        """A range of numbers that are sure to be accepted, for a quicker check."""
        if self.loss is LOG:
            return (math.inf, -math.inf) if self.classes else (0.0, 1.0)
        return math.ulp(0) if self.loss is PERCENTAGE else -LARGEST_VALUE, LARGEST_VALUE

    def class_number(self, label: object) -> int:
        """A label's place among the classes, or -1."""
        text = name_of(label)
        return self.classes.index(text) if text in self.classes else -1

    def requirement(self, of_outcome: bool) -> str:
        """What a refused forecast or outcome should have been."""
        if of_outcome and self.classes:
            return f"one of the classes {listing(self.classes)}"
        if self.loss is LOG:
            return "between 0 and 1 for log loss"
        if of_outcome and self.loss is PERCENTAGE:
            return "finite, and not 0, for percentage loss"
        if of_outcome or self.rule is not None:
            return f"finite and within {LARGEST_VALUE:g}"
        return "finite"

    def require_same(self, options: Mapping[str, Any], owner: str) -> None:
        """Refuse options that contradict these settings. One that is left out agrees."""
        given = {name: value for name, value in options.items() if value is not None}
        try:
            merged = Settings.of(vars(self) | given)
        except InputError as error:
            raise InputError(f"the settings contradict those of {owner}: {error}") from None
        old, new = self.describe(), merged.describe()
        for name in given:
            if getattr(self, name) != getattr(merged, name):
                before = "default" if old[name] is None else old[name]
                raise InputError(
                    f"{owner} was made with {name} = {before}, not {new[name] or given[name]}"
                )

    def describe(self) -> dict[str, Any]:
        """The settings as JSON."""
        rule = None if self.rule is None else [self.rule.name, self.rule.settings]
        return vars(self) | {"rule": rule, "loss": self.loss.name}

    @classmethod
    def from_description(cls, description: Mapping[str, Any], loss: Loss | None) -> Self:
        if loss is not None and loss.name != description["loss"]:
            raise InputError(f"it was saved with {description['loss']} loss, not {loss.name}")
        rule = description["rule"] and make_rule(*description["rule"])
        return cls.of({**description, "rule": rule, "loss": loss or description["loss"]})


def _as_rule(rule: object) -> Rule | None:
    if rule == "default":
        return None
    found = as_rule(rule)
    if isinstance(rule, str) and "loss_range" in found.settings:
        # Its defaults assume losses in [0, 1], which those of forecasts seldom are.
        need = "learning_rate" if "learning_rate" in found.settings else "loss_range"
        raise InputError(f"the rule {rule!r} needs a {need}; 'adahedge' and 'boa' need nothing")
    return found


def _as_name(name: object) -> str | None:
    return None if name is None else str(name)


def _as_names(names: object, what: str) -> tuple[str, ...]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise InputError(f"{what} must be a list of names, not {names!r}")
    texts = tuple(map(name_of if what == "classes" else str, names))
    if len(set(texts)) < len(texts):
        raise InputError(f"{what} repeats {max(texts, key=texts.count)!r}")
    return texts


def _as_quantiles(given: Any) -> tuple[float, ...]:
    levels = [given] if isinstance(given, numbers.Real | str) else given
    return tuple(sorted({as_number(level, "a quantile", above=0, below=1) for level in levels}))


def _as_prior(prior: object) -> dict[str, float]:
    if not isinstance(prior, Mapping):
        raise InputError(f"prior must map experts' names to weights, not {prior!r}")
    return {
        str(name): as_number(weight, f"prior[{name!r}]", above=0, at_most=LARGEST_VALUE)
        for name, weight in prior.items()
    }
