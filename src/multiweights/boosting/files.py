"""Fitting, predicting and evaluating on table files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from multiweights._core.errors import InputError
from multiweights._core.solving import Callback
from multiweights._core.text import listing, table_lines
from multiweights.boosting.classifier import BoostClassifier
from multiweights.boosting.labels import known_codes
from multiweights.io.atomic import FilePath
from multiweights.io.tables.column_types import tidy_text
from multiweights.io.tables.columns import find_column
from multiweights.io.tables.format import TableFormat
from multiweights.io.tables.header import INDEX
from multiweights.io.tables.missing import MISSING
from multiweights.io.tables.numbers import is_mostly_numbers, require_numbers
from multiweights.io.tables.reader import read_table
from multiweights.io.tables.writer import write_table
from multiweights.report.printout import Printout

_USUAL_TARGETS = ("target", "label", "class", "y")
_SHOWN = 10


@dataclass(frozen=True)
class Outcome:
    """What a command has to say, and how to make the table that it can write."""

    printout: Printout
    table: Callable[[], pl.DataFrame]

    def write(self, path: FilePath | None) -> None:
        if path is not None:
            write_table(self.table(), path)


@dataclass(frozen=True)
class Labelled:
    """A table's features, labels and weights."""

    X: pl.DataFrame
    y: pl.Series
    weights: pl.Series | None = None


def read_training(
    source: FilePath,
    reading: TableFormat | None,
    target: str | None,
    weight: str | None,
    ignore: Sequence[str],
    categorical: Sequence[str],
) -> Labelled:
    """Every column is a feature, except the named ones and a saved index."""
    targets = [target] if target else _USUAL_TARGETS
    needs = [name for name in (target, weight, *ignore, *categorical) if name]
    table = read_table(source, needs=needs, labels=[*targets, *categorical], table_format=reading)
    found = _found(table, targets)
    if len(found) != 1:
        raise InputError(
            f"{source}: say with --target which of {listing(table.columns)} to predict"
        )
    y = _typed(_labels(table[found[0]], source), source)
    weights = table[_found(table, [weight])[0]] if weight else None
    unused = _found(table, [y.name, *ignore, *([weight] if weight else [])])
    X = table.select(table[name] for name in table.columns if name not in (*unused, INDEX))
    if X.width == 0:
        raise InputError(f"{source} has no column to predict {y.name!r} from")
    _refuse_stray_text(X.drop(_found(X, categorical)), source)
    return Labelled(X, y, weights)


def _refuse_stray_text(features: pl.DataFrame, source: FilePath) -> None:
    """One typo would otherwise turn a column of numbers into categories."""
    for column in features.select(pl.selectors.string()):
        if is_mostly_numbers(column.drop_nulls().gather_every(len(column) // 1000 + 1)):
            try:
                require_numbers(column)
            except InputError as error:
                raise InputError(f"{source}: {error}; mend it, or use --categorical") from None


def _found(table: pl.DataFrame, names: Sequence[str]) -> list[str]:
    return [column for name in names if (column := find_column(table.columns, name))]


def _labels(column: pl.Series, source: FilePath) -> pl.Series:
    if column.is_empty():
        raise InputError(f"{source} has no rows")
    if column.null_count():
        row = column.is_null().arg_true()[0] + 1
        raise InputError(f"{source}: data row {row} has no label in column {column.name!r}")
    return column


def _typed(labels: pl.Series, source: FilePath) -> pl.Series:
    """Labels stay as written, so that None can be a class, unless they are plainly numbers."""
    present = _labels(tidy_text(labels, MISSING), source)
    numbers = present.cast(pl.Float64, strict=False)
    if numbers.null_count() or present.str.contains(r"^0\d").any():
        return labels
    _labels(numbers, source)
    if (numbers == numbers.round()).all():
        return numbers.cast(pl.Int64) if (numbers.abs() < 2**53).all() else labels
    return labels if labels.n_unique() <= _SHOWN else numbers


def fit(
    model: BoostClassifier, data: Labelled, time_limit: float | None, callback: Callback | None
) -> Outcome:
    """Fit the model. The table lists the rows that are most likely mislabelled."""
    model.fit(data.X, data.y, data.weights, time_limit=time_limit, callback=callback)
    text = [name for name, kind in data.X.schema.items() if kind == pl.String]
    importances = sorted(
        zip(data.X.columns, model.feature_importances_.tolist(), strict=True), key=lambda p: -p[1]
    )
    error = model.training_error(data.X, data.y, data.weights)
    bound = float(model.error_bounds_[-1]) if model.n_estimators_ else 1.0
    document = {
        "rows": data.X.height,
        "target": data.y.name,
        "classes": model.classes_,
        "categorical": text,
        "algorithm": model.algorithm_,
        "rounds": model.n_estimators_,
        "stop_reason": model.stop_reason_,
        "weight_cap": model.weight_cap_,
        "training_error": error,
        "training_error_bound": bound,
        "validation_error": model.validation_error_,
        "validation_log_loss": model.validation_loss_,
        "importances": dict(importances),
    }
    why = _STOPS[model.stop_reason_]
    lines = [
        f"Fitted {data.y.name!r} to {data.X.height:,} rows of {data.X.width:,} features.",
        f"Classes: {listing(model.classes_.tolist())}.",
        *[f"Categorical: {listing(text)}."] * bool(text),
        f"{model.n_estimators_} rounds of {model.algorithm_} AdaBoost; {why}.",
        *[f"Weights are capped at {model.weight_cap_} times their first."]
        * bool(model.weight_cap_),
        f"Training error {error:.2%}, proved at most {bound:.2%}.",
    ]
    if model.validation_loss_ is not None:
        lines.append(
            f"Held-out error {model.validation_error_:.2%}, log loss {model.validation_loss_:.4f}."
        )
    shown = [(name, round(share, 4)) for name, share in importances[:_SHOWN]]
    lines += ["", *table_lines(["feature", "importance"], shown)]
    return Outcome(
        Printout(lines, document), lambda: _judged(model, data).sort("margin", maintain_order=True)
    )


_STOPS = {
    "rounds": "that is the limit",
    "validation": "more did not help on held-out rows",
    "no edge": "no further tree did better than chance",
    "time_limit": "time ran out",
    "perfect": "no mistake was left",
}


def _judged(model: BoostClassifier, data: Labelled) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "row": np.arange(1, len(data.y) + 1),
            "label": data.y,
            "prediction": model.predict(data.X).tolist(),
            "margin": model.margins(data.X, data.y),
        }
    )


