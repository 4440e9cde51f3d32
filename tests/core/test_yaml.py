"""YAML means what the same JSON would."""

from decimal import Decimal

import pytest

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_yaml


def test_only_json_literals_are_not_text():
    text = "[no, on, 007, 2024-03-07, 1:30, 1_000, 12, 0.10, true, null]"
    assert decode_yaml(text) == ["no", "on", "007", "2024-03-07", "1:30", "1_000", 12, Decimal("0.10"), True, None]


def test_anchors_and_merges_work():
    assert decode_yaml("a: &n {type: integer}\nb: {<<: *n, minimum: 0}")["b"] == {"type": "integer", "minimum": 0}


@pytest.mark.parametrize(
    "text",
    [
        "a: [",
        "a: 1\n---\nb: 2",
        b"a: \xff",
        "!!python/name:len",
        "!!bool maybe",
        "!!int ''",
        "!!timestamp soon",
        "!!float nan",
        "!!float [1]",
        "? [a]\n: 1",
        "&a [*a]",
        pytest.param("[" * 600, id="deep"),
    ],
)
def test_what_is_not_plain_data_is_refused(text):
    with pytest.raises(Invalid):
        decode_yaml(text)
