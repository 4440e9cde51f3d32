"""What a JSON request is told, kept under its `Idempotency-Key` so that a repeat is told the same."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from cubemill.core.errors import Conflict
from cubemill.spec.violations import Violation
from cubemill.store.db.pool import Connection, named_queries

SQL = named_queries(__file__)


class StoredResponse(Struct, frozen=True):
    valid: int
    invalid: int
    faults: list[Violation]
    notes: list[str]
    pid: int | None = None  # none, if no record was valid and so nothing was kept


class Key(NamedTuple):
    text: str
    digest: bytes  # of the body that came with it


async def earlier_answers(
    connection: Connection, spec_id: int, sender: str, keys: Sequence[Key]
) -> dict[Key, StoredResponse | Conflict]:
    """For each of these keys that has been used before."""
    rows = await connection.fetch(SQL["find"], spec_id, sender, [key.text for key in keys]) if keys else []
    kept = {row["key"]: row for row in rows}
    return {
        key: msgspec.convert(row["receipt"], StoredResponse)
        if row["digest"] == key.digest
        else Conflict("This Idempotency-Key was used with another body; use a new key for new data")
        for key in keys
        if (row := kept.get(key.text))
    }


async def keep(
    connection: Connection, spec_id: int, sender: str, receipts: Sequence[tuple[Key, StoredResponse]]
) -> None:
    if receipts:
        await connection.executemany(SQL["keep"], [(spec_id, sender, *key, receipt) for key, receipt in receipts])


async def delete_old_responses(connection: Connection) -> None:
    await connection.execute(SQL["forget_old"])
