"""Exponentiated-gradient portfolios (Helmbold, Schapire, Singer and Warmuth, 1998).

    python examples/portfolio.py [RELATIVES.csv]

The file has a header, a column of times, and each stock's price over that of the day before. On
the paper's 36 NYSE stocks of 1962 to 1984, the final wealths are 27.09, 27.08 and 54.14.
"""

import sys

import numpy as np

import multiweights as mw

#: Without a file: cash, and a stock that doubles and halves in turn.
SEESAW = np.array([[1, 2], [1, 0.5]] * 20)


def final_wealth(relatives, learning_rate=0.05):
    learner = mw.Learner(mw.Hedge(learning_rate), relatives.shape[1], gains=True)
    wealth = 1.0
    for day in relatives:
        growth = learner.weights @ day
        wealth *= growth
        learner.update(day / growth)  # The gradient of the log of the day's growth.
    return {
        "exponentiated gradient": wealth,
        "uniform rebalancing": relatives.mean(axis=1).prod(),
        "best stock, in hindsight": relatives.prod(axis=0).max(),
    }


if __name__ == "__main__":
    table = (
        np.genfromtxt(sys.argv[1], delimiter=",", skip_header=1)[:, 1:] if sys.argv[1:] else SEESAW
    )
    for name, value in final_wealth(table).items():
        print(f"{name:25} {value:.2f}")
