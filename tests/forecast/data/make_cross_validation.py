"""Make ``cross_validation.csv``: what statsforecast returns for a small generated monthly panel.

It needs statsforecast; the committed file came from version 2.1.1.
"""

from pathlib import Path

from statsforecast import StatsForecast
from statsforecast.models import HistoricAverage, Naive, SeasonalNaive
from statsforecast.utils import generate_series

if __name__ == "__main__":
    panel = generate_series(5, freq="ME", min_length=60, max_length=70, seed=1)
    models = StatsForecast([Naive(), SeasonalNaive(12), HistoricAverage()], freq="ME")
    table = models.cross_validation(df=panel, h=3, n_windows=16, level=[80])
    table.round(3).to_csv(Path(__file__).with_name("cross_validation.csv"), index=False)
