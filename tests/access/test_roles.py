import re

import pytest

from cubemill.api.app import ENDPOINTS
from tests.access.callers import MARKS, TOTALS, holding, new_token
from tests.harness import unique

KINDS = ("event", "dimension", "dataset")
WHO_MAY = {
    "anyone admin editor ingest reader": [
        *(f"GET {path}" for path in ("/", "/console/{file}", "/docs", "/docs/{file}", "/health", "/openapi.yaml")),
        "GET /console/{folder}/{file}",
        "POST /sign-in",
    ],
    "admin editor ingest reader": [
        "GET /me",
        "GET /ingestion/grammar/{type}",
        *(f"GET /spec/{kind}{rest}" for kind in KINDS for rest in ("", "/{name}")),
        *(f"GET /ingestion/{rest}" for rest in ("file-status", "files", "files/{pid}")),
    ],
    "admin editor ingest": [
        "DELETE /ingestion/files/{pid}",
        "POST /ingestion/files/{pid}/reingest",
        *(f"POST /ingestion/{rest}" for rest in (*KINDS, "csv", "file", "new_programs", "validate")),
        *(f"POST /ingestion/{rest}" for rest in ("national_programs", "telemetryEvent")),
        *(f"GET /ingestion/files/{{pid}}/{rest}" for rest in ("errors", "errors.csv", "errors.xlsx", "faults")),
        *(f"GET /ingestion/files/{{pid}}/{rest}" for rest in ("rejected", "warnings")),
    ],
    "admin editor reader": [
        "POST /query",
        "GET /query/{name}",
        "GET /spec/event/{name}/coverage",
        "GET /spec/dataset/{name}/unmatched",
        *(f"GET {path}" for path in ("/metrics", "/spec/pipeline", "/spec/schedule")),
        *(f"GET /ingestion/{rest}" for rest in ("overview", "runs", "runs/{run_id}")),
    ],
    "admin editor": [
        *(f"POST /spec/{rest}" for rest in (*KINDS, "infer", "transformer", "pipeline", "schedule")),
        *(f"PUT /spec/{kind}/{{name}}" for kind in KINDS),
        *(f"DELETE /spec/{kind}/{{name}}" for kind in (*KINDS, "pipeline", "schedule")),
        *(f"POST /spec/dataset/{{name}}/{verb}" for verb in ("verify", "rebuild")),
        *(f"PUT /spec/schedule/{{name}}/{verb}" for verb in ("pause", "resume")),
        "POST /ingestion/pipeline",
        "PUT /ingestion/file-status",
        "POST /spec/change-state",
        "POST /apply",
        "GET /export",
    ],
    "admin": [
        "POST /spec/s3",
        "DELETE /spec/s3/{scheduled_type}",
        *(
            *(f"{method} /data_{things}" for things in ("sources", "credentials") for method in ("POST", "GET")),
            *(
                f"{method} /data_{things}/{{id}}"
                for things in ("sources", "credentials")
                for method in ("GET", "PUT", "DELETE")
            ),
            *(f"PUT /data_sources/{{id}}/{verb}" for verb in ("activate", "pause")),
            *(
                f"POST /data_sources/{{id}}/{rest}"
                for rest in ("config/validate", "probe/tree", "probe/files", "file/ingest", "pull", "reset")
            ),
            *(
                f"GET /data_sources/{{id}}/metrics{rest}"
                for rest in ("", "/run_summary", "/files_stats", "/files", "/files_raw", "/files_cron")
            ),
            "GET /audit",
            *("POST /db_users", "GET /db_users", "DELETE /db_users/{name}"),
            "GET /tokens",
            "POST /tokens",
            "DELETE /tokens/{token}",
        ),
        *(f"{method} /data_sinks" for method in ("GET", "POST")),
        *(f"{method} /data_sinks/{{id}}" for method in ("GET", "PUT", "DELETE")),
        "POST /data_sinks/{id}/send",
        "GET /connectors",
        "GET /connectors/{name}",
        "GET /data_sinks/{id}/metrics/run_summary",
        *(f"{method} /extractors" for method in ("GET", "POST")),
        *(f"{method} /extractors/{{name}}" for method in ("GET", "PUT", "DELETE")),
        *("GET /extractors/{name}/versions", "PUT /extractors/{name}/tags/{tag}", "POST /extractors/{name}/rollback"),
    ],
}
ROLES_OF = {route: roles.split() for roles, routes in WHO_MAY.items() for route in routes}


@pytest.mark.parametrize("role", ["anyone", "admin", "editor", "ingest", "reader"])
def test_each_route_admits_only_its_roles(service, role):
    assert {f"{each.method} {each.path}" for each in ENDPOINTS} == ROLES_OF.keys()
    token, refusal = (None, 401) if role == "anyone" else (new_token(service, role)["token"], 403)
    with service.client(token) as http:
        for route, roles in ROLES_OF.items():
            method, path = re.sub(r"{\w+}", "999999999", route).split()
            for prefix in ("", "/api"):
                status = http.request(method, prefix + path).status_code
                assert status in ((200, 400, 404) if role in roles else (refusal,)), route


def test_a_sender_sees_only_its_own_files(service, caller):
    name, ours, theirs = service.register(MARKS), caller("ingest"), caller("ingest")
    own, other = (each.upload(name, f"school,marks\na,{n}\nb,x\n")["pid"] for n, each in enumerate((ours, theirs)))
    ours.wait_for(own, "Uploaded")
    assert [file["pid"] for file in ours.call("GET", "/ingestion/files")["files"]] == [own]
    assert ours.call("GET", "/ingestion/files", sender=theirs.entry(other)["sender"])["files"] == []
    assert len(ours.errors(own)) == 1
    ours.call("GET", "/ingestion/file-status", pid=other, status=400)
    for rest in ("", "/errors", "/errors.csv", "/errors.xlsx", "/faults", "/rejected", "/warnings"):
        ours.call("GET", f"/ingestion/files/{other}{rest}", status=404)
    ours.upload(name, "school,marks\nc,3\n", replaces=other, status=400)


