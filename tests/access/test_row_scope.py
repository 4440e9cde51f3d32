"""Which rows a token with a scope reads and sends."""

from contextlib import ExitStack

import pytest

from cubemill.cli import main
from tests.access.callers import holding, new_token
from tests.harness import TOKEN, schema, unique

SCHOOL = schema(school_id="string", district="string", name="string", since="date", until="date")
REPORT = schema(school_id="string", date="date", present="integer")
PUPIL = schema(pupil_id="string", school_id="string")
TOTAL = {"total": {"sum": "present"}}
OUTSIDE = "must be in this token's scope"
CHANGES = "would change a row outside"


@pytest.fixture
def clerk(service):
    """Makes a caller who sends and reads the rows of one district."""
    with ExitStack() as closing:

        def make(school, district="Agra"):
            scope = {"dimension": school, "where": {"district": district}}
            token = new_token(service, ["ingest", "reader"], scope=scope)["token"]
            return closing.enter_context(holding(service, token))

        yield make


def schools(service, rows="a,Agra,,\nb,Banda,,\n", **document):
    name = service.register(SCHOOL, "dimension", key="school_id", **document)
    service.load(name, "school_id,district,since,until\n" + rows, "dimension")
    return name


@pytest.fixture(scope="module")
def school(service):
    return schools(service)


def with_history(service):
    """School m moves from Banda to Agra in the middle of July."""
    rows = "a,Agra,,\nb,Banda,,\nm,Banda,,\nm,Agra,2025-07-15,\n"
    return schools(service, rows, history={"from": "since", "to": "until"})


def read(caller, name, columns, **query):
    rows = caller.call("POST", "/query", {"name": name, "columns": columns.split(), **query})["rows"]
    return sorted(tuple(row.values()) for row in rows)


def send(service, caller, name, content, kind="event", **fields):
    """Loads a file, and gives the start of each rejected row's message by its row number."""
    pid = caller.upload(name, content, kind, **fields)["pid"]
    service.run(name)
    return {error["row"]: error["message"][:26].replace(OUTSIDE[:26], OUTSIDE) for error in caller.errors(pid)}


def test_rows_outside_are_rejected_on_every_way_in(service, school, clerk):
    event, agra = service.register(REPORT, key=["school_id", "date"]), clerk(school)
    service.load(event, "school_id,date,present\nb,2025-07-01,5\n")
    content = "school_id,date,present\na,2025-07-01,1\nb,2025-07-01,2\nunknown,2025-07-01,3\n"
    target = {"ingestion_type": "event", "ingestion_name": event}
    tried = agra.http.post("/ingestion/validate", data=target, files={"file": ("a.csv", content)}).json()
    assert (tried["processed_data_count"], tried["error_data_count"], tried["replaced_row_count"]) == (1, 2, 0)
    assert send(service, agra, event, content) == {3: OUTSIDE, 4: OUTSIDE}

    [file] = agra.call("GET", "/ingestion/files", ingestion_name=event)["files"]
    rejected = agra.http.get(f"/ingestion/files/{file['pid']}/errors.csv").text
    assert list(send(service, agra, event, rejected.replace("unknown,2025-07-01", "a,2025-07-02")).values()) == [
        OUTSIDE
    ]
    reply = agra.send(event, [{"school_id": each, "date": "2025-07-03", "present": 4} for each in "ba"])
    assert [(error["instancePath"], error["keyword"]) for error in reply["errors"]] == [("/event/0/school_id", "scope")]
    service.call("POST", f"/ingestion/files/{reply['pid']}/reingest", {})  # an admin's reading keeps the scope
    service.run(event)
    assert service.rows(event, "school_id, present") == [("a", 1), ("a", 3), ("a", 4), ("b", 5)]


def test_each_district_takes_its_own_rows_from_one_file(service, school, clerk):
    event = service.register(REPORT)
    for district in ("Agra", "Banda", "Agra"):
        clerk(school, district).upload(event, "school_id,present\na,1\nb,2\n")
        service.run(event)
    assert service.rows(event, "school_id, present") == [("a", 1), ("b", 2)]


