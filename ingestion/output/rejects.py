"""The two files that account for rejected rows: `errors.csv`, ready to mend and send again, and the faults."""

import codecs
import re
from collections.abc import Sequence
from typing import BinaryIO

import polars as pl

from cubemill.core.csv_escape import escape_formulas
from cubemill.ingestion.readers.headers import ERRORS, PARENT, ROW, SURPLUS
from cubemill.ingestion.validate.result import VIOLATION_COLUMNS
from cubemill.spec.columns import Column
from cubemill.store.files import csv_format


def header(columns: Sequence[Column]) -> bytes:
    """The byte-order mark tells a spreadsheet that this is UTF-8."""
    names = pl.Series([PARENT, *(column.field for column in columns), SURPLUS, ROW, ERRORS])
    return codecs.BOM_UTF8 + csv_format.encode(names.to_frame().select(escape_formulas(pl.first())).transpose())


def encode(pid: int, rejected: pl.DataFrame, faults: pl.DataFrame) -> bytes:
    sentence = pl.concat_str("column", "message", separator=": ", ignore_nulls=True)
    reasons = faults.group_by("row", maintain_order=True).agg(sentence.str.join("; ")).to_series(1)
    cells = pl.exclude(PARENT, ROW, SURPLUS)
    heritage = pl.col(PARENT) if PARENT in rejected.columns else pl.lit("")
    return csv_format.encode(
        rejected.select(
            (pl.lit(str(pid)) + heritage).alias(PARENT),
            escape_formulas(cells),
            escape_formulas(pl.col(SURPLUS)),
            ROW,
            escape_formulas(pl.lit(reasons)).alias(ERRORS),
        )
    )


def is_errors_csv(content: BinaryIO) -> bool:
    content.seek(0)
    return bool(re.match(rf'"?{PARENT}\b'.encode(), content.read(16).removeprefix(codecs.BOM_UTF8)))


def page_of_violations(content: BinaryIO, size: int, offset: int, limit: int) -> list[dict[str, object]]:
    """Reads only as far as the page."""
    page: list[dict[str, object]] = []
    for batch in csv_format.batches(content, size, batch_bytes=1 << 20):
        page += batch.slice(offset, limit - len(page)).cast(VIOLATION_COLUMNS).to_dicts()
        offset = max(0, offset - batch.height)
        if len(page) == limit:
            break
    return page
