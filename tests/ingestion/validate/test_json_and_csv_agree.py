"""A record is valid or not, and is stored alike, whether it comes as JSON or as CSV; and `jsonschema` agrees."""

import csv
import io
import random
from decimal import Decimal

import jsonschema
import pytest

from cubemill.core.serialization import as_text
from cubemill.ingestion.parse.records import ParsedRecords
from cubemill.ingestion.readers.base import Records
from cubemill.ingestion.validate.rows import RowValidator
from tests.harness import schema
from tests.ingestion.validated import SETTINGS, spec_of, validated

INTEGERS = [0, 1, -3, 6, 12, 13, 9007199254740993, Decimal("12.0"), Decimal("2.5"), "many"]
NUMBERS = [*INTEGERS, *map(Decimal, ["0.07", "1.234", "-0.10", "1E+3", "1E-7", "12345678901234567.89"])]
TEXTS = ["a", "b", "007", "NA", "null", 'say "x", y', "two\nlines", "शाला", "\\.", "=1", "a@b.in", "10.0.0.1"]
DATES = ["2024-02-29", "2023-02-29", "1999-12-31", "2024-13-13", "soon"]
NESTED = [[], [1, 1], [1, Decimal("0.10")], ["a", None], {}, {"n": 1}, {"n": "x", "m": [{}]}, 5, True, "a"]

# Each kind of field: the keywords that it always has, those that it may have, and values to try.
NUMERIC = [{"minimum": 1}, {"maximum": 12}, {"multipleOf": 3}, {"enum": [1, 6, 13]}, {"not": {"enum": [0]}}]
TEXTUAL = [{"minLength": 2}, {"maxLength": 4}, {"pattern": "^[a-z]+$"}, {"enum": TEXTS[:5]}, {"format": "ipv4"}]
KINDS = [
    ({"type": "integer"}, NUMERIC, INTEGERS),
    ({"type": ["number", "null"]}, [*NUMERIC, {"multipleOf": Decimal("0.01")}], NUMBERS),
    ({"anyOf": [{"type": "integer", "maximum": 1}, {"type": "number", "minimum": 6}]}, NUMERIC, NUMBERS),
    ({"$ref": "#/definitions/grade"}, [], INTEGERS),
    ({"allOf": [{"$ref": "#/definitions/grade"}]}, NUMERIC, INTEGERS),
    ({"type": "string"}, TEXTUAL, TEXTS),
    ({"oneOf": [{"type": "string", "maxLength": 3}, {"type": "string", "pattern": "^[a-z]"}]}, [], TEXTS),
    ({"enum": ["a", "007"]}, [], TEXTS),
    ({"type": "boolean"}, [{"enum": [True]}], [True, False, "maybe"]),
    ({"type": "string", "format": "date"}, [{"pattern": "^2"}], DATES),
    ({"type": "array"}, [{"items": {"type": "number"}}, {"uniqueItems": True}, {"minItems": 1}], NESTED),
    ({"type": "object"}, [{"properties": {"n": {"type": "integer"}}}, {"required": ["n"]}], NESTED),
    ({}, [{"type": ["string", "array", "object", "integer", "boolean"]}], NESTED),
]
ACROSS_FIELDS = [
    {"if": {"required": ["a"]}, "then": {"required": ["b"]}, "else": {"properties": {"c": {"type": "string"}}}},
    {"dependentRequired": {"b": ["c"]}},
    {"dependentSchemas": {"c": {"required": ["a"]}}},
    {"additionalProperties": False},
    {"unevaluatedProperties": {"maxLength": 1}},
    {"anyOf": [{"required": ["a"]}, {"required": ["c"]}]},
    {"patternProperties": {"^[bc]$": {"minimum": 2, "minLength": 2}}},
    {"maxProperties": 3},
    {"not": {"properties": {"a": {"enum": [1, "a", True]}, "other": {"const": "x"}}}},
    {"allOf": [{"$ref": "#/definitions/short"}]},
]
DEFINITIONS = {
    "grade": {"type": "integer", "minimum": 1},
    "short": {"properties": {"b": {"maxLength": 2, "maximum": 6}}},
}
DRAFTS = [
    jsonschema.Draft6Validator,
    jsonschema.Draft7Validator,
    jsonschema.Draft201909Validator,
    jsonschema.Draft202012Validator,
]


