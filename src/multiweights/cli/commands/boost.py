"""``multiweights boost``."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App

from multiweights.cli.console import progress, show
from multiweights.cli.options import (
    Column,
    Json,
    Learning,
    Names,
    Output,
    Reading,
    Source,
    TimeLimit,
    check_outputs,
    split_commas,
)

command = App(help="Fit a boosted classifier to a table, predict with it, or evaluate it.")


@command.command
def fit(
    table: Source,
    /,
    *,
    model: Output = None,
    target: Column = None,
    weight: Column = None,
    ignore: Names = None,
    include: Names = None,
    categorical: Names = None,
    algorithm: Annotated[Literal["auto", "discrete", "real", "gentle"], Learning] = "auto",
    n_estimators: Annotated[int | None, Learning] = None,
    max_depth: Annotated[int | None, Learning] = None,
    learning_rate: Annotated[float | None, Learning] = None,
    weight_cap: Annotated[float | Literal["auto"] | None, Learning] = None,
    balanced: Annotated[bool, Learning] = False,
    seed: Annotated[int, Learning] = 0,
    threads: Annotated[int | None, Learning] = None,
    time_limit: TimeLimit = None,
    output: Output = None,
    plot: Output = None,
    json: Json = False,
    reading: Reading = None,
) -> None:
    """Fit a classifier to a table.

    Parameters
    ----------
    table
        CSV, Parquet or .xlsx; - reads standard input.
    model
        Save the model to this file.
    target
        The column of labels; by default the one named target, label, class or y.
    weight
        A column of row weights.
    ignore
        Columns that are not features.
    include
        Columns that are features although they look like identifiers.
    categorical
        Columns of numbers that are categories. Text columns always are.
    algorithm
        The kind of AdaBoost; by default real for two classes, and gentle for more.
    n_estimators
        The number of rounds; by default held-out rows choose it.
    max_depth
        The depth of the trees.
    learning_rate
        Shrinks each tree's values.
    weight_cap
        Against wrong labels: cap each row's weight at this multiple of its first, or auto.
    balanced
        Give each class the same total weight.
    seed
        Seeds the folds and the sampling.
    threads
        All cores by default.
    output
        Write the rows' numbers and margins here, the most likely mislabelled first.
    plot
        Draw the training error beside its bound, to a PNG, SVG or PDF file.
    """
    from multiweights._core.solving import Monitor
    from multiweights.boosting.files.outcomes import fitted
    from multiweights.boosting.files.reading import Roles, read_training
    from multiweights.boosting.model import fit_model
    from multiweights.boosting.model_file import save_model

    check_outputs([table], tables=[output], pictures=[plot], others=[model])
    roles = Roles(target, weight, *map(split_commas, (ignore, include, categorical)))
    data = read_training(table, reading, roles)
    params = {
        "algorithm": algorithm,
        "n_estimators": n_estimators,
        "max_depth": max_depth,
        "learning_rate": learning_rate,
        "weight_cap": weight_cap,
        "class_weight": "balanced" if balanced else None,
        "random_state": seed,
        "n_threads": threads,
    }
    with progress("Boosting", "round {rounds}, training error at most {upper:.2%}") as watch:
        classifier = fit_model(data.X, data.y, data.weights, params, Monitor(time_limit, watch))
    if model:
        save_model(model, classifier, params)
    outcome = fitted(classifier, data, params)
    outcome.write(output, plot)
    show(outcome.printout, json, *[] if model else ["Save the model with --model FILE."])


@command.command
def predict(
    model: Path,
    table: Source,
    /,
    *,
    keep: Names = None,
    output: Output = None,
    json: Json = False,
    reading: Reading = None,
) -> None:
    """Predict each row's class and probabilities.

    Parameters
    ----------
    model
        A file from boost fit, or from BoostClassifier.save.
    table
        Its columns are matched to the model's by name.
    keep
        Columns to copy to the output, such as identifiers.
    output
        Write the predictions to this CSV or Parquet file.
    """
    from multiweights.boosting.files.outcomes import Predictions
    from multiweights.boosting.files.reading import read_rows
    from multiweights.boosting.model_file import load_model

    check_outputs([model, table], tables=[output])
    classifier = load_model(model)
    X, kept = read_rows(classifier, table, reading, split_commas(keep), as_written=True)
    predictions = Predictions(classifier, X, kept)
    predictions.write(output)
    if json:
        sys.stdout.writelines(predictions.json_pieces())
    else:
        hints = [] if output else ["Write the predictions with --output FILE."]
        show(predictions.printout, False, *hints)


@command.command
def evaluate(
    model: Path,
    table: Source,
    /,
    *,
    target: Column = None,
    output: Output = None,
    plot: Output = None,
    json: Json = False,
    reading: Reading = None,
) -> None:
    """Score a model on a labelled table.

    Parameters
    ----------
    model
        A file from boost fit, or from BoostClassifier.save.
    table
        Its columns are matched to the model's by name.
    target
        The column of labels; by default the one that the model was fitted to.
    output
        Write each row's label, prediction and margin to this CSV or Parquet file.
    plot
        Draw the distribution of the margins, to a PNG, SVG or PDF file.
    """
    from multiweights.boosting.files.outcomes import evaluated
    from multiweights.boosting.files.reading import read_test
    from multiweights.boosting.model_file import load_model

    check_outputs([model, table], tables=[output], pictures=[plot])
    classifier = load_model(model)
    outcome = evaluated(classifier, read_test(classifier, table, reading, target))
    outcome.write(output, plot)
    show(outcome.printout, json)
