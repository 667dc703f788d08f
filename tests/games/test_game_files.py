import gzip
import io
import json
import re
import sys
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from game_checks import check_solved
from scipy import sparse

import multiweights as mw

from support import ROOT, shared_data

PAYOFFS = np.array([[2, -1, 3], [-1, 1, 0.5]])
BY_PAYOFF = 'NFG 1 R "t" { "A" "B" } { 2 3 }\n2 -2 -1 1\n-1 1 1 -1\n3 -3 1/2 -0.5\n'
BY_OUTCOME = """NFG 1 D "a \\"title\\" { }" { "A" "B" }
{ { "up" "d\\"own" } { "left" "" "ré" } }
"a comment,
of two lines"
{ { "win }" 2, -2 } { "" -1 1 } { "" 1,-1 } { "" 3e0, -3 } { "" 1/2, -1/2 } }
1 2 2 3 4 5
"""


def saved(tmp_path, text, name="game.nfg"):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return tmp_path / name


@pytest.mark.parametrize("text", [BY_PAYOFF, BY_OUTCOME])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_both_forms_of_nfg_are_read(text, encoding, tmp_path):
    data = text.replace("\n", "\r\n").encode(encoding)
    for path in saved(tmp_path, data, "GAME.NFG"), saved(tmp_path, gzip.compress(data), "g.nfg.gz"):
        game = mw.read_game(path)
        np.testing.assert_array_equal(game.payoffs, PAYOFFS)
        if text is BY_OUTCOME:
            assert (game.row_labels, game.column_labels) == (("up", 'd"own'), ("left", "2", "ré"))


def test_outcome_zero_pays_nothing_and_sums_may_round(tmp_path):
    assert mw.read_game(saved(tmp_path, BY_OUTCOME.replace("4 5", "0 5"))).payoffs[0, 2] == 0
    text = 'NFG 1 R "" { "" "" } { 1 3 } 0.1 0.2 0.3 0 1000000.1 -999999.8'
    assert mw.read_game(saved(tmp_path, text)).payoffs.shape == (1, 3)


@pytest.mark.parametrize("form", ["payoff", "outcome"])
def test_a_long_nfg_is_read_exactly_and_a_late_fault_is_placed(form, tmp_path):
    words = ["7", "0.25", "12345.678901", "0.30000000000000004", "1e-3", "22/7", ".5", "5."] * 5000
    lines = [f"{word} -{word}" for word in words]
    if form == "outcome":
        numbers = " ".join(map(str, range(1, len(words) + 1)))
        lines = [f'{{ "a name" {line} }}' for line in lines]
        lines[0], lines[-1] = "{" + lines[0], lines[-1] + "}" + numbers
    text = "\n".join(['NFG 1 R "" { "" "" } { 200 200 }', *lines])
    payoffs = mw.read_game(saved(tmp_path, text)).payoffs
    assert payoffs.T.ravel().tolist() == [float(Fraction(word)) for word in words]
    with pytest.raises(mw.InputError, match="line 40000: '-' is not a finite number"):
        mw.read_game(saved(tmp_path, "-".join(text.rsplit("-.5", 1))))


