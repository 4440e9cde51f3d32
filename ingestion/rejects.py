"""The two files that account for rejected rows: `errors.csv`, ready to mend and send again, and the faults."""

import codecs
import re
from collections.abc import Sequence
from typing import BinaryIO

import polars as pl

from ingestion.headers import ERRORS, PARENT, ROW, SURPLUS
from ingestion.verdicts import FAULT_COLUMNS
from spec import landed
from spec.columns import Column
from store.spreadsheets import guarded


def header(columns: Sequence[Column]) -> bytes:
    """The byte-order mark tells a spreadsheet that this is UTF-8."""
    names = pl.Series([PARENT, *(column.field for column in columns), SURPLUS, ROW, ERRORS])
    return codecs.BOM_UTF8 + landed.encode(names.to_frame().select(guarded(pl.first())).transpose())


def encode(pid: int, rejected: pl.DataFrame, faults: pl.DataFrame) -> bytes:
    sentence = pl.concat_str("column", "message", separator=": ", ignore_nulls=True)
    reasons = faults.group_by("row", maintain_order=True).agg(sentence.str.join("; ")).to_series(1)
    cells = pl.exclude(PARENT, ROW, SURPLUS)
    heritage = pl.col(PARENT) if PARENT in rejected.columns else pl.lit("")
    return landed.encode(
        rejected.select(
            (pl.lit(str(pid)) + heritage).alias(PARENT),
            guarded(cells),
            guarded(pl.col(SURPLUS)),
            ROW,
            guarded(pl.lit(reasons)).alias(ERRORS),
        )
    )


def is_errors_csv(content: BinaryIO) -> bool:
    content.seek(0)
    return bool(re.match(rf'"?{PARENT}\b'.encode(), content.read(16).removeprefix(codecs.BOM_UTF8)))


def page_of_faults(content: BinaryIO, size: int, offset: int, limit: int) -> list[dict[str, object]]:
    """Reads only as far as the page."""
    page: list[dict[str, object]] = []
    for batch in landed.batches(content, size, batch_bytes=1 << 20):
        page += batch.slice(offset, limit - len(page)).cast(FAULT_COLUMNS).to_dicts()
        offset = max(0, offset - batch.height)
        if len(page) == limit:
            break
    return page
