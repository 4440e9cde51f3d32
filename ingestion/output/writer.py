"""Turning verdicts into the bytes of a file's parts, and counting them."""

import zlib
from collections.abc import Sequence

from cubemill.ingestion.output import rejects
from cubemill.ingestion.validate.result import VIOLATION_COLUMNS, Verdicts
from cubemill.spec.columns import Column
from cubemill.store.files import csv_format
from cubemill.store.tracker.model import Artifact, FileStats


def land(pid: int, columns: Sequence[Column], verdicts: Verdicts, stats: FileStats) -> dict[Artifact, bytes]:
    """What to append to each part. `tally` is advanced past it."""
    pieces = {Artifact.ACCEPTED: csv_format.encode(verdicts.accepted)}
    if not stats.accepted_size:
        pieces[Artifact.ACCEPTED] = csv_format.header([column.name for column in columns]) + pieces[Artifact.ACCEPTED]
    if verdicts.rejected is not None and verdicts.faults is not None:
        is_first = not stats.rejected
        pieces[Artifact.REJECTS] = (rejects.header(columns) if is_first else b"") + rejects.encode(
            pid, verdicts.rejected, verdicts.faults
        )
        pieces[Artifact.VIOLATIONS] = (
            csv_format.header(VIOLATION_COLUMNS.names()) if is_first else b""
        ) + csv_format.encode(verdicts.faults)
        stats.rejected += verdicts.rejected.height
    stats.accepted += verdicts.accepted.height
    stats.accepted_crc = zlib.crc32(pieces[Artifact.ACCEPTED], stats.accepted_crc)
    for artifact, piece in pieces.items():
        stats.grow(artifact, len(piece))
    return pieces
