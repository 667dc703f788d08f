"""Damaged files get a clear error, and tiny files that unpack to huge tables are refused."""

import gzip
import io
import random
import subprocess
import sys
import zipfile
from contextlib import suppress

import polars as pl
import pytest

from multiweights._core.errors import InputError

ROWS = [["name", "y"], ["north", 1.5], ["south", 2], ["east", "NA"]]
SHEET, TEXTS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"


def parquet(table, **options):
    table.write_parquet(file := io.BytesIO(), **options)
    return file.getvalue()


def edited(book, edits):
    """A workbook with some of its parts passed through a function."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(file, "w", 8, True, 1) as new:
        for name in old.namelist():
            new.writestr(name, edits.get(name, bytes)(old.read(name)))
    return file.getvalue()


def with_rows(xml):
    return lambda sheet: sheet.replace(b"</sheetData>", xml + b"</sheetData>")


def mutated(data, rng, alphabet=range(256)):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data))
        data[at : at + rng.choice([1, 1, 1, 0, 4])] = [rng.choice(alphabet)]
    return bytes(data)


def test_files_cut_short(read, workbook):
    for whole in (workbook(Data=ROWS), parquet(pl.DataFrame({"y": [1.5]}))):
        for length in (8, len(whole) // 2, len(whole) - 3):
            with pytest.raises(InputError, match="table is a damaged"):
                read(whole[:length])


def test_a_zip_file_that_is_no_workbook(read):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", "y\n1\n")
    with pytest.raises(InputError, match=r"zip file but no \.xlsx"):
        read(file.getvalue())


def test_a_style_in_a_far_corner_is_harmless(read, workbook):
    far = with_rows(b'<row r="90000"><c r="XFD90000" s="0"/></row>')
    assert read(edited(workbook(Data=ROWS), {SHEET: far})).height == 3


@pytest.mark.parametrize("kind", ["csv", "game", "parquet", "zip", "sheet"])
def test_fuzzed_files_give_a_table_or_an_input_error(read, matrix, workbook, kind):
    rng, book = random.Random(0), workbook(Data=ROWS)
    marks = b"01,;.-/:\"' \t\r\neET#\x00\xe9"
    text = b'Title\n,t,y,a\n0,13/01/2024 1:00,"1,234.5",NA\n1,14/01/2024,2,x\n2,2024-Q1,3,true\n'
    table = pl.DataFrame({"s": ["a", "b", None] * 9, "y": [1.5, None, 3] * 9})
    columns = parquet(table, compression="uncompressed")
    make = {
        "csv": lambda: mutated(text, rng, marks),
        "game": lambda: mutated(b",a,b\nu,1,1/2\nd,0.5,3\n", rng, marks),
        "parquet": lambda: mutated(columns, rng),
        "zip": lambda: mutated(book, rng),
        "sheet": lambda: edited(book, {SHEET: lambda xml: mutated(xml, rng, b'09AZ"<>/st')}),
    }[kind]
    n_read = 0
    n_tried = 600 if kind == "parquet" else 100
    for _ in range(n_tried):
        with suppress(InputError):
            (matrix if kind == "game" else read)(make())
            n_read += 1
    assert 0 < n_read < n_tried


_UNDER_A_CAP = """
import resource, sys
from multiweights._core.errors import InputError
from multiweights.io.tables.reader import read_table
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
for path in sys.argv[1:]:
    try:
        print(path, "was read:", read_table(path).shape)
    except InputError as error:
        print(error)
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="measures memory as Linux does")
def test_tiny_files_that_unpack_to_huge_tables(tmp_path, workbook):
    book, number = workbook(Data=ROWS), b"<c><v>1</v></c>"
    corner = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
    unplaced = (
        b"<row>" + number * 16_000 + b"</row>" + b"<row/>" * 500_000 + b"<row>%s</row>" % number
    )
    repeats = b'<row><c t="s"><v>0</v></c></row>' * 20_000
    padded = edited(book, {SHEET: lambda xml: xml + b" " * 130_000_000})
    size = (len(zipfile.ZipFile(io.BytesIO(book)).read(SHEET)) + 130_000_000).to_bytes(4, "little")
    long_text = pl.Series("y", ["x" * 100_000])
    files = {
        "gzip": (gzip.compress(b"1\n" * 5_000_000) * 400, "unpacks to more than"),
        "ragged": (b"1," * 50_000 + b"\n" + b"1\n" * 100_000, "spans"),
        "hidden by quotes": (b"1," * 50_000 + b'\n1"\n' + b"1\n" * 100_000 + b'1"\n', "spans"),
        "wide": (gzip.compress(b"1," * 20_000_000), "columns"),
        "corner": (edited(book, {SHEET: with_rows(corner)}), "spans"),
        "unplaced": (edited(book, {SHEET: with_rows(unplaced)}), "spans"),
        "padded": (padded, "unpacks to more than"),
        "understated": (padded.replace(size, (900).to_bytes(4, "little")), "unpacks to more than"),
        "shared text": (
            edited(
                book,
                {
                    SHEET: with_rows(repeats),
                    TEXTS: lambda xml: xml.replace(b"name", b"x" * 200_000),
                },
            ),
            "unpacks to more than",
        ),
        "text count": (
            edited(book, {TEXTS: lambda xml: xml.replace(b'eCount="', b'eCount="999999999')}),
            "declares more texts",
        ),
        "nulls": (parquet(pl.select(y=pl.repeat(None, 15_000_000, dtype=pl.Int8))), "spans"),
        "long text": (
            parquet(pl.DataFrame({"y": ["x" * 130_000_000]}), statistics=False),
            "unpacks",
        ),
        "repeated text": (
            parquet(long_text.cast(pl.Categorical).gather([0] * 50_000).to_frame()),
            "unpacks",
        ),
    }
    for name, (data, _) in files.items():
        (tmp_path / name).write_bytes(data)
    command = [sys.executable, "-c", _UNDER_A_CAP, *files]
    *messages, kilobytes = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    for message, (name, (_, cause)) in zip(messages, files.items(), strict=True):
        assert message.startswith(name)
        assert cause in message
    assert int(kilobytes) < 700_000
