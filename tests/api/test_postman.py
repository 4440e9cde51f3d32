"""Our Postman collection, and cQube's, run by newman against the service."""

import json
import os
import subprocess

import pytest
from starlette.routing import compile_path

from cubemill.api.app import ENDPOINTS
from postman.generate import COLLECTION, generate
from tests.harness import PATIENCE_SECONDS
from tests.tools import tool


def items_in(folder):
    for item in folder["item"]:
        yield from items_in(item) if "item" in item else [item]


ITEMS = list(items_in(json.loads(COLLECTION.read_text())))


@pytest.fixture
def newman(tmp_path):
    """Runs a collection from an unrelated folder, requires it to pass, and gives the status of each reply."""
    program = tool("newman")

    def run(collection, service, *options):
        environment, report = service.data_dir / ".cubemill/postman_environment.json", tmp_path / "report.json"
        reporting = ["--color", "off", "--reporters", "cli,json", "--reporter-json-export", report]
        command = [program, "run", collection, "--environment", environment, *reporting, *options]
        direct = {**os.environ, "NO_PROXY": "127.0.0.1"}
        ran = subprocess.run(
            command, cwd=tmp_path, env=direct, capture_output=True, text=True, timeout=3 * PATIENCE_SECONDS
        )
        assert ran.returncode == 0, ran.stdout[-5000:] + ran.stderr
        return [each["response"]["code"] for each in json.loads(report.read_text())["run"]["executions"]]

    return run


def test_the_collection_is_up_to_date():
    is_up_to_date = COLLECTION.read_text() == generate()
    assert is_up_to_date, "Run .venv/bin/python postman/generate.py"


def test_every_route_is_in_the_collection():
    sent = [
        (item["request"]["method"], item["request"]["url"].removeprefix("{{url}}").partition("?")[0]) for item in ITEMS
    ]
    missing = [
        f"{each.method} {each.path}"
        for each in ENDPOINTS
        if not any(method == each.method and compile_path(each.path)[0].match(path) for method, path in sent)
    ]
    assert missing == [], "Add a step for each to postman/scenario.yaml"


def test_every_request_asserts_its_status_and_its_reply():
    for item in ITEMS:
        script = "".join(line for event in item["event"] for line in event["script"]["exec"])
        assert "to.have.status(" in script and "pm.expect(" in script, item["name"]


def test_the_collection_passes_twice_against_one_service(newman, service):
    for _ in range(2):
        assert len(newman(COLLECTION, service)) == len(ITEMS)


def test_cqubes_collection_gets_only_200s(shared, newman, start_service, tmp_path):
    theirs = json.loads((shared / "cqube/dimension_schema.postman_collection.json").read_text())
    with_token = tmp_path / "cqube.json"
    with_token.write_text(json.dumps({**theirs, "auth": json.loads(COLLECTION.read_text())["auth"]}))
    service = start_service()

    assert newman(with_token, service, "--env-var", f"url={service.url}/spec") == [200] * len(list(items_in(theirs)))
