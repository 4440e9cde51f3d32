"""Recognising a correction by its `_parent` column, and reading its cells as they were sent."""

import gzip
import re
import zipfile
import zlib
from dataclasses import dataclass, replace
from typing import BinaryIO

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.core.settings import Settings
from cubemill.ingestion.readers.base import Cells, ReadContext, Table
from cubemill.ingestion.readers.headers import PARENT, Header
from cubemill.ingestion.readers.tables import open_tables
from cubemill.ingestion.reshape.columns import filled_rows
from cubemill.spec.field_changes import ignoring_dropped
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list

_PARENT_NAME = re.compile(rf"\b{PARENT}".encode())
_HEAD_BYTES = 1 << 16
_MOST_MEMBERS = 50
_LONGEST_PID = 17  # digits


@dataclass(frozen=True)
class Sheet:
    """A correction's one table, held in memory."""

    table: Table
    header: Header
    context: ReadContext
    cells: Cells  # without its empty rows
    parent: int

    @property
    def is_workbook(self) -> bool:
        return self.table.sheet is not None

    def column(self, name: str) -> pl.Series | None:
        """The cells under `_row`, `_errors` or another such name, trimmed and with no nulls."""
        names = [name.strip() for name in self.table.names]
        if name not in names:
            return None
        return trimmed(self.cells.columns[names.index(name)])


def trimmed(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().fill_null("")


def read_sheet(file_name: str, content: BinaryIO, spec: Spec, given: ReadOptions, settings: Settings) -> Sheet | None:
    """The file's table, if it is a correction. Its rows have the spec's own layout, so `read` does not apply."""
    if not _may_have_parent_column(content):
        return None
    options = ignoring_dropped(given, spec.definition)
    is_correction = False
    try:
        with open_tables(file_name, content, spec.columns, options, settings) as (tables, context):
            is_correction = any(map(_has_parent_column, tables))
            if not is_correction:
                return None
            if len(tables) > 1:
                raise Invalid("The file has several tables; send each one of rejected rows by itself")
            [table] = tables
            header = context.matcher.match(table.names)
            batches = [batch for batch in table.batches() if isinstance(batch, Cells)]
    except Invalid:
        if is_correction or not spec.definition.read.given():
            raise
        return None  # it may be an ordinary file, which needs the spec's options
    if not batches:
        return None
    sheet = Sheet(table, header, context, filled_rows(_joined(batches)), parent=0)
    parent = _parent_in(sheet)
    if parent is None:
        return None
    return replace(sheet, parent=parent)


def _may_have_parent_column(content: BinaryIO) -> bool:
    """A quick look at the start of the file, or of each part of it, which spares other files a second reading."""
    heads = []
    try:
        content.seek(0)
        heads.append(content.read(_HEAD_BYTES))
        content.seek(0)
        if heads[0].startswith(b"\x1f\x8b"):
            heads.append(gzip.GzipFile(fileobj=content, mode="rb").read(_HEAD_BYTES))
        elif heads[0].startswith(b"PK"):
            with zipfile.ZipFile(content) as archive:
                heads += [archive.open(member).read(_HEAD_BYTES) for member in archive.infolist()[:_MOST_MEMBERS]]
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError):
        return False  # its reader will say what is wrong with it
    finally:
        content.seek(0)
    holds_workbook = any(head.startswith(b"PK") for head in heads[1:])
    return holds_workbook or any(_PARENT_NAME.search(head.replace(b"\0", b"")) for head in heads)


def _has_parent_column(table: Table) -> bool:
    return not table.has_records and PARENT in (name.strip() for name in table.names)


def _parent_in(sheet: Sheet) -> int | None:
    """The pid in `_parent`. In a download from the first release, other text follows it."""
    cells = sheet.column(PARENT)
    if cells is None:
        return None
    pids = sorted({cell.split()[0] for cell in cells.unique() if cell.split()})
    if not pids:
        return None
    first, *others = pids
    if others or not (first.isascii() and first.isdigit() and len(first) <= _LONGEST_PID):
        raise Invalid(f"_parent holds {format_list(pids)}; leave it as it was, and send each errors.csv by itself")
    return int(first)


def _joined(batches: list[Cells]) -> Cells:
    """The batches as one."""

    def join(parts: list[pl.Series | None], dtype: type[pl.DataType]) -> pl.Series:
        filled = [
            pl.repeat(None, len(batch.rows), dtype=dtype, eager=True) if part is None else part
            for batch, part in zip(batches, parts, strict=True)
        ]
        return pl.concat(filled, rechunk=True)

    def join_masks(masks: list[dict[int, pl.Series]]) -> dict[int, pl.Series]:
        positions = {position for mask in masks for position in mask}
        return {at: join([mask.get(at) for mask in masks], pl.Boolean).fill_null(False) for at in positions}

    return Cells(
        [join(list(parts), pl.String) for parts in zip(*(batch.columns for batch in batches), strict=True)],
        pl.concat([batch.rows for batch in batches]),
        join([batch.surplus for batch in batches], pl.String),
        join_masks([dict(batch.exact) for batch in batches]),
        join_masks([dict(batch.errors) for batch in batches]),
    )
