import io
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyorc
import pytest

from cubemill.core.serialization import decode_json
from tests.harness import schema

LAST_DAY = datetime(9999, 12, 31, 23, 59, 59)
ID = UUID("12345678-1234-5678-1234-567812345678")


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


def parquet_of(columns, **options):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content, **options)
    return content.getvalue()


def test_sparks_times_are_utc_in_any_year(batches):
    times = [datetime(2024, 3, 1, 18, 45), LAST_DAY]
    columns = {"nested": [{"id": 1, "times": [time]} for time in times], "time": times}
    [batch] = batches("a.parquet", parquet_of(columns, use_deprecated_int96_timestamps=True, store_schema=False))
    assert batch.columns[0][1] == '{"id":1,"times":["9999-12-31T23:59:59Z"]}'
    assert batch.columns[1].to_list() == ["2024-03-01T18:45:00Z", "9999-12-31T23:59:59Z"]


def test_parquets_rarer_numbers_and_identifiers_keep_their_values(batches):
    long = Decimal("1" * 45 + ".0000000001")
    columns = {
        "long": pa.array([long, Decimal("1e-10")], pa.decimal256(60, 10)),
        "split": pa.array([Decimal("12.50"), None], pa.decimal128(9, 2)),
        "uuid": pa.array([ID.bytes, None], pa.uuid()),
        "time": pa.array([LAST_DAY, None], pa.timestamp("ms")),
        "map": pa.array([{"a": long}, None], pa.map_(pa.string(), pa.decimal256(60, 10))),
        "half": pa.array([1.5, None], pa.float16()),
    }
    content = parquet_of(columns, use_dictionary=False, column_encoding={"split": "BYTE_STREAM_SPLIT"})
    [batch] = batches("a.parquet", content)
    expected = [str(long), "12.50", str(ID), "9999-12-31T23:59:59", f'{{"a":{long}}}', "1.5"]
    assert [each[0] for each in batch.columns] == expected
    assert [each[1] for each in batch.columns] == ["0.0000000001", *[None] * 5]
    assert {0, 1} <= batch.exact.keys()


def test_a_list_may_hold_times_in_nanoseconds(batches):
    times = pa.array([[datetime(2024, 3, 1, 9, 30)]], pa.list_(pa.timestamp("ns")))
    [batch] = batches("a.parquet", parquet_of({"times": times}))
    assert batch.columns[0].to_list() == ['["2024-03-01T09:30:00"]']


def test_row_groups_may_each_have_their_own_dictionary(batches):
    kind = pa.dictionary(pa.int8(), pa.string())
    groups = [[f"{group}-{number}" for number in range(100)] * 5 for group in range(3)]
    content = parquet_of({"code": pa.chunked_array(pa.array(codes, kind) for codes in groups)}, row_group_size=500)
    [batch] = batches("a.parquet", content)
    assert batch.columns[0].to_list() == [code for codes in groups for code in codes]


def test_orc_keeps_the_year_9999_and_uuids(batches):
    fields = pyorc.Struct(id=pyorc.Int(), time=pyorc.Timestamp(), uuid=pyorc.Binary())
    fields.fields["uuid"].set_attributes({"iceberg.binary-type": "UUID"})
    times = [datetime(2024, 3, 1)] * 1500 + [LAST_DAY]
    content = io.BytesIO()
    with pyorc.Writer(content, fields) as writer:
        writer.writerows((number, time.replace(tzinfo=UTC), ID.bytes) for number, time in enumerate(times))
    rows = [row for batch in batches("a.orc", content.getvalue()) for row in zip(*batch.columns, strict=True)]
    assert rows == [(str(number), time.isoformat(), str(ID)) for number, time in enumerate(times)]