def test_reference_nfg_values_lie_inside_the_bounds():
    folder = shared_data("games/nfg")
    for name, reference in json.loads((folder / "values.json").read_text()).items():
        if not reference["constant_sum"] or reference["players"] != 2:
            with pytest.raises(mw.InputError, match=r"not a constant-sum|two players"):
                mw.read_game(folder / name)
            continue
        file = mw.read_game(folder / name)
        assert file.payoffs.tolist() == [[float(Fraction(a)) for a in r] for r in reference["A"]]
        game = mw.solve_game(file)
        check_solved(file.payoffs, game)
        assert game.lower <= float(Fraction(reference["value_exact"])) <= game.upper, name


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (BY_PAYOFF, BY_PAYOFF, "", "line 1: expected the header"),
        (BY_PAYOFF, '"B"', '"B" "C"', "two players can be solved, and this has 3"),
        (BY_PAYOFF, "3 -3", "3 -2", "add up to 0 at row 2, column 3, but to 1 at row 1, column 3"),
        (BY_PAYOFF, "3 -3", "3 nan", "line 4: 'nan' is not a finite number"),
        (BY_PAYOFF, "1/2", "1/0", "line 4: '1/0'"),
        (BY_PAYOFF, "1/2", "1e999999999", "line 4: '1e999999999'"),
        (BY_PAYOFF, "3 -3", "", "needs 12 payoffs, but there are 10"),
        (BY_PAYOFF, "2 3 }", "999999999 999999999 }", "but there are 12"),
        (BY_PAYOFF, "2 3 }", "2 0 }", "player 2 has no strategies"),
        (BY_PAYOFF, "2 3 }", "2 }", "both counts"),
        (BY_OUTCOME, "4 5", "4 6", "line 6: '6' is not an outcome's number, from 0 to 5"),
        (BY_OUTCOME, "1,-1", "1", "line 5: an outcome needs 2 payoffs, not 1"),
        (BY_OUTCOME, "2, -2", "2, 2", "but to 4 at row 'up', column 'left'"),
    ],
)
def test_a_bad_nfg_names_the_cause_and_place(text, old, new, message, tmp_path):
    with pytest.raises(mw.InputError, match=re.escape(message)):
        mw.read_game(saved(tmp_path, text.replace(old, new)))


def as_bytes(save, *arguments, **arrays):
    file = io.BytesIO()
    save(file, *arguments, **arrays)
    return file.getvalue()


FILES = {
    "payoff.nfg": BY_PAYOFF.encode(),
    "outcome.nfg": BY_OUTCOME.encode(),
    "plain.csv": b"2,-1,3\n-1,1,0.5\n",
    "labelled.csv": b",x,y,z\nu,2,-1,3\nv,-1,1,1/2\n",
    "game.npy": as_bytes(np.save, PAYOFFS),
    "only.npz": as_bytes(np.savez_compressed, PAYOFFS),
    "named.npz": as_bytes(np.savez, counts=np.eye(2), A=PAYOFFS, rows=["u", "v"]),
    "sparse.npz": as_bytes(sparse.save_npz, sparse.csc_array(PAYOFFS)),
}


@pytest.mark.parametrize("name", FILES)
def test_the_command_reads_every_format(name, cli, tmp_path):
    answer = cli("game", saved(tmp_path, FILES[name], name), "--json").json
    assert answer["status"] == "optimal"
    assert answer["lower"] <= 0.2 <= answer["upper"]
    np.testing.assert_allclose(answer["column_strategy"], [0.4, 0.6, 0])
    if name in ("labelled.csv", "named.npz"):
        assert answer["row_labels"] == ["u", "v"]


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith("csv")])
def test_damaged_files_give_only_clear_errors(name, tmp_path):
    rng, refused = np.random.default_rng(0), 0
    pieces = [b"", b"{", b"}", b'"', b"\\", b"-", b"/", b"9" * 30, b" ", b"\0", b"\xff", b"1", b"O"]
    for _ in range(250):
        data = bytearray(FILES[name])
        start = rng.integers(len(data))
        data[start : start + rng.choice([0, 1, 1, 1, 4, 999])] = pieces[rng.integers(len(pieces))]
        try:
            mw.solve_game(mw.read_game(saved(tmp_path, data, name)))
        except mw.InputError:
            refused += 1
    assert refused > 50