def _read_rows(
    model: BoostClassifier,
    source: FilePath,
    reading: TableFormat | None,
    extras: Sequence[str],
    as_text: Sequence[str],
) -> tuple[pl.DataFrame, list[pl.Series]]:
    """The model's features, under its names for them, and the extra columns."""
    names = list(getattr(model, "feature_names_in_", ()))
    categorical = [names[j] for j in model.categories_ if names]
    numeric, needs = [name for name in names if name not in categorical], [*names, *extras]
    labels = [*categorical, *(name for name in as_text if not find_column(numeric, name))]
    table = read_table(source, needs=needs, labels=labels, table_format=reading)
    if table.is_empty():
        raise InputError(f"{source} has no rows")
    others = _found(table, extras)
    # A model without names takes the columns in their order.
    found = _found(table, names) or [name for name in table.columns if name not in (*others, INDEX)]
    X = pl.DataFrame(table[old].alias(new) for old, new in zip(found, names or found, strict=True))
    if not set(as_text) <= set(labels) and Path(source).is_file():
        # A kept feature is needed both as a number and as written. A pipe cannot be read again.
        written = read_table(source, needs=needs, labels=[*labels, *as_text], table_format=reading)
        table = written if written.height == table.height else table
    return X, [table[name] for name in dict.fromkeys(others)]


def predict(
    model: BoostClassifier, source: FilePath, reading: TableFormat | None, keep: Sequence[str]
) -> Outcome:
    """The table has the kept columns, the prediction and each class's probability."""
    X, kept = _read_rows(model, source, reading, keep, keep)
    probabilities, classes = model.predict_proba(X), model.classes_.tolist()
    winners = probabilities.argmax(axis=1)
    columns = [pl.Series("prediction", classes).gather(winners)]
    columns += [pl.Series(f"p_{c}", p) for c, p in zip(classes, probabilities.T, strict=True)]
    if clashes := {column.name for column in kept} & {column.name for column in columns}:
        raise InputError(f"cannot keep {listing(clashes)}: the output has a column of that name")
    counts = list(zip(classes, np.bincount(winners, minlength=len(classes)).tolist(), strict=True))
    lines = [f"Predicted {X.height:,} rows.", "", *table_lines(["class", "rows"], counts[:40])]
    document = {
        "classes": classes,
        "predictions": model.classes_[winners],
        "probabilities": probabilities,
    }
    return Outcome(Printout(lines, document), lambda: pl.DataFrame([*kept, *columns]))


def read_test(
    model: BoostClassifier, source: FilePath, reading: TableFormat | None, target: str | None
) -> Labelled:
    if not (target := target or model.target_name_):
        raise InputError("the model does not name its labels' column; give --target")
    as_text = [target] * (model.classes_.dtype.kind in "UO")
    X, (y,) = _read_rows(model, source, reading, [target], as_text)
    return Labelled(X, _labels(y, source))


def evaluate(model: BoostClassifier, data: Labelled) -> Outcome:
    """Score a model. A label that it has never seen is a mistake, and has no log loss."""
    codes, classes = known_codes(data.y, len(data.y), model.classes_), model.classes_.tolist()
    if (codes < 0).all():
        raise InputError(
            f"column {data.y.name!r} has none of the model's labels, which are {listing(classes)}"
        )
    logs, known, n = model.predict_log_proba(data.X), codes >= 0, len(classes)
    winners = logs.argmax(axis=1)
    error, loss = float(np.mean(winners != codes)), float(0.0 - logs[known, codes[known]].mean())
    confusion = np.bincount(codes[known] * n + winners[known], minlength=n * n).reshape(n, n)
    with np.errstate(invalid="ignore"):
        recall, precision = (np.diag(confusion) / confusion.sum(axis=axis) for axis in (1, 0))
    by_class = (confusion.sum(axis=1), recall.round(4), precision.round(4))
    rows = list(zip(classes, *(column.tolist() for column in by_class), strict=True))
    n_unknown = int(np.sum(~known))
    lines = [
        f"Error {error:.2%} and log loss {loss:.4f} on {len(codes):,} rows.",
        *[f"{n_unknown:,} rows have labels that the model has never seen."] * bool(n_unknown),
        "",
        *table_lines(["class", "rows", "recall", "precision"], rows[:40]),
    ]
    document = {
        "rows": len(codes),
        "error": error,
        "log_loss": loss,
        "unknown_labels": n_unknown,
        "classes": classes,
        "confusion": confusion,
    }
    return Outcome(Printout(lines, document), lambda: _judged(model, data))
