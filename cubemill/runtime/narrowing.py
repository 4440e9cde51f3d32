"""Converting a field's stored values to a narrower type: ingestion parses them, and the transformer stores them."""

import asyncio
from collections.abc import Iterable, Iterator
from itertools import chain
from tempfile import TemporaryFile
from typing import BinaryIO

import polars as pl

from cubemill.core.errors import Conflict, Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.core.serialization import encode_json_text
from cubemill.ingestion.parse.conversions import Converter, conversion_of
from cubemill.spec.columns import Column
from cubemill.spec.model import Conversion, Spec
from cubemill.spec.names import format_list
from cubemill.store.db.connection import Connection
from cubemill.store.files import csv_format
from cubemill.transformer.schema.column_changes import as_text, save_converted_values
from cubemill.transformer.schema.names import row_tables

_EXAMPLES = 5


async def narrow(
    connection: Connection,
    before: Spec,
    after: Spec,
    old: Column,
    new: Column,
    *,
    read: ReadOptions,
    waiting: Iterable[pl.DataFrame],
) -> Conversion:
    """Converts each distinct stored value, ready for the table to be altered, or raises `Conflict`.

    The rows of waiting files count as evidence of the format too.
    """
    selects = [f"SELECT DISTINCT {as_text(old.name, old.type)} AS value FROM {name}" for name in row_tables(before)]
    query = f"SELECT * FROM ({' UNION '.join(selects)}) AS stored WHERE value IS NOT NULL"
    with TemporaryFile() as stored, TemporaryFile() as converted:
        await connection.copy_from_query(query, output=stored, format="csv", header=True, force_quote=True)
        waiting_values = (rows[old.name] for rows in waiting if old.name in rows.columns)
        conversion = conversion_of(new.field, old.type, new.type, read)
        conversion = await asyncio.to_thread(_convert, conversion, stored, waiting_values, converted)
        await save_converted_values(connection, after, new, converted)
    return conversion


def _convert(conversion: Conversion, stored: BinaryIO, waiting: Iterable[pl.Series], converted: BinaryIO) -> Conversion:
    """The first pass finds the format, and the second writes each value beside what it becomes."""
    refusal = f"'{conversion.field}' cannot change from {conversion.old_type} to {conversion.new_type}"
    examples: list[str] = []
    invalid_count = 0
    try:
        detecting = Converter(conversion)
        for values in chain(_values(stored), waiting):
            detecting.convert(values)
        conversion = detecting.resolve()
        converter = Converter(conversion)
        for values in _values(stored):
            texts, invalid = converter.convert(values)
            converted.write(csv_format.encode(pl.DataFrame({"old": values, "new": texts})))
            examples += invalid[:_EXAMPLES]
            invalid_count += len(invalid)
        converter.require_one_reading()
    except Invalid as error:
        answers = [f"read: {encode_json_text(choice.options)} ({choice.label})" for choice in error.choices]
        raise Conflict(
            f"{refusal}: {error}. State {' or '.join(answers) or 'that under read'}", code=error.code
        ) from None
    if examples:
        shown = format_list(f"'{value}'" for value in examples[:_EXAMPLES])
        raise Conflict(
            f"{refusal}: stored or replaced rows have values that do not convert ({invalid_count:,}), such as {shown}. "
            "Say in the spec's reading options how they are written, or replace their files"
        )
    converted.seek(0)
    return conversion


def _values(stored: BinaryIO) -> Iterator[pl.Series]:
    size = stored.seek(0, 2)
    stored.seek(0)
    return (rows.to_series() for rows in csv_format.batches(stored, size))
