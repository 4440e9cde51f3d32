"""Violations have ajv's messages, which cQube's clients match on."""

from decimal import Decimal

import pytest

from tests.harness import schema

NOT_NULL = 'must pass "shouldnotnull" keyword validation'


@pytest.mark.parametrize(
    ("field", "value", "keyword", "message"),
    [
        ("integer", "1", "type", "must be integer"),
        ("integer", True, "type", "must be integer"),
        ({"type": "integer", "minimum": 1}, 0, "minimum", "must be >= 1"),
        ({"type": "number", "exclusiveMaximum": Decimal("0.1")}, 1, "exclusiveMaximum", "must be < 0.1"),
        ({"type": "string", "pattern": "^[0-9]{2}$"}, "a", "pattern", 'must match pattern "^[0-9]{2}$"'),
        ({"enum": ["a"]}, "b", "enum", "must be equal to one of the allowed values"),
        ("date", "2023-02-29", "format", 'must match format "date"'),
        ({"type": "string", "maxLength": 1}, "ab", "maxLength", "must NOT have more than 1 characters"),
        ({"type": "string", "shouldnotnull": True}, " \t", "shouldnotnull", NOT_NULL),
        ({"shouldNotNull": True}, None, "shouldnotnull", NOT_NULL),
        ({"SHOULDNOTNULL": True}, [], "shouldnotnull", NOT_NULL),
        ({"shouldnotnull": True}, {}, "shouldnotnull", NOT_NULL),
        ("integer", 2**63, "storable", "must be an integer that fits in 64 bits"),
        ("string", "a\0", "storable", "must be text with no NUL character"),
    ],
)
def test_violation_has_its_path_keyword_and_message(service, field, value, keyword, message):
    reply = service.send(service.register(schema(a=field)), [{}, {"a": value}])
    assert reply["errors"] == [{"instancePath": "/event/1/a", "keyword": keyword, "message": message}]


def test_missing_field_is_named(service):
    (error,) = service.send(service.register(schema(["date"], date="date")), [{}], status=400)["errors"]
    assert (error["instancePath"], error["message"]) == ("/event/0", "must have required property 'date'")


def test_zero_and_false_are_values_and_null_is_allowed_where_that_is_said(service):
    name = service.register(schema(["b"], a={"shouldnotnull": True}, b={"type": "integer", "shouldnotnull": False}))
    assert service.send(name, [{"a": 0, "b": None}, {"a": False, "b": 1}])["errors"] == []


def test_body_of_the_wrong_shape_gets_a_list(service):
    errors = service.call("POST", "/spec/schedule", {"pipeline_name": 1}, status=400)["message"]
    assert {(error["instancePath"], error["message"]) for error in errors} == {
        ("", "must have required property 'scheduled_at'"),
        ("/pipeline_name", "must be string"),
    }
