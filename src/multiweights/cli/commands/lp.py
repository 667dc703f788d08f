"""``multiweights lp``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from multiweights.cli import console
from multiweights.cli.options import Json, Source, TimeLimit, check_outputs

if TYPE_CHECKING:
    from multiweights.lp import LPProblem, LPSolution


def command(
    file: Source,
    /,
    *,
    tol: float = 1e-3,
    time_limit: TimeLimit = None,
    rounding: Annotated[bool, Parameter(name="--round")] = False,
    format: Literal["mps", "scp", "rail", "mknap"] | None = None,
    problem: int = 1,
    output: Path | None = None,
    duals: Path | None = None,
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

    check_outputs([file], [output, duals])
    with console.progress("Solving") as show:
        model = read_lp(file, format, problem)
        lp = model.solve(
            tol=tol,
            rounding=rounding,
            time_limit=time_limit,
            callback=lambda now: show(f"optimum from {now.lower:.6g} to {now.upper:.6g}"),
        )
    solved = lp.row is None and lp.column is None
    if solved:
        whole = {"whole": lp.whole.x} if lp.whole else {}
        _write(output, {"column": model.column_names, "x": lp.x} | whole)
        _write(duals, {"row": model.row_names, "dual": lp.dual})
    if json:
        console.say_json(_document(model, lp, solved))
        return
    console.say(*_summary(model, lp, solved))
    if not solved and (output or duals):
        console.say("There is no solution, so no table was written.")


def _write(path: Path | None, columns: dict[str, Any]) -> None:
    if path is not None:
        import polars as pl

        from multiweights.io.tables import write_table

        write_table(pl.DataFrame(columns), path)


def _summary(model: "LPProblem", lp: "LPSolution", solved: bool) -> list[str]:
    m, n = model.A.shape
    lines = [f"{model.kind.capitalize()} LP: {m:,} rows, {n:,} columns, {model.A.nnz:,} non-zeros"]
    if model.n_integers:
        lines.append(
            f"The file has {model.n_integers:,} integer variables; this is its LP relaxation."
        )
    lines.append(f"Status: {lp.status} ({model.explain(lp)})")
    if solved:
        used, percent = (lp.x != 0).sum(), 100 * lp.relative_gap
        lines += [
            f"Value:  {lp.value:.7g}, at a feasible point with {used:,} non-zero columns",
            f"Bounds: {lp.lower:.7g} <= optimum <= {lp.upper:.7g} (gap {percent:.2g}%)",
        ]
    if lp.whole:
        lines.append(
            f"Whole:  {lp.whole.value:.7g}, with {(lp.whole.x != 0).sum():,} columns; "
            f"{lp.whole.relative_gap:.2%} above the lower bound"
        )
    return [*lines, f"Took:   {lp.rounds:,} rounds, {lp.seconds:.2g} s"]


def _document(model: "LPProblem", lp: "LPSolution", solved: bool) -> dict[str, Any]:
    scalars = ("status", "value", "lower", "upper", "relative_gap", "rounds", "seconds")
    whole = lp.whole and {name: getattr(lp.whole, name) for name in ("value", "relative_gap", "x")}
    return {
        "kind": model.kind,
        "relaxation": model.n_integers > 0,
        **{name: getattr(lp, name) for name in scalars},
        "message": model.explain(lp),
        "row": None if lp.row is None else model.row_names[lp.row],
        "column": None if lp.column is None else model.column_names[lp.column],
        "column_names": list(model.column_names),
        "x": lp.x if solved else None,
        "row_names": list(model.row_names),
        "dual": lp.dual if solved else None,
        "whole": whole,
    }
