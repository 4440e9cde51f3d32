"""A pattern with look-around is matched by backtracking, and the engine may give up on a value."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from cubemill.core.serialization import encode_json
from tests.harness import schema
from tests.ingestion.validated import validated

PATTERN = r"^(?=.{3,80}$)([A-Za-z]+\s?)*(?<!\s)$"
NAME = {"pattern": PATTERN}
HARD = [f"Government Higher Secondary School No. {number}" for number in range(3)]


@pytest.mark.parametrize(
    ("field", "wrap", "good"),
    [
        (NAME, str, "Model School"),
        ({**NAME, "shouldnotnull": True}, str, "Model School"),
        ({"not": NAME}, str, "7"),
        ({"anyOf": [NAME, {"type": "null"}]}, str, "Model School"),
        ({"oneOf": [NAME, {"type": "string"}]}, str, "7"),
        ({"if": NAME, "then": False}, str, "7"),
        ({"contains": NAME}, lambda name: [name], "Model School"),
        ({"propertyNames": NAME}, lambda name: {name: 1}, "Model School"),
        ({"patternProperties": {PATTERN: {"type": "string"}}}, lambda name: {name: 1}, "7"),
    ],
)
def test_a_value_on_which_the_engine_gives_up_is_rejected_in_any_batch(field, wrap, good):
    records = [{"id": 1, "name": wrap(name)} for name in (good, *HARD, good)] + [{"id": "x", "name": wrap(good)}]
    result = validated(schema(id="integer", name=field), encode_json(records), file_name="a.json")
    assert result.rejected == [2, 3, 4, 6]
    assert "could not be matched with its pattern" in result.errors[0]["message"]


def test_it_is_so_in_cells_and_in_a_rule_across_fields():
    content = "\n".join(["id,name", "1,Model School", *(f"2,{name}" for name in HARD)])
    across = {**schema(id="integer", name="string"), "allOf": [{"properties": {"name": NAME}}]}
    for record in (schema(id="integer", name={"type": "string", **NAME}), across):
        assert validated(record, content).rejected == [3, 4, 5]


def test_the_service_answers_while_a_small_request_of_such_values_is_validated(service):
    name = service.register(schema(name={"type": "string", **NAME}))
    records = [{"name": f"{HARD[0]}{number}"} for number in range(100)]
    answers = 0
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(service.send, name, records, status=400)
        while not sending.done():
            service.call("GET", "/health")
            answers += 1
    assert sending.result()["invalid_record_count"] == 100
    assert answers > 4  # on the event loop, validation would let only one or two through
