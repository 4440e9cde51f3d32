"""Totals among the records of a JSON file."""

import json

import pytest

from tests.harness import schema
from tests.ingestion.validated import validated

FEES = schema([], school="string", pupils="integer", fees="number")


def records(last_name, pupils=97, fees=70.75):
    rows = [("A", 30, 41.5), ("B", 22, "17.25"), ("C", 45, 12), (last_name, pupils, fees)]
    return [dict(zip(("school", "pupils", "fees"), row, strict=True)) for row in rows]


@pytest.mark.parametrize("name", ["Total", "कुल", "", "State"])
def test_a_total_in_a_document_is_rejected(name):
    result = validated(FEES, json.dumps(records(name)), file_name="fees.json")
    assert [(error["row"], error["keyword"]) for error in result.errors] == [(4, "total")]


@pytest.mark.parametrize(("name", "rejected"), [("Total", [4]), ("State", [])])
def test_a_total_in_json_lines_needs_its_label(name, rejected):
    assert validated(FEES, "\n".join(map(json.dumps, records(name))), file_name="fees.jsonl").rejected == rejected


def test_a_school_named_total_loads():
    assert validated(FEES, json.dumps(records("Total", 12, 9)), file_name="fees.json").rejected == []


def test_strict_records_are_never_totals():
    typed = records("Total")
    typed[1]["fees"] = 17.25
    assert validated(FEES, json.dumps(typed), file_name="fees.json", json_types="strict").rejected == []


@pytest.mark.parametrize("odd", [{"a": 1}, [1], True, 10**400, None])
def test_a_value_of_the_wrong_type_rejects_only_its_record(odd):
    content = json.dumps([{"school": "A", "pupils": 3}, {"school": odd, "pupils": odd, "fees": odd}])
    assert validated(FEES, content, file_name="fees.json").rejected == [2]
