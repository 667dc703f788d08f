"""``multiweights game``."""

from typing import Annotated, Literal

from multiweights.cli.console import progress, show
from multiweights.cli.options import (
    Json,
    Output,
    Reading,
    Solving,
    Source,
    TimeLimit,
    check_outputs,
)
from multiweights.io.tables.format import PayoffLabels


def command(
    payoffs: Source,
    /,
    *,
    format: Literal["table", "nfg", "npy", "npz"] | None = None,
    array: str | None = None,
    payoff_labels: PayoffLabels | None = None,
    tol: Annotated[float | None, Solving] = None,
    method: Annotated[Literal["auto", "hedge", "linear", "optimistic"], Solving] = "auto",
    max_entropy: Annotated[bool, Solving] = False,
    time_limit: TimeLimit = None,
    output: Output = None,
    plot: Output = None,
    json: Json = False,
    reading: Reading = None,
) -> None:
    """Solve a two-player zero-sum game, with bounds that prove the answer.

    Parameters
    ----------
    payoffs
        The row player's payoffs: CSV or .xlsx with or without labels, .npy, .npz or Gambit's
        .nfg; - reads standard input.
    format
        The kind of file, if its name does not tell.
    array
        The array to take from an .npz file; by default A, or the only matrix.
    payoff_labels
        Which sides of a table have labels, if they look like payoffs.
    tol
        The gap to reach, as a share of the range of the payoffs; 1e-8 for the default method.
    method
        hedge and linear are the textbook's learners against best responses, and optimistic is
        self-play. They suit a tolerance of 1e-2 or 1e-3.
    max_entropy
        Find the equilibrium of greatest entropy, so that cloning a strategy changes no rating.
    output
        Write each strategy's probability and payoff to this CSV or Parquet file.
    plot
        Draw the strategies and the bounds in this PNG, SVG or PDF file.
    """
    from multiweights.games import read_game, solve_game
    from multiweights.games.summary import printout
    from multiweights.report.figures import save_figure

    check_outputs([payoffs], tables=[output], pictures=[plot])
    file = read_game(
        payoffs, format=format, array=array, payoff_labels=payoff_labels, table_format=reading
    )
    with progress("Solving", "the value is between {lower:.9g} and {upper:.9g}") as watch:
        game = solve_game(
            file,
            tol=tol,
            method=method,
            max_entropy=max_entropy,
            time_limit=time_limit,
            callback=watch,
        )
    if plot is not None:
        save_figure(game.plot(), plot)
    if output is not None:
        from multiweights.io.tables.writer import write_table

        write_table(game.table(), output)
    show(printout(game), json)
