import datetime as dt

import polars as pl
import pytest

from multiweights._core.errors import InputError

ROWS = [["t", "y"], [1, 2.5], [2, 3.5]]


def test_cells_keep_their_types_and_digits(read, workbook):
    header = ["day", "hour", "id", "y", "count", "ok"]
    rows = [
        (dt.date(2024, 1, 2), dt.datetime(2024, 1, 2), "007", 0.1234567890123456, 3, True),
        (dt.date(2024, 1, 3), dt.datetime(2024, 1, 2, 13, 20), "NA", 1e-12, 4, False),
    ]
    titled = [[], [None, "Report"], [], *([None, *row] for row in [header, rows[0], [], rows[1]])]
    table = read(workbook(Data=titled), labels=["id"])
    assert (table.columns, table.rows()) == (header, rows)
    assert table["count"].dtype == pl.Int64


@pytest.mark.parametrize(
    ("cells", "decimal", "values"),
    [
        ([1.234, 2.5], ",", [1.234, 2.5]),
        ([1.234, "1.234", "2,5"], None, [1.234, 1234, 2.5]),
        ([1.234, "1.234"], ",", [1.234, 1234]),
        ([1.234, "1,234"], ".", [1.234, 1234]),
        ([-1e-12, "#N/A", "NA", None, " 5 "], None, [-1e-12, None, None, None, 5]),
    ],
)
def test_only_typed_text_is_open_to_a_decimal_comma(read, workbook, cells, decimal, values):
    book = workbook(Data=[["y", "a"], *([cell, 0.5] for cell in cells)])
    assert read(book, decimal=decimal)["y"].to_list() == values


def test_numbers_do_not_settle_typed_text(read, workbook):
    with pytest.raises(InputError, match=r"row 2, column 'y': '1,234'.*--decimal"):
        read(workbook(Data=[["y", "a"], [2.5, 0.5], ["1,234", 0.5]]))


def test_the_sheet_with_the_needed_columns_is_read(read, workbook):
    book = workbook(Notes=[["y is the outcome"]], Empty=[], Data=ROWS, hidden=ROWS[:2])
    assert read(book).height == 2


def test_a_choice_of_sheets_is_the_users(read, workbook):
    book = workbook(North=ROWS, South=ROWS[:2])
    with pytest.raises(InputError, match=r"'North', 'South'.*--sheet"):
        read(book)
    assert read(book, sheet="south").height == read(book, sheet="2").height == 1
    with pytest.raises(InputError, match="did you mean 'North'"):
        read(book, sheet="Nort")


def test_a_totals_row(read, workbook):
    book = workbook(Data=[*ROWS, [3, 1e-12], ["Total", 6]])
    with pytest.raises(InputError, match="--totals"):
        read(book)
    assert read(book, totals="drop").rows() == [(1, 2.5), (2, 3.5), (3, 1e-12)]


def test_empty_workbooks(read, workbook):
    assert read(workbook(Data=ROWS[:1])).shape == (0, 2)
    with pytest.raises(InputError, match="is empty"):
        read(workbook(One=[], Two=[]))
