"""A state's reports by example: schools that move, rows with no match, and definitions that are refused."""

import re
from datetime import date
from decimal import Decimal

import pytest

from tests.access.callers import holding, new_token
from tests.harness import schema, unique

PLACE = {"school": "string", "district": "string"}
DATED = schema(**PLACE, valid_from="date", valid_to="date")
HISTORY = {"from": "valid_from", "to": "valid_to"}
MARKS = schema(date="date", school="string", present="integer")
THREE_MONTHS = "date,school,present\n2025-01-10,a,1\n2025-02-10,a,20\n2025-03-10,a,300\n2025-03-10,b,4000\n"
PRESENT = {"present": {"sum": "present"}}


def by_district(service, source, schools, **options):
    join = [{"dimension": schools, "using": "school"}]
    return service.derive(source, join=join, group_by=["district"], measures=PRESENT, **options)


def unmatched(service, dataset, **parameters):
    return service.call("GET", f"/spec/dataset/{dataset}/unmatched", **parameters)


def test_history_added_to_a_dimension_leaves_the_past_where_it_was(service):
    schools = service.register(schema(**PLACE), "dimension", key=["school"])
    marks = service.register(MARKS)
    totals = by_district(service, marks, schools)
    service.load(schools, "school,district\na,north\nb,north\n", "dimension")
    service.load(marks, THREE_MONTHS)
    service.call("PUT", f"/spec/dimension/{schools}", {"schema": DATED, "history": HISTORY})
    assert service.rows(totals, "district, present") == [("north", 4321)]

    values = {"valid_from": "2025-03-01"}
    moved = service.load(schools, "school,district\na,south\nb,north\n", "dimension", values=values)
    assert service.rows(totals, "district, present") == [("north", 4021), ("south", 300)]
    assert (moved["new_row_count"], moved["restated_row_count"]) == (2, 1)

    late = service.load(schools, "school,district,valid_from,valid_to\na,east,2025-01-10,2025-02-10\n", "dimension")
    assert service.rows(totals, "district, present") == [("east", 1), ("north", 4000), ("south", 300)]
    assert unmatched(service, totals)["rows"] == 1
    service.call("DELETE", f"/ingestion/files/{late['pid']}")
    assert service.rows(totals, "district, present") == [("north", 4021), ("south", 300)]
    assert service.call("GET", f"/spec/dimension/{schools}")["history"] == HISTORY


def test_a_register_with_no_dates_asks_before_it_changes_the_past(service):
    schools = service.register(DATED, "dimension", key=["school"], history=HISTORY)
    marks = service.register(MARKS)
    totals = by_district(service, marks, schools)
    service.load(marks, THREE_MONTHS)
    service.load(schools, "school,district\na,north\nb,north\n", "dimension")
    moving = "school,district\na,south\n"
    assert service.upload(schools, moving, "dimension", path="/ingestion/validate")["error_code"] == "restates_history"
    asked = service.load(schools, moving, "dimension")
    assert service.rows(totals, "district, present") == [("north", 4321)]
    service.call("POST", f"/ingestion/files/{asked['pid']}/reingest", asked["choices"][0]["options"])
    service.run(schools)
    assert service.rows(totals, "district, present") == [("north", 4000), ("south", 321)]


def test_a_row_that_ends_before_it_begins_is_rejected(service):
    schools = service.register(DATED, "dimension", key=["school"], history=HISTORY)
    rows = "school,district,valid_from,valid_to\na,north,2025-03-01,2024-03-01\nb,north,,2024-03-01\n"
    (error,) = service.errors(service.load(schools, rows, "dimension")["pid"])
    assert (error["row"], error["message"]) == (2, "must not be before valid_from")


