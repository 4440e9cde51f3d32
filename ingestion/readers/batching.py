"""How large a batch may be. Its size is the memory that it takes once decoded, whatever its size in the file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import polars as pl

from cubemill.core.errors import Code, Invalid
from cubemill.core.settings import MIB, Settings
from cubemill.ingestion.readers.base import Batch, Cells, Records, Table
from cubemill.ingestion.readers.json_columns import RecordColumns, joined
from cubemill.spec.columns import Column, Type

T = TypeVar("T")

BATCH_BYTES = 32 * MIB
VALUE_BYTES = 64  # what a row, or a value that Python holds, takes besides its text
_CELL_BYTES = 16  # the same for a cell in a column, even an empty one
BATCH_CELLS = BATCH_BYTES // (2 * _CELL_BYTES)  # for a reader that lays out cells before it knows their texts
_MAX_UNSPLIT_BYTES = BATCH_BYTES * 3 // 2  # splitting takes time, so a usual block of CSV stays whole
_JSON_GROWTH = 32  # `[],` takes some thirty times its size once decoded
JSON_BATCH_BYTES = BATCH_BYTES // _JSON_GROWTH  # of text


def max_record_bytes(settings: Settings) -> int:
    """The most that one JSON or XML record may take once decoded. It has room for the largest cell."""
    return VALUE_BYTES * max(settings.max_cell_bytes, MIB)


def max_row_length(settings: Settings) -> int:
    """The most characters in a row of CSV or a cell of a web page. Short of this, a long cell rejects only its row."""
    return max(16 * MIB, 4 * settings.max_cell_bytes)


def record_too_large(settings: Settings, what: str) -> Invalid:
    return Invalid(
        f"{what} is past the limit of {max_record_bytes(settings) // MIB:,} MiB for one record, in which each value "
        f"counts as {VALUE_BYTES} bytes and its text ({VALUE_BYTES} times CUBEMILL_MAX_CELL_BYTES)",
        code=Code.TOO_LARGE,
    )


def with_bounded_batches(table: Table, columns: Sequence[Column]) -> Table:
    """The same table, with large batches split up and small ones of records joined. The columns are the spec's."""

    def batches() -> Iterator[Batch]:
        for batch in _with_records_joined(table.batches(), max(len(columns), len(table.names))):
            if isinstance(batch, Records):
                yield from split_records(batch, columns)
            else:
                yield from _split_cells(batch, columns)

    return replace(table, batches=batches)


def row_size(texts: Sequence[str | None]) -> int:
    """The memory that a row of Python strings takes."""
    return VALUE_BYTES * (1 + len(texts)) + sum(map(len, filter(None, texts)))


def in_batches(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Gathers the items into lists, each of which ends once it has the size of a batch."""
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def _with_records_joined(batches: Iterable[Batch], width: int) -> Iterator[Batch]:
    """JSON is decoded in parts that are safe whatever they hold. Records with no list or object take far less."""
    waiting: list[RecordColumns] = []
    rows = range(0)
    size = 0
    for batch in batches:
        records = _flat_records(batch)
        batch_size = _flat_size(records, width) if records else 0
        if waiting and (not records or size + batch_size > BATCH_BYTES or batch.rows[0] != rows.stop):
            yield Records(joined(waiting), rows)
            waiting = []
            size = 0
        if records:
            rows = range(rows.start if waiting else batch.rows[0], batch.rows[-1] + 1)
            records.arrange()
            waiting.append(records)
            size += batch_size
        else:
            yield batch
    if waiting:
        yield Records(joined(waiting), rows)


def _flat_records(batch: Batch) -> RecordColumns | None:
    """The batch's records, if they are held by column and have no list or object in them."""
    if isinstance(batch, Records) and isinstance(batch.values, RecordColumns) and not batch.values.is_nested_past(1):
        return batch.values
    return None


def _flat_size(records: RecordColumns, width: int) -> int:
    """The memory that they take. Their text is kept beside their values."""
    return 2 * records.text_size + VALUE_BYTES * (1 + width) * len(records)


def split_records(records: Records, columns: Sequence[Column]) -> Iterator[Records]:
    """Even an empty record becomes a row with a cell for each field, and perhaps an error for each."""
    step = max(1, BATCH_BYTES // (VALUE_BYTES * (1 + len(columns))))
    if len(records.values) <= step:
        yield records
        return
    for start in range(0, len(records.values), step):
        end = start + step
        errors = {index - start: error for index, error in records.errors.items() if start <= index < end}
        yield replace(records, values=records.values[start:end], rows=records.rows[start:end], errors=errors)


def _split_cells(cells: Cells, columns: Sequence[Column]) -> Iterator[Cells]:
    """Cells that repeat one long text share its memory at first, but each counts, as later stages copy it."""
    empty_row_bytes = VALUE_BYTES + _CELL_BYTES * max(len(cells.columns), len(columns))
    may_hold_json = any(column.type is Type.JSON for column in columns)
    total = empty_row_bytes * len(cells.rows) + sum(_text_size(texts, may_hold_json) for texts in cells.columns)
    if total <= _MAX_UNSPLIT_BYTES:
        yield cells
        return

    row_bytes = pl.repeat(empty_row_bytes, len(cells.rows), dtype=pl.Int64, eager=True)
    for texts in cells.columns:
        row_bytes += _text_sizes(texts, may_hold_json).fill_null(0)
    batch_count = total // BATCH_BYTES + 1
    batch_numbers = (row_bytes.cum_sum() - row_bytes) // (total // batch_count + 1)
    for number in batch_numbers.unique(maintain_order=True):
        yield cells.filter(batch_numbers == number)


def _text_size(texts: pl.Series, may_hold_json: bool) -> int:
    if may_hold_json:
        return int(_text_sizes(texts, may_hold_json).sum())
    return int(texts.estimated_size())  # the sum of their lengths, which Polars has at hand


def _text_sizes(texts: pl.Series, may_hold_json: bool) -> pl.Series:
    sizes = texts.str.len_bytes().cast(pl.Int64)
    if may_hold_json:
        return (sizes * _JSON_GROWTH).zip_with(texts.str.contains(r"^\s*[\[{]").fill_null(False), sizes)
    return sizes
