"""The table reader and writer that all commands share."""

import sys
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from multiweights.io.atomic import FilePath, replacing
from multiweights.io.table_format import TableFormat


def read_table(
    source: FilePath, *, needs: Sequence[str] = (), table_format: TableFormat | None = None
) -> pl.DataFrame:
    """Read a CSV or Parquet file, or standard input if ``source`` is ``-``."""
    data = sys.stdin.buffer.read() if str(source) == "-" else Path(source).read_bytes()
    if data.startswith(b"PAR1"):
        return pl.read_parquet(data)
    decimal_comma = table_format is not None and table_format.decimal == ","
    return pl.read_csv(
        data, infer_schema_length=None, try_parse_dates=True, decimal_comma=decimal_comma
    )


def write_table(table: pl.DataFrame, path: FilePath) -> None:
    """Write Parquet if the name ends in ``.parquet``, and CSV otherwise, atomically."""
    with replacing(path) as file:
        if Path(path).suffix.lower() == ".parquet":
            table.write_parquet(file)
        else:
            table.write_csv(file)