def test_a_dimension_without_history_says_how_many_rows_it_moves_and_its_dry_run_does_beforehand(service):
    schools = service.register(schema(**PLACE, head="string"), "dimension", key=["school"], projects=["places"])
    marks = service.register(MARKS)
    totals, _ = by_district(service, marks, schools), by_district(service, marks, schools)
    service.load(marks, THREE_MONTHS)
    first = service.load(schools, "school,district,head\na,north,Rao\nb,north,Das\n", "dimension")
    assert first["restated_row_count"] == 0

    moving = "school,district,head\na,south,Rao\nb,north,Sen\n"
    assert service.upload(schools, moving, "dimension", path="/ingestion/validate")["restated_row_count"] == 3
    assert service.rows(totals, "district, present") == [("north", 4321)]
    with holding(service, new_token(service, "editor", projects=["places"])["token"]) as outsider:
        assert outsider.upload(schools, moving, "dimension", path="/ingestion/validate")["restated_row_count"] is None
        entry = service.load(schools, moving, "dimension")
        assert entry["restated_row_count"] == 3
        assert outsider.entry(entry["pid"])["restated_row_count"] is None


def test_unmatched_rows_are_listed_until_their_dimension_is_corrected(service):
    schools = service.register(schema(**PLACE), "dimension")
    marks = service.register(MARKS)
    totals = by_district(service, marks, schools)
    overall = service.derive(totals, measures=PRESENT, shared=True, projects=["public"])
    service.load(schools, "school,district\nb,north\nb,south\n", "dimension")
    entry = service.load(marks, THREE_MONTHS)
    keys = [
        {"dimension": schools, "key": {"school": "a"}, "rows": 3, "reason": "unmatched"},
        {"dimension": schools, "key": {"school": "b"}, "rows": 1, "reason": "ambiguous"},
    ]
    assert unmatched(service, overall) == {"rows": 4, "keys": keys, "page": 1, "size": 100, "next_page": None}
    assert unmatched(service, totals, size=1, page=2)["keys"] == keys[1:]
    assert unmatched(service, totals, size=10_000, page=2**31)["keys"] == []
    assert f'cubemill_unmatched_rows{{dataset="{overall}"}} 4.0' in service.http.get("/metrics").text
    with holding(service, new_token(service, "reader", projects=["public"])["token"]) as outsider:
        unmatched(outsider, overall, status=403)
        assert "cubemill_unmatched_rows{" not in outsider.http.get("/metrics").text

    service.load(schools, "school,district\na,north\n", "dimension")
    assert unmatched(service, overall)["keys"] == keys[1:]
    assert service.entry(entry["pid"])["unmatched_row_count"] == 4
    service.sql("UPDATE cubemill.unmatched_keys SET rows = 9 WHERE key = $1", '{"school": "b"}')
    assert service.call("POST", f"/spec/dataset/{totals}/verify")["difference_count"] == 1


def test_a_ready_made_dataset_leaves_nothing_out(service):
    reply = unmatched(service, service.register(MARKS, "dataset"))
    assert (reply["rows"], reply["keys"]) == (0, [])


def test_a_files_row_counts_once_however_many_datasets_miss_its_match(service):
    schools = service.register(schema(**PLACE), "dimension", key=["school"])
    terms = service.register(schema(date="date", term="string"), "dimension", key=["date"])
    marks = service.register(MARKS, key=["date", "school"])
    by_district(service, marks, schools)
    service.derive(marks, join=[{"dimension": terms, "using": "date"}], group_by=["term"], measures=PRESENT)
    service.load(schools, "school,district\na,north\n", "dimension")
    service.load(terms, "date,term\n2025-01-10,first\n2025-03-10,second\n", "dimension")
    assert service.load(marks, THREE_MONTHS)["unmatched_row_count"] == 2
    assert service.load(marks, THREE_MONTHS + "2025-04-10,c,1\n")["unmatched_row_count"] == 3


def test_a_large_file_counts_its_unmatched_rows_also_when_it_is_sent_again(service):
    schools = service.register(schema(**PLACE), "dimension", key=["school"])
    marks = service.register(schema(id="integer", school="string", present="integer"), key=["id"])
    by_district(service, marks, schools)
    service.load(schools, "school,district\n0,north\n1,north\n", "dimension")
    rows = "id,school,present\n" + "".join(f"{number},{number % 3},1\n" for number in range(30_000))
    assert service.load(marks, rows)["unmatched_row_count"] == 10_000
    assert service.load(marks, rows + "30000,2,1\n")["unmatched_row_count"] == 10_001


