"""A file's open rejected rows, as the records, the CSV or the workbook in which they are corrected."""

import asyncio
import io
from itertools import chain

import polars as pl
import xlsxwriter

from cubemill.core import xlsx
from cubemill.core.csv_escape import escape_formulas
from cubemill.core.errors import TooLarge
from cubemill.ingestion.corrections import ledger
from cubemill.ingestion.corrections.prepare import record_earlier_corrections
from cubemill.ingestion.corrections.stored_rejects import read_rejected_rows
from cubemill.ingestion.output.rejects import column_names, header
from cubemill.ingestion.readers.headers import ERRORS, PARENT, REJECTS_COLUMNS, ROW, SURPLUS
from cubemill.spec.model import Spec
from cubemill.store.context import Store
from cubemill.store.files import csv_format
from cubemill.store.tracker.model import File


async def open_rows(store: Store, spec: Spec | None, file: File) -> pl.DataFrame:
    """Raises `FileNotFoundError` if they are no longer kept."""
    if not file.stats.rejected:
        return pl.DataFrame(schema=dict.fromkeys(column_names(spec.columns if spec else ()), pl.String))
    async with store.database.connection() as connection:
        if spec:
            await record_earlier_corrections(connection, store, spec, await ledger.related_files(connection, file.pid))
        closed = await ledger.closed_labels(connection, file)

    def read() -> pl.DataFrame:
        rows = read_rejected_rows(store.folders, file).filter(~pl.col(ROW).is_in(closed))
        return rows.with_columns(pl.lit(str(file.pid)).alias(PARENT))

    return await asyncio.to_thread(read)


def as_records(rows: pl.DataFrame) -> list[dict[str, object]]:
    return [
        {
            "row": row[ROW],
            "cells": {name: cell for name, cell in row.items() if name not in REJECTS_COLUMNS},
            "surplus": row.get(SURPLUS),
            "reasons": row[ERRORS],
        }
        for row in rows.to_dicts()
    ]


def as_csv(rows: pl.DataFrame) -> bytes:
    return header(rows.columns) + csv_format.encode(rows.select(escape_formulas(pl.all())))


def as_xlsx(rows: pl.DataFrame) -> bytes:
    """Every cell is text, and the columns are formatted as text so that what is typed into them stays as typed."""
    cells = chain.from_iterable(column.drop_nulls() for column in rows)
    if rows.height > xlsx.MAX_ROWS or not all(map(xlsx.fits_in_cell, cells)):
        raise TooLarge("A workbook cannot hold so many rows, or so long a cell; download errors.csv instead")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet("Rejected rows")
        text = workbook.add_format(xlsx.TEXT_FORMAT)
        sheet.set_column(0, rows.width - 1, xlsx.COLUMN_WIDTH, text)
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(chain([rows.columns], rows.iter_rows())):
            for position, cell in enumerate(row):
                if cell:
                    xlsx.write_text(sheet, number, position, cell, text)
    return content.getvalue()
