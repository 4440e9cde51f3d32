"""The responses to requests that came with an `Idempotency-Key`, stored so that a retry gets the same one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct, field

from cubemill.core.errors import Conflict
from cubemill.spec.violations import Violation
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries

SQL = named_queries(__file__)


class StoredResponse(Struct, frozen=True):
    """What a JSON request was told; or, with only `pid` and `is_duplicate`, an upload."""

    valid: int = 0
    invalid: int = 0
    violations: list[Violation] = field(default_factory=list, name="faults")
    notes: list[str] = []
    pid: int | None = None  # None if no record was valid, and so nothing was stored
    is_duplicate: bool = False


class IdempotencyKey(NamedTuple):
    text: str
    digest: bytes  # of the body that came with it


async def find_responses(
    connection: Connection, spec_id: int, sender: str, keys: Sequence[IdempotencyKey]
) -> dict[IdempotencyKey, StoredResponse | Conflict]:
    """The earlier response to each of these keys that has been used, or a conflict if it came with another body."""
    if not keys:
        return {}
    rows = await connection.fetch(SQL["find"], spec_id, sender, [key.text for key in keys])
    stored = {row["key"]: row for row in rows}
    responses: dict[IdempotencyKey, StoredResponse | Conflict] = {}
    for key in keys:
        if key.text not in stored:
            continue
        if stored[key.text]["digest"] == key.digest:
            responses[key] = msgspec.convert(stored[key.text]["receipt"], StoredResponse)
        else:
            responses[key] = Conflict("This Idempotency-Key was used with another body; use a new key for new data")
    return responses


async def save_responses(
    connection: Connection, spec_id: int, sender: str, responses: Mapping[IdempotencyKey, StoredResponse]
) -> None:
    if responses:
        rows = [(spec_id, sender, key.text, key.digest, response) for key, response in responses.items()]
        await connection.executemany(SQL["save"], rows)


async def forget_responses(connection: Connection, pids: Sequence[int]) -> None:
    """Frees the keys of the requests that were stored in these files."""
    await connection.execute(SQL["forget"], pids)


async def delete_old_responses(connection: Connection) -> None:
    await connection.execute(SQL["delete_old"])
