"""Small inputs of the kinds that break other loaders, each with its right result."""

import json

import pytest

from tests.harness import SHARED

_PATH = SHARED / "inputs/cases.json"
CASES = json.loads(_PATH.read_text()) if _PATH.exists() else []


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case_gives_its_stated_result(service, case):
    name = service.register(case["schema"], key=case.get("key", []))
    if "body" in case:
        pid = service.call("POST", "/ingestion/event", f'{{"event_name": "{name}", "event": {case["body"]}}}')["pid"]
        service.run(name)
        entry = service.entry(pid)
    else:
        entry = service.load(name, case["text"].encode(case.get("encoding", "utf-8")), **case.get("options", {}))

    if "error" in case:
        assert entry["file_status"] == "Error"
        assert all(word in entry["error"] for word in case["error"]), entry["error"]
        return
    assert entry["file_status"] == "Archived", entry["error"]
    columns = ", ".join(f'"{field}"::text' for field in case["schema"]["properties"])
    assert sorted(service.rows(name, columns), key=str) == sorted(map(tuple, case["rows"]), key=str)
    if "text" in case:
        assert sorted({error["row"] for error in service.errors(entry["pid"])}) == case["rejected"]
