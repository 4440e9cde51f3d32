"""A schema keyword that does nothing is not accepted in silence."""

from decimal import Decimal

import pytest
from msgspec.structs import replace

from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from cubemill.spec.model import Kind
from cubemill.spec.parser import parse_document

MISSPELT = {"properties": {"grade": {"type": "integer", "maximun": 12}}}
NOTE = "The schema's keyword 'maximun' at /properties/grade (did you mean 'maximum'?) does nothing."


def parse(document, earlier=None):
    return parse_document(Kind.EVENT, document, Settings(), earlier)


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ({"maximun": 12}, "'maximun' at /properties/a (did you mean 'maximum'?)"),
        ({"formatMaximum": "2030-01-01"}, "'formatMaximum' at /properties/a"),
        ({"type": "string", "maximum": 12}, "'maximum' at /properties/a (it tests only the type integer or number)"),
        ({"type": ["integer", "null"], "pattern": "^1"}, "'pattern' at /properties/a (it tests only the type string)"),
        ({"type": "string", "format": "datetime"}, "(there is no format 'datetime') (did you mean 'date-time'?)"),
        ({"anyOf": [{"items": {"maxlength": 2}}]}, "at /properties/a/anyOf/0/items (did you mean 'maxLength'?)"),
        ({"prefixItems": [{"type": "integer"}]}, "'prefixItems' at /properties/a (it needs another draft"),
    ],
)
def test_a_keyword_that_does_nothing_is_refused_with_a_hint(field, expected):
    with pytest.raises(Invalid) as refused:
        parse({"event_name": "e", "schema": {"properties": {"a": field}}})
    assert expected in str(refused.value)


def test_names_values_and_keywords_of_ones_own_are_not_mistaken_for_unknown_keywords():
    field = {"x-unit": "kg", "title": "A", "shouldNotNull": True, "const": {"maximun": 1}, "if": {}, "then": {}}
    assert parse({"event_name": "e", "schema": {"properties": {"maximun": field}}}).notes == []


def test_cqubes_format_gets_a_note():
    assert parse({"program": "e", "input": MISSPELT}).notes == [NOTE]


def test_a_spec_that_was_stored_with_one_can_still_be_revised():
    stored = replace(parse({"event_name": "e", "schema": {"properties": {"grade": {}}}}).definition, schema=MISSPELT)
    assert parse({"schema": MISSPELT, "evolve": True}, stored).notes == [NOTE]


def test_a_field_that_changes_its_type_may_keep_its_keywords():
    stored = parse({"event_name": "e", "schema": {"properties": {"grade": {"type": "integer", "maximum": 12}}}})
    [note] = parse({"schema": {"properties": {"grade": {"type": "string", "maximum": 12}}}}, stored.definition).notes
    assert "'maximum' at /properties/grade" in note


def test_a_count_may_be_written_with_a_point():
    record = {"properties": {"a": {"type": "string", "maxLength": Decimal("2.0")}}}
    count = parse({"event_name": "e", "schema": record}).definition.schema["properties"]["a"]["maxLength"]
    assert repr(count) == "2"