def test_a_row_never_replaces_one_outside(service, school, clerk):
    pupils, agra = service.register(PUPIL, key="pupil_id"), clerk(school)
    service.load(pupils, "pupil_id,school_id\n1,a\n2,b\n")
    assert send(service, agra, pupils, "pupil_id,school_id\n1,a\n2,a\n3,a\n1,b\n") == {3: CHANGES, 5: OUTSIDE}

    waiting = service.upload(pupils, "pupil_id,school_id\n4,b\n")["pid"]
    pid = agra.wait_for(agra.upload(pupils, "pupil_id,school_id\n4,a\n5,a\n")["pid"], "Uploaded")["pid"]
    service.run(pupils)
    asked = agra.entry(pid)
    assert (service.entry(waiting)["error"], asked["error_code"]) == (None, "outside_scope")
    agra.call("POST", f"/ingestion/files/{pid}/reingest", asked["choices"][0]["options"])
    service.run(pupils)
    assert service.rows(pupils, "pupil_id, school_id") == [("1", "a"), ("2", "b"), ("3", "a"), ("4", "b"), ("5", "a")]


def test_own_columns_decide_where_there_is_no_key(service, school, clerk):
    grants, agra = service.register(schema(district="string", school_id="string", amount="integer")), clerk(school)
    content = "district,school_id,amount\nAgra,,1\n,a,2\nBanda,,3\nBanda,a,4\nAgra,b,5\n,,6\n"
    assert list(send(service, agra, grants, content)) == [4, 5, 6, 7]
    service.load(grants, content.replace("\n", "0\n").replace("amount0", "amount"), force=True)
    assert read(agra, grants, "amount") == [(1,), (2,), (10,), (20,), (40,)]


def test_a_file_cannot_add_a_column_that_decides(service, school, clerk):
    grants, agra = service.register(schema(district="string"), evolve=True), clerk(school)
    pid = agra.upload(grants, "district,school_id\nAgra,b\n")["pid"]
    assert "ask an editor" in agra.wait_for(pid, "Error")["error"]


def test_a_school_cannot_be_moved_in_or_out(service, clerk):
    school = schools(service)
    agra = clerk(school)
    service.load(service.register(REPORT), "school_id,present\nlost,1\n")
    content = "school_id,district,name\na,Agra,Renamed\na,Banda,\nb,Agra,\nnew,Agra,\nlost,Agra,\n"
    assert send(service, agra, school, content, "dimension") == {3: OUTSIDE, 4: CHANGES, 6: CHANGES}
    assert read(agra, school, "school_id name") == [("a", "Renamed"), ("new", None)]
    agra.send(service.register(SCHOOL, "dimension"), [{"school_id": "a"}], "dimension", status=403)


def test_history_cannot_be_used_to_move_a_school(service, clerk):
    school = with_history(service)
    rows = [
        "m,Agra,2025-08-01,",
        "m,Agra,2025-07-01,",
        "m,Agra,,",
        "b,Agra,2025-08-01,",
        "a,Agra,,2025-08-01",
        "a,Agra,,",
    ]
    content = "\n".join(["school_id,district,since,until", *rows])
    assert send(service, clerk(school), school, content, "dimension") == dict.fromkeys([3, 4, 5, 6], CHANGES)


