"""Text that looks the same is the same, whichever way it comes in and whatever compares it."""

import io
import json
import zipfile

import pytest

from cubemill.core.text import normalized
from cubemill.spec.text import normalized_schema
from tests.harness import schema

# NFC takes the Hindi letter apart, and puts the French one together.
SENT = "\u0916\u0947\u095c\u093e cafe\u0301"
NFC = "\u0916\u0947\u0921\u093c\u093e caf\u00e9"


def query(service, name, operator, value, column="block"):
    where = [{"column": column, "operator": operator, "value": value}]
    return service.call("POST", "/query", {"name": name, "where": where})["rows"]


def test_every_way_in_gives_one_key(service):
    name = service.register(schema(block="string", more="object"), key=["block"])
    record = {"block": SENT, "more": {SENT: [SENT, "\n\u0303"]}}
    escaped = json.dumps(record["more"]).replace('"', '""')
    service.send(name, [record])
    service.load(name, json.dumps([record]), file_name="data.json")
    service.load(name, json.dumps(record, ensure_ascii=False), file_name="data.jsonl")
    service.load(name, f'block,more\n{SENT},"{escaped}"\n')

    expected = {"block": NFC, "more": {NFC: [NFC, "\n\u0303"]}}
    assert service.call("POST", "/query", {"name": name})["rows"] == [expected]
    assert service.call("POST", "/query", {"name": name, "replaced": True})["rows"] == [expected] * 4
    for operator, value in (("=", SENT), ("in", [SENT]), ("like", f"{SENT[:4]}%")):
        assert query(service, name, operator, value) == [expected]
    assert query(service, name, "=", record["more"], "more") == [expected]


@pytest.mark.parametrize("written", [SENT, NFC])
def test_a_schema_and_a_dataset_may_be_written_in_either_form(service, written):
    fields = {
        "listed": {"enum": [written]},
        "fixed": {"const": written},
        "matched": {"type": "string", "pattern": f"^{written}$"},
        written: "integer",
    }
    name = service.register(schema(fields, **fields))
    dataset = service.derive(name, where={"listed": written}, measures={"total": {"sum": written}})
    records = [{"listed": text, "fixed": text, "matched": text, text: 1} for text in (SENT, NFC)]
    reply = service.send(name, records)
    assert (reply["errors"], reply["notes"]) == ([], [])
    service.run(name)
    assert service.rows(dataset, "total") == [(2,)]


def test_validation_sees_the_normalised_value(service):
    name = service.register(schema(word={"type": "string", "maxLength": 1}))
    reply = service.send(name, [{"word": "e\u0301"}, {"word": "\u095c"}])
    service.run(name)
    assert (reply["invalid_record_count"], service.rows(name, "word")) == (1, [("\u00e9",)])


def test_a_word_for_null_matches_in_either_form(service):
    name = service.register(schema(id="integer", n="integer"), read={"null_values": [SENT]})
    service.load(name, f"id,n\n1,{SENT}\n2,{NFC}\n")
    assert service.rows(name, "id, n") == [(1, None), (2, None)]


def test_an_option_names_a_member_in_either_form(service):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr(f"{SENT}.csv", "n\n1\n")
        members.writestr("other.csv", "n\n2\n")
    name = service.register(schema(n="integer"))
    service.load(name, archive.getvalue(), file_name="data.zip", member=f"{NFC}.csv")
    assert service.rows(name, "n") == [(1,)]


@pytest.mark.parametrize("value", [{SENT: 1, NFC: SENT}, [{SENT: [SENT, None, 1, {}]}, []], SENT, "\n\u0303"])
def test_stored_json_is_normalised_as_new_json_is(service, value):
    ((stored,),) = service.sql("SELECT cubemill.normalized($1::jsonb)", json.dumps(value))
    assert json.loads(stored) == normalized(value)


def test_members_whose_names_would_merge_are_both_kept():
    assert normalized({SENT: 1, NFC: SENT}) == {SENT: 1, NFC: NFC}


def test_a_class_of_characters_keeps_its_meaning():
    record = schema(name={"type": "string", "pattern": "^[\u0900-\u095f]+$"})
    assert normalized_schema(record) == record
