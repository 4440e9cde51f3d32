"""A correction that is ready to be validated: the rows that are still open, and how to read them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.parse.hints import ParseHints
from cubemill.ingestion.readers.base import Table


@dataclass(frozen=True)
class Correction:
    original_pid: int
    table: Table
    options: ReadOptions
    hints: ParseHints
    identities: pl.DataFrame  # `ledger.ROWS` for the rows of `table`
    passed_over: int  # how many more rows the file has, which earlier corrections accepted
    inherited_formats: Mapping[str, str]
    notes: Sequence[str]
