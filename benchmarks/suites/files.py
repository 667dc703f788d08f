"""The table reader and writer, against polars told exactly what each file holds."""

import gzip
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter

import multiweights as mw
from benchmarks.features import command
from benchmarks.harness import (
    duration,
    extra_memory,
    in_turns,
    megabytes,
    print_header,
    print_row,
    ratio,
    timed,
)
from multiweights.io.tables.columns import find_column
from multiweights.io.tables.reader import read_matrix, read_table
from multiweights.io.tables.writer import write_table

N_ROWS = 1_100_000


def make_table(n_rows, n_columns=11):
    values = np.random.default_rng(0).normal(0, 50, (n_rows, n_columns)).round(4)
    names = ["y", *(f"m{j}" for j in range(1, n_columns))]
    return pl.DataFrame(values, names, orient="row").with_row_index("t")


def with_hours(table):
    return table.with_columns(t=pl.datetime(1990, 1, 1) + pl.duration(hours=pl.col("t")))


def with_gaps(table, names, rows=range(0, N_ROWS, 50)):
    """Each named column lacks its values in these rows, or just below."""
    columns = enumerate(table.select(names))
    return table.with_columns(c.clone().scatter(np.add(rows, j), None) for j, c in columns)


def csv_bytes(table, **options):
    return table.write_csv(**options).encode()


def compare(title, data, peer, ours=None):
    """Time both readers on one file, and check that they read the same numbers."""
    ours = ours or partial(read_table, needs=["y"], labels=["series"])
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "table").write_bytes(data)
        (peer_seconds, expected), (seconds, table) = in_turns(
            partial(peer, path), partial(ours, path)
        )
    if isinstance(expected, pl.DataFrame):
        table, expected = table["y"].to_numpy(), expected["y"].to_numpy()
    np.testing.assert_array_equal(table, expected)
    times = map(duration, (seconds, peer_seconds))
    print_row(title, megabytes(len(data)), *times, ratio(seconds / peer_seconds))


def print_titles():
    print_header("file", "size", "multiweights", "polars", "time / polars")


