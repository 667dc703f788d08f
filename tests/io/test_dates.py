import datetime as dt

import polars as pl
import pytest

from multiweights._core.errors import InputError
from multiweights.io.tables.dates import parse_times


def times(read, *cells, **settings):
    return read("t;y\n" + "".join(f"{cell};1\n" for cell in cells), **settings)["t"].to_list()


@pytest.mark.parametrize(
    "form",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m/%d/%y"],
        *["%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"],
        *["%A, %B %d, %Y", "%a, %d %b %Y", "%d-%m-%y", "%b. %d, %Y", "%d. %B %Y"],
    ],
)
@pytest.mark.parametrize(
    "clock", ["", " %H:%M", "T%H:%M:%S", " %H:%M:%S.%f", " %I:%M\u202f%p", " %I:%M %p"]
)
def test_spellings(read, form, clock):
    moments = [dt.datetime(2024, 2, 1, 0, 30), dt.datetime(2024, 9, 23, 13, 5)]
    expected = moments if clock else [moment.date() for moment in moments]
    assert times(read, *(moment.strftime(form + clock) for moment in moments)) == expected


@pytest.mark.parametrize(
    "cell",
    ["2024-04", "2024M04", "04/2024", "Apr 2024", "Apr-24", "2024-Q2", "Q2 2024", "2024-W14"],
)
def test_a_period_is_its_first_day(read, cell):
    assert times(read, cell) == [dt.date(2024, 4, 1)]


@pytest.mark.parametrize(
    "offsets",
    [("+02:00", "+01:00"), ("+0200", "+0100"), ("+02", "+01"), (" UTC+02:00", " GMT+0100")],
)
def test_the_hour_that_a_clock_change_repeats(read, offsets):
    cells = [f"2024-10-27 02:30:00{offset}" for offset in offsets] + ["2024-10-27T02:30:00Z"]
    expected = [dt.datetime(2024, 10, 27, hour, 30, tzinfo=dt.UTC) for hour in range(3)]
    assert times(read, *cells) == expected


@pytest.mark.parametrize(
    ("summer", "winter", "hour"),
    [("CEST", "CET", 0), ("BST", "GMT", 1), ("EDT", "EST", 6), ("PDT", "PST", 9)],
)
@pytest.mark.parametrize("clock", ["2024-10-27 02:30:00", "10/27/2024 2:30 AM"])
def test_named_zones_across_a_clock_change(read, clock, summer, winter, hour):
    expected = [dt.datetime(2024, 10, 27, h, 30, tzinfo=dt.UTC) for h in (hour, hour + 1)]
    assert times(read, f"{clock} {summer}", f"{clock} {winter}") == expected


@pytest.mark.parametrize("zone", ["IST", "CST", "BST", "XYZ"])
def test_a_zone_with_several_meanings_is_named(zone):
    with pytest.raises(InputError, match=f"time zone {zone}.*offset"):
        parse_times(pl.Series("t", [f"2024-01-31 10:00 {zone}"]))


def test_an_offset_with_its_region(read):
    expected = dt.datetime(2024, 1, 1, 9, tzinfo=dt.UTC)
    assert times(read, "2024-01-01T10:00:00+01:00[Europe/Paris]") == [expected]


def test_month_names_of_any_length_and_case(read):
    cells = ["1 May 2024", "1 JUNE 2024", "1 jul 2024", "1 Sept 2024", "1 December 2024"]
    assert [day.month for day in times(read, *cells)] == [5, 6, 7, 9, 12]


def test_midnight_may_be_written_as_a_bare_date(read):
    expected = [dt.datetime(2024, 1, 13), dt.datetime(2024, 1, 13, 1)]
    assert times(read, "1/13/2024", "1/13/2024 1:00") == expected


def test_a_late_day_settles_the_order(read):
    assert times(read, *["01/02/2024"] * 500, "13/02/2024")[0] == dt.date(2024, 2, 1)


def test_months_with_a_point_are_not_numbers(read):
    days = times(read, *["12.2023"] * 300, "01.2024")
    assert days[-2:] == [dt.date(2023, 12, 1), dt.date(2024, 1, 1)]
    assert times(read, "12.2023", "10.2000") == [12.2023, 10.2]


@pytest.mark.parametrize("mark", "/-.")
def test_short_years_that_may_come_first(read, mark):
    cells = [mark.join(["24", *day]) for day in [("01", "30"), ("01", "31"), ("02", "01")]]
    with pytest.raises(InputError, match=r"year first.*--date-order"):
        times(read, *cells)
    assert times(read, *cells, date_order="dmy")[0] == dt.date(2030, 1, 24)
    assert times(read, "30/01/24", "31/01/24", "01/02/24")[0] == dt.date(2024, 1, 30)


def test_short_years_keep_their_order(read):
    days = times(read, "Dec-68", "Jan-69", "Jan-70", "Jan-24")
    assert [day.year for day in days] == [1968, 1969, 1970, 2024]
    with pytest.raises(InputError, match=r"row 1.*either century; write years in full"):
        times(read, "31/12/49", "01/01/50")


def test_one_column_settles_the_order_of_another(read):
    assert read("t,cutoff,y\n1/13/2024,1/2/2024,1\n")["cutoff"][0] == dt.date(2024, 1, 2)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-30"],
        ["2024-01-31", "soon"],
        ["13/01/2024", "01/14/2024"],
        ["2024-01-31 10:00+01:00", "2024-01-31 11:00"],
    ],
)
def test_the_cell_that_is_no_time_is_named(read, cells):
    assert times(read, *cells) == cells
    with pytest.raises(InputError, match="data row 2, column 't'"):
        parse_times(pl.Series("t", cells))
