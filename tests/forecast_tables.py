"""Seeded tables of forecasts."""

import numpy as np
import polars as pl

EXPERTS = ["good", "fair", "biased", "noisy"]


def series_table(n_rows=80, seed=0, absent=0.0, unknown=0.0):
    rng = np.random.default_rng(seed)
    y = 50 + rng.normal(size=n_rows).cumsum()
    table = y[:, None] + rng.normal([0, 0.5, 2, 0], [0.5, 1, 0.5, 3], (n_rows, 4))
    table[rng.random(table.shape) < absent] = np.nan
    y[rng.random(n_rows) < unknown] = np.nan
    columns = {"time": np.arange(n_rows), "y": y, **dict(zip(EXPERTS, table.T, strict=True))}
    return pl.DataFrame(columns, nan_to_null=True)


def panel_table(n_series=5, n_rows=20, horizons=0, seed=0, **gaps):
    """Series of different sizes that start at different times; with horizons, also cutoffs."""
    parts = []
    for number in range(n_series):
        full = series_table(n_rows + horizons, seed=(seed, number), **gaps)
        for h in range(1, horizons + 1) or [0]:
            noise = series_table(n_rows, seed=(seed, number, h))
            part = full.slice(h, n_rows).select(
                pl.lit(f"s{number}").alias("unique_id"),
                (pl.col("time") + number).alias("ds"),
                *([(pl.col("time") + number - h).alias("cutoff")] if h else []),
                pl.col("y") * 10.0**number,
                *((pl.col(e) + noise[e] - noise["y"]) * 10.0**number for e in EXPERTS),
            )
            parts.append(part)
    return pl.concat(parts).sort("unique_id", *(["cutoff"] if horizons else []), "ds")


def experts_of(table):
    return table.select(EXPERTS).to_numpy()
