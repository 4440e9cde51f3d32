"""Every cron form, and what clock changes do to it."""

from datetime import datetime
from itertools import islice

import pytest

from cubemill.core.errors import Invalid
from cubemill.store.jobs.cron import Cron


def ticks(text, count, after="2025-01-01T00:00:00Z", zone="UTC"):
    """In UTC. The first of January 2025 is a Wednesday."""
    times = Cron.parse(text, zone).times_after(datetime.fromisoformat(after))
    return [time.strftime("%Y-%m-%d %H:%M:%S") for time in islice(times, count)]


@pytest.mark.parametrize(
    "text",
    [
        "0 0 19 ? * MON-FRI",
        "0 0 19 ? * 2-6",
        "0 0 19 ? * mon-fri *",
        "0 19 * * 1-5",
        "0 19 * * MON-FRI",
        "0 19 ? * MON-FRI *",
        "0 19 * * MON-FRI *",
        "0 19 ? * 2-6 2025",
        "  0  0 19 ? JAN 2,3,4,5,6 2025-2030 ",
    ],
)
def test_each_syntax_names_the_same_weekday_evenings(text):
    assert ticks(text, 4) == [f"2025-01-0{day} 19:00:00" for day in (1, 2, 3, 6)]


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("0 0 9 ? * 1", "01-05 01-12"),
        ("0 9 * * 1", "01-06 01-13"),
        ("0 9 * * 0", "01-05 01-12"),
        ("0 9 * * 7", "01-05 01-12"),
        ("0 9 * * 5-7", "01-03 01-04 01-05 01-10"),
        ("0 0 9 ? * L", "01-04 01-11"),
        ("0 0 9 ? * FRI-MON", "01-03 01-04 01-05 01-06 01-10"),
        ("0 0 9 ? * 2/2", "01-01 01-03 01-06"),
        ("0 0 9 ? * 7/2", "01-04 01-11"),
        ("0 0 9 ? * MON-MON", "01-06 01-13"),
        ("0 0 9 5-5 * ?", "01-05 02-05"),
        ("0 0 9 1 12/3 ?", "12-01"),
        ("0 0 9 31/2 * ?", "01-31 03-31"),
        ("0 0 9 1/10 * ?", "01-01 01-11 01-21 01-31 02-01"),
        ("0 0 9 1 NOV-FEB ?", "01-01 02-01 11-01 12-01"),
        ("0 0 9 L * ?", "01-31 02-28 03-31 04-30"),
        ("0 0 9 L-2 * ?", "01-29 02-26 03-29"),
        ("0 0 9 L-30 * ?", "01-01 03-01 05-01"),
        ("0 0 9 LW 5,8,9 ?", "05-30 08-29 09-30"),
        ("0 0 9 15W 2,6,7 ?", "02-14 06-16 07-15"),
        ("0 0 9 1W 2,6 ?", "02-03 06-02"),
        ("0 0 9 31W * ?", "01-31 03-31 05-30 07-31 08-29 10-31"),
        ("0 0 9 ? * 6L", "01-31 02-28 03-28"),
        ("0 0 9 ? * FRIL", "01-31 02-28 03-28"),
        ("0 9 * * 5L", "01-31 02-28 03-28"),
        ("0 0 9 ? * 6#3", "01-17 02-21"),
        ("0 0 9 ? * SUN#1", "01-05 02-02"),
        ("0 0 9 ? * MON#5", "03-31 06-30"),
        ("0 9 13 * 5", "01-03 01-10 01-13 01-17"),
        ("0 9 L * 0", "01-05 01-12 01-19 01-26 01-31"),
    ],
)
def test_days_are_those_that_the_expression_names(text, days):
    assert ticks(text, len(days.split())) == [f"2025-{day} 09:00:00" for day in days.split()]


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("* * * * * ?", "00:00:01 00:00:02"),
        ("0/20 * * * * ?", "00:00:20 00:00:40 00:01:00"),
        ("0 5/20 * * * ?", "00:05:00 00:25:00 00:45:00 01:05:00"),
        ("0 /20 * * * ?", "00:20:00 00:40:00"),
        ("0 59/5 * * * ?", "00:59:00 01:59:00"),
        ("0 0 23/2 * * ?", "23:00:00"),
        ("0 0 9-9 * * ?", "09:00:00"),
        ("0 0 22-2 * * ?", "01:00:00 02:00:00 22:00:00 23:00:00"),
        ("*/15 * * * *", "00:15:00 00:30:00"),
        ("@hourly", "01:00:00 02:00:00"),
    ],
)
def test_times_of_day_are_those_that_the_expression_names(text, times):
    assert ticks(text, len(times.split())) == [f"2025-01-01 {time}" for time in times.split()]


