"""CSV files as people save them give the clean file's table, or a message with the remedy."""

import datetime as dt
import gzip
import io

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from multiweights._core.errors import InputError
from multiweights.io.sources import read_source
from multiweights.io.tables.columns import find_column
from multiweights.io.tables.numbers import require_numbers
from multiweights.io.tables.reader import read_table

CLEAN = """\
date,city,y,modèle,count
2024-01-30,Zürich,1234.5,-0.25,3
2024-01-31,São Paulo,2000.75,,1200
2024-02-01,Zürich,987.0,12.5,5
"""
TABLE = pl.DataFrame(
    {
        "date": [dt.date(2024, 1, 30), dt.date(2024, 1, 31), dt.date(2024, 2, 1)],
        "city": ["Zürich", "São Paulo", "Zürich"],
        "y": [1234.5, 2000.75, 987.0],
        "modèle": [-0.25, None, 12.5],
        "count": [3, 1200, 5],
    }
)
LINES = CLEAN.splitlines()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def joined(lines):
    return "\n".join(lines) + "\n"


def grouped(text, *spellings):
    mark = "," if ";" in text else "."
    for plain, spelled in zip((f"1234{mark}5", f"2000{mark}75", "1200"), spellings, strict=True):
        text = text.replace(plain, spelled)
    return text


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "quoted decimal commas": joined('"' + r.replace(";", '","') + '"' for r in GERMAN.splitlines()),
    "thousands commas": grouped(CLEAN, '"1,234.5"', '"2,000.75"', '"1,200"'),
    "thousands points": grouped(GERMAN, "1.234,5", "2.000,75", "1.200"),
    "thousands spaces": grouped(GERMAN, "1\u00a0234,5", "2\u202f000,75", "1 200"),
    "thousands apostrophes": grouped(CLEAN, "1'234.5", "2'000.75", "1'200"),
    "exponents": CLEAN.replace("1234.5", "1.2345E+03"),
    "typographic minus": CLEAN.replace("-0.25", "\u22120.25"),
    "accountants' brackets": CLEAN.replace("-0.25", "(0.25)"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": GERMAN.encode("cp1252"),
    "separate accents": CLEAN.replace("è", "e\u0300").replace("ü", "u\u0308", 1),
    "text padded with NUL": CLEAN.replace("Paulo", "Paulo\0"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "title": "Forecasts, by city\n\n" + CLEAN,
    "long preamble": "Remark\n" * 60 + GERMAN,
    "padded title": "Forecasts;;;;\n;;;;\n" + GERMAN,
    "title that names a column": "Target:,y\nExported:,2024-03-01\n" + CLEAN,
    "quoted title of two lines": '"Forecasts\nby city"\n' + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "separator line with a rare one": "sep=:\n" + CLEAN.replace(",", ":"),
    "notes at the foot": CLEAN + "\nSource: the city, 2024 edition\n* provisional,,,,\n",
    "note with a year": CLEAN + "Source: the city, 2024\n",
    "other words at the foot": CLEAN + "\nPrepared by Ann\n(3 rows)\n\x1a",
    "code fence": "```csv\n" + CLEAN + "```\n",
    "dollars": grouped(CLEAN, '"$1,234.50"', '"$2,000.75"', "$1200").replace("-0.25", "-$0.25"),
    "euros": grouped(GERMAN, "1.234,50 €", "2.000,75\u00a0€", "1.200 €").encode("cp1252"),
    "pounds in brackets": CLEAN.replace("-0.25", "£(0.25)"),
    "percentages": CLEAN.replace("-0.25", "-25%").replace("12.5", "1250.0 %"),
    "row of group names": ",,Actual,Models,\n" + CLEAN,
    "empty rows": joined(["", LINES[0], "", LINES[1], "  ", LINES[2], ",,,,", LINES[3], ",,,,"]),
    "trailing empty columns": joined(line + ",," for line in LINES),
    "one trailing separator": joined([*LINES[:3], LINES[3] + ","]),
    "leading empty column": joined("," + line for line in LINES),
    "spaces around cells": CLEAN.replace(",", " , "),
    "spaces before quotes": joined('"' + line.replace(",", '", "') + '"' for line in LINES),
    "pandas index": joined(f"{n},{line}" for n, line in zip(["", 0, 1, 2], LINES, strict=True)),
    "pandas index, saved twice": joined(
        f"{n},{line}" for n, line in zip([",Unnamed: 0", "0,0", "1,1", "2,2"], LINES, strict=True)
    ),
    "R row names": joined(f'"{n or ""}",{line}' for n, line in enumerate(LINES)),
    "gzip": gzip.compress(GERMAN.encode("utf-16")),
} | {
    f"missing as {marker}": CLEAN.replace(",,", f",{marker},")
    for marker in [
        "NA",
        "#N/A",
        "n/a",
        "NaN",
        "nan",
        "NULL",
        "None",
        "-",
        "#DIV/0!",
        '"NA"',
        " ",
        "#SPILL!",
    ]
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("needs", [["y"], []], ids=["needs", "no needs"])
def test_form_reads_as_the_clean_file(read, form, needs):
    assert_frame_equal(read(FORMS[form], needs), TABLE, check_exact=True)


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    assert_frame_equal(read_table("-"), TABLE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["é", "€", "½", "£5", "°C", "“a”", "ÀÉÎÕÜ", "été", "\x1b[31mñ"])
def test_short_or_odd_text_is_decoded(saved, encoding, word):
    for text in (f"y,{word}\n1,2\n", "y,a\n" + f"1,{word}\n" * 50, "1,2\n" * 5000 + word):
        assert read_source(saved(text.encode(encoding))).text() == text


def test_needed_names_match_in_any_case_and_spacing(read):
    table = read(" Unique ID , Y \na,1\n", needs=["unique_id", "y"])
    assert table.columns == ["Unique ID", "Y"]
    assert find_column(["Y", "y"], "y") == "y"
    assert find_column(["y_", "yy"], "y") is None


def test_labels_stay_as_written(read):
    table = read("id,y\n007,NA\nNA,2\n1.10,3\n", labels=["ID"])
    assert table.rows() == [("007", None), ("NA", 2), ("1.10", 3)]


def test_an_index_that_does_not_count_rows_is_kept_by_name(read):
    assert read(",y\n7,1.5\n3,2.5\n").to_dict(as_series=False) == {"index": [7, 3], "y": [1.5, 2.5]}


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("y,a,b\n1\n2,3,4\n", [(1, None, None), (2, 3, 4)]),
        ("y  a\n1.5   2\n 3 4\n", [(1.5, 2), (3, 4)]),
        ("y\n1.5\n2.5\n", [(1.5,), (2.5,)]),
        ('y,size\n1,5" disk\n2,"a,b"\n', [(1, '5" disk'), (2, "a,b")]),
        ("x^2,y\n1,2\n", [(1, 2)]),
        ("PAR1,y\n1,2\n", [(1, 2)]),
        ("y,ok\n1,TRUE\n2,false\n", [(1, True), (2, False)]),
        ("y,a\n9007199254740993,1\n", [(9007199254740993, 1)]),
        ("a,y\n1,y\n2,n\n", [(1, "y"), (2, "n")]),
        ("y,a\n1.234,2.500\n", [(1.234, 2.5)]),
        ("y,a\n", []),
        ("y,a\nInf,-Infinity\n", [(float("inf"), -float("inf"))]),
        ("a,y\nlow,1\nhigh\n", [("low", 1), ("high", None)]),
        ("y;a\n1,1%;1 234,567\n0;12,34,567.5\n", [(0.011, "1 234,567"), (0, "12,34,567.5")]),
        ("y;a\n1 234,567;12,34,567.5\n", [(1234.567, 1234567.5)]),
        ("a,y\nlow,1\nSource: B,2\n", [("low", 1), ("Source: B", 2)]),
        ("a,y\nnone given,2\n1,3\n", [("none given", 2), ("1", 3)]),
    ],
)
def test_odd_files(read, text, rows):
    assert read(text).rows() == rows


