"""What a load counts and asks. A dry run must foresee all of it."""

import random

import pytest

from tests.harness import eventually, schema

COUNTS = ("new_row_count", "replaced_row_count", "repeated_key_count")
FORESEEN = (*COUNTS, "error", "error_code", "choices")
MARKS = schema(["id"], id="integer", n="integer", note="string")


def counts(report):
    return tuple(report[name] for name in COUNTS)


def try_out(service, name, content, kind="event", **fields):
    return service.upload(name, content, kind, path="/ingestion/validate", **fields)


@pytest.fixture
def load(service):
    """Loads a file and gives its entry, which a dry run must have foreseen without storing anything."""

    def load(name, content, kind="event", **fields):
        before = service.rows(name, "_file_id")
        foreseen = try_out(service, name, content, kind, **fields)
        assert service.rows(name, "_file_id") == before
        entry = service.load(name, content, kind, **fields)
        assert {field: foreseen[field] for field in FORESEEN} == {field: entry[field] for field in FORESEEN}
        return entry

    return load


def answer(service, entry):
    [choice] = entry["choices"]
    pid = service.call("POST", f"/ingestion/files/{entry['pid']}/reingest", choice["options"])["pid"]
    service.run(entry["ingestion_name"])
    return service.entry(pid)


def marks(ids, n=1):
    return "id,n\n" + "".join(f"{id},{n}\n" for id in ids)


@pytest.mark.parametrize("kind", ["event", "dimension", "dataset"])
def test_the_counts_say_what_a_keyed_file_did(service, load, kind):
    name = service.register(MARKS, kind, key=["id"])
    assert counts(load(name, marks([1, 2, 2]), kind)) == (2, 0, 1)
    assert counts(load(name, marks([2, 3]), kind)) == (1, 1, 0)
    assert counts(load(name, marks([1, 1, 1, 4]), kind)) == (1, 1, 2)


def test_a_replacement_counts_the_keys_of_the_replaced_file_and_loses_to_later_files(service, load):
    name = service.register(MARKS, key=["id"])
    first = load(name, marks([1, 2, 3]))
    load(name, marks([3, 4], n=2))
    assert counts(load(name, marks([1, 3, 4, 5], n=3), replaces=first["pid"])) == (1, 1, 2)
    assert service.rows(name, "id, n") == [(1, 3), (3, 2), (4, 2), (5, 3)]


def test_the_counts_equal_a_models_over_any_history(service, load):
    chance = random.Random(13)
    name = service.register(MARKS, key=["id"])
    service.derive(name, group_by=["n"], measures={"rows": {"count": "id"}})
    files = []
    for _ in range(10):
        ids = chance.choices(range(14), k=chance.randint(1, 8))
        place = chance.choice([len(files), chance.randint(0, len(files))])
        fields = {"replaces": files[place][0]} if place < len(files) else {}
        stored = {id for _, earlier in files for id in earlier}
        won = set(ids) - {id for _, later in files[place + 1 :] for id in later}
        entry = load(name, marks(ids), **fields)
        assert counts(entry) == (len(won - stored), len(won & stored), len(ids) - len(won))
        files[place : place + 1] = [(entry["pid"], ids)]


def test_json_requests_are_counted(service):
    name = service.register(MARKS, key=["id"])
    service.load(name, marks([1]))
    pid = service.send(name, [{"id": 1}, {"id": 2}, {"id": 2}])["pid"]
    assert counts(service.entry(pid)) == (None, None, None)
    service.run(name)
    assert counts(service.entry(pid)) == (1, 1, 1)


def test_a_dimension_with_no_key_counts_whole_rows_and_an_event_with_none_counts_nothing(service, load):
    name = service.register(MARKS, "dimension", evolve=True)
    assert counts(load(name, "id,n\n1,\n1,\n1,2\n", "dimension")) == (2, 0, 1)
    assert counts(load(name, "id,n,extra\n1,,\n1,2,x\n", "dimension")) == (1, 1, 0)
    assert counts(load(service.register(MARKS), marks([1, 1]))) == (None, None, None)


def test_the_dry_run_marks_every_row_of_a_repeated_key_as_postgres_compares_them(service):
    name = service.register(schema(["At", "size"], At="date-time", size="number"), key=["At", "size"])
    lines = ["2025-04-01T05:30:00+05:30,1.0", "never,1", "2025-04-01T00:00:00Z,2", "2025-04-01T00:00:00Z,1"]
    report = try_out(service, name, "At,size\n" + "\n".join(lines))
    assert report["repeated_keys"] == [{"key": {"At": "2025-04-01T00:00:00+00:00", "size": 1}, "rows": [2, 5]}]
    assert counts(report) == (2, 0, 1)


@pytest.mark.parametrize("key", [{}, {"key": ["id"]}])
def test_a_replacement_that_is_mostly_rejected_asks(service, load, key):
    name = service.register(MARKS, **key)
    first = load(name, marks(range(1000)))
    entry = load(name, marks(range(999), n="x") + "999,5\n", replaces=first["pid"], force=True)
    assert entry["error_code"] == "most_rows_rejected"
    assert entry["error"].startswith("999 of the 1,000 rows of data.csv were rejected, so only 1 would take the place")
    assert len(service.rows(name, "id")) == 1000

    answered = answer(service, entry)
    assert service.rows(name, "id, n") == [(999, 5)]
    better = load(name, marks(range(998), n="x") + "998,5\n999,5\n", replaces=answered["pid"])
    assert better["file_status"] == "Archived"


