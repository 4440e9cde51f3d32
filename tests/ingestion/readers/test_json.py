import gzip
import io
import zipfile
from decimal import Decimal

import pytest

from cubemill.core.errors import Invalid
from tests.harness import schema
from tests.ingestion.validated import refusal, validated

RECORD = schema(["id"], id="integer", value="number")


def test_values_are_taken_as_typed_with_every_digit(load):
    content = '[{"id": 9007199254740993, "value": 0.10000000000000000001}, {"id": true}, 7]'
    assert load(RECORD, "a.json", content) == ([(9007199254740993, Decimal("0.10000000000000000001"))], [2, 3])


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('{"id": 1, "tags": [{"name": "x"}]}', {}),
        ('\ufeff{"id": 9, "links": [{"to": "x"}], "data": {"rows": [{"id": 1}]}}', {}),
        ('{"old": [{"id": 2}], "new": [{"rows": [{"id": 1}]}, {"rows": []}]}', {"record_path": "new.rows"}),
    ],
)
def test_the_records_are_found(load, content, options):
    assert load(RECORD, "a.json", content, **options) == ([(1, None)], [])


@pytest.mark.parametrize("options", [{}, {"record_path": "rows"}])
@pytest.mark.parametrize(
    ("file_name", "content", "paths"),
    [
        ("a.json", '{"old": [{"id": 1}], "new": {"rows": [{"id": 2}, {"id": 3}]}}', ["new.rows", "old"]),
        ("a.xml", '<r><old><s id="1"/></old><new><s id="2"/><s id="3"/></new></r>', ["r.new.s", "r.old.s"]),
    ],
)
def test_several_lists_or_a_wrong_path_ask_which_list_is_meant(service, file_name, content, paths, options):
    name = service.register(RECORD)
    entry = service.load(name, content, file_name=file_name, **options)
    assert entry["error_code"] == "several_lists"
    assert "record_path" not in entry["error"]
    assert [choice["options"] for choice in entry["choices"]] == [{"record_path": path} for path in paths]
    service.call("POST", f"/ingestion/files/{entry['pid']}/reingest", entry["choices"][0]["options"])
    service.run(name)
    assert service.rows(name, "id") == [(2,), (3,)]


def test_json_lines_may_be_named_json(load):
    assert load(RECORD, "a.json", '{"id": 1}\r\n{"id": "x"}\r\n{"id": 3}') == ([(1, None), (3, None)], [2])


@pytest.mark.parametrize("word", ["NaN", "Infinity", "-Infinity"])
def test_what_is_not_a_number_is_named(batches, word):
    with pytest.raises(Invalid, match=f"it has {word} in place of a number. Write null"):
        batches("a.json", f'[{{"name": "é", "value": {word}}}]'.encode())


def test_nesting_is_bounded(batches):
    with pytest.raises(Invalid, match="MAX_NESTING"):
        batches("a.json", b"[" * 70 + b"]" * 70)


def test_a_bad_line_rejects_that_row_alone(service):
    name = service.register(RECORD)
    deep = '{"id": 4, "more": ' + "[" * 70 + "]" * 70 + "}"
    entry = service.load(name, f'{{"id": 1}}\r\n\r\n{{"id": \n{deep}\r{{"id": 5}}', file_name="a.ndjson")
    assert service.rows(name, "id") == [(1,), (5,)]
    cut, nested = service.errors(entry["pid"])
    assert (cut["row"], nested["row"]) == (3, 4)
    assert "Not valid JSON" in cut["message"]
    assert "MAX_NESTING" in nested["message"]


@pytest.mark.parametrize("content", ['[{"id": 1}]', '[\n  {\n    "id": 1\n  }\n]'])
def test_a_list_that_is_named_as_lines_is_told_its_right_name(content):
    assert refusal(RECORD, content, file_name="a.jsonl").endswith("end its name in .json")


def long_records(count):
    """Some 500 make a batch."""
    return [b'{"id": %d%s}' % (number, b" " * 2000) for number in range(1, count + 1)]


@pytest.mark.parametrize("file_name", ["a.jsonl", "a.json", "a.json.gz"])
def test_a_key_that_only_the_last_record_has_is_read(file_name):
    records = [*long_records(1500), b'{"ID": 0, "Value": 0.10, "other": 1}']
    content = b"\n".join(records) if file_name == "a.jsonl" else b"[%s]" % b",".join(records)
    result = validated(RECORD, gzip.compress(content) if file_name.endswith("gz") else content, file_name=file_name)
    assert result.rows == [*((number, None) for number in range(1, 1501)), (0, "0.10")]
    assert any("other" in note for note in result.notes)


def test_an_error_late_in_a_member_names_the_member():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("marks.json", b'[%s, {"id": 01}]' % b",".join(long_records(1500)))
    assert refusal(RECORD, content.getvalue(), file_name="a.zip").startswith("In marks.json: Not valid JSON")


def test_a_whole_batch_of_blank_lines_is_counted_in_row_numbers(batches):
    line = b'{"id": 1}'.ljust(1023) + b"\n"
    blank = b" " * 1023 + b"\n"
    found = batches("a.jsonl", line * 1024 + blank * 1024 + line)
    assert [row for batch in found for row in batch.rows] == [*range(1, 1025), 2049]


def test_lines_are_read_in_batches(batches):
    found = batches("a.jsonl", b"".join(b'{"id": %d, "pad": "%s"}\r\n' % (n, b"x" * 3999) for n in range(1, 5001)))
    assert len(found) > 1
    assert [(row, each["id"]) for batch in found for row, each in zip(batch.rows, batch.values, strict=True)] == [
        (n, n) for n in range(1, 5001)
    ]


def test_stored_requests_are_read_with_their_records_counted(load):
    content = '{"dataset": {"items": [{"id": 1}, {"id": 2}]}}\n{"dataset": [{"id": "x"}, {"id": 4}]}\n'
    assert load(RECORD, "a.jsonl", content, record_path="dataset") == ([(1, None), (2, None), (4, None)], [3])


def test_json_requests_can_be_ingested_again(service):
    name = service.register(RECORD)
    pid = service.send(name, [{"id": 1}, {"id": "x"}, {"id": 3}])["pid"]
    service.run(name)
    again = service.call("POST", f"/ingestion/files/{pid}/reingest", {})["pid"]
    service.run(name)
    assert service.rows(name, "id, _file_id") == [(1, again), (3, again)]
    assert [error["row"] for error in service.errors(again)] == [2]
