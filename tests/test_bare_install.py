"""Everything that needs no extra, in a process where the optional packages cannot be imported."""

import subprocess
import sys

import pytest

from support import ROOT

EXTRAS = ["dask", "distributed", "highspy", "matplotlib", "pyarrow"]
COMMANDS = """
from multiweights.cli import run
rows = [f"{i % 7},k{i % 3},{i % 2}" for i in range(60)]
open("rows.csv", "w").write("\\n".join(["x,kind,y", *rows]))
open("cover.txt", "w").write("2 3  4 1 2  2 1 2  2 1 3")
for words in (
    ["combine", SEA, "--output", "blend.parquet", "--weights", "weights.csv", "--state", "state"],
    ["combine", SEA, "--output", "blend.parquet", "--state", "state", "--json"],
    ["combine", SEA, "--quantiles", "0.1,0.9"],
    ["game", KICKS, "--output", "game.csv"],
    ["lp", "cover.txt", "--output", "x.csv"],
    ["boost", "fit", "rows.csv", "--model", "model", "--output", "suspects.csv"],
    ["boost", "predict", "model", "rows.csv", "--output", "predictions.csv"],
    ["boost", "evaluate", "model", "rows.csv"],
):
    assert run(words) == 0, words
"""
FRAMES = """
import multiweights as mw, {library} as library
table = library.read_csv(SEA)
table = table.assign(series="sea") if hasattr(table, "assign") else table.with_columns(series=1)
result = mw.combine(table)
for frame in result.table, result.weights, result.scores, result.series_scores:
    assert isinstance(frame, library.DataFrame)
assert len(result.combiner.update(table[[result.roles.time, "series", *result.experts]]).table)
assert len(mw.solve_game(library.read_csv(KICKS)).table()) == 7
"""


@pytest.mark.parametrize(
    ("program", "absent"),
    [
        (COMMANDS + FRAMES.format(library="polars"), [*EXTRAS, "pandas"]),
        (FRAMES.format(library="pandas"), EXTRAS),
    ],
    ids=["commands and polars", "pandas"],
)
def test_without_the_extras(program, absent, tmp_path):
    start = f"import sys\nsys.modules.update(dict.fromkeys({absent}))\nSEA, KICKS = sys.argv[1:]\n"
    examples = [ROOT / "examples" / name for name in ("sea_temperature.csv", "penalty_kicks.csv")]
    command = [sys.executable, "-c", start + program, *examples]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
