"""The query behind a coverage view: a row for each period and each member of the dimension, and whether it reported.

A view takes no parameters, so the dates, numbers and zone of `expect`, which are all validated, are written into it.
"""

from cubemill.spec.columns import Type
from cubemill.spec.expectations import Expectation
from cubemill.store.db.sql import quote
from cubemill.transformer.datasets.history import DAYS, rows_with_days
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.expressions import PERIOD_LENGTHS


def coverage_query(expectation: Expectation) -> str:
    """Each period's reports are looked up by themselves, so that a filter on `period` reads only those."""
    using = [column.name for column in expectation.using]
    same_member = " AND ".join(f"reports.{name} = members.{name}" for name in map(quote, using))
    reported = ", ".join(
        f"{quote(ours.name)} AS {quote(name)}" for ours, name in zip(expectation.event_using, using, strict=True)
    )
    shown = ", ".join(quote("members", column.name) for column in expectation.dimension.columns)
    return f"""
        SELECT periods.period, {shown}, {quote("reports", using[0])} IS NOT NULL AS reported
        FROM ({periods_query(expectation)}) AS periods
        CROSS JOIN LATERAL ({_members_query(expectation)}) AS members
        LEFT JOIN LATERAL (
            SELECT DISTINCT {reported} FROM {table(expectation.event.table)} WHERE {_in_period(expectation)}
        ) AS reports ON {same_member}"""


def periods_query(expectation: Expectation) -> str:
    """Each `period` that has had a day on which reports are expected."""
    days = _days_query(expectation, f"(now() AT TIME ZONE {_zone(expectation)})::date")
    return f"SELECT DISTINCT {period_of(expectation, 'day')} AS period FROM ({days}) AS days"


def deadlines_query(expectation: Expectation, through: str) -> str:
    """Each `period` up to the one that holds the date `through`, with the `last_day` on which reports are expected."""
    days = _days_query(expectation, f"{_end_of(expectation, period_of(expectation, through))} - 1")
    return f"SELECT {period_of(expectation, 'day')} AS period, max(day) AS last_day FROM ({days}) AS days GROUP BY 1"


def period_of(expectation: Expectation, day: str) -> str:
    """The first date of the period that holds a date."""
    given = expectation.given
    if given.every == "day":
        return day
    months = given.year_starts - 1 if given.every in ("quarter", "year") else 0
    shift = f"interval '{months} months'"
    return f"(date_trunc('{given.every}', {day} - {shift}) + {shift})::date"


def _end_of(expectation: Expectation, period: str) -> str:
    """The first date after a period."""
    return f"({period} + interval '{PERIOD_LENGTHS[expectation.given.every]}')::date"


def _days_query(expectation: Expectation, last: str) -> str:
    """Each `day` on which reports are expected, up to the date `last`."""
    given = expectation.given
    first = f"date '{given.since}'" if given.since else _first_date_loaded(expectation)
    if given.until:
        last = f"least({last}, date '{given.until}')"
    conditions = [f"extract(isodow FROM day) IN ({', '.join(map(str, given.weekdays))})"]
    if expectation.holidays and expectation.holiday_date:
        holiday = quote("holidays", expectation.holiday_date.name)
        conditions.append(
            f"NOT EXISTS (SELECT FROM {table(expectation.holidays.table)} AS holidays WHERE {holiday} = calendar.day)"
        )
    return f"""
        SELECT day FROM (
            SELECT midnight::date AS day
            FROM generate_series(({first})::timestamp, ({last})::timestamp, interval '1 day') AS midnight
        ) AS calendar
        WHERE {" AND ".join(conditions)}"""


def _first_date_loaded(expectation: Expectation) -> str:
    first = f"(SELECT min({quote(expectation.date.name)}) FROM {table(expectation.event.table)})"
    if expectation.date.type is Type.TIMESTAMP:
        return f"({first} AT TIME ZONE {_zone(expectation)})::date"
    return first


def _members_query(expectation: Expectation) -> str:
    """The dimension's rows. With history, each member has the first of its rows that held in `periods.period`.

    If the dimension has no key, the latest file that holds a member gives its row, as in a join.
    """
    dimension = table(expectation.dimension.table)
    columns = ", ".join(quote("member", column.name) for column in expectation.dimension.columns)
    identity = ", ".join(quote("member", column.name) for column in expectation.identity)
    if expectation.dimension.history:
        rows, _ = rows_with_days(expectation.dimension).render()
        if expectation.given.every == "day":
            return f"SELECT {columns} FROM {rows} AS member WHERE {DAYS} @> periods.period"
        return f"""
            SELECT DISTINCT ON ({identity}) {columns} FROM {rows} AS member
            WHERE {DAYS} && daterange(periods.period, {_end_of(expectation, "periods.period")})
            ORDER BY {identity}, {DAYS}"""
    if expectation.dimension.definition.key:
        return f"SELECT {columns} FROM {dimension} AS member"
    return f"""
        SELECT DISTINCT ON ({identity}) {columns}
        FROM {dimension} AS member JOIN ingestion.file_tracker AS file ON file.pid = member._file_id
        WHERE ROW({identity}) IS NOT NULL
        ORDER BY {identity}, file.position DESC, {columns}"""


def _in_period(expectation: Expectation) -> str:
    """Whether a row of the event is in `periods.period`."""
    date = quote(expectation.date.name)
    start = "periods.period"
    end = _end_of(expectation, start)
    if expectation.date.type is Type.TIMESTAMP:
        start, end = (f"({day}::timestamp AT TIME ZONE {_zone(expectation)})" for day in (start, end))
    elif expectation.given.every == "day":
        return f"{date} = {start}"
    return f"{date} >= {start} AND {date} < {end}"


def _zone(expectation: Expectation) -> str:
    """The event's zone, or else the service's. Without the colon, Postgres would take CET for a fixed offset."""
    if expectation.event.timezone:
        return f"':{expectation.event.timezone}'"
    return "(SELECT ':' || timezone FROM cubemill.service_timezone)"
