"""`openapi.yaml` describes the service as it is."""

import os
import re
import subprocess
from functools import reduce
from itertools import product
from pathlib import Path
from urllib.parse import urljoin

import pytest
import yaml
from jsonschema import Draft202012Validator

from cubemill.api.app import ENDPOINTS
from cubemill.runtime.resources import bundled
from tests.harness import TOKEN
from tests.tools import tool

DOCUMENT = yaml.safe_load(bundled("openapi.yaml").read_text())
OPERATIONS = {
    (method.upper(), path): {**operation, "parameters": item.get("parameters", []) + operation.get("parameters", [])}
    for path, item in DOCUMENT["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}
SIGN_IN = "/sign-in"  # its example cannot hold a real code
COVERAGE = "/coverage"  # the example event is registered before any dimension that it could expect
READS_A_FOLDER = (
    "/pull",
    "/probe/tree",
    "/probe/files",
    "/activate",
    "/file/ingest",
    "/send",
)  # which an empty service does not allow


def resolved(part):
    return reduce(dict.__getitem__, part["$ref"].split("/")[1:], DOCUMENT) if "$ref" in part else part


def parts_of(value):
    if isinstance(value, dict):
        yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from parts_of(child)


def validate(value, schema):
    whole = {**schema, "components": DOCUMENT["components"]}
    Draft202012Validator(whole, format_checker=Draft202012Validator.FORMAT_CHECKER).validate(value)


def is_public(operation):
    return not operation.get("security", DOCUMENT["security"])


def example_bodies(operation):
    """Each example as arguments for the client, once it has been held to its own schema."""
    if "requestBody" not in operation:
        yield {}
        return
    media_type, content = next(iter(resolved(operation["requestBody"])["content"].items()))
    for example in [resolved(each)["value"] for each in content.get("examples", {}).values()] or [content["example"]]:
        validate(example, content["schema"])
        if media_type == "multipart/form-data":
            fields = dict(example)
            yield {"files": {"file": ("attendance.csv", fields.pop("file").encode())}, "data": fields}
        else:
            yield {"json": example}


def send_example(client, method, path, **body):
    """The reply, once it has been held to what the document says of its status."""
    operation = OPERATIONS[method, path]
    given = [each for each in map(resolved, operation["parameters"]) if "example" in each]
    in_path, in_query = (
        {each["name"]: each["example"] for each in given if each["in"] == at} for at in ("path", "query")
    )
    reply = client.request(method, path.format(**in_path), params=in_query, **body)

    assert str(reply.status_code) in operation["responses"], f"{method} {path}: {reply.status_code} {reply.text}"
    response = resolved(operation["responses"][str(reply.status_code)])
    media_type = reply.headers["content-type"].partition(";")[0]
    assert media_type in response["content"], f"{method} {path}"
    assert all(name in reply.headers for name in response.get("headers", ())), f"{method} {path}"
    if media_type == "application/json":
        validate(reply.json(), response["content"][media_type]["schema"])
    return reply


def test_the_document_and_the_route_table_agree():
    documented = {(method, path, is_public(operation)) for (method, path), operation in OPERATIONS.items()}
    assert documented == {(each.method, each.path, each.roles is None) for each in ENDPOINTS}


def test_the_document_is_consistent():
    references = {part["$ref"] for part in parts_of(DOCUMENT) if "$ref" in part}
    components = {f"#/components/{kind}/{name}" for kind, named in DOCUMENT["components"].items() for name in named}
    assert references == components - {"#/components/securitySchemes/bearer"}
    assert len({operation["operationId"] for operation in OPERATIONS.values()}) == len(OPERATIONS)
    for (_, path), operation in OPERATIONS.items():
        declared = [each["name"] for each in map(resolved, operation["parameters"]) if each["in"] == "path"]
        assert declared == re.findall(r"{(\w+)}", path)
    for schema in DOCUMENT["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)


def test_the_examples_work_in_order_on_an_empty_service(start_service, bucket):
    client = start_service(**bucket.settings("archive")).http
    for (method, path), operation in OPERATIONS.items():
        for body in example_bodies(operation):
            reply = send_example(client, method, path, **body)
            refusal = 401 if path == SIGN_IN else 400 if path.endswith((*READS_A_FOLDER, COVERAGE)) else None
            assert reply.status_code == (refusal or 200), f"{method} {path}: {reply.text}"


def test_refusals_are_as_documented(start_service):
    """In reverse, the examples name things that do not exist yet."""
    client, statuses = start_service().http, set()
    for (method, path), operation in reversed(OPERATIONS.items()):
        wrong_bodies = [{"content": "{"}, {"json": {}}, {"json": []}] if "requestBody" in operation else []
        for body in [*wrong_bodies, *example_bodies(operation)]:
            statuses.add(send_example(client, method, path, **body).status_code)
    assert statuses >= {400, 404}


def test_schemathesis_meets_no_500_and_no_reply_off_the_schema(start_service, tmp_path):
    """`SCHEMATHESIS_OPTIONS` replaces the bounds, for a longer run."""
    program, service = tool("schemathesis"), start_service()
    for method, path in OPERATIONS:
        for body in example_bodies(OPERATIONS[method, path]) if method != "DELETE" else ():
            send_example(service.http, method, path, **body)
    bounds = os.environ.get("SCHEMATHESIS_OPTIONS", "--phases fuzzing --max-examples 10 --no-shrink").split()
    configured = [program, "--config-file", Path(__file__).with_name("schemathesis.toml")]
    target = [bundled("openapi.yaml"), "--url", service.url, "--header", f"Authorization: Bearer {TOKEN}"]

    ran = subprocess.run(
        [*configured, "run", *target, *bounds],
        cwd=tmp_path,
        env={**os.environ, "NO_PROXY": "127.0.0.1"},
        capture_output=True,
        text=True,
    )

    print(ran.stdout, ran.stderr)
    assert ran.returncode == 0
    assert f"Tested: {len(OPERATIONS)}\n" in ran.stdout
    assert "Traceback" not in service.log.read_text()  # nor did work that went on after a reply fail


def test_only_the_public_routes_answer_without_a_token(service):
    with service.client(token=None) as stranger:
        for (method, path), operation in OPERATIONS.items():
            reply = send_example(stranger, method, path, **next(example_bodies(operation)))
            assert reply.status_code == (200 if is_public(operation) and path != SIGN_IN else 401), path


def test_replies_to_each_role_are_as_documented(start_service):
    service, statuses = start_service(), set()
    roles = ("reader", "ingest", "editor")
    tokens = [service.call("POST", "/tokens", {"name": role, "role": role})["token"] for role in roles]
    for (method, path), operation in OPERATIONS.items():
        for body, token in product(example_bodies(operation), tokens):
            headers = {"Authorization": f"Bearer {token}"}
            statuses.add(send_example(service.http, method, path, headers=headers, **body).status_code)
    assert statuses >= {200, 403}


@pytest.mark.parametrize("prefix", ["", "/api"])
def test_the_docs_page_asks_only_the_service_for_its_parts(service, prefix):
    page = service.http.get(f"{prefix}/docs")
    parts = [urljoin(str(page.url), each) for each in re.findall(r'(?:href=|src=|url: )"([^"]+)"', page.text)]

    assert f"{service.url}{prefix}/openapi.yaml" in parts
    assert all(part.startswith(f"{service.url}/") for part in parts)
    assert "validatorUrl: null" in page.text  # or Swagger UI would send the document's address to a validator
    for part in parts:
        reply = service.http.get(part)
        assert reply.status_code == 200
        assert not (part.endswith(".css") and re.search(r"""@import|url\(["']?(https?:)?//""", reply.text))
