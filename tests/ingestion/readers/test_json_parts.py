"""JSON that is cut into parts must read exactly as it does whole. The parts are made tiny here."""

import json
import random

import pytest

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json
from cubemill.core.settings import Settings
from cubemill.ingestion.readers import json_parts
from tests.fuzzing import bounded, seeds

SETTINGS = Settings()


def random_value(dice, depth=0):
    kind = dice.randrange(5 if depth < 4 else 3)
    if kind == 3:
        return [random_value(dice, depth + 1) for _ in range(dice.randrange(8))]
    if kind == 4:
        return {random_text(dice): random_value(dice, depth + 1) for _ in range(dice.randrange(6))}
    return dice.choice([None, 1.5, dice.randrange(10**20), random_text(dice), random_text(dice) * 9])


def random_text(dice):
    return "".join(dice.choices('\\\\"",:[]{}é a', k=dice.randrange(5)))


def whole(value):
    if isinstance(value, dict):
        return {key: whole(inner) for key, inner in value.items()}
    return list(value) if isinstance(value, json_parts.LongList) else value


def outcome(decode, text):
    try:
        return decode(text)
    except Invalid:
        return Invalid


@pytest.mark.parametrize("seed", seeds(3))
def test_parts_give_the_same_value_and_refuse_the_same_texts(monkeypatch, seed):
    monkeypatch.setattr(json_parts, "JSON_BATCH_BYTES", 64)
    monkeypatch.setattr(json_parts, "_WINDOW_BYTES", 32)
    dice = random.Random(seed)
    for _ in range(200):
        value = {"a": random_value(dice), "b": [random_value(dice) for _ in range(4)]}
        text = json.dumps(dice.choice([value, value["b"]]), indent=dice.choice([None, 1]), ensure_ascii=False).encode()
        if dice.random() < 0.5:
            cut = dice.randrange(len(text) + 1)
            text = text[:cut] + dice.choice([b"", b",", b"]", b"}", b'"', b"\\"]) + text[cut + dice.randrange(2) :]
        with bounded(text):
            in_parts = outcome(lambda text: whole(json_parts.decode_text(text, SETTINGS)), text)
            assert in_parts == outcome(decode_json, text)
