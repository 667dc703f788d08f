import os
import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from forecast_tables import panel_table, series_table

import multiweights as mw

HOSTILE = "<script>document.title='run'</script>$x^$"


def test_a_large_table_makes_a_small_page(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.normal(size=100_000)
    table = {"y": y} | {f"model {i}": y + rng.normal(size=len(y)) for i in range(65)}
    mw.combine(table, rule="mlpoly").report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert len(page) < 2_000_000
    assert page.count("<img") == 4
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_the_page_in_a_browser(tmp_path, cli):
    table = panel_table(absent=0.1).rename({"good": HOSTILE})
    table.with_columns(pl.col("unique_id") + HOSTILE).write_parquet(tmp_path / "in.parquet")
    assert cli("combine", tmp_path / "in.parquet", "--report", tmp_path / "page.html").status == 0
    assert "<script" not in (tmp_path / "page.html").read_text()
    browser = shutil.which("chromium")
    if browser is None:
        pytest.skip("chromium is not installed")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command = [
        browser,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/profile",
    ]
    page = subprocess.check_output(
        [*command, (tmp_path / "page.html").as_uri()], text=True, timeout=120
    )
    assert "<title>Combined forecasts of y</title>" in page
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert page.count("<img") == 5


def test_the_curves_end_at_the_results_figures():
    result = mw.combine(series_table(1000))
    bound, regret = result.plot("regret").axes[0].lines[:2]
    assert regret.get_ydata()[-1] == pytest.approx(result.regret)
    assert bound.get_ydata()[-1] == result.regret_bound
    assert (regret.get_ydata() <= bound.get_ydata()).all()
    total = result.plot("loss").axes[0].lines[0].get_ydata()[-1]
    assert total == pytest.approx(1000 * result.scores["loss"][0])
    with pytest.raises(mw.InputError, match="several series"):
        result.plot("series")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "table",
    [
        series_table(1),
        series_table().with_columns(y=None),
        series_table().with_columns(good="y").select("y", "good"),
        series_table().with_columns(noisy=1e300),
    ],
)
def test_odd_tables_still_get_a_page(table, tmp_path):
    mw.combine(table).report(tmp_path / "page.html")
    assert "<img" in (tmp_path / "page.html").read_text()


def test_a_notebook_gets_escaped_text_and_pictures():
    result = mw.combine(series_table().rename({"good": HOSTILE}))
    assert "&lt;script&gt;" in result._repr_html_()
    assert "<script" not in result._repr_html_()
    assert result.plot()._repr_png_().startswith(b"\x89PNG")
