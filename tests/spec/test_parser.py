"""Registering specs, in each spec format."""

import socket

import pytest

from tests.harness import schema, unique

V5_MESSAGES = {
    "event": ("Event grammar created successfully", "Program already exists"),
    "dimension": ("Dimension spec created successfully", "Dimension spec already exists"),
}
RECORD = schema(["id"], id="integer", name="string")


def in_2023_format(kind, name, record):
    records = {"type": "array", "shouldnotnull": True, "items": record}
    inner = {"type": "object", "properties": {"items": records}} if kind == "dataset" else records
    wrapper = {"type": "object", "properties": {f"{kind}_name": {"type": "string"}, kind: inner, "required": ["x"]}}
    return {"ingestion_type": kind, f"{kind}_name": name, "input": wrapper, "unknown": 1}


def in_v5_format(kind, name, record):
    return {"program": name, "input": record, "unknown": 1}


def in_cubemill_format(kind, name, record):
    return {f"{kind}_name": name, "schema": record}


def refusal(service, document, kind="event"):
    return service.call("POST", f"/spec/{kind}", document, status=400)["message"]


@pytest.mark.parametrize("kind", ["event", "dimension", "dataset"])
@pytest.mark.parametrize("document_for", [in_2023_format, in_v5_format, in_cubemill_format])
def test_each_format_gives_the_same_spec(service, kind, document_for):
    name = unique("Mixed")
    extras = {"key": ["ID"], "read": {"delimiter": ";"}, "schedule": "0 0 1 1 *"}
    reply = service.call("POST", f"/spec/{kind}", document_for(kind, name, RECORD) | extras)
    created, exists = f"{kind.capitalize()} spec created successfully", f"{kind.capitalize()} name already exists"
    if document_for is in_v5_format:
        created, exists = V5_MESSAGES.get(kind, (created, exists))
    assert (reply["message"], reply[f"{kind}_name"]) == (created, name)

    spec = service.call("GET", f"/spec/{kind}/{name.upper()}")
    assert (spec["pid"], spec["schema"], len(spec["versions"])) == (reply["pid"], RECORD, 1)
    assert {part: spec[part] for part in extras} == extras | {"key": ["id"]}
    service.load(name, "id;name\n1;a\n1;b\n", kind)
    assert service.rows(name, "id, name") == [(1, "b")]
    assert refusal(service, document_for(kind, name.lower(), RECORD), kind) == exists
    assert not service.call("PUT", f"/spec/{kind}/{name}", document_for(kind, name, RECORD))["changed"]


def test_spec_may_be_yaml(service):
    name = unique()
    text = f"event_name: {name}\nschema:\n  properties:\n    answer: {{enum: [yes, no]}}\n"
    service.call("POST", "/spec/event", text, headers={"Content-Type": "application/yaml"})
    assert service.send(name, [{"answer": "no"}, {"answer": False}])["valid_record_count"] == 1


def test_columns_get_their_names_and_types(service):
    fields = {
        "School ID": ("string", "school_id", "text"),
        "Pass %": ("number", "pass_pct", "numeric"),
        "select": ("integer", "select", "bigint"),
        "b": ({"type": ["boolean", "null"]}, "b", "boolean"),
        "d": ("date", "d", "date"),
        "t": ("date-time", "t", "timestamp with time zone"),
        "list": ("array", "list", "jsonb"),
        "mixed": ({"type": ["string", "integer"]}, "mixed", "jsonb"),
        "anything": (True, "anything", "jsonb"),
        "choice": ({"enum": [1, 2, None]}, "choice", "bigint"),
        "referred": ({"$ref": "#/$defs/day"}, "referred", "date"),
        "optional": ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, "optional", "bigint"),
    }
    record = schema(**{field: given for field, (given, _, _) in fields.items()})
    name = service.register(record | {"$defs": {"day": {"type": "string", "format": "date"}}})
    found = dict(
        service.sql("SELECT column_name, data_type FROM information_schema.columns WHERE table_name = $1", name)
    )
    assert found.keys() - {column for _, column, _ in fields.values()} == {"_file_id", "_version"}
    assert found.items() >= {(column, type_) for _, column, type_ in fields.values()}


