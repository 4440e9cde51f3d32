"""The record of which rejected row each row of a correction stands for.

A row is known by the file that first rejected it and its label there, however many corrections it has been through.
It is *open* until a waiting or loaded correction has accepted it, so undoing that correction opens it again.
"""

from collections.abc import Sequence

import polars as pl

from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File

SQL = named_queries(__file__)

ROWS = pl.Schema(
    {
        "row_label": pl.String(),  # in the correction
        "first_pid": pl.Int64(),
        "first_label": pl.String(),
        "is_added": pl.Boolean(),  # whether it stands for no rejected row
        "digest": pl.Int64(),  # of its values; null if the correction rejected it
    }
)


async def save(connection: Connection, pid: int, rows: pl.DataFrame) -> None:
    for batch in rows.iter_slices(50_000):
        await connection.execute(SQL["save"], pid, *(batch[name].to_list() for name in ROWS))


async def rows_of(connection: Connection, files: Sequence[File]) -> pl.DataFrame:
    """`ROWS`, after the `pid` of the correction that has each."""
    rows = await connection.fetch(SQL["rows_of"], [file.pid for file in files])
    return pl.DataFrame([tuple(row) for row in rows], schema={"pid": pl.Int64(), **ROWS}, orient="row")


async def related_files(connection: Connection, pid: int) -> list[File]:
    """The file that is at the start of this one's line, and all the corrections that descend from it, oldest first."""
    return tracker.files_of(await connection.fetch(SQL["related"], pid))


async def unrecorded(connection: Connection, files: Sequence[File]) -> list[File]:
    """The corrections among these whose rows are not in the ledger, as those from the first release are not."""
    pids = {pid for (pid,) in await connection.fetch(SQL["unrecorded"], [file.pid for file in files])}
    return [file for file in files if file.pid in pids and file.stats.accepted + file.stats.rejected]


async def conflicting_corrections(connection: Connection, correction: File) -> list[File]:
    """The other waiting or loaded corrections that have accepted a row which this one accepted."""
    return tracker.files_of(await connection.fetch(SQL["conflicting"], correction.pid))


async def closed_labels(connection: Connection, file: File) -> list[str]:
    return [label for (label,) in await connection.fetch(SQL["closed_labels"], file.pid)]


async def open_counts(connection: Connection, files: Sequence[File]) -> dict[int, int]:
    """By pid, how many of each file's rejected rows are still open."""
    closed: dict[int, int] = {}
    pids = [file.pid for file in files if file.stats.rejected]
    if pids:
        closed = {row[0]: row[1] for row in await connection.fetch(SQL["closed_counts"], pids)}
    return {file.pid: max(0, file.stats.rejected - closed.get(file.pid, 0)) for file in files}


async def open_non_data_counts(connection: Connection, files: Sequence[File]) -> dict[int, int]:
    """By pid, how many of each file's open rows are totals, footnotes or headers, and so need no correction."""
    closed: dict[int, int] = {}
    pids = [file.pid for file in files if file.stats.non_data_rows]
    if pids:
        closed = {row[0]: row[1] for row in await connection.fetch(SQL["closed_non_data_counts"], pids)}
    return {file.pid: max(0, len(file.stats.non_data_rows) - closed.get(file.pid, 0)) for file in files}
