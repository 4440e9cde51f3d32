"""Queries with joins, groups and measures."""

import pytest

from cubemill.cli import main
from tests.access.callers import holding, new_token
from tests.harness import TOKEN, schema
from tests.queries.test_queries import ask, every_page

SCHOOLS = "school_id,district,since\n01,Agra,\n01,Banda,2025-04-01\n02,Agra,\n03,,\n"
ATTENDANCE = """school_id,date,present
01,2025-03-31,1
01,2025-04-01,2
02,2025-04-02,4
02,2025-04-03,8
03,2025-04-02,16
99,2025-04-02,32
"""


@pytest.fixture(scope="module")
def school(service):
    record = schema(school_id="string", district="string", since="date")
    name = service.register(record, "dimension", key="school_id", history={"from": "since"})
    service.load(name, SCHOOLS, "dimension")
    return name


@pytest.fixture(scope="module")
def event(service, school):
    record = schema(school_id="string", date="date", present="integer")
    name = service.register(record, projects=["north"], expect={"from": school, "until": "2025-04-03"})
    service.load(name, ATTENDANCE)
    return name


def values(rows):
    return [tuple(row.values()) for row in rows]


@pytest.mark.parametrize("where", ["present > 1 or district = 'Agra'", {"present": {"<": 30}}])
def test_a_summary_has_the_figures_of_the_same_dataset(service, school, event, where):
    definition = {
        "join": [{"dimension": school, "using": "school_id", "unmatched": "keep"}],
        "where": where,
        "year_starts": 4,
        "group_by": [{"year": "date"}, "district"],
        "measures": {"total": {"sum": "present"}, "typical": {"median": "present"}, "twice": {"formula": "2 * total"}},
    }
    rows = every_page(service, event, **definition, limit=1)
    dataset = service.derive(event, **definition)
    assert rows == ask(service, dataset, sort=[{"column": "year"}, {"column": "district"}])["rows"]
    assert values(rows)[:3] == [
        ("2024-04-01", "Agra", 1, 1, 2),
        ("2025-04-01", "Agra", 12, 6, 24),
        ("2025-04-01", "Banda", 2, 2, 4),
    ]


def test_a_filter_may_name_what_is_not_grouped_by(service, school, event):
    where = [{"column": "district", "value": "Agra"}, f"_file_id > 0 and {school}.district is not null"]
    query = {"join": [{"dimension": school}], "where": where, "measures": {"total": {"sum": "present"}}}
    assert ask(service, event, **query)["rows"] == [{"total": 13}]


def test_a_join_alone_adds_columns_to_each_row(service, school, event):
    rows = every_page(service, event, join=[{"dimension": school}], columns=["present", "district"], limit=2)
    assert values(rows) == [(1, "Agra"), (2, "Banda"), (4, "Agra"), (8, "Agra"), (16, None)]
    [last] = ask(
        service, event, join=[{"dimension": school}], sort=[{"column": "district", "direction": "desc"}], limit=1
    )["rows"]
    assert tuple(last.values()) == ("01", "2025-04-01", 2, "Banda", "2025-04-01")


def test_coverage_is_summed_up_like_any_rows(service, event):
    measures = {"due": {"count": "*"}, "sent": {"count": "*", "where": {"reported": True}}}
    rows = ask(service, f"{event}_coverage", group_by=["district"], measures=measures)["rows"]
    assert values(rows) == [("Agra", 5, 3), ("Banda", 3, 1), (None, 4, 1)]


def test_a_url_and_the_command_line_take_short_forms(service, school, event, capsys):
    given = {
        "join": f"{school}:school_id",
        "group_by": "district,quarter(date),big=least(present,4) > 3",
        "measures": "count(*),total=sum(present),top=percentile(present,1),mean=round(total/count,1)",
        "where": "district = 'Agra'",
        "sort": "total:desc",
        "year_starts": "2",
        "format": "csv",
    }
    lines = [
        "district,quarter,big,count,total,top,mean",
        "Agra,2025-02-01,true,2,12,8,6.0",
        "Agra,2025-02-01,false,1,1,1,1.0",
    ]
    assert service.http.get(f"/query/{event}", params=given).text.splitlines() == lines
    options = [f"--{key.replace('_', '-')}={value}" for key, value in given.items()]
    assert main(["query", event, *options, "--url", service.url, "--token", TOKEN]) == 0
    assert capsys.readouterr().out.splitlines() == lines


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"group_by": ["district"]}, "there is no column 'district'"),
        ({"measures": {"total": {"sum": "school_id"}}}, "school_id"),
        (
            {"group_by": ["date"], "sort": [{"column": "present"}]},
            "The summary has no column 'present'; it has date, rows",
        ),
        ({"group_by": ["date"], "replaced": True}, "counts each row once"),
        ({"group_by": [1]}, "group_by"),
        ({"join": [{"dimension": "nothing"}]}, "no such dimension"),
    ],
)
def test_a_mistake_is_explained(service, event, query, message):
    assert message in str(ask(service, event, 400, **query)["message"])


def test_a_join_cannot_reach_a_hidden_dimension(service, school, event):
    with holding(service, new_token(service, "reader", projects=["north"])["token"]) as reader:
        hidden, absent = (ask(reader, event, 400, join=[{"dimension": name}])["message"] for name in (school, "absent"))
    assert hidden.replace(school, "absent") == absent
