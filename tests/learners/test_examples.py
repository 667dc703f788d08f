import runpy

import numpy as np
import pytest

from support import ROOT, shared_data


def example(name):
    return runpy.run_path(ROOT / "examples" / f"{name}.py")


def test_the_published_portfolio_result():
    path = shared_data("forecasts/nyse_o_relatives.csv")
    wealth = example("portfolio")["final_wealth"](
        np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:]
    )
    assert list(wealth.values()) == pytest.approx([27.09, 27.08, 54.14], abs=0.01)


def test_a_portfolio_gains_from_stocks_that_go_nowhere():
    portfolio = example("portfolio")
    learned, _, best_stock = portfolio["final_wealth"](portfolio["SEESAW"]).values()
    assert learned > 5 * best_stock


def test_bisection_beats_the_continuum_but_not_known_inputs():
    forced, escaped = example("bisection")["duel"](40)
    assert forced == 40
    assert escaped <= np.log2(41) + 1


def test_the_picture_of_the_curse(tmp_path):
    regrets = example("changing_leader")["draw"](tmp_path / "picture.png")
    assert (tmp_path / "picture.png").stat().st_size > 10_000
    assert min(regrets, key=regrets.get) == "Mixing past posteriors"
    assert regrets["Hedge"] > 3 * regrets["Fixed share"]
