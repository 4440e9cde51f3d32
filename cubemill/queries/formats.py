"""The export formats. A writer takes batches of rows in Postgres's text format, and keeps every digit."""

import io
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Protocol

import polars as pl

from cubemill.core.csv_escape import escape_formulas
from cubemill.core.serialization import encode_json_text
from cubemill.spec.columns import Column, Type

_DECIMAL_DIGITS = 38


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    PARQUET = "parquet"
    XLSX = "xlsx"


MEDIA_TYPES = {
    Format.CSV: "text/csv",
    Format.JSONL: "application/x-ndjson",
    Format.PARQUET: "application/vnd.apache.parquet",
    Format.XLSX: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class Writer(Protocol):
    def write(self, rows: pl.DataFrame) -> bytes: ...

    def finish(self) -> bytes: ...


class Csv:
    def __init__(self, columns: Sequence[Column]) -> None:
        self._is_first = True
        self._cells = [_as_csv(column).alias(column.name) for column in columns]

    def write(self, rows: pl.DataFrame) -> bytes:
        content = io.BytesIO()
        empty = '""' if rows.width == 1 else ""  # a reader would skip a blank line
        rows.select(self._cells).write_csv(content, include_header=self._is_first, null_value=empty)
        self._is_first = False
        return content.getvalue()

    def finish(self) -> bytes:
        return b""


class JsonLines:
    def __init__(self, columns: Sequence[Column]) -> None:
        pieces: list[pl.Expr] = []
        for column in columns:
            opening = "," if pieces else "{"
            pieces += [pl.lit(f"{opening}{encode_json_text(column.name)}:"), _as_json(column)]
        self._line = pl.concat_str(*pieces, pl.lit("}"))

    def write(self, rows: pl.DataFrame) -> bytes:
        content = io.BytesIO()
        rows.select(self._line).write_csv(content, include_header=False, quote_style="never")
        return content.getvalue()

    def finish(self) -> bytes:
        return b""


class Parquet:
    """Writes Parquet. `digits` has, for each column of numbers, the most digits before the point and after it."""

    def __init__(self, columns: Sequence[Column], digits: Mapping[str, tuple[int, int]]) -> None:
        from pyarrow.parquet import ParquetWriter  # slow to import, and seldom needed

        self._values = [_typed(column, *digits.get(column.name, (0, 0))) for column in columns]
        empty = pl.DataFrame(schema={column.name: pl.String for column in columns}).select(self._values)
        self._content = io.BytesIO()
        self._writer = ParquetWriter(self._content, empty.to_arrow().schema)

    def write(self, rows: pl.DataFrame) -> bytes:
        self._writer.write_table(rows.select(self._values).to_arrow())
        return self._take_content()

    def finish(self) -> bytes:
        self._writer.close()
        return self._take_content()

    def _take_content(self) -> bytes:
        piece = self._content.getvalue()
        self._content.seek(0)
        self._content.truncate()
        return piece


def as_text(column: Column) -> pl.Expr:
    """A column's cells, written as a page of JSON writes them."""
    cell = pl.col(column.name)
    if column.type is Type.BOOLEAN:
        return (cell == "t").cast(pl.String)
    if column.type is Type.TIMESTAMP:  # from `2024-03-07 09:30:00+00` to `2024-03-07T09:30:00+00:00`
        return _with_iso_year(cell).str.replace(" ", "T", literal=True) + ":00"
    return cell


def _with_iso_year(time: pl.Expr) -> pl.Expr:
    """Rewrites 1 BC as 0000 and 10000 as +10000. Rows that an earlier version stored may have those years in UTC."""
    return time.str.replace(r"^0001(.*) BC$", "0000${1}").str.replace("10000-", "+10000-", literal=True)


def _as_csv(column: Column) -> pl.Expr:
    if column.type is Type.TEXT:
        return escape_formulas(as_text(column))
    return as_text(column)


def _as_json(column: Column) -> pl.Expr:
    if column.type is Type.TEXT:
        return pl.struct(v=pl.col(column.name)).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
    text = as_text(column)
    if column.type.is_temporal:
        text = '"' + text + '"'
    return text.fill_null("null")


def _typed(column: Column, whole_digits: int, scale: int) -> pl.Expr:
    """A column cast to its Parquet type. Numbers too long for a decimal stay text, as a float would round them."""
    cell = pl.col(column.name)
    match column.type:
        case Type.INTEGER:
            return cell.cast(pl.Int64)
        case Type.NUMBER if whole_digits + scale <= _DECIMAL_DIGITS:
            return cell.cast(pl.Decimal(_DECIMAL_DIGITS, scale))
        case Type.BOOLEAN:
            return cell == "t"
        case Type.DATE:
            return cell.str.to_date("%Y-%m-%d")
        case Type.TIMESTAMP:
            return _with_iso_year(cell).str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us", time_zone="UTC")
    return cell
