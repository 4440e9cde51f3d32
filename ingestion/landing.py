"""Turning verdicts into the bytes of a file's parts, and counting them."""

import zlib
from collections.abc import Sequence

from ingestion import rejects
from ingestion.verdicts import FAULT_COLUMNS, Verdicts
from spec import landed
from spec.columns import Column
from store.files import Part, Tally


def land(pid: int, columns: Sequence[Column], verdicts: Verdicts, tally: Tally) -> dict[Part, bytes]:
    """What to append to each part. `tally` is advanced past it."""
    pieces = {Part.LANDED: landed.encode(verdicts.accepted)}
    if not tally.landed_size:
        pieces[Part.LANDED] = landed.header([column.name for column in columns]) + pieces[Part.LANDED]
    if verdicts.rejected is not None and verdicts.faults is not None:
        is_first = not tally.rejected
        pieces[Part.REJECTS] = (rejects.header(columns) if is_first else b"") + rejects.encode(
            pid, verdicts.rejected, verdicts.faults
        )
        pieces[Part.FAULTS] = (landed.header(FAULT_COLUMNS.names()) if is_first else b"") + landed.encode(
            verdicts.faults
        )
        tally.rejected += verdicts.rejected.height
    tally.accepted += verdicts.accepted.height
    tally.landed_crc = zlib.crc32(pieces[Part.LANDED], tally.landed_crc)
    for part, piece in pieces.items():
        tally.grow(part, len(piece))
    return pieces
