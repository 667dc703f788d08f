"""What is written reads back the same, and never opens as a formula."""

import csv
import datetime as dt
import decimal
import random
import re

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from multiweights._core.errors import InputError
from multiweights.io.tables.reader import read_table
from multiweights.io.tables.writer import write_table

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "a;=1+1", "a\t=1", "a\n=1", "'=1", '"=1', "\uff1d1"]
NAMES = ["t.csv", "t.tsv", "t.CSV.gz", "t.tsv.gz", "t.parquet", "t"]


@pytest.mark.parametrize("name", NAMES)
def test_round_trip(tmp_path, name):
    moment = dt.datetime(2024, 10, 27, 1, 30, 0, 123456)
    table = pl.DataFrame(
        {
            "series": ["007", "NA", "São Paulo; SP, BR"],
            "day": [dt.date(2024, 1, 2), None, dt.date(2024, 2, 1)],
            "time": [moment, dt.datetime(2024, 1, 1), None],
            "zoned": [moment.replace(tzinfo=dt.UTC)] * 3,
            "y": [0.1 + 0.2, -1e-300, None],
            "=model": [1.234, 2.345, 3.456],
            "round": [1.0, 2.0, float("inf")],
            "2024": [1, -(2**62) - 1, None],
            "chosen": [True, False, None],
            "note": ['a "b"\nc', "-5", "=1"],
        }
    )
    write_table(table, tmp_path / name)
    back = read_table(tmp_path / name, needs=["y"], labels=["series"])
    assert_frame_equal(back, table, check_exact=True)


@pytest.mark.parametrize("name", ["t.csv", "t.tsv"])
def test_round_trip_of_random_labels(tmp_path, name):
    rng = random.Random(0)
    for _ in range(40):
        words = ["".join(rng.choices("ab1,;|\t \"'=-@\né", k=rng.randint(1, 6))) for _ in range(4)]
        labels = [word.strip() or "x" for word in words]
        table = pl.DataFrame({"series": labels, "y": [0.5, 1.234, -3.0, 8.0]})
        write_table(table, tmp_path / name)
        assert_frame_equal(read_table(tmp_path / name, needs=["y"], labels=["series"]), table)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_no_cell_opens_as_a_formula(tmp_path, dtype):
    table = pl.DataFrame({"=name": pl.Series(FORMULAS, dtype=dtype), "y": -1.5})
    write_table(table, path := tmp_path / "t.csv")
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file))
    pieces = [piece for row in rows for piece in re.split("[;\t\n]", row[0])]
    assert not [piece for piece in pieces if piece.lstrip('" ').startswith(tuple("=+-@\uff1d"))]
    assert rows[1][1] == "-1.5"
    assert read_table(path, needs=["y"])["=name"].to_list() == FORMULAS


@pytest.mark.parametrize(
    "name", ["o.json", "o.xlsx", "o.html", "o.csv.zip", "o.parquet.gz", "o.h5"]
)
def test_an_ending_that_promises_another_format_is_refused(tmp_path, name):
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=r"\.csv, \.tsv or \.parquet"):
        write_table(pl.DataFrame({"y": [1]}), tmp_path / name)
    assert (tmp_path / name).read_text() == "old"


def test_parquet_from_pandas(tmp_path):
    pandas = pytest.importorskip("pandas")
    columns = {
        " Y": [1.5, float("nan")],
        "id": [7, 8],
        "day": ["2024-01-02", "2024-01-03"],
        "kind": pandas.Categorical(["a", "b"]),
        "price": [decimal.Decimal("1.25"), None],
        "nested": [[1], [2, 3]],
    }
    pandas.DataFrame(columns, index=[5, 3]).to_parquet(path := tmp_path / "t.parquet")
    table = read_table(path, needs=["y"], labels=["id"])
    assert table.columns == ["Y", "id", "day", "kind", "price", "index"]
    assert table.rows() == [
        (1.5, "7", dt.date(2024, 1, 2), "a", 1.25, 5),
        (None, "8", dt.date(2024, 1, 3), "b", None, 3),
    ]


@pytest.mark.parametrize("width", [1001, 2000])
def test_a_wide_table_keeps_its_shape(tmp_path, read, matrix, workbook, width):
    """polars takes an iterator of columns a thousand at a time, and stacks the thousands."""
    names = ["y", *(f"m{j}" for j in range(1, width))]
    rows = [[j + 0.5 for j in range(width)], [j + 0.25 for j in range(width)]]
    table = pl.DataFrame(rows, names, orient="row")
    write_table(table, path := tmp_path / "wide.csv")
    text = path.read_text()
    for contents in (text, text.replace("\n", "\r"), workbook(Data=[names, *rows])):
        assert read(contents).equals(table)
        assert matrix(contents) == (rows, None, names)