def generated(seed):
    """A schema, records, and for each whether `jsonschema` takes it."""
    chance = random.Random(seed)
    draft = chance.choice(DRAFTS)
    fields, pools = {"id": {"type": "integer"}}, {"other": ["x", "yy", *[None] * 4]}
    required = ["id", *chance.sample("abc", chance.randrange(2))]
    for name in "abc":
        always, maybe, pool = chance.choice(KINDS)
        fields[name] = always | chance.choice([{}, *maybe])
        pools[name] = [*pool, *[None] * (len(pool) // 3)]
        if name in required and "$ref" not in always and chance.random() < 0.5:
            fields[name]["shouldnotnull"] = True
    in_draft = [keywords for keywords in ACROSS_FIELDS if next(iter(keywords)) in draft.VALIDATORS]
    record = schema(required, **fields) | chance.choice([{}, {}, *in_draft])
    record |= {"$schema": draft.META_SCHEMA["$schema"], "definitions": DEFINITIONS}
    drawn = [{"id": at, **{name: chance.choice(pool) for name, pool in pools.items()}} for at in range(80)]
    records = [{name: value for name, value in each.items() if value is not None} for each in drawn]

    def should_not_null(_validator, _stated, value, _schema):
        return [jsonschema.ValidationError("empty")] if value in ([], {}) else []

    def is_integer(checker, value):
        return checker.is_type(value, "number") and value == int(value)

    types = draft.TYPE_CHECKER.redefine("integer", is_integer)
    reference = jsonschema.validators.extend(draft, {"shouldnotnull": should_not_null}, type_checker=types)
    validator = reference({**record, "$schema": ""}, format_checker=jsonschema.FormatChecker())
    return record, records, [each["id"] for each in records if validator.is_valid(each)]


def as_csv(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, ["id", "a", "b", "c", "other"])
    writer.writeheader()
    for record in records:
        writer.writerow({k: as_text(v) for k, v in record.items()})
    return text.getvalue()


@pytest.mark.parametrize("seed", range(80))
def test_json_csv_and_jsonschema_agree(seed):
    record, records, valid = generated(seed)
    spec = spec_of(record)

    def rejected_among(records):
        batch = ParsedRecords(spec.columns, Records(records, range(len(records))))
        rejected = RowValidator(spec, SETTINGS).validate(batch).rejected
        return rejected.rows["_row"].to_list() if rejected else []

    invalid = rejected_among(records)
    assert [index for index in range(len(records)) if index not in invalid] == valid
    assert [index for index, record in enumerate(records) if rejected_among([record])] == invalid
    result = validated(record, as_csv(records))
    assert [int(row[0]) for row in result.rows] == valid
    assert result.rejected == [index + 2 for index in invalid]


@pytest.mark.parametrize("seed", range(12))
def test_json_and_csv_store_the_same_values(service, seed):
    record, records, valid = generated(seed)
    name = service.register(record, append_only=True)
    sent = service.send(name, records, status=200 if valid else 400).get("pid")
    uploaded = service.load(name, as_csv(records))["pid"]
    query = f"SELECT id, a::text, b::text, c::text FROM ingestion.{name} WHERE _file_id = $1 ORDER BY id"
    assert [row[0] for row in service.sql(query, uploaded)] == valid
    assert service.sql(query, uploaded) == service.sql(query, sent)


def test_draft_4_keeps_its_own_meanings():
    above_one = {"type": "integer", "minimum": 1, "exclusiveMinimum": True, "shouldnotnull": True}
    record = schema(["d"], a=above_one, d="date") | {"$schema": jsonschema.Draft4Validator.META_SCHEMA["$schema"]}
    result = validated(record, "a,d\n1,2024-02-03\n2,2024-02-30\n,2024-02-03\n2,2024-02-03\n")
    assert (result.rows, result.rejected) == ([("2", "2024-02-03")], [2, 3, 4])


@pytest.mark.parametrize("others", [{}, {"n": "integer"}])
def test_null_empty_text_and_spaces_are_stored_apart(service, others):
    texts = ["", " ", "  a ", '""', "\\.", "a\n\\.\nb", "\\N", "\r", "NULL", None]
    name = service.register(schema(v={"type": ["string", "null"]}, **others))
    service.send(name, [{"v": text} for text in texts])
    service.run(name)
    assert sorted((v for (v,) in service.rows(name, "v")), key=repr) == sorted(texts, key=repr)


NOISE = random.Random(0).randbytes(4000).hex()


@pytest.mark.parametrize(
    ("kind", "held", "not_held"),
    [
        ("integer", [-(2**63), 2**63 - 1, Decimal("1E+18")], [2**63, Decimal("1E+19"), Decimal("1E+999999999")]),
        ("number", [10**999, Decimal("1E-999")], [10**1000, Decimal("1E+200000"), Decimal("1E-999999999")]),
        ("string", ["\uffff", NOISE[:600]], ["a\0", NOISE]),
        ("date", ["0001-01-01", "9999-12-31"], ["0000-01-01"]),
        (
            "date-time",
            ["2024-03-07t10:00:00.123456000z", "2024-03-07T10:00:00-15:59"],
            ["2024-03-07T10:00:00+16:00", "2016-12-31T23:59:60Z", f"2024-03-07T10:00:00.1{'0' * 300}Z"],
        ),
        ({}, [{"a": [1]}], [{"\0": 1}, ["\0"], [Decimal("1E+200000")], [NOISE]]),
    ],
)
def test_what_a_column_cannot_hold_is_rejected_before_the_load(service, kind, held, not_held):
    records = [{"id": at, "a": value} for at, value in enumerate(held + not_held)]
    as_json, as_file = (service.register(schema(id="integer", a=kind), key=["a"]) for _ in range(2))
    assert service.send(as_json, records)["invalid_record_count"] == len(not_held)
    service.run(as_json)
    assert service.load(as_file, as_csv(records))["error_data_count"] == len(not_held)
    assert len(service.rows(as_json, "id")) == len(held)
    assert service.rows(as_json, "id, a::text") == service.rows(as_file, "id, a::text")
