"""``multiweights lp``."""

from typing import Annotated, Literal

from cyclopts import Parameter

from multiweights.cli.console import progress, show
from multiweights.cli.options import Json, Output, Solving, Source, TimeLimit, check_outputs


def command(
    file: Source,
    /,
    *,
    tol: Annotated[float, Solving] = 1e-3,
    time_limit: TimeLimit = None,
    rounding: Annotated[bool, Solving, Parameter(name="--round")] = False,
    format: Literal["mps", "scp", "rail", "mknap"] | None = None,
    problem: int = 1,
    output: Output = None,
    duals: Output = None,
    json: Json = False,
) -> None:
    """Solve a packing or covering LP, with a feasible answer and bounds on the optimum.

    Parameters
    ----------
    file
        An MPS or OR-Library file, gzipped or not; - for standard input.
    tol
        Stop when upper / lower - 1 is at most this.
    rounding
        Also find a cover in whole numbers.
    format
        The file's format, if its contents leave that open.
    problem
        Which of a knapsack file's problems to solve, from 1.
    output
        Write each column's value to this table.
    duals
        Write each row's price to this table.
    """
    from multiweights.lp import read_lp
    from multiweights.lp.positive.summary import printout, write_tables

    check_outputs([file], tables=[output, duals])
    with progress("Solving", "the optimum is between {lower:.6g} and {upper:.6g}") as watch:
        model = read_lp(file, format, problem)
        lp = model.solve(tol=tol, rounding=rounding, time_limit=time_limit, callback=watch)
    show(printout(model, lp), json, *write_tables(model, lp, output, duals))
