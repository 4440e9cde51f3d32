"""Records that are decoded into columns must give exactly what they give as dicts, with no key presumed."""

import io
import json
import random

import pytest

from cubemill.core.errors import CubemillError
from cubemill.core.read_options import ReadOptions
from cubemill.core.settings import Settings
from cubemill.ingestion.output.writer import encode_batch
from cubemill.ingestion.readers import json as json_reader
from cubemill.ingestion.readers import json_frames, json_parts
from cubemill.ingestion.readers.json_columns import ColumnDecoder
from cubemill.ingestion.readers.json_frames import FrameDecoder
from cubemill.ingestion.receive import json_bodies
from cubemill.ingestion.receive.json_requests import JsonRequest, validate_requests
from cubemill.ingestion.validate.file import validate_file
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Kind
from cubemill.spec.violations import Malformed
from cubemill.store.tracker.model import FileStats
from tests.fuzzing import seeds
from tests.harness import schema
from tests.ingestion.validated import spec_of

SETTINGS = Settings(max_nesting=6)
FIELDS = {
    "pupil": "string",
    "mark": {"type": "integer", "maximum": 2**62},
    "fee": "number",
    "day": {"type": "string", "format": "date"},
    "passed": {"type": ["boolean", "null"]},
    "more": {},
}
USUAL = {
    "pupil": ['"a"', '"b"', '"007"', '"é"'],
    "mark": ["1", "0", "17", "9007199254740993"],
    "fee": ["1", "0.10", "0.1234567890123456789012345678901234567890", "1e2"],
    "day": ['"2025-03-07"', '"2025-03-28"'],
    "passed": ["true", "false"],
    "more": ["1", '"5"', '{"b": [0.10], "a": null}'],
}
ODD = [
    *("null", "true", "1", "1.0", "-0", "-0.0", "1E400", str(2**63), str(-(2**63) - 1), str(10**40), "[]", "{}"),
    *('""', '" "', '"12"', '"1,250"', '"28/03/2025"', '"Total"', '"e\\u0301"', '"\\u0000"', '"},{"', "45000"),
    *("[[[1]]]", "[[[[1]]]]", "[[[[[1]]]]]", "[[[[[[1]]]]]]"),
]
BROKEN = ["NaN", "01", '"\\ud800"', "1e99999999999999999999", "9" * 5000, "", "1}{"]
ODD_KEYS = [*FIELDS, "other", "Mark", "m\\u0061rk", 'a\\"b']


def random_records(dice, names=None, among=FIELDS):
    """As text, since a dict can hold neither a repeated key nor the digits as they were written."""
    fields = [field for field in among if field == "pupil" or dice.random() < 0.8]
    oddness = dice.choice([0, 0.01, 0.05])
    records = []
    for _ in range(dice.randrange(1, 80)):
        pairs = [
            ((names or {}).get(field, field), dice.choice(ODD if dice.random() < oddness else USUAL[field]))
            for field in fields
            if dice.random() >= oddness
        ]
        if dice.random() < oddness:
            pairs.append((dice.choice(ODD_KEYS), dice.choice(ODD)))
            dice.shuffle(pairs)
        if dice.random() < oddness / 5:
            pairs.insert(0, ("mark", dice.choice(BROKEN)))
        record = "{" + ", ".join(f'"{key}": {value}' for key, value in pairs) + "}"
        records.append(dice.choice(ODD) if dice.random() < oddness / 5 else record)
    return records


def random_spec(dice):
    whole_record_rules = dice.choice([{}, {}, {"additionalProperties": False}, {"minProperties": 5}])
    return spec_of(schema(["pupil"], **FIELDS) | whole_record_rules)


class Written:
    def start(self, columns):
        self.columns, self.stats, self.artifacts = columns, FileStats(), {}

    def write(self, result):
        for artifact, piece in encode_batch(1, self.columns, result, self.stats).items():
            self.artifacts[artifact] = self.artifacts.get(artifact, b"") + piece