def sparse_parts(**changes):
    parts = {"format": "csr", "shape": [1, 2], "data": [1.0], "indices": [0], "indptr": [0, 1]}
    return as_bytes(np.savez, **parts | changes)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", b"1,2\n3,\n", "row 2, column 2: the payoff is missing"),
        ("a.csv", b"", "is empty"),
        ("a.efg", b"", "extensive form"),
        ("a.npy", as_bytes(np.save, [[1, np.nan]]), "payoffs[0, 1] is nan"),
        ("a.npy", as_bytes(np.save, np.empty((0, 3))), "empty"),
        ("a.npy", as_bytes(np.save, np.array([[None]])), "not a .npy file of numbers"),
        ("a.npy", FILES["game.npy"].replace(b"(2, 3), }        ", b"(99999, 999999),}"), "damaged"),
        ("a.npz", as_bytes(np.savez, A=np.array([[None]])), "never loaded"),
        ("a.npz", as_bytes(np.savez, B=PAYOFFS, C=PAYOFFS), "choose one with --array"),
        ("a.npz", as_bytes(np.savez, A=PAYOFFS, cols=["x"]), "'cols' must hold 3 labels"),
        ("a.npz", as_bytes(np.savez, A=[[np.inf]], rows=["u"]), "(row 'u') is inf"),
        ("a.npz", sparse_parts(shape=[1, 10**8]), "declares 100,000,000 strategies"),
        ("a.npz", sparse_parts(indices=[7]), "not a usable sparse matrix"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_the_command_refuses_bad_files_with_one_message(name, data, message, cli, tmp_path):
    output = saved(tmp_path, "kept", "out.csv")
    assert message in cli("game", saved(tmp_path, data, name), "--output", output).error
    assert output.read_text() == "kept"


def test_the_command_chooses_an_array_and_reads_standard_input(cli, tmp_path, monkeypatch):
    path = saved(tmp_path, FILES["named.npz"], "a.npz")
    assert cli("game", path, "--array", "counts", "--json").json["value"] == pytest.approx(0.5)
    assert "did you mean 'counts'" in cli("game", path, "--array", "count").error
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES["payoff.nfg"])))
    assert "Value:  0.2\n" in cli("game", "-", "--format", "nfg").out


def test_labels_that_look_like_payoffs_are_settled_by_the_option(cli, tmp_path):
    path = saved(tmp_path, "0,1,2,3,4\n1,2,3,4,5\n5,4,3,2,1\n", "a.csv")
    assert "--payoff-labels" in cli("game", path).error
    for sides, n_rows in (("columns", 2), ("none", 3)):
        answer = cli("game", path, "--payoff-labels", sides, "--json").json
        assert len(answer["row_strategy"]) == n_rows


def test_the_command_summarises_writes_and_plots(cli, tmp_path):
    source, table, plot = (
        ROOT / "examples/penalty_kicks.csv",
        tmp_path / "a.csv",
        tmp_path / "a.svg",
    )
    summary = cli("game", source, "--max-entropy", "--output", table, "--plot", plot).out
    assert re.search(r"chip +0 +0.612542\n", summary)
    written = pl.read_csv(table)
    assert written["player"].to_list() == ["row"] * 4 + ["column"] * 3
    assert written["probability"].sum() == pytest.approx(2)
    assert "shoot left" in plot.read_text()
    assert "named twice" in cli("game", source, "--output", source).error


@pytest.mark.parametrize(("method", "n_panels"), [("auto", 2), ("hedge", 4)])
def test_the_bounds_are_drawn_only_if_they_have_a_history(method, n_panels):
    assert len(mw.solve_game(PAYOFFS, method=method).plot().axes) == n_panels


@pytest.mark.parametrize("method", ["auto", "hedge", "linear", "optimistic"])
def test_the_command_runs_each_method_on_the_bluffing_example(method, cli):
    path = ROOT / "examples/bluff.nfg"
    answer = cli("game", path, "--method", method, "--tol", 0.02, "--json").json
    assert answer["lower"] <= 1 / 3 <= answer["upper"] <= answer["lower"] + 0.02 * 1.5
    late = cli("game", path, "--method", method, "--time-limit", 0, "--json").json
    assert late["status"] == "time_limit"


def test_labels_stay_text(cli, tmp_path):
    source = saved(tmp_path, BY_OUTCOME.replace("up", "=1+\x1b[2J$\\x$"))
    summary = cli("game", source, "--output", tmp_path / "a.csv", "--plot", tmp_path / "a.png")
    assert summary.status == 0
    assert "\x1b" not in summary.out
    assert ",=1+" not in (tmp_path / "a.csv").read_text()