def test_a_source_has_search_indexes_only_while_a_dataset_needs_them(service):
    def indexed():
        query = "SELECT indexdef FROM pg_indexes WHERE indexname LIKE 'search %' AND tablename = $1"
        return {re.search(r"brin \((\w+ \w+)", text)[1] for (text,) in service.sql(query, marks)}

    schools = service.register(schema(school="integer", district="string"), "dimension")
    marks = service.register(schema(date="date", school="integer", present="integer"))
    join = [{"dimension": schools, "using": "school"}]
    dataset = service.derive(marks, join=join, group_by=["district"], measures={"most": {"max": "present"}})
    assert indexed() == {"school int8_bloom_ops", "date date_minmax_multi_ops"}
    service.call("PUT", f"/spec/event/{marks}", {"schema": schema(date="string", school="number", present="integer")})
    assert indexed() == {"school numeric_bloom_ops"}
    service.call("DELETE", f"/spec/dataset/{dataset}")
    assert indexed() == set()
    document = {"dataset_name": dataset, "from": marks, "join": join, "measures": {"rows": {"count": "*"}}}
    service.call("POST", "/apply", {"files": {"dataset.yaml": document}})
    assert indexed() == {"school numeric_bloom_ops"}


def test_a_percentile_keeps_every_digit(service):
    scores = service.register(schema(score="number"))
    dataset = service.derive(scores, measures={"middle": {"median": "score"}, "high": {"percentile": ["score", 0.9]}})
    service.load(scores, "score\n10000000000000000000.1\n10000000000000000000.2\n")
    assert service.rows(dataset, "middle, high") == [
        (Decimal("10000000000000000000.15"), Decimal("10000000000000000000.19"))
    ]
    assert service.call("POST", f"/spec/dataset/{dataset}/verify")["ok"]


def test_a_value_that_cannot_be_worked_out_is_null_and_blocks_no_file(service):
    event = service.register(schema(code="string", month="integer"))
    groups = [{"name": "first", "value": "make_date(2025, month, 31)"}]
    dataset = service.derive(event, group_by=groups, measures={"total": {"sum": "cast(code as integer) / month"}})
    assert service.load(event, "code,month\n6,3\nsix,3\n4,2\n1,0\n")["file_status"] == "Archived"
    assert service.rows(dataset, "first, total") == [(date(2025, 3, 31), 2), (None, 2)]


@pytest.fixture(scope="module")
def names(service):
    return {
        "marks": service.register(MARKS),
        "meals": service.register(schema(date="date", paid="date", school="string", present="integer")),
        "plain": service.register(schema(**PLACE), "dimension"),
        "dated": service.register(DATED, "dimension", key=["school"], history=HISTORY),
    }


@pytest.mark.parametrize(
    ("sources", "definition", "cause"),
    [
        (["marks"], {"where": "date < current_date"}, "must not depend on the day"),
        (["marks"], {"group_by": ["present + 1"]}, "needs a name"),
        (["marks"], {"measures": {"n": {"percentile": ["present", 90]}}}, "fraction from 0 to 1"),
        (["marks"], {"measures": {"n": {"median": "school"}}}, "median of 'school', which is text"),
        (["marks"], {"measures": {"n": {"formula": "present + 1"}}}, "groups and the other measures"),
        (["marks"], {"measures": {"a": {"formula": "b"}, "b": {"formula": "a"}}}, "from each other"),
        (["marks"], {"measures": {"n": {"sum": "other.present"}}}, "no column 'other.present'"),
        (["marks"], {"join": {"dimension": "plain"}, "measures": {"n": {"sum": "{plain}.school"}}}, "which is text"),
        (["marks"], {"join": {"dimension": "plain", "as_of": "date"}}, "has no history"),
        (["marks"], {"join": {"dimension": "dated", "as_of": "school"}}, "needs a date or a time"),
        (["meals"], {"join": {"dimension": "dated"}}, "several dates (date, paid)"),
        (["marks", "marks"], {}, "each once"),
        (["marks", "meals"], {}, "must say which source"),
        (["marks", "meals"], {"group_by": ["paid"]}, "applies to every source alike"),
        (["marks", "meals"], {"measures": {"n": {"sum": "{marks}.present + {meals}.present"}}}, "never paired"),
    ],
)
def test_a_report_that_cannot_be_kept_right_is_refused_with_its_cause(service, names, sources, definition, cause):
    document = {"dataset_name": unique(), "from": [names[each] for each in sources], "measures": PRESENT} | definition
    if "join" in definition:
        document["join"] = [
            definition["join"] | {"dimension": names[definition["join"]["dimension"]], "using": "school"}
        ]
    total = document["measures"].get("n", {}).get("sum")
    if total:
        document["measures"] = {"n": {"sum": total.format(**names)}}
    assert cause in service.call("POST", "/spec/dataset", document, status=400)["message"]


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("event", {"key": ["school"], "history": HISTORY}, "for a dimension"),
        ("dimension", {"history": HISTORY}, "needs a key"),
        ("dimension", {"key": ["school"], "history": {"from": "district"}}, "format date"),
        ("dimension", {"key": ["school", "valid_from"], "history": HISTORY}, "out of the key"),
        ("dimension", {"key": ["school"], "history": HISTORY | {"to": "valid_from"}}, "different fields"),
    ],
)
def test_a_bad_history_is_refused_with_its_cause(service, kind, options, cause):
    document = {f"{kind}_name": unique(), "schema": DATED, **options}
    assert cause in service.call("POST", f"/spec/{kind}", document, status=400)["message"]


