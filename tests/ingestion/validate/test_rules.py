"""Rules and computed fields, on each way in."""

from decimal import Decimal

import pytest

from tests.harness import schema, unique

CODE = {"type": "string", "pattern": "^[0-9]{5}$"}
ATTENDANCE = schema(
    required=["school_id", "absent"],
    school_id=CODE,
    date={"type": "string", "format": "date"},
    enrolled="integer",
    present="integer",
    absent={"type": "integer", "maximum": 100},
)
COMPUTED = {"absent": "enrolled - present", "school_id": "lpad(school_id, 5, '0')"}
HEADER = "school_id,date,enrolled,present\n"
ROWS = [
    ("731", "2024-01-02", 30, 28),
    ("731", "2024-01-03", 30, 30000),
    ("731", "2962-01-04", 30, 29),
    ("999", "2024-01-02", 30, 29),
    ("00732", None, 250, 240),
    ("007312", "2024-01-02", 30, 29),
    ("731", "2024-01-05", 300, 1),
    ("731", "2024-01-06", 30, None),
]
CSV = HEADER + "".join(",".join(str(cell or "") for cell in row) + "\n" for row in ROWS)
ERRORS = [
    (1, "present, enrolled", "30000, 30", "rule", "must satisfy present <= enrolled"),
    (2, "date", "2962-01-04", "rule", "The date is in the future"),
    (3, "school_id", "00999", "rule", "No such school"),
    (5, "school_id", "007312", "rule", "has more than 5 characters, so lpad(school_id, 5, '0') would cut it"),
    (6, "absent", "299", "maximum", "must be <= 100 (computed as enrolled - present)"),
    (7, "absent", "", "required", "must have required property 'absent' (computed as enrolled - present)"),
]


@pytest.fixture(scope="module")
def school(service):
    name = service.register(schema(school_id="string"), "dimension", key="school_id")
    service.load(name, "school_id\n00731\n00732\n", "dimension")
    return name


@pytest.fixture
def attendance(service, school):
    rules = [
        {"check": "present <= enrolled"},
        {"check": "date <= current_date", "message": "The date is in the future"},
        {"references": school, "message": "No such school"},
        {"check": "enrolled < 200", "severity": "warn"},
    ]
    return service.register(ATTENDANCE, rules=rules, computed=COMPUTED)


def listed(errors, first_row):
    return [(e["row"] - first_row, e["column"], e["value"] or "", e["keyword"], e["message"]) for e in errors]


@pytest.mark.parametrize("way", ["csv", "json"])
def test_rows_that_break_a_rule_are_rejected_and_warnings_load(service, attendance, way):
    if way == "csv":
        pid, first_row = service.upload(attendance, CSV)["pid"], 2
    else:
        fields = HEADER.strip().split(",")
        records = [{field: cell for field, cell in zip(fields, row, strict=True) if cell} for row in ROWS]
        pid, first_row = service.send(attendance, records)["pid"], 1
    service.run(attendance)

    assert service.rows(attendance, "school_id, absent") == [("00731", 2), ("00732", 10)]
    assert listed(service.errors(pid), first_row) == ERRORS
    entry = service.entry(pid)
    assert (entry["error_data_count"], entry["warning_count"]) == (6, 1)
    assert any("must satisfy enrolled < 200" in note for note in entry["notes"])
    warnings = service.call("GET", f"/ingestion/files/{pid}/warnings")["warnings"]
    assert listed(warnings, first_row) == [(4, "enrolled", "250", "rule", "must satisfy enrolled < 200")]


def test_a_dry_run_groups_each_rule_by_itself(service, attendance):
    report = service.upload(attendance, CSV, path="/ingestion/validate")
    assert sorted(group["message"] for group in report["faults"]) == sorted(error[-1] for error in ERRORS)
    assert report["warning_count"] == 1
    assert report["rows"][0]["absent"] == 2


def test_a_corrected_row_is_computed_afresh_and_the_others_stay_rejected(service, attendance):
    pid = service.load(attendance, CSV)["pid"]
    download = service.http.get(f"/ingestion/files/{pid}/errors.csv").text
    entry = service.load(attendance, download.replace(",30000,", ",27,"))
    assert (entry["processed_data_count"], entry["error_data_count"]) == (1, 5)
    assert service.rows(attendance, "school_id, absent") == [("00731", 2), ("00731", 3), ("00732", 10)]


def test_a_batch_with_no_valid_row_is_rejected_as_usual(service, attendance):
    assert service.load(attendance, HEADER + "731,2024-01-02,x,1\n")["error_code"] == "no_valid_rows"
    assert service.send(attendance, [{"school_id": 731}, 5], status=400)["invalid_record_count"] == 2


def test_a_wrong_type_for_a_computed_field_is_reported_as_for_any_other(service, attendance):
    record = {"school_id": 731, "enrolled": 30, "present": 28}
    reply = service.call("POST", "/ingestion/event", {"event_name": attendance, "event": [record]}, status=400)
    assert [(error["keyword"], error["message"]) for error in reply["errors"]] == [("type", "must be string")]


def test_what_is_sent_for_a_field_that_is_only_computed_cannot_reject_its_row(service):
    name = service.register(schema(a="integer", twice="integer"), computed={"twice": "2 * a"}, append_only=True)
    service.call("POST", "/ingestion/event", {"event_name": name, "event": [{"a": 1, "twice": "n/a"}]})
    service.load(name, "a,twice\n2,#DIV/0!\n3,6.5\n")
    assert service.rows(name, "a, twice") == [(1, 2), (2, 4), (3, 6)]


