"""Writing a table."""

import gzip
import io

import polars as pl

from multiweights._core.threads import run_aside, run_together
from multiweights.io.atomic import FilePath, replacing
from multiweights.io.tables.format import written_format
from multiweights.io.tables.formulas import guarded


def write_table(table: pl.DataFrame, path: FilePath) -> None:
    """Write atomically, in the format that the name promises; see ``written_format``.

    No text opens as a spreadsheet formula.
    """
    kind, is_gzip = written_format(path)
    separator = "\t" if kind == "tsv" else ","
    # Through memory, since polars can swallow a full disk's error and leave half a file.
    data = io.BytesIO()
    if kind == "parquet":
        table.write_parquet(data)
    else:
        _guarded_table(table).write_csv(data, separator=separator)
    plain = data.getbuffer()
    with replacing(path) as file:
        file.write(run_aside(lambda: gzip.compress(plain, 1, mtime=0)) if is_gzip else plain)


def _guarded_table(table: pl.DataFrame) -> pl.DataFrame:
    names = guarded(pl.Series(table.columns, dtype=pl.String))
    return pl.DataFrame(dict(zip(names, run_together(_guarded, table.get_columns()), strict=True)))


def _guarded(column: pl.Series) -> pl.Series:
    is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    return guarded(column.cast(pl.String)) if is_text else column
