"""A script that reads a Parquet or ORC file, in a confined process, as Arrow batches of plain types.

Its arguments are the format and the size of a batch in bytes. A column of a type that Polars could not turn into text
exactly, or only at great cost in memory, is turned into text here. The end of its name then says what it was.
"""

import math
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, BinaryIO
from uuid import UUID

if __name__ == "__main__":
    # PyArrow works without NumPy. With it, and pandas if that is installed, starting takes longer than most files do.
    sys.modules["numpy"] = None  # type: ignore[assignment]

import pyarrow as pa

from cubemill.core.confined import serve
from cubemill.core.serialization import encode_json_text

NUMBER = "number"
NESTED = "nested"
NAN = "NaN"  # stands for a nested value with a NaN or an infinity in it

_ROWS_AT_ONCE = 500
_CELL_BYTES = 24
_GATHERED_BYTES = 1 << 19
_PYTHON_GROWTH = 8  # how much larger values are in Python than in Arrow
_UUID_MARK = (b"iceberg.binary-type", b"UUID")  # ORC has no such type


def _parquet_batches(file: BinaryIO) -> Iterator[pa.RecordBatch]:
    from pyarrow.parquet import ParquetFile

    # In nanoseconds, a time in the year 9999 would wrap around.
    parquet = ParquetFile(file, coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=1 << 16)
    leaves = iter(parquet.schema)
    schema = pa.schema(field.with_type(_int96_in_utc(field.type, leaves)) for field in parquet.schema_arrow)
    for batch in parquet.iter_batches(_ROWS_AT_ONCE, use_threads=False):
        yield batch if batch.schema == schema else batch.cast(schema)


def _int96_in_utc(kind: pa.DataType, leaves: Iterator[Any]) -> pa.DataType:
    """The type, with Spark's INT96 times marked as the UTC that they are. It consumes the type's own leaf columns."""
    if isinstance(kind, pa.BaseExtensionType):
        _int96_in_utc(kind.storage_type, leaves)
        return kind
    if pa.types.is_nested(kind):
        return _with_children(kind, [field.with_type(_int96_in_utc(field.type, leaves)) for field in _children(kind)])
    if next(leaves).physical_type == "INT96":
        return pa.timestamp("us", "UTC")
    return kind


def _orc_batches(file: BinaryIO) -> Iterator[pa.RecordBatch]:
    from pyarrow.orc import ORCFile

    orc = ORCFile(file)
    rows_read = 0
    try:
        for batch in orc.iter_batches(_ROWS_AT_ONCE):
            yield batch
            rows_read += batch.num_rows
    except pa.ArrowInvalid:
        schema = pa.schema(field.with_type(_in_microseconds(field.type)) for field in orc.schema)
        if schema == orc.schema:  # it has no times
            raise
        yield from _orc_batches_with_any_year(file, schema, rows_read)


def _orc_batches_with_any_year(file: BinaryIO, schema: pa.Schema, first_row: int) -> Iterator[pa.RecordBatch]:
    """PyArrow reads ORC's times only from 1677 to 2262. PyORC is far slower, and reads the year 9999 too."""
    import pyorc

    rows = pyorc.Reader(file, struct_repr=pyorc.StructRepr.DICT)
    rows.seek(first_row)
    while records := list(islice(rows, _ROWS_AT_ONCE)):
        yield pa.RecordBatch.from_pylist(records, schema)


