"""Parquet files."""

import polars as pl
import polars.selectors as cs

from multiweights.io.sources import Source


def read_parquet(source: Source) -> pl.DataFrame:
    """Read a Parquet file into the types that a CSV file gives."""
    return pl.read_parquet(source.data).with_columns(
        cs.float().fill_nan(None),
        cs.decimal().cast(pl.Float64),
        (cs.categorical() | cs.enum()).cast(pl.String),
    )