def test_a_correction_is_computed_once(service):
    record = schema(name="string", grams="number", limit="integer")
    name = service.register(record, computed={"grams": "grams * 1000"}, rules=[{"check": 'grams <= "limit"'}])
    pid = service.load(name, "name,grams,limit\nrice,0.1,100\ndal,0.25,99\n")["pid"]
    download = service.http.get(f"/ingestion/files/{pid}/errors.csv").text
    assert "dal,0.25,99," in download

    assert service.load(name, download.replace(",99,", ",999,"))["parent"] == pid
    assert service.rows(name, "name, grams") == [("dal", 250), ("rice", 100)]


def test_a_row_that_cannot_be_worked_out_is_rejected_and_null_passes(service):
    record = schema(code="string", a="integer", b="integer", share="number", double="number")
    computed = {"double": "share * 2", "share": "round(a / b, 2)"}
    name = service.register(record, computed=computed, rules=[{"check": "cast(code as integer) > 0"}])
    entry = service.load(name, "code,a,b,share\n1,2,3,9\nx,1,1,9\n,1,0,9\n")
    assert service.rows(name, "a, share, double") == [(1, None, None), (2, Decimal("0.67"), Decimal("1.34"))]
    [error] = service.errors(entry["pid"])
    assert (error["row"], error["message"]) == (3, "cannot be used to work out cast(code as integer) > 0")
    assert "These columns are computed, so the file's own values were not used: share." in entry["notes"]


def test_keywords_on_the_whole_record_see_computed_values(service):
    record = schema(marks="integer", passed="boolean", reason="string")
    record |= {"if": {"properties": {"passed": {"const": False}}}, "then": {"required": ["reason"]}}
    name = service.register(record, computed={"passed": "marks >= 33"})
    entry = service.load(name, "marks,reason\nx,\n50,\n20,\n10,ill\n50,\n")
    assert [error["row"] for error in service.errors(entry["pid"])] == [2, 4]
    assert service.rows(name, "marks, passed") == [(10, False), (50, True), (50, True)]


def test_a_file_that_lacks_a_tidied_field_still_asks_before_it_blanks_it(service):
    record = schema(id="integer", name="string", state="string")
    name = service.register(record, key="id", computed={"name": "upper(name)", "state": "coalesce(state, 'open')"})
    service.load(name, "id,name\n1,old\n")
    assert service.load(name, "id,state\n1,shut\n")["error_code"] == "blanks_stored_values"
    assert service.rows(name, "name, state") == [("OLD", "open")]


def test_a_reference_says_that_the_dimension_has_files_waiting(service):
    record = schema(block="integer", code="string")
    dimension = service.register(record, "dimension")
    name = service.register(record, rules=[{"references": dimension, "using": ["block", "code"]}])
    service.send(dimension, [{"block": 1, "code": "a"}, {"block": 2, "code": "b"}], "dimension")
    [error] = service.send(name, [{"block": 1, "code": "a"}], status=400)["errors"]
    assert "are waiting" in error["message"]

    service.run(dimension)
    reply = service.send(name, [{"block": 1, "code": "a"}, {"block": 1, "code": "b"}, {"block": 9}])
    assert [(error["instancePath"], error["keyword"]) for error in reply["errors"]] == [("/event/1", "rule")]
    assert "references it" in service.call("DELETE", f"/spec/dimension/{dimension}", status=409)["message"]


def test_a_new_rule_counts_the_stored_rows_that_break_it_and_removes_none(service, school):
    record = schema(school_id="string", present="integer")
    name = service.register(record)
    service.load(name, "school_id,present\n00731,1\nx,50\n00732,60\n,2\n")
    rules = [{"check": "present < 40"}, {"check": "cast(school_id as int) > 0"}, {"references": school}]
    assert service.call("PUT", f"/spec/event/{name}", {"schema": record, "rules": rules})["notes"] == [
        "Stored rows that break the rule 'present < 40': 2. They are kept.",
        "The rule 'cast(school_id as int) > 0' cannot be worked out for some stored rows. They are kept.",
        f"Stored rows that break the rule 'references: {school}': 1. They are kept.",
    ]
    assert len(service.rows(name, "present")) == 4
    assert not service.call("PUT", f"/spec/event/{name}", {"schema": record})["changed"]
    assert service.call("GET", f"/spec/event/{name}")["rules"] == rules


def test_cqubes_formats_take_rules(service):
    name = unique()
    service.call("POST", "/spec/event", {"program": name, "input": schema(a="integer"), "rules": [{"check": "a > 0"}]})
    assert service.send(name, [{"a": 1}, {"a": 0}])["invalid_record_count"] == 1


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"rules": [{"check": "true"}, {"check": "1 < presnt"}]}, "In rule 2, there is no column 'presnt' (did you"),
        ({"rules": [{"message": "x"}]}, "either check, or references"),
        ({"rules": [{"references": "nowhere"}]}, "no other dimension has that name"),
        ({"computed": {"absnt": "1"}}, "did you mean 'absent'"),
        ({"computed": {"absent": "date"}}, "this is a date, where a number is needed"),
        ({"computed": {"date": "current_date"}}, "only for rules"),
        ({"computed": {"absent": "present", "present": "absent"}}, "computed from each other"),
    ],
)
def test_a_bad_rule_is_refused(service, document, expected):
    reply = service.call("POST", "/spec/event", {"event_name": unique(), "schema": ATTENDANCE, **document}, status=400)
    assert expected in reply["message"]