@pytest.fixture
def assert_both_ways_agree(monkeypatch):
    """With tiny batches, so that a few records make many. At the end, some must have been decoded into columns."""
    monkeypatch.setattr(json_reader, "JSON_BATCH_BYTES", 2000)
    monkeypatch.setattr(json_parts, "JSON_BATCH_BYTES", 3000)
    monkeypatch.setattr(json_parts, "_WINDOW_BYTES", 1500)
    monkeypatch.setattr(json_bodies, "JSON_BATCH_BYTES", 3000)
    monkeypatch.setattr(json_bodies, "_MIN_BYTES_FOR_COLUMNS", 0)
    decode, as_columns = ColumnDecoder.decode, []
    surely_fit = json_reader._surely_fit

    def counted(*arguments, **options):
        records = decode(*arguments, **options)
        as_columns.append(records is not None)
        return records

    def compare(outcome, *arguments):
        monkeypatch.setattr(ColumnDecoder, "decode", lambda *_, **__: None)
        monkeypatch.setattr(json_reader, "_surely_fit", lambda *_: False)
        expected = outcome(*arguments)
        monkeypatch.setattr(json_reader, "_surely_fit", surely_fit)
        monkeypatch.setattr(ColumnDecoder, "decode", counted)
        assert outcome(*arguments) == expected

    yield compare
    assert sum(as_columns) > 20


def outcome_of_file(name, text, spec, options):
    written = Written()
    result = validate_file(name, io.BytesIO(text.encode()), spec, options, SETTINGS, [written])
    assert result.failure is None or result.failure.code != "internal"
    return result, written.artifacts


@pytest.mark.parametrize("seed", seeds(2))
def test_a_file_gives_the_same_rows_errors_and_notes(assert_both_ways_agree, seed):
    dice = random.Random(seed)
    for _ in range(30):
        records = random_records(dice, dice.choice([None, None, {"mark": "MARK"}]))
        name, text = dice.choice(
            [
                ("a.jsonl", dice.choice(["\n", "\r\n"]).join(records)),
                ("a.json", f"[{','.join(records)}]"),
                ("a.json", f'{{"page": 1, "data": [{",".join(records)}]}}'),
            ]
        )
        options = ReadOptions(json_types=dice.choice([None, None, "strict"]))
        assert_both_ways_agree(outcome_of_file, name, text, random_spec(dice), options)


@pytest.mark.parametrize("seed", seeds(2))
def test_a_file_of_uniform_records_gives_the_same_when_polars_decodes_it(monkeypatch, seed):
    monkeypatch.setattr(json_parts, "JSON_BATCH_BYTES", 600)
    monkeypatch.setattr(json_parts, "_WINDOW_BYTES", 300)
    monkeypatch.setattr(json_frames, "_SKIPS_AFTER_A_MISS", 0)
    dice, decode, as_frames = random.Random(seed), FrameDecoder.decode, []

    def counted(*arguments):
        records = decode(*arguments)
        as_frames.append(records is not None)
        return records

    for _ in range(20):
        records = random_records(dice, among=["pupil", "mark", "day", "passed"])
        options = ReadOptions(json_types=dice.choice([None, "strict"]))
        arguments = "a.json", f"[{','.join(records)}]", random_spec(dice), options
        monkeypatch.setattr(FrameDecoder, "decode", lambda *_: None)
        expected = outcome_of_file(*arguments)
        monkeypatch.setattr(FrameDecoder, "decode", counted)
        assert outcome_of_file(*arguments) == expected
    assert sum(as_frames) > 20


def outcome_of_requests(kind, texts, spec):
    outcomes, requests = [], []
    for text in texts:
        try:
            body = json_bodies.decode_body(kind, text, Catalog((), (), ()), SETTINGS)
            outcomes.append((body.spec_name, body.path))
            requests.append(JsonRequest(text, body.records, None))
        except (CubemillError, Malformed) as error:
            outcomes.append(repr(error))
    validated = validate_requests(spec, SETTINGS, requests)
    written = Written()
    written.start(spec.columns)
    for result in validated.results():
        written.write(result)
    return outcomes, list(validated.responses.values()), written.artifacts


@pytest.mark.parametrize("seed", seeds(2))
def test_requests_give_the_same_rows_and_responses(assert_both_ways_agree, monkeypatch, seed):
    dice = random.Random(seed)
    for _ in range(25):
        spec, kind = random_spec(dice), dice.choice([Kind.EVENT, Kind.DATASET])
        monkeypatch.setattr(Catalog, "named", lambda *_, spec=spec: spec)
        texts = []
        for _ in range(dice.randrange(1, 5)):
            records = f"[{','.join(random_records(dice)[: dice.choice([0, 5, 20, 20, 20, 80])])}]"
            records = dice.choice([records, records, f'{{"items": {records}}}'])
            name = json.dumps(dice.choice(["marks"] * 8 + ["", 1]))
            extra = dice.choice([""] * 8 + [', "other": 1', f', "{kind}": [{{"pupil": "z"}}]'])
            texts.append(f'{{"{kind}_name": {name}, "{kind}": {records}{extra}}}'.encode())
        assert_both_ways_agree(outcome_of_requests, kind, texts, spec)