def test_a_sender_lists_only_specs_that_take_rows(service, caller):
    derived, sent = service.derive(service.register(MARKS), **TOTALS), service.register(MARKS, "dataset")
    listed = [spec["dataset_name"] for spec in caller("ingest").call("GET", "/spec/dataset")["specs"]]
    assert sent in listed
    assert derived not in listed


def test_duplicating_the_file_of_another_reveals_only_its_pid(service, caller):
    name, sender = service.register(MARKS, evolve=True), caller("ingest")
    rows = "school,marks,remark\n" + "".join(f"s{n},{n},a\n" for n in range(150))
    first = service.wait_for(service.upload(name, rows, file_name="private.csv")["pid"], "Uploaded")["pid"]
    duplicate = sender.upload(name, rows)
    overlap = sender.wait_for(sender.upload(name, rows + "z,1,a\n")["pid"], "Error")
    assert duplicate["pid"] == first
    assert f"someone else's file {first}" in overlap["error"]
    assert "private" not in str([duplicate, overlap, sender.call("GET", f"/spec/event/{name}")])


@pytest.mark.parametrize("name", ["admin", "inbox"])
def test_a_name_brings_no_files_or_idempotency_keys_with_it(service, name):
    spec, once = service.register(MARKS), {"headers": {"Idempotency-Key": "k"}}
    pids = {service.send(spec, [{"school": "a"}], **once)["pid"]}
    for _ in range(2):
        with holding(service, new_token(service, "ingest", name=name)["token"]) as sender:
            assert sender.call("GET", "/ingestion/files")["files"] == []
            pids.add(sender.send(spec, [{"school": "a"}], **once)["pid"])
        service.call("DELETE", f"/tokens/{name}")
    assert len(pids) == 3


def test_a_sender_corrects_only_its_own_rejected_rows(service, caller):
    name, ours, theirs = service.register(MARKS), caller("ingest"), caller("ingest")

    def correct(sender, pid, marks="2", **fields):
        content = f"_parent,school,marks,_row\n{pid},b,{marks},3\n"
        return sender.wait_for(sender.upload(name, content, **fields)["pid"], "Uploaded", "Error")

    other = theirs.wait_for(theirs.upload(name, "school,marks\na,1\nb,x\n")["pid"], "Uploaded")["pid"]
    intermediate = correct(ours, other, "y")["pid"]
    for pid in (other, intermediate):
        assert "did not send" in correct(ours, pid, force=True)["error"]
    own = correct(theirs, other)
    assert own["error"] is None
    service.call("DELETE", f"/ingestion/files/{own['pid']}")
    assert correct(caller("editor"), other, "3")["error"] is None


def test_several_roles_add_up_but_show_no_rejected_rows_of_others(service, caller):
    name = service.register(MARKS)
    other = service.wait_for(service.upload(name, "school,marks\na,1\nb,x\n")["pid"], "Uploaded")["pid"]
    with holding(service, new_token(service, ["ingest", "reader"])["token"]) as both:
        own = both.wait_for(both.upload(name, "school,marks\nc,2\nd,x\n")["pid"], "Uploaded")["pid"]
        service.run(name)
        assert len(both.call("GET", f"/query/{name}")["rows"]) == 2
        files = both.call("GET", "/ingestion/files", ingestion_name=name)["files"]
        assert [(file["pid"], file["may_change"]) for file in files] == [(own, True), (other, False)]
        assert len(both.errors(own)) == 1
        both.call("GET", f"/ingestion/files/{other}/errors", status=404)
        both.call("DELETE", f"/ingestion/files/{other}", status=404)
        both.call("DELETE", f"/spec/event/{name}", status=403)


def test_a_role_holds_only_in_its_project(service):
    role = {"north": "editor", "south": "reader", "east": "ingest"}
    names = {project: service.register(MARKS, projects=[project]) for project in [*role, "west"]}
    pids = {project: service.send(name, [{"school": "a"}])["pid"] for project, name in names.items()}
    with holding(service, new_token(service, role)["token"]) as holder:

        def statuses(method, path, body=lambda name: None):
            paths = {name: path.format(name=name, pid=pids[project]) for project, name in names.items()}
            return [holder.http.request(method, path, json=body(name)).status_code for name, path in paths.items()]

        def record(name):
            return {"event_name": name, "event": [{"school": "b"}]}

        def dataset(name):
            return {"dataset_name": unique(), "from": name, **TOTALS}

        assert holder.call("GET", "/me")["role"] == role
        assert statuses("GET", "/query/{name}") == [200, 200, 404, 404]
        assert statuses("POST", "/ingestion/event", record) == [200, 403, 200, 400]
        assert statuses("PUT", "/spec/event/{name}", lambda name: {"schema": MARKS}) == [200, 403, 403, 404]
        assert statuses("POST", "/spec/dataset", dataset) == [200, 200, 400, 400]
        assert statuses("GET", "/ingestion/files/{pid}") == [200, 200, 404, 404]
        assert statuses("GET", "/ingestion/files/{pid}/errors") == [200, 404, 404, 404]
        assert statuses("DELETE", "/ingestion/files/{pid}") == [200, 404, 404, 404]
        listed = holder.call("GET", "/ingestion/files")["files"]
        assert set(pids.values()).intersection(file["pid"] for file in listed) == {pids["north"], pids["south"]}
        holder.call("POST", "/spec/event", {"event_name": unique(), "schema": MARKS, "projects": ["south"]}, status=403)
