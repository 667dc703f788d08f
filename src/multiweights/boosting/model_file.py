"""A model's file."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from multiweights._core.errors import InputError
from multiweights._core.validation import as_choice, as_count, as_number
from multiweights.boosting.calibration import LEAST_SCALE, MOST_SCALE
from multiweights.boosting.categories import Categories
from multiweights.boosting.engine.booster import ALGORITHMS
from multiweights.boosting.engine.cuts import MOST_BINS, Binning
from multiweights.boosting.engine.forest import FEATURE, LOW, MOST_LEAVES, PARENT, WIDTH, Forest
from multiweights.boosting.engine.types import Array
from multiweights.boosting.engine.weights import LARGEST_VALUE
from multiweights.boosting.ensembles import TreeEnsemble
from multiweights.boosting.features import Schema
from multiweights.boosting.model import Model
from multiweights.boosting.runs import Grown
from multiweights.boosting.targets import MOST_CLASSES
from multiweights.boosting.training import STOP_REASONS, Trained
from multiweights.io import saved
from multiweights.io.atomic import FilePath
from multiweights.io.saved import require

KIND, VERSION = "boost", 1


def save_model(path: FilePath, model: Model, params: Mapping[str, Any]) -> None:
    saved.save(path, KIND, VERSION, *contents(model, params))


def load_model(path: FilePath) -> Model:
    with saved.loading(path, KIND, VERSION) as file:
        return rebuild_model(file)


def contents(model: Model, params: Mapping[str, Any]) -> saved.Contents:
    trained, ensemble = model.trained, model.ensemble
    if not isinstance(ensemble, TreeEnsemble):
        raise InputError("only the built-in trees can be saved; another estimator needs a pickle")
    first = model.classes[0]
    if model.classes.dtype.kind not in "biufU" and not isinstance(first, str | int | float):
        raise InputError(f"labels of type {type(first).__name__} cannot be saved; use text")
    settings = {
        "params": _plain_params(params) | {"random_state": model.seed},
        "names": model.schema.names,
        "categories": [(j, own.names) for j, own in model.schema.categories.items()],
        "classes": model.classes.tolist(),
        "classes_dtype": "U" if model.classes.dtype.kind == "U" else model.classes.dtype.name,
        "target": model.target,
        "algorithm": model.algorithm,
        "seed": model.seed,
        "scale": trained.scale,
        "weight_cap": trained.weight_cap,
        "stop_reason": trained.stop_reason,
        "validation": [trained.validation_loss, trained.validation_error],
    }
    arrays = {
        "base": ensemble.base,
        **asdict(ensemble.binning),
        **asdict(ensemble.forest),
        "round_edges": trained.grown.edges,
        "error_bounds": trained.grown.error_bounds,
        "held_rows": trained.held_rows,
    }
    return settings, arrays


def _plain_params(given: Mapping[str, Any]) -> dict[str, Any]:
    params = dict(given)
    if (tree := params.pop("estimator", None)) is not None:
        params["max_depth"] = tree.max_depth
    if isinstance(params.get("class_weight"), Mapping):
        params["class_weight"] = list(params["class_weight"].items())
    if not isinstance(params.get("categorical_features"), str | None):
        params["categorical_features"] = list(params["categorical_features"])
    return params


def rebuild_params(file: saved.Saved) -> dict[str, Any]:
    params = dict(file.settings["params"])
    if isinstance(params.get("class_weight"), list):
        params["class_weight"] = dict(params["class_weight"])
    return params


def rebuild_model(file: saved.Saved) -> Model:
    """Kernels check no index, so every one is checked here."""
    settings = file.settings
    classes, binning = _classes(settings), _binning(file)
    schema = _schema(settings, binning)
    base = file.array("base", np.float64, len(classes) if len(classes) > 2 else 1)
    forest = _forest(file, len(base), binning)
    require((np.abs(base) <= 1e3).all(), "its starting scores are out of range")
    grown = Grown(
        TreeEnsemble(base, binning, forest),
        file.array("round_edges", np.float64, len(forest)),
        file.array("error_bounds", np.float64, len(forest)),
    )
    cap, (loss, error) = settings["weight_cap"], settings["validation"]
    trained = Trained(
        grown,
        as_number(settings["scale"], "scale", at_least=LEAST_SCALE, at_most=MOST_SCALE),
        None if cap is None else as_number(cap, "weight_cap", above=1),
        as_choice(settings["stop_reason"], "stop_reason", STOP_REASONS),
        file.array("held_rows", np.int64, None),
        None if loss is None else as_number(loss, "the held-out loss"),
        None if error is None else as_number(error, "the held-out error"),
    )
    target = None if settings["target"] is None else str(settings["target"])
    algorithm = as_choice(settings["algorithm"], "algorithm", ALGORITHMS)
    seed = as_count(settings["seed"], "seed", at_least=0)
    return Model(schema, classes, target, algorithm, seed, trained)


def _are_texts(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _classes(settings: dict[str, Any]) -> Array:
    labels, name = settings["classes"], settings["classes_dtype"]
    require(isinstance(labels, list) and 1 <= len(labels) <= MOST_CLASSES, "it has no classes")
    require(all(isinstance(label, str | int | float) for label in labels), "a class is no label")
    require(name == "U" or np.dtype(name).kind in "biufO", "its classes have an unknown type")
    return np.array(labels, dtype=name)


def _starts(file: saved.Saved, name: str, size: int | None, total: int) -> Array:
    starts = file.array(name, np.int64, size)
    is_inside = len(starts) > 0 and starts[0] == 0 and starts[-1] == total
    require(is_inside and bool((starts[1:] >= starts[:-1]).all()), f"{name!r} is out of order")
    return starts


def _binning(file: saved.Saved) -> Binning:
    edges, bins = file.array("edges", np.float64, None), file.array("category_bins", np.uint8, None)
    edge_starts = _starts(file, "edge_starts", None, len(edges))
    require(len(edge_starts) > 1, "it has no features")
    require(np.diff(edge_starts).max() < MOST_BINS, "a feature has too many bins")
    require(not np.isnan(edges).any(), "an edge is not a number")
    category_starts = _starts(file, "category_starts", len(edge_starts), len(bins))
    return Binning(edges, edge_starts, bins, category_starts)


def _schema(settings: dict[str, Any], binning: Binning) -> Schema:
    names, n_features = settings["names"], len(binning.edge_starts) - 1
    require(names is None or (_are_texts(names) and len(names) == n_features), "bad column names")
    categories = {}
    for feature, texts in settings["categories"]:
        require(_are_texts(texts), "a category is not text")
        position = as_count(feature, "feature", at_least=0, at_most=n_features - 1)
        categories[position] = Categories(texts)
    schema = Schema(n_features, None if names is None else tuple(names), categories)
    fits = np.array_equal(schema.n_categories, np.diff(binning.category_starts))
    require(fits, "its categories do not match their bins")
    return schema


def _forest(file: saved.Saved, n_outputs: int, binning: Binning) -> Forest:
    splits = file.array("splits", np.int64, None, 4)
    values = file.array("values", np.float64, len(splits), n_outputs)
    gains = file.array("gains", np.float64, len(splits))
    starts = _starts(file, "starts", None, len(splits))
    sizes = np.diff(starts)
    require(((sizes >= 1) & (sizes <= MOST_LEAVES)).all(), "a tree has an impossible size")
    leaf = np.arange(len(splits)) - np.repeat(starts[:-1], sizes)
    is_inside = (
        (splits >= 0).all(axis=1)
        & (splits[:, PARENT] < np.maximum(leaf, 1))
        & (splits[:, FEATURE] < len(binning.edge_starts) - 1)
        & (splits[:, LOW] <= MOST_BINS)
        & (splits[:, WIDTH] <= MOST_BINS - splits[:, LOW])
    )
    require(is_inside.all(), "a split points outside its tree or its features")
    require((np.abs(values) <= LARGEST_VALUE).all(), "a leaf's value is out of range")
    require(((gains >= 0) & (gains < 1e100)).all(), "a split's gain is out of range")
    return Forest(starts, splits, values, gains)
