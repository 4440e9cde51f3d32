"""Records that Polars decodes must give exactly what they give as dicts."""

import json
import random

import pytest

from cubemill.core.serialization import decode_json
from cubemill.ingestion.readers import json_frames
from cubemill.ingestion.readers.json_frames import FrameDecoder
from cubemill.ingestion.receive import json_bodies
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Kind
from tests.fuzzing import seeds
from tests.ingestion.readers.test_json_columns import BROKEN, ODD, outcome_of_requests, random_spec

FIRST = '{"a":"x","n":1,"b":true}'


def decoded(*records, decoder=None):
    """The records as the columns have them, or None."""
    decoder = decoder or FrameDecoder(["a", "n", "b"])
    found = decoder.decode(f"[{','.join(records)}]".encode(), list)
    if found is None:
        return None
    return [{key: values.by_row[index] for key, values in found.columns.items()} for index in range(len(found))]


@pytest.mark.parametrize(
    "record",
    [
        '{"a":"007","n":9007199254740993,"b":false}',
        '{"a":"é, \\"a\\"\\n","n":-9223372036854775808,"b":true}',
        '{"a":null,"n":null,"b":null}',
    ],
)
@pytest.mark.parametrize("first", [FIRST, json.dumps(json.loads(FIRST), indent=2)])
def test_uniform_records_keep_their_values(first, record):
    assert repr(decoded(first, record)) == repr([decode_json(first), decode_json(record)])


@pytest.mark.parametrize(
    "record",
    [
        *(f'{{"a":"x","n":{n},"b":true}}' for n in ("1.0", "1.5", "1e2", '"1"', "true", 2**63, 10**40, "01", "1 2")),
        '{"a":0.10,"n":1,"b":true}',
        '{"a":"x","n":1,"b":1}',
        '{"a":"x","n":1}',
        '{"a":"x","n":1,"b":true,"n":2}',
        '{"a":"x","n":1,"b":true,"other":2}',
        '{"a":"\\ud800","n":1,"b":true}',
        "null",
        FIRST + "] [",
        pytest.param('{"a": ' * 150_000 + "1" + "}" * 150_000, id="deep objects"),
        pytest.param("[" * 400_000 + "]" * 400_000, id="deep lists"),
    ],
)
@pytest.mark.parametrize("first", [FIRST, FIRST.replace(":", ": ")])
def test_what_polars_would_change_is_left_to_the_other_decoders(first, record):
    assert decoded(first, record) is None


@pytest.mark.parametrize("rest", [["{}"] * 1000, ["null"] * 1000, ["null"] * 1000 + [FIRST]])
def test_items_that_lack_the_keys_are_never_laid_out_as_cells(monkeypatch, rest):
    monkeypatch.delattr("polars.read_json")
    assert decoded(FIRST, *rest) is None


def test_after_a_miss_it_rests_and_then_tries_again():
    decoder = FrameDecoder(["a", "n", "b"])
    assert decoded(FIRST, "{}", decoder=decoder) is None
    outcomes = [decoded(FIRST, decoder=decoder) for _ in range(json_frames._SKIPS_AFTER_A_MISS + 1)]
    assert [outcome for outcome in outcomes if outcome] == outcomes[-1:]


def random_body(dice, kind):
    usual = {
        "pupil": ['"a"', '"007"', '"é"', '"e\u0301"', '""'],
        "mark": ["1", "17", str(2**62 + 1)],
        "fee": dice.choice([["1", "2"], ['"1"']]),
        "day": ['"2025-03-07"', '"2025-02-30"'],
        "passed": ["true", "false"],
        "more": dice.choice([["1"], ['"5"'], ["true"]]),
    }
    fields = dice.sample(list(usual), dice.choice([3, 6, 6]))
    odd, oddness = dice.choice([["null"], ["null"], ODD, BROKEN]), dice.choice([0, 0.01, 0.05])
    comma, colon = dice.choice([(",", ":"), (", ", ": ")])

    def record():
        pairs = [f'"{field}"{colon}{dice.choice(odd if dice.random() < oddness else usual[field])}' for field in fields]
        return "{" + comma.join(pairs) + "}"

    records = f"[{comma.join(record() for _ in range(dice.randrange(1, 20)))}]"
    records = dice.choice([records] * 5 + [f'{{"items": {records}}}'])
    name = json.dumps(dice.choice(["marks"] * 20 + ["", "a[", "]"]))
    extra = dice.choice([""] * 20 + [', "other": 1', f', "{kind}": []', f', "{kind}": [{{"pupil": "z"}}]'])
    return f'{{"{kind}_name": {name}, "{kind}": {records}{extra}}}'.encode()


@pytest.mark.parametrize("seed", seeds(2))
def test_requests_give_the_same_rows_and_responses(monkeypatch, seed):
    monkeypatch.setattr(json_frames, "_SKIPS_AFTER_A_MISS", 0)
    monkeypatch.setattr(json_bodies, "_MIN_BYTES_FOR_A_FRAME", 1)
    decode, hits = FrameDecoder.decode, []

    def counted(*arguments):
        records = decode(*arguments)
        hits.append(records is not None)
        return records

    monkeypatch.setattr(FrameDecoder, "decode", counted)
    dice = random.Random(seed)
    for _ in range(25):
        spec, kind = random_spec(dice), dice.choice([Kind.EVENT, Kind.DATASET])
        monkeypatch.setattr(Catalog, "named", lambda *_, spec=spec: spec)
        monkeypatch.setattr("cubemill.ingestion.parse.records._ROWS_WORTH_POLARS", dice.choice([0, 4000]))
        texts = [random_body(dice, kind) for _ in range(dice.randrange(1, 4))]
        monkeypatch.setattr(json_bodies, "_MIN_BYTES_FOR_COLUMNS", 10**9)
        as_dicts = outcome_of_requests(kind, texts, spec)
        monkeypatch.setattr(json_bodies, "_MIN_BYTES_FOR_COLUMNS", 0)
        assert outcome_of_requests(kind, texts, spec) == as_dicts
    assert sum(hits) > 10
