"""read_lp and ``multiweights lp``."""

import gzip
import io
import re

import numpy as np
import polars as pl
import pytest

import multiweights as mw

from support import ROOT, shared_data

SHIFTS = ROOT / "examples" / "shifts.mps"
SCP = "3 4\n 5 2 2 9\n 2 1 2\n 3 1 3 4\n 2 2 3\n"
RAIL = "3 4\n 5 2 1 2\n 2 2 1 3\n 2 2 2 3\n 9 1 2\n"
MKNAP = "2\n 3 1 0\n 9 6 4\n 6 5 4\n 10\n 2 1 0\n 1 1\n 2 4\n 4\n"
MPS = """NAME small
ROWS
 N cost
 G first
 G second
COLUMNS
 x cost 2 first 1
 y cost 3 first 1
 y second 2
RHS
 rhs first 4 second 2
BOUNDS
 UP bound x 2.5
ENDATA
"""
PACKING = MPS.replace(" G ", " L ")


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **settings):
        path = tmp_path / "model.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return mw.read_lp(path, **settings)

    return write_and_read


@pytest.mark.parametrize("text", [SCP, RAIL])
def test_both_set_cover_layouts(read, text):
    model = read(text)
    assert model.A.toarray().tolist() == [[1, 1, 0, 0], [1, 0, 1, 1], [0, 1, 1, 0]]
    assert (model.kind, model.c.tolist(), model.n_integers) == ("covering", [5, 2, 2, 9], 4)


def test_an_element_named_twice_is_covered_once(read):
    assert read("1 2\n 3 5\n 3 1 1 2\n").A.toarray().tolist() == [[1, 1]]


def test_numbers_are_read_exactly(read):
    rng = np.random.default_rng(0)
    costs = [f"{value:.{rng.integers(18)}f}" for value in rng.lognormal(0, 9, 40_000)]
    costs += [".5", "5.", "+3", "007", "1E3", "2.5e-3", "9007199254740993", "1" * 40]
    text = f"1 {len(costs)}\r\n" + "\r\n".join(costs) + "\r\n1 1"
    assert read(text).c.tolist() == list(map(float, costs))
    for word in (".", "1.2.3", "1_0", "1,5", "-", "1e", "1-2"):
        with pytest.raises(mw.InputError, match=re.escape(f"line 40010: '{word}' is not a number")):
            read(f"{text} {word}")


def test_knapsack_files_hold_several_problems(read):
    assert [read(MKNAP, problem=k).solve().value for k in (1, 2)] == pytest.approx([13.8, 1.5])
    with pytest.raises(mw.InputError, match="no problem 3; it holds 2"):
        read(MKNAP, problem=3)


def test_a_file_that_fits_two_layouts_needs_its_format(read):
    both = "2 2\n 7 1 1 2 1 2\n"
    with pytest.raises(mw.InputError, match="as scp or as rail; give its format"):
        read(both)
    assert [read(both, format=f).c.tolist() for f in ("scp", "rail")] == [[7, 1], [7, 2]]


@pytest.mark.parametrize("text", [SCP, RAIL, MKNAP, MPS], ids=["scp", "rail", "mknap", "mps"])
def test_files_as_people_save_them(read, text):
    expected = read(text).solve().x
    for content in (
        gzip.compress(text.encode()),
        text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        text.replace("\n", "  \n\n"),
        text.replace(" ", "\t"),
        text.rstrip(),
        text.encode("utf-8-sig"),
        text.encode("utf-16"),
    ):
        np.testing.assert_array_equal(read(content).solve().x, expected)


