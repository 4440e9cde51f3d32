import re
from types import SimpleNamespace

import pytest

from cubemill.api.app import ENDPOINTS
from tests.access.callers import MARKS, TOTALS
from tests.harness import schema, unique
from tests.transformer.cqube_format import add_pipeline, register_dataset

ABSENT_ID = "987654321"


@pytest.fixture
def project():
    return unique("project")


@pytest.fixture
def editor(caller, project):
    return caller("editor", projects=[project])


@pytest.fixture(scope="module")
def hidden(service):
    """A project in which every name and value holds the word `hidden`."""
    names = {kind: unique("hidden") for kind in ("event", "dimension", "dataset")}
    record = schema(["school"], school="string", marks="integer", hidden_column="string")
    for kind, name in names.items():
        body = {"from": names["event"], **TOTALS} if kind == "dataset" else {"schema": record}
        service.call(
            "POST", f"/spec/{kind}", {f"{kind}_name": name, "projects": ["hidden"], "schedule": "0 0 1 1 *", **body}
        )
    pid = service.upload(names["event"], "school,marks\nhidden,1\nhidden,hidden\n", file_name="hidden.csv")["pid"]
    run_id = service.run(names["event"])["run_id"]
    service.wait_for(pid, "Archived")
    service.wait_for(service.upload(names["event"], "hidden\n", file_name="hidden.csv")["pid"], "Error")
    return SimpleNamespace(**names, pid=pid, run_id=run_id)


def ask(http, endpoint, names, pid, run_id):
    """Calls any route about the given specs, file and run. What was said of them is taken out of the reply."""
    method, path = endpoint.method, endpoint.path
    kind = next((kind for kind in names if f"/{kind}" in path), "event")
    name, pipeline = names[kind], f"{names[kind]}_pipeline"
    target = {"ingestion_type": kind, "ingestion_name": name}
    upload = {"data": target, "files": {"file": ("a.csv", b"school\na\n")}}
    given = {
        **{f"POST /ingestion/{kind}": {"json": {f"{kind}_name": name, kind: [{"school": "a"}]}} for kind in names},
        **{
            f"POST /ingestion/{rest}": upload
            for rest in ("csv", "file", "new_programs", "national_programs", "validate")
        },
        "POST /ingestion/telemetryEvent": {"json": {"event_name": names["event"], "event": [{"school": "a"}]}},
        "POST /spec/change-state": {"json": {"processor_group_name": name, "state": "RUNNING"}},
        **{f"PUT /spec/{kind}/{{name}}": {"json": {"schema": MARKS}} for kind in names},
        "GET /ingestion/file-status": {"params": {"pid": pid}},
        "PUT /ingestion/file-status": {"json": {**target, "file_name": f"{name}.csv", "status": "Archived"}},
        "POST /query": {"json": {"name": name, "columns": ["unknown"]}},
        "POST /spec/dataset": {"json": {"dataset_name": "a", "from": names["event"], **TOTALS, "group_by": ["b"]}},
        "POST /spec/transformer": {"json": {"ingestion_name": name, "operation": "dataset"}},
        "POST /spec/pipeline": {
            "json": {"pipeline_name": "a", "pipeline_type": "ingest_to_db", "pipeline": [{"event_name": name}]}
        },
        "POST /spec/schedule": {"json": {"pipeline_name": pipeline, "scheduled_at": "@arrival"}},
        "POST /spec/s3": {"json": {"scheduled_type": "Archive", "scheduled_at": "0 2 * * *"}},
        "POST /ingestion/pipeline": {"json": {"pipeline_name": pipeline}},
        "POST /data_sinks": {"json": {"name": "a", "sink_type": "folder", "sink_config": {}, "query": {"name": name}}},
        "POST /apply": {"json": {}},
        "POST /data_sources": {"json": {"name": "a", **target}},
    }
    route = f"{method} {path}"
    about_nothing = re.fullmatch(
        "/(sign-in|tokens|db_users|spec/(infer|event|dimension)|data_credentials|extractors)", path
    )
    assert method != "POST" or "{" in path or route in given or about_nothing, f"say how to call {route}"
    named = pipeline if "pipeline" in path or "schedule" in path else name
    others = {
        "token": "0",
        "file": "none",
        "scheduled_type": "Archive",
        "id": ABSENT_ID,
        "tag": "a",
        "view": "files",
        "type": "event",
    }
    url = path.format(name=named, pid=pid, run_id=run_id, **others)
    reply = http.request(method, url, **given.get(route, {}))
    text = reply.text.replace(f"file {pid}", "file").replace(f"id {run_id}", "id")
    for each in names.values() if reply.is_error else ():
        text = text.replace(each, "")
    return reply.status_code, text


