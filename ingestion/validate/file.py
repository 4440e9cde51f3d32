"""The pipeline for one file, whether it is to be loaded or only tried: read, parse, validate, write."""

import logging
import os
from collections.abc import Generator, Sequence
from contextlib import closing, nullcontext
from typing import BinaryIO, Protocol

import polars as pl

from cubemill.core.errors import Code, CubemillError, Failure, Invalid, is_transient
from cubemill.core.limits import is_quick_to_read
from cubemill.core.memory import release_freed_memory
from cubemill.core.read_options import ReadOptions
from cubemill.core.settings import Settings
from cubemill.core.threads import prefetch
from cubemill.ingestion.corrections.correction import Correction
from cubemill.ingestion.inference.new_columns import find_new_columns
from cubemill.ingestion.parse.hints import ParseHints
from cubemill.ingestion.parse.tables import TableParser
from cubemill.ingestion.parse.total_rows import SumsNeeded
from cubemill.ingestion.readers.base import KeysNeeded, ReadContext, Table
from cubemill.ingestion.readers.headers import Header
from cubemill.ingestion.reshape.tables import open_reshaped
from cubemill.ingestion.reshape.unread_figures import check_figures_are_read
from cubemill.ingestion.validate.computed import with_computed_columns
from cubemill.ingestion.validate.references import DimensionKeys
from cubemill.ingestion.validate.result import BatchResult, FileResult
from cubemill.ingestion.validate.rows import RowValidator
from cubemill.ingestion.validate.summary import FileSummary
from cubemill.spec.columns import Column
from cubemill.spec.field_changes import ignoring_dropped
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list

log = logging.getLogger(__name__)


class Output(Protocol):
    """The last stage, which is given each validated batch in order."""

    def start(self, columns: Sequence[Column]) -> None:
        """Begins a pass over the file, and discards whatever an earlier pass wrote."""

    def write(self, result: BatchResult) -> None: ...


def validate_file(
    file_name: str,
    content: BinaryIO,
    spec: Spec,
    given: ReadOptions,
    settings: Settings,
    outputs: Sequence[Output],
    correction: Correction | None = None,
    keys: DimensionKeys | None = None,
) -> FileResult:
    """Validates every row of a file. It blocks, and raises only transient errors: any other is in the result."""
    try:
        options = correction.options if correction else given.with_defaults(spec.definition.read)
        options = options.with_defaults(ReadOptions(timezone=settings.timezone))
        options = ignoring_dropped(options, spec.definition)
        schema_change = None
        if spec.definition.evolve:
            schema_change = find_new_columns(file_name, content, spec, options, settings)
        if schema_change:
            spec = schema_change.spec
        is_small = is_quick_to_read(file_name, _size_of(content))

        def validate(*, may_presume_keys: bool) -> FileSummary:
            opened = open_reshaped(
                file_name, content, spec.columns, options, settings, may_presume_keys=may_presume_keys
            )
            with opened as (tables, context):
                if correction:
                    tables = [correction.table]
                return _validate_tables(spec, tables, context, outputs, correction, keys, is_small=is_small)

        try:
            summary = validate(may_presume_keys=not correction)
        except KeysNeeded:
            summary = validate(may_presume_keys=False)
        return summary.result(options, schema_change)
    except (Exception, pl.exceptions.PanicException) as error:
        if is_transient(error):
            raise
        for output in outputs:
            output.start(())
        return unreadable(file_name, error)
    finally:
        release_freed_memory()


def _validate_tables(
    spec: Spec,
    tables: Sequence[Table],
    context: ReadContext,
    outputs: Sequence[Output],
    correction: Correction | None,
    keys: DimensionKeys | None,
    *,
    is_small: bool,
) -> FileSummary:
    """One pass is usually enough. If a late row shows that earlier ones were misread, it starts over from the top."""
    headers = [context.matcher.match(table.names, complete=not table.has_records) for table in tables]
    for table, header in zip(tables, headers, strict=True):
        check_figures_are_read(spec, table, header, context)
    columns = _output_columns(spec, tables, headers)
    hints = correction.hints if correction else ParseHints()
    parsers = [
        TableParser(spec, table, header, columns, context, hints) for table, header in zip(tables, headers, strict=True)
    ]
    validator = RowValidator(spec, context.settings, keys)
    keep_sums = False
    while True:
        summary = FileSummary(spec, parsers, correction)
        for output in outputs:
            output.start(columns)
        try:
            for parser in parsers:
                with closing(_validate_table(parser, validator, keep_sums=keep_sums, is_small=is_small)) as results:
                    for result in results:
                        summary.add(parser, result)
                        for output in outputs:
                            output.write(result)
        except SumsNeeded:
            keep_sums = True
            continue
        formats_were_right = [parser.resolve_formats() for parser in parsers]
        if all(formats_were_right):
            return summary


def _validate_table(
    parser: TableParser, validator: RowValidator, *, keep_sums: bool, is_small: bool
) -> Generator[BatchResult, None, None]:
    """While the caller writes one batch, the next is validated and the one after it is read."""
    ahead = nullcontext if is_small else prefetch  # for a single batch, threads only cost time
    with ahead(parser.table.batches()) as read:
        parsed = parser.parse(read, keep_sums=keep_sums)
        with ahead(map(validator.validate, parsed)) as validated:
            yield from validated


def _size_of(content: BinaryIO) -> int:
    position = content.tell()
    size = content.seek(0, os.SEEK_END)
    content.seek(position)
    return size


def _output_columns(spec: Spec, tables: Sequence[Table], headers: Sequence[Header]) -> Sequence[Column]:
    """The spec's columns that the file has, or that are computed for it. JSON records count as having them all."""
    present = {column for header in headers for column in header.positions}
    if spec.definition.key:
        # The tables are written as one file, in which a load could not tell an absent column from empty cells.
        for table, header in zip(tables, headers, strict=True):
            lacking = sorted(column.field for column in present - header.positions.keys())
            if lacking and not table.has_records:
                raise Invalid(
                    f"{table.label} has no column for {format_list(lacking)}, which the other tables have, "
                    "so its rows could blank stored values. Add the column, or send each table by itself"
                )
    if any(table.has_records for table in tables):
        return spec.columns
    loaded = with_computed_columns(spec, present)
    return [column for column in spec.columns if column in loaded]


def unreadable(file_name: str, error: BaseException) -> FileResult:
    if isinstance(error, CubemillError):
        return FileResult(failure=error.failure)
    log.error("%r could not be read", file_name, exc_info=error)
    message = f"The file could not be read ({type(error).__name__}); the service's log has the details"
    return FileResult(failure=Failure(Code.INTERNAL, message))