def test_with_history_the_district_on_the_rows_date_counts(service, clerk):
    school = with_history(service)
    agra, banda = clerk(school), clerk(school, "Banda")
    event = service.register(REPORT, key=["school_id", "date"], expect={"from": school, "since": "2025-07-14"})
    content = "school_id,date,present\nm,2025-07-14,1\nm,2025-07-15,2\nm,2025-08-01,4\na,2025-07-14,8\n"
    assert send(service, agra, event, content) == {2: OUTSIDE}
    assert send(service, banda, event, content) == dict.fromkeys([3, 4, 5], OUTSIDE)
    assert (read(agra, event, "present"), read(banda, event, "present")) == ([(2,), (4,), (8,)], [(1,)])
    assert read(agra, event, "total", measures=TOTAL) == [(14,)]

    join = [{"dimension": school, "using": "school_id"}]
    for definition, totals in [
        ({"group_by": ["school_id", "date"]}, [2, 4, 8]),
        ({"group_by": ["school_id", {"month": "date"}]}, [4, 8]),
        ({"group_by": ["school_id"]}, [8]),
        ({"group_by": ["school_id", "district"], "join": join}, [6, 8]),
    ]:
        dataset = service.derive(event, measures=TOTAL, **definition)
        assert read(agra, dataset, "total") == [(total,) for total in totals], definition
    for day, expected in [("2025-07-14", 1), ("2025-07-15", 2)]:
        assert agra.call("GET", f"/spec/event/{event}/coverage", period=day)["expected"] == expected


def test_a_row_with_no_date_is_in_scope_only_if_its_school_always_was(service, clerk):
    event = service.register(REPORT)
    service.load(event, "school_id,present\na,1\nm,2\nb,4\n")
    school = with_history(service)
    assert [read(clerk(school, district), event, "present") for district in ("Agra", "Banda")] == [[(1,)], [(4,)]]


def test_a_spec_with_neither_key_nor_columns_is_hidden(service, school, clerk):
    event, agra = service.register(REPORT), clerk(school)
    join = [{"dimension": school, "using": "school_id"}]
    state_wide = service.derive(event, join=join, measures=TOTAL | {"district": {"min": "district"}})
    agra.call("GET", f"/query/{state_wide}", status=404)
    assert state_wide not in str(agra.call("GET", "/spec/dataset"))
    refusals = [agra.send(name, [{"a": 1}], "dataset", status=400) for name in (state_wide, "absent")]
    assert refusals[0] == refusals[1]


def test_unmatched_keys_are_those_of_rows_in_scope(service, school, clerk):
    pupils = service.register(PUPIL, "dimension", key="pupil_id")
    event = service.register(PUPIL)
    join = [{"dimension": pupils, "using": "pupil_id"}]
    dataset = service.derive(event, join=join, group_by=["school_id"], measures={"rows": {"count": "*"}})
    service.load(event, "pupil_id,school_id\n1,a\n1,a\n2,b\n")
    reply = clerk(school).call("GET", f"/spec/dataset/{dataset}/unmatched")
    assert (reply["rows"], [(entry["key"], entry["rows"]) for entry in reply["keys"]]) == (2, [({"pupil_id": "1"}, 2)])
    assert service.call("GET", f"/spec/dataset/{service.register(PUPIL, 'dataset')}/unmatched")["keys"] == []


def test_a_file_cannot_be_undone_once_its_rows_have_left_the_scope(service, clerk):
    school = schools(service)
    event, agra = service.register(REPORT), clerk(school)
    pid = agra.upload(event, "school_id,present\na,1\n")["pid"]
    service.run(event)
    service.load(school, "school_id,district\na,Banda\n", "dimension")
    agra.call("DELETE", f"/ingestion/files/{pid}", status=403)
    agra.upload(event, "school_id,present\n", replaces=pid, status=403)
    assert (read(agra, event, "present"), service.rows(event, "present")) == ([], [(1,)])


