"""A file's solved LP in words, as a document, and as tables."""

from typing import Any

from multiweights.io.atomic import FilePath
from multiweights.lp.positive.api import LPSolution
from multiweights.lp.positive.files import LPProblem
from multiweights.report.printout import Printout


def printout(model: LPProblem, lp: LPSolution) -> Printout:
    return Printout(_lines(model, lp), _document(model, lp))


def write_tables(
    model: LPProblem, lp: LPSolution, columns: FilePath | None, rows: FilePath | None
) -> list[str]:
    """Write the tables that have a path. Return what the user should know of them."""
    if not (columns or rows):
        return []
    if not _has_point(lp):
        return ["There is no solution, so no table was written."]
    import polars as pl

    from multiweights.io.tables.writer import write_table

    if columns:
        whole = {"whole": lp.whole.x} if lp.whole else {}
        write_table(pl.DataFrame({"column": model.column_names, "x": lp.x} | whole), columns)
    if rows:
        write_table(pl.DataFrame({"row": model.row_names, "dual": lp.dual}), rows)
    return []


def _has_point(lp: LPSolution) -> bool:
    return lp.row is None and lp.column is None


def _lines(model: LPProblem, lp: LPSolution) -> list[str]:
    m, n = model.A.shape
    lines = [f"{model.kind.capitalize()} LP: {m:,} rows, {n:,} columns, {model.A.nnz:,} non-zeros"]
    if model.n_integers:
        lines.append(
            f"The file has {model.n_integers:,} integer variables; this is its LP relaxation."
        )
    lines.append(f"Status: {lp.status} ({model.explain(lp)})")
    if _has_point(lp):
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


def _document(model: LPProblem, lp: LPSolution) -> dict[str, Any]:
    scalars = ("status", "value", "lower", "upper", "relative_gap", "rounds", "seconds")
    whole = lp.whole and {name: getattr(lp.whole, name) for name in ("value", "relative_gap", "x")}
    return {
        "kind": model.kind,
        "relaxation": model.n_integers > 0,
        **{name: getattr(lp, name) for name in scalars},
        "message": model.explain(lp),
        "row": None if lp.row is None else model.row_names[lp.row],
        "column": None if lp.column is None else model.column_names[lp.column],
        "column_names": model.column_names,
        "x": lp.x if _has_point(lp) else None,
        "row_names": model.row_names,
        "dual": lp.dual if _has_point(lp) else None,
        "whole": whole,
    }
