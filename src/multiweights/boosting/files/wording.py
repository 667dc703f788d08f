"""The commands' findings, as lines for a person."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from multiweights._core.text import listing, table_lines

_MOST_FEATURES = 10
_MOST_CLASSES = 40
_STOPS = {
    "rounds": "that is the limit",
    "validation": "more did not help on held-out rows",
    "no edge": "no further tree did better than chance",
    "time_limit": "time ran out",
    "perfect": "no mistake was left",
}


def fit_lines(found: Mapping[str, Any]) -> list[str]:
    importances = [(name, round(share, 4)) for name, share in found["importances"].items()]
    lines = [
        f"Fitted {found['target']!r} to {found['rows']:,} rows of {len(importances):,} features.",
        f"Classes: {listing(found['classes'])}.",
    ]
    if found["categorical"]:
        lines.append(f"Categorical: {listing(found['categorical'])}.")
    if found["identifiers"]:
        lines.append(f"Left out as identifiers: {listing(found['identifiers'])}; see --include.")
    why = _STOPS[found["stop_reason"]]
    lines.append(f"{found['rounds']} rounds of {found['algorithm']} AdaBoost; {why}.")
    if found["weight_cap"]:
        lines.append(f"Weights are capped at {found['weight_cap']} times their first.")
    error, bound = found["training_error"], found["training_error_bound"]
    lines.append(f"Training error {error:.2%}, proved at most {bound:.2%}.")
    if (loss := found["validation_log_loss"]) is not None:
        lines.append(f"Held-out error {found['validation_error']:.2%}, log loss {loss:.4f}.")
    return [*lines, "", *table_lines(["feature", "importance"], importances[:_MOST_FEATURES])]


def prediction_lines(classes: Sequence[Any], counts: Sequence[int]) -> list[str]:
    rows = list(zip(classes, counts, strict=True))[:_MOST_CLASSES]
    return [f"Predicted {sum(counts):,} rows.", "", *table_lines(["class", "rows"], rows)]


def evaluation_lines(found: Mapping[str, Any]) -> list[str]:
    error, loss, confusion = found["error"], found["log_loss"], found["confusion"]
    lines = [f"Error {error:.2%} and log loss {loss:.4f} on {found['rows']:,} rows."]
    if found["unknown_labels"]:
        lines.append(f"{found['unknown_labels']:,} rows have labels that the model has never seen.")
    with np.errstate(invalid="ignore"):
        recall, precision = (np.diag(confusion) / confusion.sum(axis=axis) for axis in (1, 0))
    columns = (confusion.sum(axis=1), recall.round(4), precision.round(4))
    rows = list(zip(found["classes"], *(column.tolist() for column in columns), strict=True))
    header = ["class", "rows", "recall", "precision"]
    return [*lines, "", *table_lines(header, rows[:_MOST_CLASSES])]