def test_no_route_shows_or_changes_another_project(service, editor, hidden):
    names = {kind: getattr(hidden, kind) for kind in ("event", "dimension", "dataset")}
    absent = dict.fromkeys(names, "absent")
    for endpoint in (each for each in ENDPOINTS if each.roles):
        status, text = ask(editor.http, endpoint, names, hidden.pid, hidden.run_id)
        assert "hidden" not in text, endpoint.path
        assert (status, text) == ask(editor.http, endpoint, absent, ABSENT_ID, ABSENT_ID), endpoint.path
    assert editor.call("GET", "/ingestion/runs") == {"runs": [], "page": 1, "size": 100, "next_page": None}
    assert not any(day["files"] for day in editor.call("GET", "/ingestion/overview")["days"])
    assert service.rows(hidden.dataset, "school, total") == [("hidden", 1)]


def test_a_confined_editor_works_within_its_project(editor, project, hidden):
    name = editor.register(MARKS)
    totals = editor.derive(name, **TOTALS)
    assert editor.call("GET", f"/spec/event/{name}")["projects"] == [project]
    editor.send(name, [{"school": "a", "marks": 2}])
    run = editor.run(totals)
    assert [report["dataset"] for report in run["datasets"]] == [totals]
    assert [each["run_id"] for each in editor.call("GET", "/ingestion/runs")["runs"]] == [run["run_id"]]
    assert editor.call("POST", "/query", {"name": totals})["rows"] == [{"school": "a", "total": 2}]
    assert "hidden" not in str(editor.upload(name, "school\na\n", replaces=hidden.pid, status=400))
    joining = {
        "dataset_name": unique(),
        "from": name,
        "join": [{"dimension": hidden.dimension, "using": "school"}],
        **TOTALS,
    }
    assert "there is no such" in editor.call("POST", "/spec/dataset", joining, status=400)["message"]


def test_a_pipeline_cannot_give_a_dataset_a_hidden_source(editor, hidden):
    event, fields = editor.register(MARKS), {"school": "string", "sum": "number"}
    first = register_dataset(editor, fields, ["school"], ["sum"], ["marks"])
    second = register_dataset(editor, fields, ["school"], ["sum"], ["sum"], table=first)
    prying = register_dataset(editor, fields, ["school"], ["sum"], ["marks"], table=hidden.event)
    add_pipeline(editor, event, first, second)
    assert "there is no such" in add_pipeline(editor, event, prying, status=400)


def test_a_confined_editor_cannot_move_a_spec_between_projects(service, editor, project):
    editor.call("POST", "/spec/event", {"event_name": unique(), "schema": MARKS, "projects": ["other"]}, status=403)
    path = f"/spec/event/{service.register(MARKS, projects=[project])}"
    for projects in ([], ["other"], [project, "other"]):
        editor.call("PUT", path, {"schema": MARKS, "projects": projects}, status=403)
    editor.call("PUT", path, {"schema": MARKS, "evolve": True})
    assert editor.call("GET", path)["projects"] == [project]


def test_a_spec_of_several_projects_is_changed_only_by_an_editor_of_them_all(service, caller, editor, project):
    of_both = caller("editor", projects=[project, "other"])
    event = of_both.register(MARKS)
    dataset = register_dataset(of_both, {"school": "string", "sum": "number"}, ["school"], ["sum"], ["marks"])
    add_pipeline(editor, event, dataset, status=403)
    for who, status in ((editor, 403), (of_both, 200)):
        who.call("PUT", f"/spec/event/{event}", {"schema": MARKS, "evolve": True}, status=status)
        who.call("DELETE", f"/spec/event/{event}", status=status)


def test_a_spec_taken_out_of_a_project_is_closed_to_it_at_once(service, caller, project):
    name, sender = service.register(MARKS, projects=[project]), caller("ingest", projects=[project])
    sender.send(name, [{"school": "a"}])
    service.call("PUT", f"/spec/event/{name}", {"schema": MARKS, "projects": []})
    sender.send(name, [{"school": "a"}], status=400)


def test_a_share_opens_the_rows_of_a_dataset_and_nothing_behind_them(service, caller, editor, project, hidden):
    name = service.derive(hidden.event, **TOTALS, projects=[project])
    path = f"/spec/dataset/{name}"
    editor.call("GET", path, status=404)
    caller("editor").call("PUT", path, {"shared": True}, status=403)
    service.call("PUT", path, {"shared": True})

    assert editor.call("POST", "/query", {"name": name})["rows"] == [{"school": "hidden", "total": 1}]
    assert "hidden" not in str(editor.call("GET", path))
    caller("reader", projects=["other"]).call("GET", path, status=404)
    for method, rest in (("PUT", ""), ("DELETE", ""), ("POST", "/verify"), ("POST", "/rebuild")):
        editor.call(method, path + rest, status=403)
    further = {"from": name, "group_by": ["school"], "measures": {"most": {"max": "total"}}}
    editor.call("POST", "/spec/dataset", {"dataset_name": unique(), **further, "schedule": "@arrival"}, status=403)
    editor.register(kind="dataset", **further)
    assert editor.call("GET", "/spec/pipeline")["pipelines"] == []


