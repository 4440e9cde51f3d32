"""A frame's values arrive as its owner saw them, and come back the same."""

from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pytest

import cubemill
from tests.harness import schema

INDIA = ZoneInfo("Asia/Kolkata")
FIELDS = {"code": "string", "count": "integer", "amount": "number", "ok": "boolean", "day": "date", "at": "date-time"}
VALUES = {
    "code": ["00731", "=1+1", 'a "b",\nc', None],
    "count": [2**63 - 1, -(2**53) - 1, 0, None],
    "amount": [Decimal("0.1"), Decimal("12345678901234567890.123456789"), Decimal("1.234"), None],
    "ok": [True, False, True, None],
    "day": [date(2024, 4, 3), date(1, 1, 1), date(9999, 12, 31), None],
    "at": [datetime(2024, 3, 7, 0, 0, 0, micro, INDIA) for micro in (0, 1, 999_999)] + [None],
    "id": [1, 2, 3, 4],
}


@pytest.mark.parametrize("library", ["polars", "pandas objects", "pandas arrow"])
def test_every_type_comes_back_exactly(client, service, library):
    name = service.register(schema(**FIELDS, id="integer"))
    frame = pl.DataFrame(VALUES)
    if library == "pandas objects":
        frame = pd.DataFrame(VALUES, dtype=object)
    elif library == "pandas arrow":
        frame = frame.to_pandas(use_pyarrow_extension_array=True)

    assert client.upload(frame, to=name).errors == []
    assert client.query(name, sort="id").to_dict(as_series=False) == VALUES


def loaded(client, service, frame, **fields):
    name = service.register(schema(**fields))
    assert client.upload(frame, to=name).errors == []
    return client.query(name, sort=next(iter(fields))).to_dict(as_series=False)


def test_pandas_own_types_load_as_they_are_shown(client, service):
    frame = pd.DataFrame(
        {
            "id": [1, 2],
            "gaps": [731, None],
            "code": [731, None],
            "small": pd.Series([0.1, 1.234], dtype="float32"),
            "band": pd.Series([0.1, None], dtype="float32").astype("category"),
            "grade": pd.Categorical([2**53 + 1, None]),
            "month": pd.period_range("2024-03", periods=2, freq="M"),
            "range": pd.cut([1, 7], [0, 5, 10]),
            "day": pd.to_datetime(["2024-04-03", None]),
            "big": pd.Series([10**25, 0.5], dtype=object),
            2024: ["x", pd.NA],
        }
    ).set_index("id")
    numbers = {"id": "integer", "gaps": "integer", "small": "number", "band": "number", "grade": "integer"}
    texts = dict.fromkeys(["code", "month", "range", "2024"], "string")

    assert loaded(client, service, frame, **numbers, **texts, day="date", big="number") == {
        "id": [1, 2],
        "gaps": [731, None],
        "code": ["731", None],
        "small": [Decimal("0.1"), Decimal("1.234")],
        "band": [Decimal("0.1"), None],
        "grade": [2**53 + 1, None],
        "month": ["2024-03", "2024-04"],
        "range": ["(0, 5]", "(5, 10]"],
        "day": [date(2024, 4, 3), None],
        "big": [10**25, Decimal("0.5")],
        "2024": ["x", None],
    }


def test_polars_own_types_load_as_they_are_shown(client, service):
    frame = pl.DataFrame(
        [
            pl.Series("big", [10**25], pl.Int128),
            pl.Series("small", [0.1], pl.Float32),
            pl.Series("kind", ["b"], pl.Enum(["a", "b"])),
            pl.Series("tags", [["a", "b"]]),
        ]
    )
    assert loaded(client, service, frame, big="number", small="number", kind="string", tags="array") == {
        "big": [10**25],
        "small": [Decimal("0.1")],
        "kind": ["b"],
        "tags": ['["a", "b"]'],
    }


def test_a_float_is_not_read_by_the_specs_decimal_mark_and_nan_in_polars_is_rejected(client, service):
    name = service.register(schema(amount="number"), read={"decimal": ","})
    assert client.upload(pl.DataFrame({"amount": [1.234, float("nan")]}), to=name).rejected == 1
    assert client.query(name).rows() == [(Decimal("1.234"),)]


@pytest.mark.parametrize(
    "values",
    [
        [731, "A12"],
        [True, 2.5],
        [date(2024, 3, 7), datetime(2024, 3, 7, 9)],
        [datetime(2024, 3, 7), datetime(2024, 3, 7, tzinfo=UTC)],
    ],
)
def test_a_pandas_column_of_mixed_types_is_refused(client, marks, values):
    with pytest.raises(cubemill.CubemillError, match="The column 'name' mixes"):
        client.upload(pd.DataFrame({"id": [1, 2], "name": pd.Series(values, dtype=object)}), to=marks)
