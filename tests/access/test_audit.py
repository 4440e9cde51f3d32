import asyncio

import asyncpg
import httpx2
import pytest

from cubemill.api.app import ENDPOINTS
from cubemill.store.db.locks import Lock
from tests.access.callers import MARKS, TOTALS
from tests.harness import eventually


def test_every_route_that_changes_something_is_audited():
    unaudited = {each.path for each in ENDPOINTS if each.method != "GET" and each.audit is None}
    only_reading = {"/query", "/ingestion/validate", "/spec/infer", "/spec/transformer", "/spec/dataset/{name}/verify"}
    only_reading |= {f"/data_sources/{{id}}/{rest}" for rest in ("config/validate", "probe/tree", "probe/files")}
    in_the_tracker = {f"/ingestion/{rest}" for rest in ("event", "dimension", "dataset", "csv", "file", "new_programs")}
    in_the_tracker |= {"/ingestion/telemetryEvent", "/ingestion/national_programs"}
    assert unaudited == only_reading | in_the_tracker | {"/sign-in"}


def test_the_log_says_who_changed_what(service, caller):
    editor = caller("editor")
    name = editor.register(MARKS)
    totals = editor.derive(name, **TOTALS)
    first = editor.upload(name, "school\ncell-text\n")["pid"]
    second = editor.upload(name, "school\nb\n", replaces=first)["pid"]
    editor.call("DELETE", f"/ingestion/files/{second}")
    editor.call("DELETE", f"/spec/event/{name}", drop_data="true", status=409)

    actor = editor.call("GET", "/me")["name"]
    entries = service.call("GET", "/audit", actor=actor)["entries"]
    assert [(each["action"], each["subject"], each["outcome"]) for each in reversed(entries)] == [
        ("spec.create", name, "done"),
        ("spec.create", totals, "done"),
        ("file.replace", str(first), "done"),
        ("file.delete", str(second), "done"),
        ("spec.delete", name, "refused"),
    ]
    assert entries[0]["details"] == {"drop_data": "true"}
    assert "cell-text" not in str(entries)
    assert service.call("GET", "/audit", actor=actor, action="file", size=1, page=2)["entries"] == [entries[2]]
    assert service.call("GET", "/audit", actor=actor, until="2020-01-01")["entries"] == []


async def test_a_change_is_recorded_before_it_can_happen(start_service):
    service = start_service()
    name = service.register(MARKS)
    blocker = await asyncpg.connect(service.database_url)
    try:
        await blocker.execute("SELECT pg_advisory_lock($1)", Lock.SPECS.key(0))
        deleting = asyncio.create_task(asyncio.to_thread(service.http.delete, f"/spec/event/{name}"))
        recorded = "SELECT subject, outcome FROM cubemill.audit WHERE action = 'spec.delete'"
        await asyncio.to_thread(eventually, lambda: service.sql(recorded))
        service.process.kill()
        with pytest.raises(httpx2.TransportError):
            await deleting
        assert [tuple(row) for row in await blocker.fetch(recorded)] == [(name, "unknown")]
    finally:
        await blocker.close()
