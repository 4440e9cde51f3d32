"""Generates the Postman collection from `openapi.yaml` and `scenario.yaml`: `.venv/bin/python postman/generate.py`.

`openapi.yaml` gives each request its method, path, authentication, name and example body. `scenario.yaml` gives the
order of the requests and their assertions.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import yaml

OPENAPI = Path(__file__).parents[1] / "openapi.yaml"
SCENARIO = Path(__file__).with_name("scenario.yaml")
COLLECTION = Path(__file__).with_name("cubemill.postman_collection.json")

Json = dict[str, Any]


class Step(msgspec.Struct, forbid_unknown_fields=True):
    """One request and its assertions. The top of `scenario.yaml` describes the fields."""

    call: str
    expect: dict[str, str | Json]
    name: str | None = None
    status: int = 200
    path: dict[str, str] = {}
    query: dict[str, str | int] = {}
    headers: dict[str, str] = {}
    token: str | msgspec.UnsetType | None = msgspec.UNSET
    example: str | None = None
    change: Json = {}
    body: Json | None = None
    before: str = ""
    save: dict[str, str] = {}


class Folder(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    steps: list[Step]
    description: str | None = None
    folders: list["Folder"] = []


class Scenario(msgspec.Struct, forbid_unknown_fields=True):
    description: str
    example_values: dict[str, str]
    path_parameters: dict[str, str]
    folders: list[Folder]


@dataclass(frozen=True)
class Operation:
    """What a request takes from `openapi.yaml`, with the scenario's variables in place of example values."""

    method: str
    path: str
    summary: str
    is_public: bool
    path_values: Json
    media_type: str | None
    examples: dict[str, Json]


def generate() -> str:
    """The text of the collection."""
    document = yaml.safe_load(OPENAPI.read_text())
    scenario = msgspec.yaml.decode(SCENARIO.read_text(), type=Scenario)
    operations = _read_operations(document, scenario)
    collection = {
        "info": {
            "name": document["info"]["title"],
            "description": scenario.description,
            "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json",
        },
        "auth": _auth("{{token}}"),
        "item": [_folder(folder, operations) for folder in scenario.folders],
    }
    return json.dumps(collection, indent=2) + "\n"


def _read_operations(document: Json, scenario: Scenario) -> dict[str, Operation]:
    operations = {}
    for path, path_item in document["paths"].items():
        for method, operation in path_item.items():
            if method == "parameters":
                continue
            parameters = path_item.get("parameters", []) + operation.get("parameters", [])
            content = _resolve(document, operation.get("requestBody", {})).get("content", {})
            media_type = next(iter(content), None)
            examples = _examples(document, content.get(media_type, {}))
            operations[operation["operationId"]] = Operation(
                method=method.upper(),
                path=path,
                summary=operation["summary"],
                is_public=operation.get("security") == [],
                path_values=_path_values(document, parameters, scenario),
                media_type=media_type,
                examples=_replace_values(examples, scenario.example_values),
            )
    return operations


def _resolve(document: Json, part: Json) -> Json:
    """The component that `part` refers to, or `part` itself if it is not a `$ref`."""
    if "$ref" not in part:
        return part
    kind, name = part["$ref"].removeprefix("#/components/").split("/")
    component: Json = document["components"][kind][name]
    return component


def _examples(document: Json, content: Json) -> dict[str, Json]:
    if "example" in content:
        return {"example": content["example"]}
    return {name: _resolve(document, example)["value"] for name, example in content.get("examples", {}).items()}


def _path_values(document: Json, parameters: list[Json], scenario: Scenario) -> Json:
    values = {}
    for reference in parameters:
        parameter = _resolve(document, reference)
        if parameter["in"] == "path":
            component_name = reference.get("$ref", "").rpartition("/")[2]
            example = _replace_values(parameter["example"], scenario.example_values)
            values[parameter["name"]] = scenario.path_parameters.get(component_name, example)
    return values