@pytest.mark.parametrize("name", ['It\'s "odd"; 100%', "उपस्थिति", "x" * 52, "$1 {a} \\"])
def test_odd_names_stay_names(service, name):
    name = unique("") + name
    service.call("POST", "/spec/event", {"event_name": name, "schema": schema(**{name: "string"}), "key": name})
    service.send(name, [{name: "a"}])
    assert service.run(name)["rows"] == 1


def test_name_of_another_table_is_refused(service):
    name = service.register(RECORD)
    assert "already taken" in refusal(service, in_cubemill_format("dimension", name, RECORD), "dimension")
    assert "already taken" in refusal(service, in_cubemill_format("event", name.replace("_", "-"), RECORD))
    assert "already taken" in refusal(service, in_cubemill_format("event", "File_Tracker", RECORD))


@pytest.mark.parametrize("document_for", [in_2023_format, in_cubemill_format])
def test_required_name_must_be_a_field(service, document_for):
    document = document_for("event", unique(), schema(["absent"], id="integer"))
    assert refusal(service, document) == "One/more invalid required fields"


def test_v5_required_names_are_matched_loosely_or_ignored(service):
    name, record = unique(), schema(["School Id", "absent"], school_id={"type": "string", "unique": True})
    assert "'absent'" in service.call("POST", "/spec/event", in_v5_format("event", name, record))["notes"][0]
    assert service.send(name, [{"school_id": "a"}, {"school_id": "a"}, {}])["valid_record_count"] == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shema": {}}, "Unknown key shema"),
        ({"event_name": "a/b"}, "no slash"),
        ({"event_name": "x" * 64}, "63 bytes"),
        ({"key": ["absent"]}, "The key names absent"),
        ({"schedule": "soon"}, "not a cron expression"),
        ({"schema": {"properties": {}}}, "at least one field"),
        ({"schema": schema(a="int")}, "not valid JSON Schema at /properties/a/type"),
        ({"schema": schema(a={"pattern": "("})}, "cannot be used"),
        ({"schema": schema(a={"$ref": "#/absent"})}, "$ref"),
        ({"schema": schema(a="string", A="string")}, "would both be"),
        ({"schema": schema(**{f"c{n}": "string" for n in range(1001)})}, "CUBEMILL_MAX_COLUMNS"),
    ],
)
def test_invalid_spec_is_refused_and_leaves_nothing(service, change, message):
    name = unique()
    assert message in refusal(service, in_cubemill_format("event", name, RECORD) | change)
    assert service.call("GET", f"/spec/event/{name}", status=404) == {"message": "No event found"}


def test_no_reference_is_ever_fetched(service, tmp_path):
    (tmp_path / "s.json").write_text('{"type": "string"}')
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/s.json"
        for record in [
            schema(a={"$ref": url}),
            schema(a={"$ref": (tmp_path / "s.json").as_uri()}),
            schema(a={"$ref": "other.json"}) | {"$id": url},
            schema(a="string") | {"$schema": url},
        ]:
            assert "$" in refusal(service, in_cubemill_format("event", unique(), record))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_spec_with_data_is_deleted_only_on_request_and_its_name_is_then_free(service):
    name = service.register(RECORD)
    pid = service.send(name, [{"id": 1}])["pid"]
    assert name in [spec["event_name"] for spec in service.call("GET", "/spec/event")["specs"]]
    assert "drop_data=true" in service.call("DELETE", f"/spec/event/{name}", status=409)["message"]
    service.call("DELETE", f"/spec/event/{name}", drop_data="true")
    assert service.entry(pid)["file_status"] == "Deleted"
    service.call("POST", "/spec/event", in_cubemill_format("event", name, RECORD))
    assert service.run(name)["rows"] == 0
