"""The place that a source reads, such as a folder or a URL. Each place has checkpoints of its own."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from cubemill.sources.model import Source
from cubemill.sources.pull import checkpoints
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, row_as

SQL = named_queries(__file__)

# Every field of a config names the place, except for those in these two sets.
# These give a cursor its meaning, so a change to one starts over in the same place.
_CURSOR_FIELDS = frozenset({"pagination", "cursor_field", "id_field"})
# A change to one of these leaves every checkpoint true.
_NEUTRAL_FIELDS = frozenset(
    {
        *("auth", "anonymous", "user", "sasl_mechanism", "group_id"),  # how to sign in
        *("tls", "ca_certificate", "host_key", "region", "retries"),  # how to connect
        *("settle_seconds", "look_back", "on_gap", "messages_per_file", "timezone"),  # when and how much to read
        *("glob", "subfolders", "sender", "subject", "since", "until", "unseen"),  # which of the place's files
        *("topics", "topic_pattern", "brokers"),  # an offset is stored with its topic and its message's fingerprint
        *("version", "tag"),  # an extractor's steps
    }
)


class Place(Struct, frozen=True):
    id: int
    arrived_after: int  # the source's files up to this position came from other places
    started_after: int  # and those up to this one from before it last started over


async def enter(connection: Connection, source: Source, pull_id: int) -> Place:
    """The place that the source's config names now. If its checkpoints no longer hold, it starts over."""
    source_type = source.definition.source_type
    config = source.definition.source_config
    known = await connection.fetch(SQL["of_source"], source.id)
    last_position = await connection.fetchval(SQL["last_position"], source.id)
    for place in known:
        changed = _changed_fields(place["source_config"], config) - _NEUTRAL_FIELDS
        if place["source_type"] != source_type or not changed <= _CURSOR_FIELDS:
            continue
        started_after = None
        if changed or place["must_start_over"] or place["is_outdated"]:
            started_after = last_position
            await checkpoints.start_over(connection, place["id"])
        [row] = await connection.fetch(SQL["enter"], place["id"], config, pull_id, started_after)
        return row_as(Place, row)
    [row] = await connection.fetch(SQL["add"], source.id, source_type, config, pull_id, last_position)
    return row_as(Place, row)


async def reset(connection: Connection, source_id: int) -> None:
    """Has the source's next pull start over. A pull that is under way ends as it began."""
    await connection.execute(SQL["reset"], source_id)


def _changed_fields(before: Mapping[str, Any], after: Mapping[str, Any]) -> set[str]:
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
