"""Make ``sea_temperature.csv``: seven simple forecasts of the sea's temperature, a month ahead.

The outcomes are monthly sea surface temperatures of the Niño 1+2 region, in degrees Celsius, from
NOAA's National Weather Service. They are in the public domain, and come with statsmodels, which
this script needs. Each forecast uses only the months before it.
"""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
from statsmodels.datasets import elnino

WARM_UP = 120


def forecasts(past):
    """Each model's forecast of the month after ``past``, which starts in a January."""
    months = np.arange(len(past)) % 12
    climate = np.array([past[months == month].mean() for month in range(12)])
    anomaly, normal = past - climate[months], climate[len(past) % 12]
    lags = np.lib.stride_tricks.sliding_window_view(anomaly, 3)
    coefficients = np.linalg.lstsq(lags[:-1], anomaly[3:])[0]
    return {
        "last_month": past[-1],
        "last_year": past[-12],
        "climate": normal,
        "same_anomaly": normal + anomaly[-1],
        "anomaly_trend": normal + 2 * anomaly[-1] - anomaly[-2],
        "season_anomaly": normal + anomaly[-3:].mean(),
        "autoregression": normal + lags[-1] @ coefficients,
    }


def main():
    years = elnino.load_pandas().data
    first_year, series = int(years["YEAR"].iloc[0]), years.drop(columns="YEAR").to_numpy().ravel()
    rows = [
        {"time": date(first_year + t // 12, t % 12 + 1, 1), "y": series[t], **forecasts(series[:t])}
        for t in range(WARM_UP, len(series))
    ]
    pl.DataFrame(rows).write_csv(Path(__file__).with_name("sea_temperature.csv"), float_precision=2)


if __name__ == "__main__":
    main()