@pytest.mark.parametrize(
    ("text", "x", "value"),
    [
        (MPS, [2.5, 1.5], 9.5),
        (re.sub(r"(first|second) (\d)", r"\1 -\2", PACKING), [2.5, 1.5], 9.5),
        (MPS.replace("ENDATA", " LO bound y 2\nENDATA"), [2, 2], 10),
        (MPS.replace("ENDATA", " LO bound x -1\nENDATA"), [2.5, 1.5], 9.5),
        (MPS.replace("UP bound x 2.5", "FX bound x 1"), [1, 3], 11),
        (MPS.replace("BOUNDS", " rhs cost -10\nBOUNDS"), [2.5, 1.5], 19.5),
        (MPS.replace("second 2\nBOUNDS", "second -2\nBOUNDS"), [2.5, 1.5], 9.5),
        (MPS.replace("cost ", "cost -").replace("ROWS", "OBJSENSE\n MAX\nROWS"), [2.5, 1.5], -9.5),
        (PACKING.replace("cost ", "cost -"), [2.5, 1], -8),
        (PACKING.replace("ROWS", "OBJSENSE\n    MAX\nROWS"), [2.5, 1], 8),
        (PACKING.replace("ROWS", "OBJSENSE MAXIMIZE\nROWS"), [2.5, 1], 8),
        ("*SENSE:Maximize\n" + PACKING, [2.5, 1], 8),
        (
            "*SENSE:Maximize\n" + MPS.replace("G first", "L first").replace(" second 2\nB", "\nB"),
            [0, 4],
            12,
        ),
    ],
)
def test_ways_to_write_an_lp_in_mps(read, text, x, value):
    seen = []
    lp = read(text).solve(tol=1e-7, callback=seen.append)
    assert lp.x == pytest.approx(x, abs=1e-5)
    assert lp.value == pytest.approx(value, abs=1e-5)
    assert all(p.lower - 1e-9 <= value <= p.upper + 1e-9 for p in (lp, *seen, *lp.history))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MPS.replace("G second", "E second"), "row 'second' is an equality"),
        (MPS.replace("G second", "L second"), "row 'second' is a capacity"),
        (MPS.replace("cost ", "cost -"), "row 'first' is a demand"),
        (MPS.replace("3 first 1", "3 first -1"), "row 'first' has both positive and negative"),
        (MPS.replace("BOUNDS", "RANGES\n range first 3\nBOUNDS"), "'first' is limited on both"),
        (PACKING.replace("first 4", "first -4"), "row 'first' can never be met"),
        (MPS.replace("cost 3", "cost -3"), "column 'y' has the wrong sign"),
        (MPS.replace("ENDATA", " FR bound y\nENDATA"), "column 'y' has no lower bound"),
        (MPS.replace("ENDATA", " LO bound x 3\nENDATA"), "column 'x' has bounds that cross"),
        (MPS.replace("UP bound", "SC bound"), "semi-continuous"),
        (MPS.replace("ENDATA", "QUADOBJ\n x x 2\nENDATA"), "quadratic"),
        (MPS.replace("3 first", "3 frist"), '"frist" in COLUMNS section is not defined'),
        (MPS.replace(" y second 2", " y second 2\n y second 5"), "duplicate"),
        (MPS.replace("3 first 1", "3 first"), "line 8: 'first' has no value"),
        (MPS.replace("cost 3", "cost 3,5"), "3,5"),
        (MPS.replace("ENDATA", ""), "cut short"),
        ("", "is empty"),
        (SCP.replace("2 2 3", "2 2 three"), "line 5: 'three' is not a number"),
        (SCP.replace("5 2", "nan 2"), "line 2: 'nan' is not a number"),
        (SCP.replace("1 3 4", "1 3 5"), r"as scp, 5 is not a column from 1 to 4 \(line 4\)"),
        (RAIL[:-4], "as rail, the file ends"),
        (SCP + "7\n", r"left over \(line 6\)"),
        (SCP.replace("5 2", "-5 2"), "column 1 has the wrong sign"),
        ("2000000000 1\n 1 1 1\n", "far too short"),
        ("2000000000 2000000000\n 1 1 1\n", "the file ends"),
        ("1 1e300 1e300 0 1\n", "the file ends"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(mw.InputError, match=message):
        read(text)


def test_damaged_files_give_an_answer_or_a_clear_error(read):
    rng, outcomes = np.random.default_rng(0), set()
    junk = ["", "0", "-1", "7", "1e9", "1e400", "2.5", "x", "\n", "\0", "é", "RHS", "first", "-"]
    for trial in range(600):
        words = re.split(r"(\s+)", (SCP, RAIL, MKNAP, MPS)[trial % 4])
        for at in rng.integers(len(words), size=rng.integers(1, 4)):
            words[at] = junk[rng.integers(len(junk))]
        try:
            outcomes.add(read("".join(words)).solve().status)
        except mw.InputError:
            outcomes.add("refused")
    assert {"optimal", "refused"} <= outcomes <= {"optimal", "refused", "infeasible", "unbounded"}


def test_command_summary_and_tables(cli, tmp_path):
    output, duals = tmp_path / "x.csv", tmp_path / "y.csv"
    summary = cli("lp", SHIFTS, "--round", "--output", output, "--duals", duals).out
    assert "Covering LP: 6 rows, 7 columns" in summary
    assert "relaxation" in summary
    assert "above the lower bound" in summary
    model, table, prices = mw.read_lp(SHIFTS), pl.read_csv(output), pl.read_csv(duals)
    assert table["column"].to_list()[:2] == ["night", "early"]
    assert prices["row"][0] == "h00-04"
    for name in ("x", "whole"):
        assert (model.A @ table[name].to_numpy() >= model.b).all()


def test_command_json_from_standard_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(MPS.encode()))))
    found = cli("lp", "-", "--json", "--tol", "1e-6").json
    assert (found["kind"], found["status"], found["relaxation"]) == ("covering", "optimal", False)
    assert dict(zip(found["column_names"], found["x"], strict=True)) == pytest.approx(
        {"x": 2.5, "y": 1.5}, abs=1e-4
    )
    assert found["lower"] <= 9.5 <= found["upper"]


def test_command_names_the_row_of_an_infeasible_lp(cli, tmp_path):
    path, output = tmp_path / "none.mps", tmp_path / "x.csv"
    path.write_text(MPS.replace(" y second 2\n", ""))
    assert "row 'second' cannot be covered" in cli("lp", path, "--output", output).out
    assert not output.exists()
    found = cli("lp", path, "--json").json
    assert (found["status"], found["row"], found["x"]) == ("infeasible", "second", None)


def test_command_refusals(cli, tmp_path):
    path = tmp_path / "knapsack.txt"
    path.write_text(MKNAP)
    assert "rounding needs a covering LP" in cli("lp", path, "--round").error
    assert "named twice" in cli("lp", path, "--output", path).error
    assert "No such file" in cli("lp", tmp_path / "absent.mps").error
    assert path.read_text() == MKNAP


def test_command_refuses_set_partitioning(cli):
    assert "row 'RW000001' is an equality" in cli("lp", shared_data("lp/air03.mps.gz")).error
