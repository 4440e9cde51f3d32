"""Small inputs of the kinds that break other loaders, each with its right result."""

import base64
import json

import pytest

from tests.harness import SHARED

_PATHS = [SHARED / "inputs/cases.json", SHARED / "inputs/office.json"]
CASES = [case for path in _PATHS if path.exists() for case in json.loads(path.read_text())]


def send(service, name, case):
    if "body" in case:
        pid = service.call("POST", "/ingestion/event", f'{{"event_name": "{name}", "event": {case["body"]}}}')["pid"]
        service.run(name)
        return service.entry(pid)
    if "file_base64" in case:
        content = base64.b64decode(case["file_base64"])
    else:
        content = case["text"].encode(case.get("encoding", "utf-8"))
    return service.load(name, content, file_name=case.get("filename", "data.csv"), **case.get("options", {}))


def as_stated(name, field):
    """The cases state a number by its value, while a table keeps the zeros that it was sent with, as in 12.50."""
    if field.get("type") == "number":
        return f'trim_scale("{name}")::text'
    return f'"{name}"::text'


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case_gives_its_stated_result(service, case):
    name = service.register(case["schema"], key=case.get("key", []))
    entry = send(service, name, case)

    if "error" in case:
        assert entry["file_status"] == "Error"
        assert all(word in entry["error"].lower() for word in case["error"]), entry["error"]
        return
    if case.get("may_ask") and entry["choices"]:
        assert entry["file_status"] == "Error"
        return
    assert entry["file_status"] == "Archived", entry["error"]
    columns = ", ".join(as_stated(name, field) for name, field in case["schema"]["properties"].items())
    assert sorted(service.rows(name, columns), key=str) == sorted(map(tuple, case["rows"]), key=str)
    if "body" not in case:
        assert sorted({error["row"] for error in service.errors(entry["pid"])}) == case["rejected"]
