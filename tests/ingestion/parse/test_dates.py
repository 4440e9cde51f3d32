"""Dates and times as offices write them."""

from datetime import date

import pytest

from tests.harness import schema
from tests.ingestion.parse.questions import answers
from tests.ingestion.parse.test_cells import column
from tests.ingestion.validated import validated

TERMS = schema(opens="date", closes="date")


@pytest.mark.parametrize(
    ("kind", "cell", "form", "value"),
    [
        ("date", "२३/११/२०२४", {}, "2024-11-23"),
        ("date", "٢٠٢٤-١١-٢٣", {}, "2024-11-23"),
        ("date", "45619", {}, "2024-11-23"),
        ("date", "45619.0", {"date_format": "%d/%m/%Y"}, "2024-11-23"),
        ("date", "11.23.24", {"date_format": "%m/%d/%y"}, "2024-11-23"),
        ("date", "Sat 23.11.24", {"date_format": "%d/%m/%y"}, "2024-11-23"),
        ("date", "23 Nov 2024", {"date_format": "%d/%m/%Y"}, "2024-11-23"),
        ("date", "31124", {"date_format": "%d%m%y"}, "2024-01-31"),
        ("date-time", "45619,75", {}, "2024-11-23T18:00:00Z"),
        ("date-time", "23.11.2024 9.05.30", {}, "2024-11-23T09:05:30Z"),
        ("date-time", "05-11-2024 09:05", {"date_format": "%d/%m/%Y %H:%M"}, "2024-11-05T09:05:00Z"),
        ("date-time", "2024-11-23 9.05 pm UTC-3", {}, "2024-11-23T21:05:00-03:00"),
        ("date-time", "2024-11-23 09:05 GMT+5:45", {}, "2024-11-23T09:05:00+05:45"),
        ("date-time", "2024-11-23 09:05 +10", {}, "2024-11-23T09:05:00+10:00"),
        ("date-time", "2024-11-23 09:05 IST", {"timezone": "Asia/Jerusalem"}, "2024-11-23T09:05:00+02:00"),
        ("date-time", "2024-11-03 1:30 AM EDT", {"timezone": "America/New_York"}, "2024-11-03T01:30:00-04:00"),
        ("date-time", "2024-11-03 1:30 AM EST", {"timezone": "America/New_York"}, "2024-11-03T01:30:00-05:00"),
    ],
)
def test_a_date_is_read_as_it_was_shown(kind, cell, form, value):
    assert validated(*column(kind, [cell]), **form).values == [value]


def test_a_number_far_from_today_is_no_serial():
    assert validated(*column("date", ["2024", "10324", "99999", "45619.5"])).rows == []


@pytest.mark.parametrize("years", [-79, -1, 20])
def test_a_two_digit_year_is_near_today(years):
    year = date.today().year + years
    assert validated(*column("date", [f"9-Jun-{year % 100:02}"]), date_format="%d-%b-%y").values == [f"{year}-06-09"]


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("2024-11-03 01:30", "clocks went back"),
        ("2024-03-10 02:30", "clocks went forward"),
        ("2024-03-01 02:30 IST", "does not fit the file's timezone"),
    ],
)
def test_a_time_that_is_no_one_moment_says_why(cell, words):
    [error] = validated(*column("date-time", [cell, "2024-01-01 10:00"]), timezone="America/Chicago").errors
    assert words in error["message"]


def test_one_column_proves_the_order_for_another():
    assert validated(TERMS, "opens,closes\n06/02/2024,09/30/2024\n").rows == [("2024-06-02", "2024-09-30")]


def test_columns_in_different_orders_ask():
    results = answers(TERMS, "opens,closes\n06/02/2024,09/30/2024\n14/06/2024,01/10/2024\n", "mixed_dates")
    assert [result.rows for result in results] == [
        [("2024-02-06", "2024-09-30"), ("2024-06-14", "2024-01-10")],
        [("2024-06-14", "2024-10-01")],
        [("2024-06-02", "2024-09-30")],
    ]


def test_a_row_that_contradicts_the_stated_format_asks():
    results = answers(*column("date", ["05.06.2024", "21.06.2024"]), "mixed_dates", date_format="%m/%d/%Y")
    assert [(result.values, result.rejected) for result in results] == [
        (["2024-06-05", "2024-06-21"], []),
        (["2024-05-06"], [3]),
    ]


def test_a_column_in_both_orders_is_asked_about_once():
    results = answers(*column("date", ["05/06/2024", "21/06/2024", "06/22/2024"]), "ambiguous_date")
    assert [result.rejected for result in results] == [[4], [3]]


@pytest.mark.parametrize("converted", ["2024-02-09", "2024-02-09 00:00:00", "45331"])
@pytest.mark.parametrize("form", [{}, {"date_format": "%d/%m/%Y"}])
def test_a_half_converted_column_asks(converted, form):
    results = answers(*column("date", [converted, "19/09/2024"]), "mixed_dates", **form)
    assert [result.values for result in results] == [["2024-09-02", "2024-09-19"], ["2024-02-09", "2024-09-19"]]


@pytest.mark.parametrize("other", ["2024-02-20", "03/09/2024"])
def test_a_column_that_no_spreadsheet_could_have_half_converted_loads(other):
    assert validated(*column("date", ["2024-02-09", "19/09/2024", other])).values[0] == "2024-02-09"