def _replace_values(value: Any, replacements: dict[str, str]) -> Any:
    """A copy of a JSON value in which each string that is a key of `replacements` is replaced."""
    match value:
        case dict():
            return {key: _replace_values(each, replacements) for key, each in value.items()}
        case list():
            return [_replace_values(each, replacements) for each in value]
        case str():
            return replacements.get(value, value)
    return value


def _folder(folder: Folder, operations: dict[str, Operation]) -> Json:
    result: Json = {"name": folder.name}
    if folder.description:
        result["description"] = folder.description
    requests = [_item(step, operations[step.call]) for step in folder.steps]
    result["item"] = requests + [_folder(child, operations) for child in folder.folders]
    return result


def _item(step: Step, operation: Operation) -> Json:
    events = []
    if step.before:
        events.append(_event("prerequest", step.before.splitlines()))
    events.append(_event("test", _test_script(step)))
    return {"name": step.name or operation.summary, "request": _request(step, operation), "event": events}


def _request(step: Step, operation: Operation) -> Json:
    url = "{{url}}" + operation.path.format_map(operation.path_values | step.path)
    if step.query:
        url += "?" + "&".join(f"{name}={value}" for name, value in step.query.items())
    request: Json = {"method": operation.method, "url": url}

    if step.token is not msgspec.UNSET:
        request["auth"] = _auth(step.token)
    elif operation.is_public:
        request["auth"] = _auth(None)

    headers = dict(step.headers)
    if operation.media_type == "multipart/form-data":
        request["body"] = {"mode": "raw", "raw": _multipart(_body(step, operation))}
        headers["Content-Type"] = "multipart/form-data; boundary=part"
    elif operation.media_type:
        text = json.dumps(_body(step, operation), indent=2)
        request["body"] = {"mode": "raw", "raw": text, "options": {"raw": {"language": "json"}}}
        headers["Content-Type"] = operation.media_type
    if headers:
        request["header"] = [{"key": name, "value": value} for name, value in headers.items()]
    return request


def _auth(token: str | None) -> Json:
    if token is None:
        return {"type": "noauth"}
    return {"type": "bearer", "bearer": [{"key": "token", "value": token, "type": "string"}]}


def _body(step: Step, operation: Operation) -> Json:
    if step.body is not None:
        return step.body
    example_name = step.example or next(iter(operation.examples))
    return operation.examples[example_name] | step.change


def _multipart(fields: Json) -> str:
    """A form as raw text, because Postman's own form-data can only send a file that is on the user's disk."""
    lines = []
    for name, value in fields.items():
        headers = f'Content-Disposition: form-data; name="{name}"'
        if name == "file":
            headers += '; filename="attendance.csv"\r\nContent-Type: text/csv'
        lines += ["--part", headers, "", str(value)]
    return "\r\n".join([*lines, "--part--", ""])


def _event(listen: str, lines: list[str]) -> Json:
    return {"listen": listen, "script": {"type": "text/javascript", "exec": lines}}


def _test_script(step: Step) -> list[str]:
    assertions = {f"answers {step.status}": f"pm.response.to.have.status({step.status})"}
    assertions |= {name: _assertion(expected) for name, expected in step.expect.items()}
    lines = [f"pm.test({json.dumps(name)}, () => {code});" for name, code in assertions.items()]
    lines += [f'pm.collectionVariables.set("{variable}", {code});' for variable, code in step.save.items()]
    # Not every reply is JSON, so it is parsed only for a script that uses it.
    if any(re.search(r"\breply\b", code) for code in [*assertions.values(), *step.save.values()]):
        lines.insert(0, "const reply = pm.response.json();")
    return lines


def _assertion(expected: str | Json) -> str:
    """JavaScript for one assertion. Postman does not expand `{{name}}` in a script, so it becomes a lookup."""
    lookup = r'pm.collectionVariables.get("\1")'
    if isinstance(expected, str):
        return re.sub(r"{{(\w+)}}", lookup, expected)
    fields = re.sub(r'"{{(\w+)}}"', lookup, json.dumps(expected))
    return f"pm.expect(reply).to.deep.include({fields})"


if __name__ == "__main__":
    COLLECTION.write_text(generate())