def test_a_prefix_reaches_a_dimensions_column_that_the_source_hides(service):
    schools = service.register(schema(school="string", present="integer"), "dimension", key=["school"])
    marks = service.register(MARKS)
    groups = [{"name": "size", "value": f"{schools}.present"}]
    measures = PRESENT | {"gap": {"sum": f"{schools}.present - present"}}
    totals = service.derive(marks, join=[{"dimension": schools, "using": "school"}], group_by=groups, measures=measures)
    service.load(schools, "school,present\na,500\nb,4000\n", "dimension")
    service.load(marks, THREE_MONTHS)
    service.load(schools, "school,present\na,400\n", "dimension")
    assert service.rows(totals, "size, present, gap") == [(400, 321, 879), (4000, 4000, 0)]
    query = {"name": marks, "join": [{"dimension": schools}], "where": f"{schools}.present < 1000", "measures": PRESENT}
    assert service.call("POST", "/query", query)["rows"] == [{"present": 321}]

    renamed = {"schema": schema(school="string", seats="integer"), "renamed": {"present": "seats"}}
    service.call("PUT", f"/spec/dimension/{schools}", renamed)
    assert service.rows(totals, "size, present, gap") == [(400, 321, 879), (4000, 4000, 0)]


def test_periods_are_rolled_up_only_into_periods_that_hold_them_whole(service):
    marks = service.register(MARKS)
    service.load(marks, THREE_MONTHS)
    financial = service.derive(marks, year_starts=4, group_by=[{"year": "date"}, {"quarter": "date"}], measures=PRESENT)
    calendar = service.derive(financial, group_by=[{"year": "quarter"}], measures=PRESENT)
    assert service.rows(calendar, "year, present") == [(date(2025, 1, 1), 4321)]

    for year_starts, group in [(1, {"year": "year"}), (4, {"quarter": "year"}), (2, {"year": "quarter"})]:
        document = {"dataset_name": unique(), "from": financial, "year_starts": year_starts, "group_by": [group]}
        refusal = service.call("POST", "/spec/dataset", document | {"measures": PRESENT}, status=400)
        assert "cannot be divided" in refusal["message"]


def test_a_join_on_a_prefixed_column_follows_its_rename(service):
    schools = service.register(schema(**PLACE), "dimension", key=["school"])
    districts = service.register(schema(district="string", zone="string"), "dimension", key=["district"])
    marks = service.register(MARKS)
    onward = {"dimension": districts, "using": {f"{schools}.district": "district"}}
    join = [{"dimension": schools, "using": "school"}, onward]
    totals = service.derive(marks, join=join, group_by=["zone"], measures=PRESENT)
    service.load(schools, "school,district\na,north\n", "dimension")
    service.load(districts, "district,zone\nnorth,hills\n", "dimension")
    service.load(marks, THREE_MONTHS)

    renamed = {"schema": schema(school="string", area="string"), "renamed": {"district": "area"}}
    service.call("PUT", f"/spec/dimension/{schools}", renamed)
    assert service.rows(totals, "zone, present") == [("hills", 321)]