@pytest.mark.parametrize(
    ("late", "value", "dtype"),
    [
        ("2.5", 2.5, pl.Float64),
        ("NA", None, pl.Int64),
        ("#N/A", None, pl.Int64),
        ("NaN", None, pl.Int64),
        (" 7 ", 7, pl.Int64),
        ("inf", float("inf"), pl.Float64),
        ('"1,234.5"', 1234.5, pl.Float64),
        ("9007199254740993", 9007199254740993, pl.Int64),
        ("oops", "oops", pl.String),
    ],
)
@pytest.mark.parametrize("n_after", [0, 20_000])
def test_a_value_that_first_appears_late(read, late, value, dtype, n_after):
    table = read("y,a\n" + "10,0.5\n" * 20_000 + f"{late},0.25\n" + "10,0.5\n" * n_after)
    assert table.schema == {"y": dtype, "a": pl.Float64}
    assert table.row(20_000) == (value, 0.25)
    assert table.height == 20_001 + n_after


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        (["$1", "€2"], "row 2.*'€2'"),
        (["12%", "13"], "row 1.*'12%'"),
        (["0.5", "0,5"], "row 2.*'0,5'"),
        (["1,234.5", "1,23.5"], "row 2.*'1,23.5'"),
        (["1", "(2"], r"row 2.*'\(2'"),
    ],
)
def test_numbers_unlike_the_others_in_their_column_are_named(read, cells, named):
    column = read("y;a\n" + "".join(f"{cell};1\n" for cell in cells))["y"]
    assert column.to_list() == cells
    with pytest.raises(InputError, match=f"{named} is not a number"):
        require_numbers(column)


@pytest.mark.parametrize("early", ["", "NA"])
@pytest.mark.parametrize(("late", "value"), [("", None), ("#N/A", None), ("$2", 2), ("x", "x")])
def test_a_late_value_below_early_gaps(read, early, late, value):
    table = read(f"y,a\n1,{early}\n" + "1,0.5\n" * 500 + f"2,{late}\n")
    assert table["a"][[0, -1]].to_list() == [None, value]


