"""Walks every route of openapi.yaml with Agra's token, and looks for anything of Banda's in the replies."""

import io
import re
import zipfile
from types import SimpleNamespace

import polars as pl
import pytest

from tests.access.callers import holding, new_token
from tests.api.test_openapi import OPERATIONS, is_public
from tests.harness import schema

# Banda's names, codes, file names and remarks hold the word. Its figure, and any total with it, begins with the number.
MARKED = re.compile(r"banda|77777[0-9]\b", re.IGNORECASE)
HEADER = "school_id,date,present,remark\n"
OURS = HEADER + "agra1,2025-07-01,1,fine\nagra1,2025-07-02,many,wrong\n"
THEIRS = HEADER + "banda1,2025-07-01,777770,banda\nbanda1,2025-07-02,banda,banda\n"


@pytest.fixture
def state(start_service):
    """A service in which both districts, and the state itself, have sent good, replaced, rejected and failed rows."""
    service = start_service()
    school = service.register(schema(school_id="string", district="string"), "dimension", key="school_id")
    service.load(school, "school_id,district\nagra1,Agra\nbanda1,Banda\nbanda2,Banda\n", "dimension")
    event = service.register(
        schema(school_id="string", date="date", present="integer", remark="string"),
        key=["school_id", "date"],
        rules=[{"check": "present < 100", "severity": "warn"}],
        expect={"from": school, "until": "2025-07-01"},
    )
    joined = {"join": [{"dimension": school, "using": "school_id"}], "measures": {"total": {"sum": "present"}}}
    datasets = [service.derive(event, group_by=groups, **joined) for groups in (["district"], ["school_id"], ["date"])]
    datasets.append(service.register(schema(district="string", amount="integer"), "dataset"))
    service.load(datasets[-1], "district,amount\nAgra,1\nBanda,777770\n", "dataset", file_name="banda.csv")
    service.load(event, THEIRS + "banda9,2025-07-01,1,unmatched\n", file_name="banda.csv")

    def token_of(district):
        return new_token(service, "editor", scope={"dimension": school, "where": {"district": district}})["token"]

    with holding(service, token_of("Banda")) as banda, holding(service, token_of("Agra")) as agra:
        banda.load(event, THEIRS, file_name="banda.csv")
        banda.load(event, "banda\n1\n", file_name="banda-failed.csv")
        banda.load(event, "school_id,date\nbanda1,2025-07-01\n", file_name="banda-asked.csv")
        agra.load(event, OURS)
        banda.wait_for(banda.upload(event, THEIRS, file_name="banda-waiting.csv")["pid"], "Uploaded")
        pids = [file["pid"] for file in service.call("GET", "/ingestion/files")["files"]]
        run_ids = [run["run_id"] for run in service.call("GET", "/ingestion/runs")["runs"]]
        names = {"event": [event], "dimension": [school], "dataset": datasets}
        yield SimpleNamespace(service=service, agra=agra, names=names, pids=pids, run_ids=run_ids)


