"""The forms whose meaning only a job can settle, through ``multiweights combine``."""

import pytest

HEADER = "date,y,a,b"
ROWS = [f"2024-01-{day:02},{day * 7 % 5}.5,{day * 3 % 4},{day * 5 % 7}" for day in range(1, 29)]


@pytest.fixture
def combine(cli, saved):
    return lambda lines, *options: cli("combine", saved("\n".join(lines)), *options)


def beside(name, values):
    return [f"{value},{line}" for value, line in zip([name, *values], [HEADER, *ROWS], strict=True)]


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, *reversed(ROWS)],
        [" Date , Y ,a,b", *ROWS],
        beside("", range(28)),
        beside("", range(500, 220, -10)),
        beside("ID", range(100, 380, 10)),
        beside("Year", [2024] * 28),
        beside(",Unnamed: 0", [f"{n},{n * 11 % 29}" for n in range(500, 220, -10)]),
    ],
    ids=["newest first", "case", "index", "filtered index", "id", "year", "index saved twice"],
)
def test_the_result_is_the_clean_files(combine, lines):
    clean, result = combine([HEADER, *ROWS], "--json").json, combine(lines, "--json").json
    assert result["experts"] == ["a", "b"]
    assert result["loss"] == pytest.approx(clean["loss"], rel=1e-12)
    assert result["next_weights"] == pytest.approx(clean["next_weights"], rel=1e-12)


@pytest.mark.parametrize(
    "values",
    [range(12), range(100, 380, 10), [2023] * 12 + [2024] * 16, range(20240128, 20240100, -1)],
)
def test_an_id_or_year_under_any_name_is_not_blended(combine, values):
    rows = [f"{value},{row}" for value, row in zip(values, ROWS, strict=False)]
    assert "'Jahr' counts rows or years" in combine([f"Jahr,{HEADER}", *rows]).error


def test_a_bad_date_does_not_leave_rows_newest_first(combine):
    lines = ["Week ending,y,a,b", *reversed(ROWS), "unknown,1,2,3"]
    assert "row 29, column 'Week ending': 'unknown' is not a date" in combine(lines).error
    assert combine(lines, "--row-order", "--json").json["rows"] == 29


def test_the_option_that_a_message_names_settles_it(combine):
    lines = [HEADER, *ROWS, "Total,1,2,3"]
    assert "--totals drop" in combine(lines).error
    assert combine(lines, "--totals", "drop", "--json").json["rows"] == 28


def test_control_characters_in_a_name_never_reach_the_terminal(combine):
    for header in ("date,y,a,\x1b[2Jb", "date,\x1b[2Jz,a,b"):
        outcome = combine([header, *ROWS])
        assert r"\x1b[2J" in outcome.out + outcome.err
        assert "\x1b" not in outcome.out + outcome.err
