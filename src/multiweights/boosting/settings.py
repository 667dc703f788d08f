"""The classifier's parameters, checked, with each default settled for the table at hand."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from multiweights._core.errors import InputError
from multiweights._core.threads import thread_count
from multiweights._core.validation import as_choice, as_count, as_number
from multiweights.boosting.engine.booster import ALGORITHMS, Recipe
from multiweights.boosting.engine.cuts import MOST_BINS
from multiweights.boosting.engine.types import Features
from multiweights.boosting.targets import TINY
from multiweights.boosting.training import LARGE, Schedule
from multiweights.boosting.weak import require_classifier

_NAMES = ("auto", *ALGORITHMS, "SAMME", "SAMME.R")
MOST_ROUNDS = 1_000_000
MOST_DEPTH = 32


def settle(
    params: Mapping[str, Any], n_rows: int, features: Features, n_classes: int
) -> tuple[Recipe, Schedule, Any]:
    """Return how to grow trees, for how long, and the estimator that replaces them, if any."""
    estimator, depth = _weak_learner(params.get("estimator"), params.get("max_depth"))
    algorithm = _algorithm(params.get("algorithm", "auto"), estimator, n_classes)
    usual = _usual_recipe(algorithm, depth, n_rows, features, n_classes)
    cap = params.get("weight_cap")
    chooses_cap = isinstance(cap, str) and bool(as_choice(cap, "weight_cap", ["auto"]))

    def number(name: str, **limits: Any) -> float:
        given = params.get(name)
        return float(getattr(usual, name)) if given is None else as_number(given, name, **limits)

    def count(name: str, default: int, **limits: int) -> int:
        return default if params.get(name) is None else as_count(params.get(name), name, **limits)

    recipe = replace(
        usual,
        learning_rate=number("learning_rate", above=0),
        max_features=number("max_features", above=0, at_most=1),
        max_bins=count("max_bins", usual.max_bins, at_least=2, at_most=MOST_BINS),
        subsample=number("subsample", at_least=1e-6, at_most=1),
        smoothing=number("smoothing", at_least=0, at_most=1e12),
        min_leaf_weight=number("min_leaf_weight", at_least=0),
        weight_cap=None if cap is None or chooses_cap else as_number(cap, "weight_cap", above=1),
        seed=_seed(params.get("random_state", 0)),
    )
    stops_early = params.get("early_stopping")
    if stops_early is None:
        stops_early = params.get("n_estimators") is None and estimator is None
    stops_early = _flag(stops_early, "early_stopping")
    rounds = 50 if estimator is not None else 1000 if stops_early and n_rows >= TINY else 100
    schedule = Schedule(
        count("n_estimators", rounds, at_most=MOST_ROUNDS),
        stops_early,
        _flag(params.get("calibrate", True), "calibrate"),
        chooses_cap,
        min(thread_count(params.get("n_threads")), 64),
    )
    return recipe, schedule, estimator


def _usual_recipe(
    algorithm: str, depth: int | None, n_rows: int, features: Features, n_classes: int
) -> Recipe:
    """Discrete boosting is not smoothed. The others are, and more so on small tables."""
    is_binary, n_features = n_classes <= 2, features.shape[1]
    row_size = features.size / features.shape[0]
    depth = depth or (3 if algorithm == "discrete" else 7 if is_binary else 8)
    # The more rows there are, the smaller the share that finds the same splits.
    n_drawn = max(2000, min(2 * depth - 1, depth + 1, 9) * (500 * n_rows) ** 0.5)
    share = min(1.0, n_drawn / n_rows)
    plain = Recipe(algorithm, 1.0, depth, 1.0, MOST_BINS, share, 0.0, 0.0, None, 0)
    if algorithm == "discrete":
        # Without a least weight, one tree would single out the rows that hardly count.
        return replace(plain, min_leaf_weight=1e-3)
    rate = {1: 0.7, 2: 0.5, 3: 0.35, 4: 0.25, 5: 0.2}.get(depth, 0.15)
    if algorithm == "gentle" or not is_binary:
        rate = min(1.0, rate * (1.3 if is_binary else 2.6))
    if n_rows < TINY:
        return replace(plain, learning_rate=rate, smoothing=1.0)
    feature_share = min(1.0, max(0.5 if is_binary else 0.3, 3 / n_features))
    # Very wide tables repeat themselves. A sparse table's width is its entries per row.
    feature_share = min(feature_share, 8 / max(1.0, row_size) ** 0.5)
    return replace(
        plain,
        learning_rate=rate,
        max_features=feature_share if n_rows < LARGE else 1.0,
        max_bins=min(MOST_BINS, max(8, round(n_rows**0.5 / (4 if is_binary else 8)))),
        subsample=min(0.5, share),
        smoothing=2.0 if is_binary else 1.0,
        min_leaf_weight=1.0,
    )


def _weak_learner(estimator: Any, max_depth: Any) -> tuple[Any, int | None]:
    """The estimator to boost, or None for our own trees, which stand in for plain shallow ones."""
    if estimator is not None:
        from sklearn.tree import DecisionTreeClassifier

        require_classifier(estimator, "estimator")
        if max_depth is not None:
            raise InputError("give estimator or max_depth, not both")
        if type(estimator) is not DecisionTreeClassifier or not 0 < (estimator.max_depth or 0) <= 8:
            return estimator, None
        plain = DecisionTreeClassifier(
            max_depth=estimator.max_depth, random_state=estimator.random_state
        )
        if estimator.get_params() != plain.get_params():
            return estimator, None
        max_depth = estimator.max_depth
    return None, None if max_depth is None else as_count(max_depth, "max_depth", at_most=MOST_DEPTH)


def _algorithm(name: Any, estimator: Any, n_classes: int) -> str:
    name = as_choice(name, "algorithm", _NAMES)
    name = {"SAMME": "discrete", "SAMME.R": "real"}.get(name, name)
    if estimator is not None and name not in ("auto", "discrete"):
        raise InputError(f"algorithm {name!r} needs the built-in trees; leave out estimator")
    if name == "auto":
        return "discrete" if estimator is not None else "real" if n_classes <= 2 else "gentle"
    return str(name)


def _flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**62))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31))
    return as_count(random_state, "random_state", at_least=0)