def _in_microseconds(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return _with_children(kind, [field.with_type(_in_microseconds(field.type)) for field in _children(kind)])


def _children(kind: pa.DataType) -> list[pa.Field]:
    return [kind.field(position) for position in range(kind.num_fields)]


def _with_children(kind: pa.DataType, children: list[pa.Field]) -> pa.DataType:
    if children == _children(kind):
        return kind
    if pa.types.is_struct(kind):
        return pa.struct(children)
    if pa.types.is_map(kind):
        return pa.map_(*children[0].type)
    return pa.large_list(children[0])


def _plain(batch: pa.RecordBatch) -> pa.RecordBatch:
    """The batch with only plain types. Each column is named by its position, and by what its text stands for."""
    columns = {}
    for position, (field, values) in enumerate(zip(batch.schema, batch.columns, strict=True)):
        meaning, plain = _plain_column(field, values)
        columns[f"{position}{meaning}"] = plain
    return pa.record_batch(columns)


def _plain_column(field: pa.Field, values: pa.Array) -> tuple[str, pa.Array]:
    if pa.types.is_dictionary(values.type):  # or each batch would bring the whole dictionary with it
        values = values.dictionary_decode()
    if _UUID_MARK in (field.metadata or {}).items():
        values = values.cast(pa.binary(16)).cast(pa.uuid())
    if isinstance(values.type, pa.BaseExtensionType) and values.type != pa.uuid():
        values = values.storage
    kind = values.type
    if pa.types.is_decimal(kind):
        return NUMBER, _decimal_texts(values)
    if pa.types.is_nested(kind):
        return NESTED, _texts(values)
    if kind in (pa.uuid(), pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind):
        return "", _texts(values)
    return "", values


def _decimal_texts(values: pa.Array) -> pa.Array:
    if values.type.scale in range(7):  # with more places, Arrow writes a small number as 1E-7
        return values.cast(pa.string())
    return pa.array([None if value is None else f"{value:f}" for value in values.to_pylist()], pa.string())


def _texts(values: pa.Array) -> pa.Array:
    return pa.array([_text(value) for value in values.to_pylist(maps_as_pydicts="strict")], pa.large_string())


def _text(value: object) -> str | None:
    """Lists, structs and maps as JSON; bytes as UTF-8 text or, failing that, in hex."""
    if value is None:
        return None
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return f"\\x{value.hex()}"
    if _has_non_finite(value):  # JSON has no NaN or infinity, and the encoder would quietly write null
        return NAN
    return encode_json_text(value)


def _has_non_finite(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_has_non_finite, value.values()))
    if isinstance(value, list):
        return any(map(_has_non_finite, value))
    return isinstance(value, float) and not math.isfinite(value)


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The same rows, checked. Small batches of simple types are joined, as each later step has a cost for each."""
    waiting: list[pa.RecordBatch] = []
    size = 0
    is_simple = None
    for batch in batches:
        batch.validate(full=True)
        if is_simple is None:
            is_simple = all(map(_is_simple, batch.schema.types))
        batch_size = batch.get_total_buffer_size() + batch.num_rows * batch.num_columns
        if waiting and (size + batch_size > _GATHERED_BYTES or batch.schema != waiting[0].schema):
            yield pa.concat_batches(waiting)
            waiting = []
            size = 0
        if is_simple and batch_size <= _GATHERED_BYTES:
            waiting.append(batch)
            size += batch_size
        else:
            yield batch
    if waiting:
        yield pa.concat_batches(waiting)


def _is_simple(kind: pa.DataType) -> bool:
    """Whether each value takes room of its own. In a dictionary, a few bytes may stand for a great deal of text."""
    is_text = kind in (pa.string(), pa.large_string())
    return bool(is_text or pa.types.is_primitive(kind) or pa.types.is_decimal(kind))


def _plain_parts(batches: Iterable[pa.RecordBatch], part_bytes: int) -> Iterator[pa.RecordBatch]:
    for batch in _gathered(batches):
        step = max(1, batch.num_rows * part_bytes // max(batch.nbytes, 1))
        for start in range(0, batch.num_rows, step):
            yield _plain(batch.slice(start, step))


def _resized(batches: Iterable[pa.RecordBatch], batch_bytes: int) -> Iterator[pa.RecordBatch]:
    """The same rows, in plain types and in batches of about this size."""
    waiting: list[pa.RecordBatch] = []
    size = 0
    for part in _plain_parts(batches, batch_bytes // _PYTHON_GROWTH):
        if waiting and (size >= batch_bytes or part.schema != waiting[0].schema):
            yield pa.concat_batches(waiting)
            waiting = []
            size = 0
        waiting.append(part)
        size += part.nbytes + _CELL_BYTES * part.num_rows * part.num_columns
    if waiting:
        yield pa.concat_batches(waiting)


if __name__ == "__main__":
    read_batches = {"parquet": _parquet_batches, "orc": _orc_batches}[sys.argv[1]]
    serve(lambda file: _resized(read_batches(file), int(sys.argv[2])))