def clean_files():
    table = make_table(N_ROWS)
    print_titles()
    compare("a tenth of the rows", csv_bytes(table.head(N_ROWS // 10)), pl.read_csv)
    compare("numbers", data := csv_bytes(table), pl.read_csv)
    compare("with empty cells", csv_bytes(with_gaps(table, table.columns[1:])), pl.read_csv)
    compare("with a byte-order mark", b"\xef\xbb\xbf" + data, pl.read_csv)
    series = pl.format("Zürich {}", pl.col("t") // 1000).alias("series")
    compare("series named with accents", csv_bytes(table.with_columns(series)), pl.read_csv)
    dated = csv_bytes(with_hours(table), datetime_format="%F %T")
    compare("times", dated, partial(pl.read_csv, schema_overrides={"t": pl.Datetime}))
    compare("1,000 columns", csv_bytes(make_table(N_ROWS // 90, 1000)), pl.read_csv)


def dialects():
    table = make_table(N_ROWS)
    print_titles()
    german = {"separator": ";", "decimal_comma": True}
    compare("decimal commas", csv_bytes(table, **german), partial(pl.read_csv, **german))
    compare("every cell quoted", csv_bytes(table, quote_style="always"), pl.read_csv)
    returns = csv_bytes(table, line_terminator="\r")
    compare("lone returns", returns, partial(pl.read_csv, eol_char="\r"))
    accents = table.with_columns(series=pl.lit("Zürich")).write_csv()
    for encoding in ("cp1252", "utf-16"):
        compare(encoding, accents.encode(encoding), partial(pl.read_csv, encoding=encoding))
    for title, names in (("one column", ["y"]), ("every column", table.columns[1:])):
        amounts = table.with_columns(pl.format("${}", name).alias(name) for name in names)
        compare(f"dollars in {title}", csv_bytes(amounts), partial(read_dollars, names))


def read_dollars(names, path):
    amounts = pl.col(names).str.strip_prefix("$").cast(pl.Float64)
    return pl.scan_csv(path).with_columns(amounts).collect()


def surprises():
    table = make_table(N_ROWS)
    print_titles()
    told = partial(pl.read_csv, null_values="NA")
    for title, names, rows in (
        ("NA throughout every column", table.columns[1:], range(0, N_ROWS, 50)),
        ("one NA, halfway", ["y"], [N_ROWS // 2]),
        ("one NA in every column", table.columns[1:], [N_ROWS // 2]),
    ):
        compare(title, csv_bytes(with_gaps(table, names, rows), null_value="NA"), told)
    worded = table.with_columns(table["m1"].cast(pl.String).scatter(N_ROWS // 2, "unknown"))
    as_text = partial(pl.read_csv, schema_overrides={"m1": pl.String})
    compare("one word, halfway", csv_bytes(worded), as_text)
    noted = csv_bytes(table) + b"# Source: a simulation\n"
    compare("a note at the foot", noted, partial(pl.read_csv, comment_prefix="#"))


def other_formats():
    table = make_table(N_ROWS)
    print_titles()
    compare("gzip", gzip.compress(csv_bytes(table), 1), pl.read_csv)
    compare("Parquet", written(table.write_parquet), pl.read_parquet)
    compare(".xlsx, 20,000 rows", written(partial(write_workbook, table[:20_000])), pl.read_excel)
    compare(
        "payoffs, 2,000 by 2,000",
        csv_bytes(make_table(2000, 2000).drop("t"), include_header=False),
        lambda path: pl.read_csv(path, has_header=False).to_numpy(order="c"),
        lambda path: read_matrix(path).values,
    )


def written(write):
    with tempfile.TemporaryFile() as file:
        write(file)
        file.seek(0)
        return file.read()


def write_workbook(table, file):
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([table.columns, *table.rows()]):
            sheet.write_row(i, 0, row)


def commands():
    """``game`` and ``lp`` in a warm process, on problems that are quick to solve."""
    print_header("command", "file", "time", "polars' read", "library call", "time / (read + call)")
    rng = np.random.default_rng(0)
    skills = rng.normal(size=3700)
    payoffs = np.subtract.outer(skills, skills) + rng.normal(0, 0.1, (3700, 3700))
    table = csv_bytes(pl.DataFrame(payoffs), include_header=False, float_precision=4)
    compare_command("game", table, {}, mw.read_game, mw.solve_game)
    n, k = 2_000_000, 10
    rows = rng.integers(1, 501, (n, k)) + 500 * np.arange(k)
    columns = pl.DataFrame(np.c_[rng.integers(1, 1000, n), np.full(n, k), rows])
    rail = f"{500 * k} {n}\n".encode() + csv_bytes(columns, include_header=False, separator=" ")
    compare_command("lp", rail, {"separator": " ", "skip_rows": 1}, mw.read_lp, mw.LPProblem.solve)


def compare_command(name, data, dialect, read, solve):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "problem").write_bytes(data)
        peer = partial(pl.read_csv, path, has_header=False, **dialect)
        runs = in_turns(command(name, str(path)), peer, partial(solve, read(path)), budget=8)
    assert runs[2][1].status == "optimal"
    times = [seconds for seconds, _ in runs]
    print_row(name, megabytes(len(data)), *map(duration, times), ratio(times[0] / sum(times[1:])))


def overheads():
    table, names = make_table(N_ROWS), [f"Model {j}" for j in range(1000)]
    print_header("measure", "multiweights", "polars")
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "table.csv")
        writers = (lambda: table.write_csv(path), lambda: write_table(table, path))
        peer, ours = (duration(timed(write, budget=1)[0]) for write in writers)
        print_row("writing the numbers (ours waits for the disk)", ours, peer)
        setup = "import polars; from multiweights.io.tables.reader import read_table"
        readers = (f"read_table({path!r})", f"polars.read_csv({path!r})")
        memory = (megabytes(extra_memory(setup, read)) for read in readers)
        print_row("peak memory in reading them", *memory)
    imports = map(import_seconds, ("multiweights.io.tables.reader", "polars"))
    print_row("importing, after NumPy", *map(duration, imports))
    seconds, _ = timed(lambda: find_column(names, "absent"))
    print_row("looking for a name among 1,000", duration(seconds), "")


def import_seconds(module):
    program = f"import numpy, time; t = time.time(); import {module}; print(time.time() - t)"
    return min(float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(3))


SECTIONS = [clean_files, dialects, surprises, other_formats, commands, overheads]