def calls(state):
    """For each route that admits a scope, its requests: each has the parameters of the path, and the client's."""
    [event], [school] = state.names["event"], state.names["dimension"]
    tables = [*(name for names in state.names.values() for name in names), f"{event}_coverage"]
    joins = [[{"dimension": school, "unmatched": "keep"}], [{"dimension": school, "using": "school_id"}]]
    queries = [
        *({"name": name, "replaced": True} for name in tables),
        *({"name": event, "join": join} for join in joins),
        *({"name": event, "join": join, "group_by": ["district", "remark"]} for join in joins),
        {"name": event, "measures": {"total": {"sum": "present"}}},
        {"name": event, "where": "cast(remark as integer) > 0"},
        {"name": event, "sort": [{"column": "present", "direction": "desc"}], "limit": 1},
    ]
    formats = [{}, *({"format": format} for format in ("csv", "jsonl", "parquet", "xlsx"))]
    target = {"ingestion_type": "event", "ingestion_name": event}
    uploads = [
        ({}, {"data": target | replaces, "files": {"file": ("ours.csv", OURS)}})
        for replaces in [{}, *({"replaces": pid} for pid in state.pids)]
    ]
    corrections = [
        ({}, {"data": target, "files": {"file": ("ours.csv", f"_parent,_row,present\n{pid},3,2\n")}})
        for pid in state.pids
    ]
    of_each_file = [({"pid": pid}, {}) for pid in state.pids]
    records = {
        "event": (event, {"school_id": "agra1", "date": "2025-07-03"}),
        "dimension": (school, {"school_id": "agra1", "district": "Agra"}),
        "dataset": (state.names["dataset"][-1], {"district": "Agra"}),
    }
    lists = ["/me", "/spec/pipeline", "/spec/schedule", "/ingestion/files", "/ingestion/overview", "/ingestion/runs"]
    return {
        **{f"GET {path}": [({}, {})] for path in [*lists, *(f"/spec/{kind}" for kind in state.names)]},
        **{
            f"GET /spec/{kind}/{{name}}": [({"name": name}, {}) for name in names]
            for kind, names in state.names.items()
        },
        "POST /query": [({}, {"json": query, "params": format}) for query in queries for format in formats],
        "GET /query/{name}": [({"name": name}, {}) for name in tables],
        "GET /spec/event/{name}/coverage": [({"name": event}, {})],
        "GET /spec/dataset/{name}/unmatched": [({"name": name}, {}) for name in tables],
        "GET /ingestion/file-status": [({}, {"params": {"pid": pid}}) for pid in state.pids],
        **{
            f"GET /ingestion/files/{{pid}}{rest}": of_each_file
            for rest in ("", "/errors", "/errors.csv", "/errors.xlsx", "/faults", "/rejected", "/warnings")
        },
        "GET /ingestion/runs/{run_id}": [({"run_id": run_id}, {}) for run_id in state.run_ids],
        "POST /ingestion/validate": uploads + corrections,
        "POST /ingestion/csv": uploads + corrections,
        "POST /ingestion/file": uploads[:1],
        "POST /ingestion/national_programs": uploads[:1],
        "POST /ingestion/telemetryEvent": [({}, {"json": {"event_name": event, "event": [records["event"][1]]}})],
        "GET /ingestion/grammar/{type}": [({"type": kind}, {}) for kind in state.names],
        "POST /ingestion/new_programs": uploads[:1],
        **{
            f"POST /ingestion/{kind}": [({}, {"json": {f"{kind}_name": name, kind: [record]}})]
            for kind, (name, record) in records.items()
        },
        "POST /ingestion/pipeline": [({}, {"json": {"pipeline_name": f"{name}_pipeline"}}) for name in tables],
        "POST /ingestion/files/{pid}/reingest": of_each_file,
        "DELETE /ingestion/files/{pid}": [({"pid": pid}, {"params": {"purge": True}}) for pid in state.pids],
    }


def text_of(reply):
    if reply.content.startswith(b"PAR1"):
        return pl.read_parquet(reply.content).write_csv()
    if reply.content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(reply.content)) as workbook:
            return " ".join(workbook.read(name).decode() for name in workbook.namelist())
    return re.sub(r":\d\d\.\d+|[0-9a-f]{10,}|_[0-9a-f]{6}\b", "", reply.text)  # which could hold the number by chance


def test_no_route_shows_or_changes_another_districts_rows(state):
    [event] = state.names["event"]
    planned = calls(state)
    assert MARKED.search(text_of(state.service.http.get(f"/query/{event}", params={"format": "xlsx"})))
    routes = [f"{method} {path}" for (method, path), operation in OPERATIONS.items() if not is_public(operation)]
    assert planned.keys() <= set(routes)
    for route in routes:
        if route not in planned:
            method, path = re.sub(r"{\w+}", "1", route).split()
            assert state.agra.http.request(method, path).status_code == 403, f"say how to call {route} with a scope"

    reads = [route for route in planned if route.startswith("GET")]
    *others, deletion = planned
    for route in [*others, *reads, deletion]:  # what was sent meanwhile must show nothing either
        method, path = route.split()
        replies = [state.agra.http.request(method, path.format(**place), **given) for place, given in planned[route]]
        assert any(reply.is_success for reply in replies), f"{route}: {replies[0].text}"
        for reply in replies:
            assert reply.status_code < 500, route
            assert not MARKED.search(text_of(reply)), f"{route}: {reply.text}"
    assert ("banda1", 777770) in state.service.rows(event, "school_id, present")