def test_a_redefinition_keeps_the_share_only_for_an_admin(service, caller):
    name = service.derive(service.register(MARKS), **TOTALS, shared=True)
    for who, measure, stays in ((service, "max", True), (caller("editor"), "min", False)):
        who.call("PUT", f"/spec/dataset/{name}", {**TOTALS, "measures": {"total": {measure: "marks"}}})
        assert service.call("GET", f"/spec/dataset/{name}")["shared"] is stays


def test_only_an_admin_redefines_what_feeds_a_shared_dataset(service, caller):
    feeding = service.derive(service.register(MARKS), **TOTALS)
    service.derive(feeding, group_by=["school"], measures={"most": {"max": "total"}}, shared=True)
    changed = {**TOTALS, "measures": {"total": {"max": "marks"}}}
    caller("editor").call("PUT", f"/spec/dataset/{feeding}", changed, status=403)
    service.call("PUT", f"/spec/dataset/{feeding}", changed)


def test_reports_and_refusals_do_not_tell_of_hidden_dependents(service, editor, hidden):
    name = editor.register(MARKS)
    dependant = {
        "dataset_name": unique("hidden"),
        "from": name,
        "join": [{"dimension": hidden.dimension, "using": "school"}],
        **TOTALS,
    }
    service.call("POST", "/spec/dataset", dependant | {"group_by": ["hidden_column"]})
    pid = editor.send(name, [{"school": "a", "marks": 1}])["pid"]
    run = editor.run(name)
    assert "hidden" in str(service.call("GET", f"/ingestion/runs/{run['run_id']}"))
    retyped = schema(["school"], school="string", marks="integer", hidden_column="string")
    replies = [
        run,
        editor.call("GET", "/ingestion/runs"),
        editor.call("POST", "/spec/transformer", {"ingestion_name": name, "operation": "dataset"}),
        editor.call("PUT", f"/spec/event/{name}", {"schema": retyped}, status=409),
        editor.call("DELETE", f"/spec/event/{name}", status=409),
        editor.call("DELETE", f"/ingestion/files/{pid}"),
    ]
    assert "hidden" not in str(replies)


def test_a_question_about_hidden_datasets_tells_nothing_of_them_and_can_be_answered(service, editor, hidden):
    schools = editor.register(schema(school="string", district="string"), "dimension")
    pid = editor.load(schools, "school,district\nhidden,north\n", "dimension")["pid"]
    dataset = {
        "dataset_name": unique("hidden"),
        "from": hidden.event,
        "join": [{"dimension": schools, "using": "school"}],
    }
    service.call("POST", "/spec/dataset", dataset | TOTALS | {"group_by": ["district"]})

    register = "school,district\nb,south\n"
    foreseen = editor.upload(schools, register, "dimension", replaces=pid, path="/ingestion/validate")
    entry = editor.load(schools, register, "dimension", replaces=pid)
    assert "1 past row would leave hidden" in service.entry(entry["pid"])["error"]
    replies = str([foreseen, entry, editor.call("GET", "/ingestion/runs")])
    assert "hidden" not in replies
    assert "past row" not in replies
    assert foreseen["choices"] == entry["choices"]

    editor.call("POST", f"/ingestion/files/{entry['pid']}/reingest", entry["choices"][0]["options"])
    editor.run(schools)
    assert editor.rows(schools, "school") == [("b",)]


def test_a_rule_cannot_be_used_to_look_into_a_hidden_dimension(service, editor, project, hidden):
    def refusal(dimension):
        document = {"event_name": unique(), "schema": MARKS, "rules": [{"references": dimension, "using": "school"}]}
        return editor.call("POST", "/spec/event", document, status=400)["message"].replace(dimension, "")

    assert refusal(hidden.dimension) == refusal(unique())

    event = service.register(MARKS, projects=[project], rules=[{"references": hidden.dimension, "using": "school"}])
    assert editor.send(event, [{"school": "unknown"}], status=400)["invalid_record_count"] == 1
    record = schema(code="string", marks="integer")
    editor.call("PUT", f"/spec/event/{event}", {"schema": record, "renamed": {"school": "code"}})
    for using in ({"code": "hidden_column"}, {"code": "absent"}):
        rules = [{"references": hidden.dimension, "using": using}]
        reply = editor.call("PUT", f"/spec/event/{event}", {"schema": record, "rules": rules}, status=400)
        assert "sees no dimension" in reply["message"]
    mistyped = {"schema": schema(code="integer", marks="integer")}
    assert "hidden" not in editor.call("PUT", f"/spec/event/{event}", mistyped, status=409)["message"]