def test_an_undo_brings_back_no_row_that_has_left_the_scope(service, clerk):
    school = schools(service, "a,Agra,,\nm,Agra,,\n")
    event, agra = service.register(PUPIL, key="pupil_id"), clerk(school)

    def load(rows, **fields):
        pid = agra.upload(event, "pupil_id,school_id\n" + rows, **fields)["pid"]
        service.run(event)
        return pid

    replacing_file = load("1,a\n", replaces=load("2,m\n"))
    load("3,m\n")
    replacing_row = load("3,a\n")
    harmless = load("4,a\n", replaces=load("5,a\n"))
    replaced = load("6,a\n")
    load("7,m\n", replaces=replaced)
    service.load(school, "school_id,district\nm,Banda\n", "dimension")

    for pid in (replacing_file, replacing_row):
        agra.call("DELETE", f"/ingestion/files/{pid}", status=409)
    agra.call("POST", f"/ingestion/files/{replaced}/reingest", {}, status=403)
    agra.call("DELETE", f"/ingestion/files/{harmless}")
    agra.call("DELETE", f"/ingestion/files/{replacing_file}", skip_restore="true")
    assert read(service, event, "pupil_id school_id") == [("3", "a"), ("5", "a"), ("7", "m")]


def test_a_sender_is_not_told_to_start_a_run(service, school, tmp_path, capsys):
    event, file = service.register(REPORT), tmp_path / "report.csv"
    file.write_text("school_id,present\na,1\n")
    token = new_token(service, "ingest")["token"]
    with holding(service, token) as sender:
        options = ["--url", service.url, "--token", token]
        assert main(["upload", str(file), "--to", event, "--wait", *options]) == 0
        [entry] = sender.call("GET", "/ingestion/files")["files"]
        uploaded = capsys.readouterr().out
        assert main(["files", str(entry["pid"]), *options]) == 0
        reply = sender.call("POST", "/ingestion/event", {"event_name": event, "event": [{"present": 2}]})
    for advice in (uploaded, capsys.readouterr().out, reply["next"], entry["notes"][-1]):
        assert "until an editor" in advice
        assert "cubemill run" not in advice
        assert "POST" not in advice


def test_a_scope_follows_a_rename_and_is_closed_by_a_drop(service, clerk):
    school = schools(service)
    event, agra = service.register(REPORT), clerk(school)
    service.load(event, "school_id,present\na,1\nb,2\n")
    renamed = {"schema": schema(code="string", zila="string"), "dropped": ["name", "since", "until"], "key": "code"}
    service.call("PUT", f"/spec/dimension/{school}", renamed | {"renamed": {"district": "zila", "school_id": "code"}})
    assert read(agra, event, "present") == [(1,)]
    service.call("PUT", f"/spec/dimension/{school}", {"schema": schema(code="string"), "dropped": ["zila"]})
    agra.call("GET", f"/query/{event}", status=404)
    agra.upload(event, "school_id,present\na,3\n", status=400)


def test_a_dataset_stays_in_scope_when_its_source_renames_the_key(service, school, clerk):
    event, totals = service.register(REPORT), unique()
    dataset = {"dataset_name": totals, "from": event, "group_by": ["school_id"], "measures": TOTAL}
    service.call("POST", "/spec/dataset", dataset)
    service.load(event, "school_id,present\na,1\nb,2\n")
    renamed = {"schema": schema(code="string", date="date", present="integer"), "renamed": {"school_id": "code"}}
    service.call("PUT", f"/spec/event/{event}", renamed)
    assert read(clerk(school), totals, "code total") == [("a", 1)]


def test_the_command_line_gives_roles_and_a_scope(service, school, capsys):
    def token(*arguments):
        assert main(["token", *arguments, "--url", service.url, "--token", TOKEN]) == 0
        return capsys.readouterr().out

    scopes = [f"--scope={school}.district={district}" for district in ("Agra", "Banda")]
    secret = token("create", unique(), "--role", "north=editor", "--role", "south=ingest,south=reader", *scopes)
    with holding(service, secret.strip()) as holder:
        me = holder.call("GET", "/me")
    assert me["role"] == {"north": "editor", "south": ["ingest", "reader"]}
    assert me["scope"] == {"dimension": school, "where": {"district": ["Agra", "Banda"]}}
    assert f"{school} where district is Agra or Banda" in token("list")
    [entry] = service.call("GET", "/audit", subject=me["name"])["entries"]
    assert entry["details"]["scope"] == me["scope"]
