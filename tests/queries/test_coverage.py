"""An event's `expect`: the coverage view, as SQL reads it and as specs change."""

from datetime import date

import pytest

from cubemill.cli import main
from tests.access.callers import holding, new_token
from tests.harness import TOKEN, schema, unique
from tests.queries.test_queries import every_page

SCHOOL = schema(school_id="string", district="string")
REPORT = schema(school_id="string", date="date", present="integer")
SCHOOLS = "school_id,district\n01,Agra\n02,Agra\n03,Banda\n"
# Tuesday 1 July to Monday 7 July
REPORTS = (
    "school_id,date,present\n01,2025-07-01,1\n01,2025-07-01,2\n02,2025-07-02,3\n99,2025-07-02,4\n03,2025-07-07,5\n"
)


def expecting(service, key=("school_id",), **expect):
    """A loaded dimension of schools, and an event that expects their reports."""
    school = service.register(SCHOOL, "dimension", key=key)
    service.load(school, SCHOOLS, "dimension")
    event = service.register(REPORT, expect={"from": school, "using": "school_id", "until": "2025-07-07", **expect})
    service.load(event, REPORTS)
    return school, event


def coverage(service, event):
    """For each period, the schools that reported and how many are expected."""
    rows = service.sql(
        f"""SELECT period::text, coalesce(string_agg(school_id, ' ' ORDER BY school_id) FILTER (WHERE reported), ''),
                   count(*)
            FROM ingestion.{event}_coverage GROUP BY 1"""
    )
    return {period: (reported, expected) for period, reported, expected in rows}


def revise(service, kind, name, record, status=200, **document):
    return service.call("PUT", f"/spec/{kind}/{name}", {"schema": record, **document}, status=status)


def test_each_working_day_has_a_row_for_each_school(service):
    holidays = service.register(schema(day="date", name="string"), "dimension")
    service.load(holidays, "day,name\n2025-07-03,Fair\n", "dimension")
    _, event = expecting(service, weekdays=[1, 2, 3, 4, 5], **{"except": holidays})
    assert coverage(service, event) == {
        "2025-07-01": ("01", 3),
        "2025-07-02": ("02", 3),
        "2025-07-04": ("", 3),
        "2025-07-07": ("03", 3),
    }
    assert service.sql(f"SELECT * FROM ingestion.{event}_coverage ORDER BY 1, 2 LIMIT 1") == [
        (date(2025, 7, 1), "01", "Agra", True)
    ]
    refusal = service.call("DELETE", f"/spec/dimension/{holidays}", drop_data=True, status=409)
    assert "while the expect of" in refusal["message"]


def test_longer_periods_are_named_by_their_first_date(service):
    school, event = expecting(service)
    everyone = ("01 02 03", 3)
    for options, periods in [
        ({"every": "week"}, {"2025-06-30": ("01 02", 3), "2025-07-07": ("03", 3)}),
        ({"every": "month", "since": "2025-06-15"}, {"2025-06-01": ("", 3), "2025-07-01": everyone}),
        ({"every": "quarter", "year_starts": 2}, {"2025-05-01": everyone}),
        ({"every": "year", "year_starts": 8}, {"2024-08-01": everyone}),
    ]:
        revise(service, "event", event, REPORT, expect={"from": school, "until": "2025-07-07", **options})
        assert coverage(service, event) == periods


def test_a_school_counts_once_in_a_dimension_with_no_key_and_undo_shows_at_once(service):
    school, event = expecting(service, key=(), since="2025-07-07")
    service.load(school, "school_id,district\n03,Agra\n", "dimension")
    assert service.rows(f"{event}_coverage", "school_id, district") == [("01", "Agra"), ("02", "Agra"), ("03", "Agra")]
    pid = service.load(event, "school_id,date,present\n01,2025-07-07,9\n")["pid"]
    assert coverage(service, event) == {"2025-07-07": ("01 03", 3)}
    service.call("DELETE", f"/ingestion/files/{pid}")
    assert coverage(service, event) == {"2025-07-07": ("03", 3)}


