"""`import-cqube` on a running service."""

import os
import shutil

import pytest

from tests.commands import ROOT, follow
from tests.cqube.oracle import assert_views_equal, expected_tables

STATE = """
    SELECT (SELECT id FROM cubemill.edition), (SELECT count(*) FROM ingestion.file_tracker),
        (SELECT count(*) FROM cubemill.runs)"""
COLUMNS = """
    SELECT column_name, data_type FROM information_schema.columns
    WHERE table_schema = $1 AND table_name = $2 ORDER BY ordinal_position"""
FIGURES = [(name, "double precision") for name in ("sum", "count", "avg")]


def test_a_tree_gives_cqubes_tables_and_a_second_run_changes_nothing(start_service, cubemill, tree):
    service = start_service()
    assert cubemill(service, "import-cqube", tree).code == 0

    tables = expected_tables(tree)
    assert len(tables) == 17
    assert_views_equal(service, tables)
    weeks = service.sql(
        "SELECT year, week, sum FROM datasets.meals_meals_served_weekly_district WHERE district_id = '01'"
    )
    assert sorted(weeks) == [(2024, 53, 40), (2025, 1, 69), (2025, 2, 42)]
    assert service.sql("SELECT sum(sum) FROM datasets.reading_retest_district_id") == [(145.5,)]
    periods = [("week", "integer"), ("year", "integer"), ("grade_name", "text")]
    assert service.sql(COLUMNS, "datasets", "meals_meals_served_weekly_grade") == [*periods, *FIGURES]
    assert service.sql(COLUMNS, "dimensions", "district")[2:] == [
        ("blocks", "integer"),
        ("latitude", "double precision"),
    ]

    before = service.sql(STATE)
    assert cubemill(service, "import-cqube", tree).code == 0
    assert service.sql(STATE) == before

    # cQube's clients go on as they did: one name, two programmes.
    form = {"path": "/api/ingestion/new_programs", "program_name": "library"}
    service.upload("category", 'district_id,topic,books\n02,"Words, then sentences",5\n', **form)
    record = {"date": "04/02/25", "district_id": "02", "grade_name": "Grade 2", "meals_served": 3}
    body = {"event_name": "served", "program_name": "school-meals", "event": [record]}
    service.call("POST", "/api/ingestion/event", body)
    for namespace in ("library", "meals"):
        service.call("POST", "/ingestion/pipeline", {"pipeline_name": namespace})
    assert service.sql("SELECT sum(sum) FROM datasets.library_books_topic") == [(220,)]
    assert service.sql("SELECT sum(count) FROM datasets.reading_score_topic") == [(3,)]
    assert service.sql("SELECT sum FROM datasets.meals_meals_served_monthly_grade WHERE month = 2") == [(50,)]


def test_mistakes_are_named_and_their_corrections_load_once(start_service, cubemill, tree):
    service = start_service()
    served = tree / "programs/school-meals/served-event.data.csv"
    grammar = tree / "programs/reading/retest-event.grammar.csv"
    right = {file: file.read_text() for file in (served, grammar)}
    served.write_text(right[served].replace(",55", ",5five") + "09/01/25,09,Grade 1,7\n10/01/25,01,,8\n")
    grammar.write_text(right[grammar].replace("metric", "figure"))
    with (tree / "dimensions/grade-dimension.data.csv").open("a") as grades:
        grades.write("2,Grade 2\n")

    first = cubemill(service, "import-cqube", tree)
    assert first.code == 3
    assert "row 6, meals_served: 5five" in first.out
    assert "retest-event.grammar.csv: Line 5 takes" in first.out
    assert "grade-dimension.data.csv: 1 row overridden" in first.out
    assert "No dimension has district_id 09, grade_name (blank)" in first.out
    grammar.write_text(right[grammar])
    assert_views_equal(service, expected_tables(tree))

    service.call("POST", "/spec/schedule", {"processor_group_name": "reading", "scheduled_at": "0 0 3 * * ?"})
    served.write_text(right[served])
    second = cubemill(service, "import-cqube", tree)
    assert "served-event.data.csv: It has changed since it was loaded" in second.out
    assert service.sql("SELECT count(*) FROM events.school_meals_served") == [(7,)]
    pipelines = {each["pipeline_name"]: each["loads"] for each in service.call("GET", "/spec/pipeline")["pipelines"]}
    assert pipelines["reading"] == ["reading_category", "reading_retest"]
    assert "reading" in [each["pipeline_name"] for each in service.call("GET", "/spec/schedule")["schedules"]]

    cubemill(service, "import-cqube", tree, "--replace")
    assert_views_equal(service, expected_tables(tree))

    # A dimension's file is changed, and then changed back.
    districts = tree / "dimensions/district-dimension.data.csv"
    for old, new in (("Hill", "Upland"), ("Upland", "Hill")):
        districts.write_text(districts.read_text().replace(old, new))
        cubemill(service, "import-cqube", tree)
        assert service.sql("SELECT district_name FROM dimensions.district WHERE district_id = '01'") == [(new,)]


