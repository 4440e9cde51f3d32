from datetime import datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from cubemill.core.serialization import decode_json
from tests.harness import schema


@pytest.mark.parametrize("extension", ["parquet", "orc"])
def test_typed_values_arrive_exact(load, written, extension):
    timestamp = datetime(2024, 3, 1, 0, 30, 1, 123456, ZoneInfo("Asia/Kolkata"))
    amount = Decimal("12345678901234567890.123456789")
    frame = pl.DataFrame(
        {
            "big": [2**63 - 1],
            "amount": [amount],
            "single": pl.Series([0.1], dtype=pl.Float32),
            "share": [1.234],
            "code": [731.0],
            "timestamp": [timestamp],
            "nested": [{"marks": [9007199254740993, None], "fee": Decimal("0.10")}],
        }
    )
    numbers = dict.fromkeys(["amount", "single", "share"], "number")
    record = schema(big="integer", **numbers, code="string", timestamp="date-time", nested="object")
    [(*plain, nested)], _ = load(record, f"a.{extension}", written(frame, extension), decimal=",")
    assert plain == [2**63 - 1, amount, Decimal("0.1"), Decimal("1.234"), "731", timestamp]
    assert decode_json(nested) == frame["nested"][0]


@pytest.mark.parametrize("kind", ["number", "string"])
def test_nan_and_infinity_reject_their_rows(load, written, kind):
    frame = pl.DataFrame({"id": [1, 2, 3], "value": [float("nan"), None, float("inf")]})
    assert load(schema(id="integer", value=kind), "a.parquet", written(frame, "parquet")) == ([(2, None)], [2, 4])


def test_nan_in_a_nested_value_rejects_its_row(load, written):
    frame = pl.DataFrame({"id": [1, 2], "value": [[float("nan")], [0.5]]})
    assert load(schema(id="integer", value={}), "a.parquet", written(frame, "parquet")) == ([(2, "[0.5]")], [2])


def test_rarer_types_are_read_as_text(batches, written):
    frame = pl.DataFrame(
        {
            "^clock.*$": [time(9, 30), None],
            "span": [timedelta(hours=36), None],
            "bytes": [b"text", b"\xff"],
            "kind": pl.Series(["a", None], dtype=pl.Categorical),
            "nothing": [None, None],
            "no_day": pl.Series([None, None], dtype=pl.Date),
        }
    )
    [batch] = batches("a.parquet", written(frame, "parquet"))
    assert [each[0] for each in batch.columns] == ["09:30:00", "P1DT12H", "text", "a", None, None]
    assert [each[1] for each in batch.columns] == [None, None, "\\xff", None, None, None]
