"""`errors.csv`: a file's rejected rows with their reasons, ready to be corrected and sent again."""

import codecs
from collections.abc import Sequence

import polars as pl

from cubemill.core.csv_escape import escape_formulas
from cubemill.ingestion.readers.headers import ERRORS, PARENT, ROW, SURPLUS
from cubemill.ingestion.validate.result import Rejected
from cubemill.spec.columns import Column
from cubemill.store.files import csv_format


def column_names(columns: Sequence[Column]) -> list[str]:
    return [PARENT, *(column.field for column in columns), SURPLUS, ROW, ERRORS]


def header(names: Sequence[str]) -> bytes:
    """The header line, after a byte-order mark that tells a spreadsheet that the file is UTF-8."""
    escaped = pl.Series(names).to_frame().select(escape_formulas(pl.first()))
    return codecs.BOM_UTF8 + csv_format.encode(escaped.transpose())


def encode(pid: int, rejected: Rejected) -> bytes:
    sentence = pl.concat_str("column", "message", separator=": ", ignore_nulls=True)
    reasons = (
        rejected.errors.group_by(rejected.places["index"], maintain_order=True)
        .agg(sentence.str.join("; "))
        .to_series(1)
    )
    return csv_format.encode(
        rejected.rows.select(
            pl.lit(str(pid)).alias(PARENT),
            escape_formulas(pl.exclude(ROW, SURPLUS)),
            escape_formulas(pl.col(SURPLUS)),
            ROW,
            escape_formulas(pl.lit(reasons)).alias(ERRORS),
        )
    )