def test_years_bound_the_ticks():
    assert ticks("0 0 0 1 1 ? 2027,2029", 5) == ["2027-01-01 00:00:00", "2029-01-01 00:00:00"]
    assert ticks("0 0 0 1 1 ? 2099", 5) == ["2099-01-01 00:00:00"]
    assert ticks("0 0 0 1 1 ? 2020", 1) == []


def test_leap_day_is_found_and_an_impossible_day_is_not():
    assert ticks("0 0 0 29 2 ?", 1) == ["2028-02-29 00:00:00"]
    assert ticks("0 0 0 30 2 ?", 1) == []


def test_times_are_read_in_the_zone():
    assert ticks("0 19 * * *", 1, zone="Asia/Kolkata") == ["2025-01-01 13:30:00"]


def test_time_that_the_clocks_skip_still_fires_that_day():
    assert ticks("30 2 * * *", 3, "2025-03-08T00:00Z", "America/New_York") == [
        "2025-03-08 07:30:00",
        "2025-03-09 07:30:00",
        "2025-03-10 06:30:00",
    ]


def test_skipped_time_is_still_to_come_just_after_the_jump():
    assert ticks("10,30 2 * * *", 1, "2025-03-09T07:10Z", "America/New_York") == ["2025-03-09 07:30:00"]


def test_time_that_the_clocks_repeat_fires_once():
    first, second = "2025-11-02 05:30:00", "2025-11-03 06:30:00"
    assert ticks("30 1 * * *", 2, "2025-11-02T00:00Z", "America/New_York") == [first, second]
    assert ticks("30 1 * * *", 1, "2025-11-02T06:15Z", "America/New_York") == [second]


@pytest.mark.parametrize("day", ["2025-03-09", "2025-11-02"])
def test_hourly_ticks_carry_on_through_a_clock_change(day):
    expected = [f"{day} 0{hour}:30:00" for hour in range(4, 9)]
    assert ticks("30 * * * *", 5, f"{day}T04:00Z", "America/New_York") == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "daily",
        "* * * *",
        "* * * * * * * *",
        "60 * * * *",
        "0 0 24 * * ?",
        "0 0 0 32 * ?",
        "0 0 0 0 * ?",
        "0 0 0 1 13 ?",
        "0 0 0 ? * 0",
        "0 0 0 ? * 8",
        "0 0 0 1 * MON",
        "0 0 0 ? * 2#6",
        "0 0 0 L-31 * ?",
        "0 0 0 32W * ?",
        "*/0 * * * *",
        "R * * * *",
        "0 9 LW * 1",
        "1,,2 * * * *",
        "L * * * *",
        "0 0 0 ? * #",
        "0 0 0 W * ?",
    ],
)
def test_wrong_expression_is_refused_with_the_forms_that_work(text):
    with pytest.raises(Invalid, match="Write Quartz cron"):
        Cron.parse(text, "UTC")


@pytest.mark.parametrize("zone", ["Mars/Olympus", "", "Asia", "../zone", "a\0b", "x" * 500])
def test_unknown_zone_is_refused(zone):
    with pytest.raises(Invalid, match="Asia/Kolkata"):
        Cron.parse("* * * * *", zone)
