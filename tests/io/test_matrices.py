import io

import polars as pl
import pytest

from multiweights._core.errors import InputError

VALUES, ROWS, COLUMNS = [[2, -1, 0.5], [-1, 1, 3]], ["up", "down"], ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        ("2,-1,0.5\n-1,1,3\n", None, None),
        ("\ufeff2,-1,0.5\n-1,1,3\n", None, None),
        ("2 -1  0.5\n-1  1 3\n", None, None),
        ("2;-1;0,5\r\n\r\n-1;1;3\r\n", None, None),
        ("2,-1,1/2\n-2/2,1,3\n", None, None),
        ("# rows maximise\n2,-1,0.5,\n-1,1,3,\n", None, None),
        ("2,-1,0.5,,\n,,,,\n-1,1,3,,\n,,,,\n", None, None),
        ("$2,-$1,$0.50\n-$1,$1,$3\n", None, None),
        ("a,,b,c\n2,,-1,0.5\n,,,\n-1,,1,3\n", None, COLUMNS),
        ("A game,,,\n,,,\nup,2,-1,0.5\ndown,-1,1,3\nSource: a book,,,\n", ROWS, None),
        ("sep=;\nup;2;-1;0,5\ndown;-1;1;3\n", ROWS, None),
        (",Keeper,,\n,a,b,c\nup,2,-1,0.5\ndown,-1,1,3\n", ROWS, COLUMNS),
        ("a,b,c\n2,-1,0.5\n-1,1,3\n", None, COLUMNS),
        ("up,2,-1,0.5\ndown,-1,1,3\n", ROWS, None),
        (",a,b,c\nup,2,-1,0.5\ndown,-1,1,3\n", ROWS, COLUMNS),
        ("A game\n\nmove,a,b,c\nup,2,-1,0.5\ndown,-1,1,3\n", ROWS, COLUMNS),
        ('"a" "b" "c"\n"up" 2 -1 0.5\n"down" -1 1 3\n', ROWS, COLUMNS),
        (",0,1,2\n0,2,-1,0.5\n1,-1,1,3\n", ["0", "1"], ["0", "1", "2"]),
    ],
)
def test_labels_on_either_side(matrix, text, rows, columns):
    assert matrix(text) == (VALUES, rows, columns)


@pytest.mark.parametrize(
    ("text", "sides"),
    [
        (",5,7,9\n10,2,-1,0.5\n20,-1,1,3\n", "both"),
        ("0,1,2\n2.0,-1.0,0.5\n-1.0,1.0,3.0\n", "columns"),
    ],
)
def test_labels_that_look_like_payoffs(matrix, text, sides):
    with pytest.raises(InputError, match="--payoff-labels"):
        matrix(text)
    assert matrix(text, sides)[0] == VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3\n", "row 2, column 2: the payoff is missing"),
        ("1,2\nNA,NA\n3,4\n", "row 2, column 1: 'NA' is not"),
        (",a,b\nup,1,2\ndown,3,x\n", r"row 2 \('down'\), column 2 \('b'\): 'x' is not"),
        ("1,O\n3,4\n", "'O' is not a number"),
        ("1,2\nO,4\n", "'O' is not a number"),
        ("1,2\n3,inf\n", "'inf' is not a finite number"),
        ("1,2\n3,1/0\n", "'1/0' is not a finite number"),
        ("a,b\n", "no payoffs"),
        ("1,,2\n3,,4\n", "row 1, column 2: the payoff is missing"),
        (",a,b\nup,,\nmid,1,2\ndown,3,4\n", r"row 1 \('up'\).*missing"),
        (",a,b\nup,1,2\nmid,,\ndown,3,4\n", r"row 2 \('mid'\).*missing"),
        (",a,b\nup,1,2\nmid,3,4\n\ndown\n", r"row 3 \('down'\).*missing"),
        (",a,b\n1,1,2\n2,3,4\nfold,,\n", r"row 3 \('fold'\).*missing"),
        ("up,,\nmid,1,2\ndown,3,4\n", "'up' is a row that lacks payoffs, or a title"),
        ("up,1,,\nmid,1,2,3\ndown,3,4,5\n", "'up' is a row that lacks payoffs"),
        ("up,1,2\nmid,,\ndown,3,4\n", r"row 2 \('mid'\).*missing"),
        (",a,b,c\nup,,1,2\ndown,,3,4\n", r"column 1 \('a'\).*missing"),
        (",a,b,c\nup,1,,2\ndown,3,,4\n", r"column 2 \('b'\).*missing"),
        (",a,b,c\nup,1,2\ndown,3,4\n", r"column 3 \('c'\).*missing"),
        ("a,b,c\n1,,2\n3,,4\n", r"column 2 \('b'\).*missing"),
        ("a,b,c\n1,2,\n3,4,\n", r"column 3 \('c'\).*missing"),
        ("a,b,c\n,1,2\n,3,4\n", r"column 1 \('a'\).*missing"),
    ],
)
def test_a_bad_payoff_is_named(matrix, text, message):
    with pytest.raises(InputError, match=message):
        matrix(text)


@pytest.mark.parametrize("marker", ["NA", "NaN"])
def test_a_late_row_of_missing_payoffs_is_not_an_empty_row(matrix, marker):
    rows = "1,0.5\n" * 20_000
    with pytest.raises(InputError, match=f"(?i)row 20001, column 1: '{marker}'"):
        matrix(f"{rows}{marker},{marker}\n{rows}")


def test_a_workbook(matrix, workbook):
    book = workbook(Game=[[None, *COLUMNS], ["up", 2, -1, "1/2"], ["down", -1, 1, 3]])
    assert matrix(book) == (VALUES, ROWS, COLUMNS)
    assert matrix(workbook(Game=[[1e-12, 1.234]]), decimal=",") == ([[1e-12, 1.234]], None, None)


@pytest.mark.parametrize(("name", "labels"), [("move", ROWS), ("__index_level_0__", [10, 20])])
def test_parquet(matrix, name, labels):
    table = pl.DataFrame(VALUES, COLUMNS, orient="row").with_columns(pl.Series(name, labels))
    table.write_parquet(file := io.BytesIO())
    assert matrix(file.getvalue()) == (VALUES, list(map(str, labels)), COLUMNS)


@pytest.mark.parametrize("corner", ["id", "Unnamed: 0"])
def test_a_column_of_ids_is_no_strategy(matrix, corner):
    assert matrix(f"{corner},a,b\n7,1,2\n8,3,0\n") == ([[1, 2], [3, 0]], ["7", "8"], ["a", "b"])
    assert matrix("level_0,level_1\n1,2\n3,0\n")[0] == [[1, 2], [3, 0]]


def test_a_column_of_totals_is_no_strategy(matrix):
    text = ",a,b,Average\nx,1,3,2\ny,4,2,3\n"
    with pytest.raises(InputError, match=r"'Average'.*--totals"):
        matrix(text)
    assert matrix(text, totals="drop") == ([[1, 3], [4, 2]], ["x", "y"], ["a", "b"])
    assert matrix(text, totals="keep")[0] == [[1, 3, 2], [4, 2, 3]]
