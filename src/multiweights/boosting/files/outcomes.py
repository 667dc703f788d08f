"""What each command finds. It scores the rows once."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from multiweights._core.arrays import Floats, Ints
from multiweights._core.errors import InputError
from multiweights._core.text import listing
from multiweights.boosting import plots
from multiweights.boosting.files import wording
from multiweights.boosting.files.reading import Labelled
from multiweights.boosting.model import Model
from multiweights.boosting.scores import winners
from multiweights.io.atomic import FilePath
from multiweights.io.tables.writer import write_table
from multiweights.report.figures import save_figure
from multiweights.report.printout import Printout

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Outcome:
    """What a command has to say, and how to make the table and the figure that it can write."""

    printout: Printout
    table: Callable[[], pl.DataFrame]
    figure: Callable[[], "Figure"]

    def write(self, table: FilePath | None, plot: FilePath | None) -> None:
        if plot is not None:
            save_figure(self.figure(), plot)
        if table is not None:
            write_table(self.table(), table)


def fitted(model: Model, data: Labelled, params: Mapping[str, Any]) -> Outcome:
    """The table lists the rows that are most likely mislabelled first."""
    trained, scores = model.trained, model.scores(data.X, params["n_threads"])
    weights = model.fitted_weights(data.y, data.weights, params["class_weight"])
    codes, bounds = data.codes(model), trained.grown.error_bounds
    importances = zip(data.X.columns, model.importances.tolist(), strict=True)
    document = {
        "rows": data.X.height,
        "target": data.y.name,
        "classes": model.classes.tolist(),
        "categorical": [data.X.columns[j] for j in model.schema.categories],
        "identifiers": list(data.identifiers),
        "algorithm": model.algorithm,
        "rounds": len(bounds),
        "stop_reason": trained.stop_reason,
        "weight_cap": trained.weight_cap,
        "training_error": float(np.average(winners(scores) != codes, weights=weights)),
        "training_error_bound": float(bounds[-1]) if len(bounds) else 1.0,
        "validation_error": trained.validation_error,
        "validation_log_loss": trained.validation_loss,
        "importances": dict(sorted(importances, key=lambda pair: -pair[1])),
    }

    def figure() -> "Figure":
        errors = model.errors(model.staged_scores(data.X), data.y, weights)
        return plots.error_figure({"training error": errors}, bounds)

    return Outcome(
        Printout(wording.fit_lines(document), document),
        lambda: _judged(model, data, scores, codes).sort("margin", maintain_order=True),
        figure,
    )


def _judged(model: Model, data: Labelled, scores: Floats, codes: Ints) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "row": np.arange(1, len(data.y) + 1),
            "label": data.y,
            "prediction": pl.Series(model.classes.tolist()).gather(winners(scores)),
            "margin": model.margins(scores, codes),
        }
    )


class Predictions:
    """Each row's class and probabilities, beside the columns that are kept."""

    def __init__(self, model: Model, X: pl.DataFrame, kept: list[pl.Series]) -> None:
        scores, self._classes, self._kept = model.scores(X), model.classes.tolist(), kept
        names = [f"p_{label}" for label in self._classes]
        if clashes := {column.name for column in kept} & {"prediction", *names}:
            raise InputError(
                f"cannot keep {listing(clashes)}: the output has a column of that name"
            )
        self._winners = winners(scores)
        self._probabilities = pl.DataFrame(model.probabilities(scores), names, orient="row")

    @property
    def printout(self) -> Printout:
        counts = np.bincount(self._winners, minlength=len(self._classes)).tolist()
        return Printout(wording.prediction_lines(self._classes, counts), {})

    def write(self, path: FilePath | None) -> None:
        if path is not None:
            labels = pl.Series("prediction", self._classes).gather(self._winners)
            write_table(pl.DataFrame([*self._kept, labels, *self._probabilities]), path)

    def json_pieces(self) -> Iterator[str]:
        """One document. polars writes the numbers, as Python would take ten times as long."""
        labels = pl.Series([json.dumps(label) for label in self._classes]).gather(self._winners)
        yield f'{{"classes": {json.dumps(self._classes)}, "predictions": ['
        yield labels.str.join(", ").item()
        yield '], "probabilities": [['
        yield self._probabilities[:-1].write_csv(include_header=False, line_terminator="], [")
        yield self._probabilities[-1:].write_csv(include_header=False, line_terminator="]]}\n")


def evaluated(model: Model, data: Labelled) -> Outcome:
    """A label that the model has never seen is a mistake, and has no log loss."""
    codes, n_classes = data.codes(model), len(model.classes)
    scores, known = model.scores(data.X), np.flatnonzero(codes >= 0)
    own, chosen = codes[known], winners(scores)
    confusion = np.bincount(own * n_classes + chosen[known], minlength=n_classes**2)
    document = {
        "rows": len(codes),
        "error": float(np.mean(chosen != codes)),
        "log_loss": float(0.0 - np.log(model.probabilities(scores)[known, own]).mean()),
        "unknown_labels": len(codes) - len(known),
        "classes": model.classes.tolist(),
        "confusion": confusion.reshape(n_classes, n_classes),
    }
    return Outcome(
        Printout(wording.evaluation_lines(document), document),
        lambda: _judged(model, data, scores, codes),
        lambda: plots.margin_figure(model.margins(scores, codes)),
    )