@pytest.mark.filterwarnings("error")
def test_a_late_stray_quote_loses_no_row(read, capfd):
    rows = "1,disk\n" * 50_000
    table = read(f'y,a\n{rows}2,5" disk\n{rows}3,3" disk\n{rows}')
    assert table.filter(y=2).rows() == [(2, '5" disk')]
    assert (table.height, capfd.readouterr().err) == (150_002, "")


def test_late_text_in_another_encoding_and_in_an_empty_column(read):
    text = "y,note\n" + "10,\n" * 80_000 + "11,café\n"
    assert read(text.encode("cp1252")).row(-1) == (11, "café")


def test_a_late_decimal_comma_settles_the_numbers_above_it(read):
    assert read("y;a\n" + "1.234;1\n" * 500 + "0,5;1\n")["y"][[0, -1]].to_list() == [1234, 0.5]


@pytest.mark.parametrize(
    ("late", "value"), [("1.234", 1234), ("1,234", 1.234), ("1.234,5", 1234.5)]
)
def test_late_thousands_among_decimal_commas(read, late, value):
    assert read("y;a\n" + "0,5;1\n" * 50_000 + f"{late};1\n")["y"][-1] == value


def test_one_column_settles_the_decimal_mark_of_another(read):
    assert read("y;a\n0,5;(1,234)\n").row(0) == (0.5, -1.234)
    assert read('y,a\n0.5,"1,234"\n').row(0) == (0.5, 1234)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_large_file_in_each_encoding(read, encoding):
    table = read(("y,città\n" + "1.5,Forlì\n" * 40_000).encode(encoding))
    assert table.unique().to_dicts() == [{"y": 1.5, "città": "Forlì"}]


def test_a_very_wide_file_with_old_line_ends(read):
    names = ["y", *(f"expert_with_a_long_name_{j:080}" for j in range(700))]
    assert read(",".join(names) + "\r" + ",".join("1" * 701) + "\r").shape == (1, 701)


TOTALLED = "t,y,a\n1,1,2\n2,3,1\n3,5,2\n4,2,4\n"


@pytest.mark.parametrize(
    ("text", "message", "setting", "last_row"),
    [
        ('y,a\n"1,234",1\n', "'1,234'.*--decimal", {"decimal": "."}, (1234, 1)),
        ('y,a\n"1,234",1\n', "row 1, column 'y'", {"decimal": ","}, (1.234, 1)),
        ("y;a\n1.234;1\n", "--decimal", {"decimal": ","}, (1234, 1)),
        ("y;a\n1.234;1\n", "--decimal", {"decimal": "."}, (1.234, 1)),
        ("y,t\n1,01/02/2024\n", "--date-order", {"date_order": "dmy"}, (1, dt.date(2024, 2, 1))),
        ("y,t\n1,01/02/2024\n", "01/02/2024", {"date_order": "mdy"}, (1, dt.date(2024, 1, 2))),
        (TOTALLED + "Total,11,9\n", "row 5.*'Total'.*--totals", {"totals": "drop"}, (4, 2, 4)),
        (TOTALLED + ",11,9\n", "sums.*--totals", {"totals": "drop"}, (4, 2, 4)),
        (TOTALLED + ",11,9\n", "--totals", {"totals": "keep"}, (None, 11, 9)),
        ("y,a,a\n1,2,3\n", "'a'.*--repeated-names", {"repeated_names": "first"}, (1, 2)),
        ("y,a,a \n1,2,3\n", "--repeated-names", {"repeated_names": "number"}, (1, 2, 3)),
        ("y:a\n1:2\n", "no column is named 'y'", {"separator": ":"}, (1, 2)),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, text, message, setting, last_row):
    with pytest.raises(InputError, match=message):
        read(text)
    assert read(text, **setting).row(-1) == last_row


def test_a_series_called_total_is_data(read):
    assert read("series,y\nNorth,1\nNorth,2\nTotal,5\nTotal,6\n").height == 4


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "is empty"),
        ("\n , \n", "is empty"),
        ("a,b\n1,2\n", "no column is named 'y'; the columns are 'a', 'b'"),
        ("y,a\n1,2\n1,234.5,2\n", "data row 2 has '2' in column 3, which has no name"),
        ('y,a\n1,2\n3,"4\n5,6\n', "line 3 has a stray or unclosed quote"),
        ('y,a\n1,"', "line 2 has a stray or unclosed quote"),
        (("y,a\n1,é\n" + "1,2\n" * 40_000).encode() + b"1,\xe9", "damaged text"),
        ("t,y,a\n,°C,mm\n1,2,3\n", "looks like units.*'°C', 'mm'"),
        ("t,y,a\nday,[°C],\n1,2,x\n2,3,z\n", "looks like units"),
        ("t,y,a\n,-,-\n1,2,3\n", "looks like units"),
        ("y,a\n" + "1,2\n" * 500 + "1,2,3\n", "data row 501 has '3' in column 3"),
        ("y,a\n1,2\n".encode("utf-16-le"), "without a byte-order mark"),
        (bytes(range(256)), "not text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged gzip"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "save it as .xlsx"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_an_unusable_file_is_named_with_the_cause(read, contents, message):
    with pytest.raises(InputError, match=f"table.*{message}"):
        read(contents)
