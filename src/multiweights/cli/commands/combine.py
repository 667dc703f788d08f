"""``multiweights combine``."""

from typing import Annotated, Any

from cyclopts import Parameter

from multiweights.cli.console import progress, show
from multiweights.cli.options import (
    Column,
    Json,
    Learning,
    Names,
    Output,
    Reading,
    Source,
    check_outputs,
    split_commas,
)


def command(
    table: Source,
    /,
    *,
    target: Column = None,
    time: Column = None,
    series: Column = None,
    cutoff: Column = None,
    experts: Names = None,
    classes: Names = None,
    row_order: Annotated[bool, Parameter(group="Columns")] = False,
    rule: Annotated[str | None, Learning] = None,
    learning_rate: Annotated[float | None, Learning] = None,
    share: Annotated[float | None, Learning] = None,
    loss: Annotated[str | None, Learning] = None,
    plain: Annotated[bool, Learning] = False,
    quantiles: Annotated[list[str] | None, Learning, Parameter(consume_multiple=True)] = None,
    delay: Annotated[int | None, Learning] = None,
    update_every: Annotated[int | None, Learning] = None,
    output: Output = None,
    weights: Output = None,
    report: Output = None,
    state: Output = None,
    json: Json = False,
    scheduler: Annotated[str | None, Parameter(group="Output")] = None,
    reading: Reading = None,
) -> None:
    """Combine a table's forecasts online, and score the blend.

    Parameters
    ----------
    table
        CSV, Parquet or .xlsx with a column for each expert; - reads standard input.
    target
        The column of outcomes; y by default.
    time
        The column that orders the rows; by default one named like time, ds or date.
    series
        The column that tells series apart; unique_id or series by default.
    cutoff
        The column of the last time that each forecast knew; cutoff by default.
    experts
        The columns to combine; by default all the other numbers, except ids and intervals.
    classes
        Combine the probabilities of these classes, from columns named model_class.
    row_order
        Take the rows as they stand, even if times repeat.
    rule
        Run one rule as defined: mlpoly, boa, adahedge, hedge, fixed-share, bayes and others.
        The default blends several, needs no tuning, and survives a forecast that explodes.
    learning_rate
        For hedge, fixed-share and the other rules that have one.
    share
        For fixed-share.
    loss
        square (the default), absolute, percentage, pinball or log.
    plain
        Learn from the plain losses, not from their gradients.
    quantiles
        Combine these levels under pinball loss, such as 0.1 0.5 0.9.
    delay
        The outcome of row t is first usable for row t + delay + 1.
    update_every
        Freeze the weights over blocks of this many rows.
    output
        Write the keys, the target and the combined forecast to this CSV or Parquet file.
    weights
        Write each row's weights to this file.
    report
        Write an HTML page of scores and plots.
    state
        Continue from this file if it exists, and save to it last: the nightly job.
    scheduler
        Run on the Dask cluster at this address. The table and the output are Parquet folders.
    """
    from multiweights.forecast.files import Job, rule_from_flags

    if scheduler is None:
        check_outputs([table], tables=[output, weights], others=[report, state])
    else:
        check_outputs([table], others=[output, weights])
    options: dict[str, Any] = {
        "target": target,
        "time": time,
        "series": series,
        "cutoff": cutoff,
        "experts": split_commas(experts) if experts else None,
        "classes": split_commas(classes) or None,
        "row_order": row_order or None,
        "rule": rule_from_flags(rule, learning_rate=learning_rate, share=share),
        "loss": loss,
        "gradient": False if plain else None,
        "quantiles": split_commas(quantiles, float) or None,
        "delay": delay,
        "update_every": update_every,
    }
    job = Job(table, reading, options, output, weights, report, state, scheduler)
    with job.running(progress("Combining")) as printout:
        show(printout, json)