def test_the_view_follows_its_specs_and_keeps_what_users_built_on_it(service):
    school, event = expecting(service)
    before = coverage(service, event)
    mine = unique("public.mine")
    service.sql(f"CREATE VIEW {mine} AS SELECT district FROM ingestion.{event}_coverage WHERE reported")
    service.sql(f"GRANT SELECT ON ingestion.{event}_coverage TO pg_monitor")
    revise(service, "dimension", school, schema(school_id="string", district="string", block="string"))
    revise(service, "event", event, schema(school_id="string", date="date", present="number", absent="integer"))
    assert coverage(service, event) == before
    assert service.sql(f"SELECT DISTINCT block FROM ingestion.{event}_coverage") == [(None,)]
    assert service.sql(f"SELECT count(*) FROM {mine}") == [(3,)]
    assert service.sql(f"SELECT has_table_privilege('pg_monitor', 'ingestion.{event}_coverage', 'SELECT')") == [(True,)]

    assert mine[7:] in service.call("DELETE", f"/spec/event/{event}", drop_data=True, status=409)["message"]
    service.sql(f"DROP VIEW {mine}")
    service.call("DELETE", f"/spec/event/{event}", drop_data=True)
    assert service.sql(f"SELECT to_regclass('ingestion.{event}_coverage')") == [(None,)]


def test_the_view_is_queried_like_a_dataset_by_those_who_may_see_its_dimension(service):
    _, event = expecting(service)
    rows = every_page(service, f"{event}_coverage", where="not reported", sort=[{"column": "district"}], limit=4)
    assert [tuple(row.values()) for row in rows] == service.sql(
        f"""SELECT period::text, school_id, district, reported FROM ingestion.{event}_coverage WHERE NOT reported
            ORDER BY district, period, school_id"""
    )
    assert len(rows) == 18
    revise(service, "event", event, REPORT, projects=["north"])
    with holding(service, new_token(service, "editor", projects=["north"])["token"]) as editor:
        editor.call("GET", f"/query/{event}_coverage", status=404)
        editor.call("GET", f"/spec/event/{event}/coverage", status=400)
        expect = service.call("GET", f"/spec/event/{event}")["expect"]
        editor.call("POST", "/spec/event", {"event_name": unique(), "schema": REPORT, "expect": expect}, status=400)


@pytest.mark.parametrize(
    ("every", "expected"),
    [
        ("day", {"2025-07-01": "01 Agra, 02 Agra", "2025-07-02": "01 Banda", "2025-07-03": "01 Banda, 03 Agra"}),
        ("month", {"2025-07-01": "01 Agra, 02 Agra, 03 Agra"}),
    ],
)
def test_with_history_each_school_is_expected_once_where_it_was_then(service, every, expected):
    record = schema(school_id="string", district="string", since="date", until="date")
    school = service.register(record, "dimension", key="school_id", history={"from": "since", "to": "until"})
    rows = "01,Agra,,\n01,Banda,2025-07-02,\n02,Agra,,2025-07-02\n03,Agra,2025-07-03,\n04,Agra,2025-08-01,\n"
    service.load(school, "school_id,district,since,until\n" + rows, "dimension")
    expect = {"from": school, "every": every, "since": "2025-07-01", "until": "2025-07-03"}
    event = service.register(REPORT, expect=expect)
    listed = f"""SELECT period::text, string_agg(school_id || ' ' || district, ', ' ORDER BY school_id)
                 FROM ingestion.{event}_coverage GROUP BY 1"""
    assert dict(service.sql(listed)) == expected


def test_the_command_line_lists_who_is_missing(service, capsys):
    _, event = expecting(service, weekdays=[1, 2, 3, 4, 5])

    def missing(*options):
        assert main(["missing", event, *options, "--url", service.url, "--token", TOKEN]) == 0
        return capsys.readouterr().out.splitlines()

    assert missing()[2:] == ["01         Agra", "02         Agra", "2 of 3 have not reported for 2025-07-07."]
    assert missing("--period", "2025-07-01", "--format", "csv") == ["school_id,district", "02,Agra", "03,Banda"]
    assert missing("--period", "2025-07-05") == ["No reports are due for 2025-07-05."]


@pytest.fixture(scope="module")
def school(service):
    return service.register(SCHOOL, "dimension", key="school_id")


@pytest.mark.parametrize(
    ("expect", "problem"),
    [
        ({"from": "nowhere"}, "needs a dimension called 'nowhere'"),
        ({"using": "school"}, "did you mean 'school_id'"),
        ({"date": "present"}, "must be a date or a time"),
        ({"since": "2025-07-02", "until": "2025-07-01"}, "until is before since"),
        ({"every": "fortnight"}, "every"),
        ({"weekdays": [0]}, "weekdays"),
        ({"by": "11"}, "by"),
        ({"evry": "day"}, "evry"),
    ],
)
def test_a_wrong_expect_is_refused(service, school, expect, problem):
    document = {"event_name": unique(), "schema": REPORT, "expect": {"from": school, **expect}}
    assert problem in str(service.call("POST", "/spec/event", document, status=400)["message"])
