"""Reading the accepted rows of a file from before its spec's fields were renamed, dropped or narrowed."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import BinaryIO

import polars as pl

from cubemill.core.errors import Conflict, Invalid
from cubemill.ingestion.parse.conversions import Converter
from cubemill.spec.field_changes import changes_since, current_name
from cubemill.spec.model import FieldChange, Spec
from cubemill.spec.names import format_list, sql_name
from cubemill.store.files import csv_format
from cubemill.store.tracker.model import File

_EXAMPLES = 5
_BLANK = "_row"  # stands for the rows of a file whose every column is dropped; no field can have this name


def current_rows(spec: Spec, file: File, content: BinaryIO, stack: ExitStack) -> tuple[BinaryIO, int]:
    """A file's accepted rows as the spec has them now, and their size: `content` itself, or a copy that `stack` closes.

    It blocks, and raises `Conflict` if the rows no longer fit the spec.
    """
    changes = changes_since(spec.definition, file.version)
    if not changes:
        return content, file.stats.accepted_size
    followed = [current_name(name, changes) for name in csv_format.names_in(content.readline())]
    names = [sql_name(name) for name in followed if name] or [spec.columns[0].name]  # a row needs a column
    content.seek(0)
    batches = csv_format.batches(content, file.stats.accepted_size)
    for change in changes:
        batches = _through(change, file, batches)

    copy = stack.enter_context(TemporaryFile())  # noqa: SIM115
    copy.write(csv_format.header(names))
    for rows in batches:
        _require_key(spec, file, rows)
        copy.write(csv_format.encode(rows))
    size = copy.tell()
    copy.seek(0)
    return copy, size


def _require_key(spec: Spec, file: File, rows: pl.DataFrame) -> None:
    for field in spec.definition.key:
        name = sql_name(field)
        if name not in rows.columns or rows[name].has_nulls():
            raise Conflict(f"{file} has rows with no {field}, which is now in the key", pids=[file.pid])


def _through(change: FieldChange, file: File, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    converters = {sql_name(conversion.field): Converter(conversion) for conversion in change.conversions}
    for rows in batches:
        new_names = {name: change.name_after(name) for name in rows.columns}
        kept = {sql_name(new): rows[old] for old, new in new_names.items() if new}
        for name in converters.keys() & kept.keys():
            kept[name] = _convert(converters[name], file, kept[name].alias(name))
        yield pl.DataFrame(kept or {_BLANK: pl.repeat(None, rows.height, dtype=pl.String, eager=True)})
    for converter in converters.values():
        try:
            converter.require_one_reading()
        except Invalid as error:
            raise _in_doubt(file, error) from None


def _convert(converter: Converter, file: File, values: pl.Series) -> pl.Series:
    try:
        converted = converter.convert(values)
    except Invalid as error:
        raise _in_doubt(file, error) from None
    if converted.invalid:
        examples = format_list((f"'{value}'" for value in converted.invalid), most=_EXAMPLES)
        raise Conflict(f"{file} has values of {values.name} that do not fit its new type: {examples}", pids=[file.pid])
    return converted.texts


def _in_doubt(file: File, error: Invalid) -> Conflict:
    return Conflict(f"{file} was accepted before a field's type changed, and now {error}", pids=[file.pid])