def test_the_written_specs_apply_and_a_spec_that_differs_is_not_overwritten(start_service, cubemill, tree, tmp_path):
    service = start_service()
    for name in ("library", "school-meals"):
        for file in (tree / "programs" / name).iterdir():
            file.unlink()
    # Columns that are named unlike their dimensions' own, one of which is an integer.
    (tree / "dimensions/grade-dimension.grammar.csv").write_text("PK,Index\ninteger,string\ngrade_id,grade_name\n")
    (tree / "programs/library/loans-event.grammar.csv").write_text(
        ",district,grade,\n,district_id,grade_id,\ndate,string,string,\nday,place,class,Books lent\n"
        "timeDimension,dimension,dimension,metric\n"
    )
    (tree / "programs/library/loans-event.data.csv").write_text("date,place,class,Books lent\n02/03/25,01,2,9\n")

    assert cubemill(service, "import-cqube", tree, "--output", tmp_path / "specs").code == 0
    assert service.call("GET", "/spec/event")["specs"] == []
    assert cubemill(service, "apply", tmp_path / "specs").code == 0
    assert "which no export wrote" in cubemill(service, "export", tmp_path / "specs", "--overwrite").err
    retest = service.call("GET", "/spec/event/reading_retest")
    service.call("PUT", "/spec/event/reading_retest", {"schema": retest["schema"], "rules": [{"check": "score < 101"}]})

    result = cubemill(service, "import-cqube", tree, "--json")
    assert (result.code, result.json["changed"]) == (3, [])
    assert "another definition of reading_retest" in result.json["left_out"][0]["message"]
    assert service.call("GET", "/spec/event/reading_retest")["rules"]
    assert service.sql("SELECT month, place, sum FROM datasets.library_books_lent_monthly_district") == [(3, "01", 9)]
    assert service.sql("SELECT year, class, sum FROM datasets.library_books_lent_yearly_grade") == [(2025, "2", 9)]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_manual_works_as_written(tmp_path):
    printed = follow((ROOT / "docs/moving-from-cqube.md").read_text(), tmp_path)
    assert "Successfully updated the schedule" in printed[-1]


@pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="set LONG_TESTS=1")
def test_all_views_of_cqubes_own_tree_equal_figures_from_its_csv_files(shared, start_service, cubemill):
    service = start_service()
    tree = shared / "cqube/v5"
    result = cubemill(service, "import-cqube", tree, "--json")

    tables = expected_tables(tree)
    assert len(tables) == 486
    assert_views_equal(service, tables)
    assert len(service.call("GET", "/spec/dataset")["specs"]) == 486 + 32
    assert result.code == 3
    assert {remark["file"] for remark in result.json["left_out"]} == {
        "dimensions/performancecategorypgi-dimension.data.csv",
        "dimensions/performancecategorypgi-grammar.data.csv",
        "programs/pgi/performancecategory-event.data.csv",
        "programs/pgi/performancecategory-grammar.data.csv",
        "programs/nishtha/localbody-event.data.csv",  # one figure is '4
    }
    [(minutes,)] = service.sql("SELECT sum FROM datasets.diksha_avg_play_time_in_mins_on_app_and_portal_state")
    assert minutes == 40.93