def test_a_keyed_file_that_would_blank_values_asks(service, load):
    name = service.register(MARKS, key=["id"])
    load(name, "id,n,note\n1,1,kept\n2,1,\n")
    assert load(name, marks([2], n=2))["error"] is None
    entry = load(name, marks([1], n=2))
    assert entry["error_code"] == "blanks_stored_values"
    assert service.rows(name, "id, note") == [(1, "kept"), (2, None)]
    assert counts(answer(service, entry)) == (0, 1, 0)
    assert service.rows(name, "id, note") == [(1, None), (2, None)]


def test_a_file_from_the_inbox_is_asked_about_and_counted(service):
    name = service.register(MARKS, key=["id"], schedule="@arrival")
    service.load(name, "id,n,note\n1,1,kept\n")
    folder = service.data_dir / "inbox" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "late.csv").write_text(marks([1, 2]))
    search = {"ingestion_name": name, "file_status": "Error"}
    [entry] = eventually(lambda: service.call("GET", "/ingestion/files", **search)["files"])
    assert entry["error_code"] == "blanks_stored_values"
    assert counts(answer(service, entry)) == (1, 1, 0)


class Programme:
    """Schools a, b and c; two rows of attendance for a and three for b; and their sum by district."""

    def __init__(self, service, **register):
        self.schools = service.register(
            schema(["school", "district"], school="string", district="string"), "dimension", **register
        )
        self.attendance = service.register(schema(school="string", present="integer"))
        self.join = [{"dimension": self.schools, "using": ["school"]}]
        measures = {"present": {"sum": "present"}}
        self.totals = service.derive(self.attendance, join=self.join, group_by=["district"], measures=measures)
        self.pid = service.load(self.schools, "school,district\na,north\nb,south\nc,south\n", "dimension")["pid"]
        service.load(self.attendance, "school,present\na,1\na,2\nb,3\nb,4\nb,5\nunknown,6\n")
        self.figures = lambda: service.rows(self.totals, "district, present")


@pytest.mark.parametrize("key", [{}, {"key": ["school"]}])
def test_a_register_that_drops_used_schools_asks_with_the_count(service, load, key):
    programme = Programme(service, **key)
    moved = load(programme.schools, "school,district\na,north\nb,east\n", "dimension", replaces=programme.pid)
    assert programme.figures() == [("east", 12), ("north", 3)]

    entry = load(programme.schools, "school,district\na,north\n", "dimension", replaces=moved["pid"], force=True)
    assert entry["error_code"] == "drops_used_rows"
    assert f"3 past rows would leave {programme.totals}." in entry["error"]
    assert programme.figures() == [("east", 12), ("north", 3)]
    assert answer(service, entry)["file_status"] == "Archived"
    assert programme.figures() == [("north", 3)]


def test_a_school_that_another_file_still_has_is_not_dropped(service, load):
    programme = Programme(service, key=["school"])
    later = load(programme.schools, "school,district\nb,east\n", "dimension")
    assert load(programme.schools, "school,district\nd,east\n", "dimension", replaces=later["pid"])["error"] is None
    assert programme.figures() == [("north", 3), ("south", 12)]


def test_rows_that_would_be_ambiguous_or_fail_a_later_join_are_counted_too(service, load):
    programme = Programme(service)
    districts = service.register(schema(district="string", state="string"), "dimension")
    service.load(districts, "district,state\nnorth,x\nsouth,x\n", "dimension")
    join = [*programme.join, {"dimension": districts, "using": ["district"]}]
    states = service.derive(programme.attendance, join=join, group_by=["state"], measures={"n": {"sum": "present"}})
    register = "school,district\na,north\na,south\nb,nowhere\n"
    error = load(programme.schools, register, "dimension", replaces=programme.pid)["error"]
    assert f"2 past rows would leave {programme.totals}, and 5 past rows would leave {states}." in error


def test_each_question_needs_its_own_answer(service, load):
    programme = Programme(service, key=["school"])
    first = load(programme.schools, "school,district\na,north\nb,\nc,\n", "dimension", replaces=programme.pid)
    second = answer(service, first)
    assert [first["error_code"], second["error_code"]] == ["most_rows_rejected", "drops_used_rows"]
    assert programme.figures() == [("north", 3), ("south", 12)]
    assert answer(service, second)["file_status"] == "Archived"
    assert programme.figures() == [("north", 3)]
    service.upload(programme.schools, "school,district\n", "dimension", confirm="everything", status=400)


def test_undoing_a_register_goes_ahead_and_reports_the_rows_that_left(service):
    programme = Programme(service, key=["school"])
    [report] = service.call("DELETE", f"/ingestion/files/{programme.pid}")["datasets"]
    assert (report["dataset"], report["unmatched"]) == (programme.totals, 5)
    assert programme.figures() == []


def test_the_dry_run_foresees_a_new_column_that_the_spec_cannot_gain(service, load):
    programme = Programme(service)
    event = service.register(schema(school="string", present="integer"), evolve=True)
    service.derive(event, join=programme.join, group_by=["district"], measures={"n": {"sum": "present"}})
    assert "cannot gain district" in load(event, "school,present,district\na,1,west\n")["error"]
    assert load(event, "school,present,remark\na,1,fine\n")["error"] is None
