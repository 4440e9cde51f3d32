"""What holds for every route: the token, the prefix, the limits, and a clear reply to bad input."""

import asyncio
import copy
import re
from decimal import Decimal
from functools import partial

import asyncpg
import pytest

from cubemill.api.app import ENDPOINTS
from cubemill.core.serialization import encode_json_text
from tests.harness import TOKEN, eventually, schema, unique

ODD_VALUES = [None, True, -1, 2**70, Decimal("1E+400"), "", "a\0", "x" * 5000, [], [None], [[]], {}, {"a\0": {}}]
ODD_TEXT = ["\0", "-1", "9" * 30, "1e400", "क", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00"]


def path_of(endpoint, filler="999999999"):
    return re.sub(r"\{.*?\}", filler, endpoint.path)


def corrupted(value):
    """`value` with each of its parts in turn made odd."""
    yield from ODD_VALUES
    for step in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for inner in corrupted(value[step]):
            changed = copy.copy(value)
            changed[step] = inner
            yield changed


def failures(service, requests):
    replies = ((request, service.http.request(**request)) for request in requests)
    return [f"{reply.status_code} {request}"[:400] for request, reply in replies if reply.status_code >= 500]


@pytest.mark.parametrize("token", [None, "wrong", TOKEN[:-1]])
def test_every_route_but_a_few_needs_the_token(service, token):
    with service.client(token) as client:
        for prefix in ("", "/api"):
            replies = {each: client.request(each.method, prefix + path_of(each)) for each in ENDPOINTS}
            open_paths = {each.path for each, reply in replies.items() if reply.status_code != 401}
            assert open_paths == {each.path for each in ENDPOINTS if each.roles is None}
        assert ".cubemill/admin-token" in client.get("/spec/event").json()["message"]


def test_routes_answer_under_the_gateways_prefix(service):
    name = unique()
    service.call("POST", "/api/spec/event", {"event_name": name, "schema": schema(n="integer")})
    service.upload(name, "n\n1\n", path="/api/ingestion/csv")
    assert service.call("POST", "/api/ingestion/pipeline", {"pipeline_name": f"{name}_pipeline"})["rows"] == 1


@pytest.mark.parametrize(("path", "status"), [("/absent", 404), ("/api/absent", 404), ("/ingestion/event", 405)])
def test_unknown_route_points_to_the_docs(service, path, status):
    assert "/docs" in service.call("GET", path, status=status)["message"]


def test_unreadable_body_is_never_a_server_error(service):
    bodies = [b"", b"{", b"\xff\x00", b"null", b"[]", b"[" * 5000, b'{"a": "\\ud800"}', b"9" * 5000, b"1e" + b"9" * 30]
    requests = (
        {"method": each.method, "url": path_of(each), "content": body, "headers": {"Content-Type": content_type}}
        for each in ENDPOINTS
        if each.method in ("POST", "PUT")
        for body, content_type in [
            *((body, "application/json") for body in bodies),
            (b"a: [", "application/yaml"),
            (b"%ff=%00&", "application/x-www-form-urlencoded"),
            (b"--", "multipart/form-data"),
            (b"--b\r\n\xff\r\n\r\n", "multipart/form-data; boundary=b"),
        ]
    )
    assert failures(service, requests) == []


def test_odd_parameters_are_never_a_server_error(service):
    names = ["pid", "filename", "ingestion_name", "pipeline_name", "status", "since", "page", "size"]
    lists = [f"/ingestion/{each}" for each in ("files", "file-status", "runs")]
    requests = [
        *(
            {"method": "GET", "url": url, "params": {name: text}}
            for url in lists
            for name in names
            for text in ODD_TEXT
        ),
        *(
            {"method": each.method, "url": path_of(each, filler)}
            for each in ENDPOINTS
            if "{" in each.path
            for filler in ("%00", "%ff", "9" * 30)
        ),
    ]
    assert failures(service, requests) == []


def test_odd_value_anywhere_in_a_body_is_never_a_server_error(service):
    record = schema(["a"], a={"type": "integer", "enum": [1], "allOf": [{"$ref": "#/$defs/b"}]}) | {"$defs": {"b": {}}}
    name = service.register(schema(i="integer", n="number", t="date-time", j={}), key=["j"])
    pipeline = {"pipeline_name": f"{name}_pipeline"}
    bodies = [
        ("POST", "/spec/event", {"event_name": "NEW", "schema": record, "key": ["a"], "read": {}, "comment": ""}),
        ("POST", "/spec/event", {"program": "NEW", "input": schema(["a"], a="string"), "schedule": None}),
        (
            "POST",
            "/spec/dataset",
            {"dataset_name": "NEW", "input": {"properties": {"dataset": {"items": schema(a={})}}}},
        ),
        (
            "POST",
            "/spec/pipeline",
            {
                "pipeline_name": "NEW",
                "pipeline_type": "ingest_to_db",
                "pipeline": [{"event_name": name, "transformer_name": ""}],
            },
        ),
        ("POST", "/spec/schedule", {**pipeline, "scheduled_at": "0 0 1 1 *", "timezone": "UTC"}),
        ("POST", "/ingestion/event", {"event_name": name, "event": [{"i": 1, "n": 1, "j": 1, "t": None}, {"j": 2}]}),
        ("POST", "/ingestion/pipeline", pipeline),
        (
            "PUT",
            "/ingestion/file-status",
            {"file_name": f"{name}.csv", "ingestion_type": "event", "ingestion_name": name, "status": "Archived"},
        ),
    ]
    requests = (
        {"method": method, "url": url, "content": encode_json_text(each).replace("NEW", unique())}
        for method, url, body in bodies
        for each in corrupted(body)
    )
    assert failures(service, requests) == []
    assert service.call("GET", "/ingestion/files", ingestion_name=name, file_status="Error")["files"] == []


def test_past_a_limit_the_reply_names_it(start_service):
    service = start_service(max_json_bytes=2000, max_upload_bytes=2000, max_nesting=5, open_file_bytes=10)
    name = service.register(schema(a={}))
    assert "CUBEMILL_MAX_JSON_BYTES" in service.send(name, [{"a": 1}] * 500, status=413)["message"]
    assert service.http.post("/ingestion/event", content=iter([b" " * 1500] * 2)).status_code == 413
    assert "CUBEMILL_MAX_UPLOAD_BYTES" in service.upload(name, "a\n" * 1001, status=413)["message"]
    assert "CUBEMILL_MAX_NESTING" in service.send(name, [{"a": [[[1]]]}], status=400)["message"]
    assert service.send(name, [{"a": [[1]]}])["pid"] < service.send(name, [{"a": 1}])["pid"]
    assert not list(service.data_dir.glob("received-files/.drafts/*"))


async def test_overload_gets_a_429_and_loses_nothing_that_was_accepted(start_service):
    service = start_service(max_json_bytes=1000)
    name = service.register(schema(a="string"))
    post = partial(service.http.post, "/ingestion/event", json={"event_name": name, "event": [{"a": "x" * 800}]})
    blocker = await asyncpg.connect(service.database_url)
    await blocker.execute("BEGIN; LOCK ingestion.file_tracker")
    replies = asyncio.as_completed([asyncio.to_thread(post) for _ in range(3)])
    refused = await next(replies)
    await blocker.close()
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert [*[(await reply).status_code for reply in replies], post().status_code] == [200] * 3
    assert service.run(name)["rows"] == 3


def test_health_is_503_while_the_database_or_the_folders_are_away(service, start_service):
    own = start_service()
    name, ((database,),) = own.register(schema(n="integer")), own.sql("SELECT current_database()")
    service.sql(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
    service.sql("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1", database)
    own.call("GET", "/health", status=503)
    own.send(name, [{"n": 1}], status=503)
    service.sql(f"ALTER DATABASE {database} ALLOW_CONNECTIONS true")
    eventually(lambda: own.http.get("/health").status_code == 200)
    own.send(name, [{"n": 2}])
    assert own.run(name)["rows"] == 1

    (own.data_dir / "received-files").rename(own.data_dir / "away")
    assert "data folders" in own.call("GET", "/health", status=503)["message"]
