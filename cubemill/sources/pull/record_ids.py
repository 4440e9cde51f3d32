"""Keeps a record that has an id to one row: by the key of an inferred spec, or by refusing to add it again."""

import asyncio
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

from cubemill.core.errors import Conflict
from cubemill.core.serialization import as_text, decode_json
from cubemill.ingestion.readers import database_csv
from cubemill.ingestion.receive.uploads import UploadBuffer
from cubemill.sources.connectors.base import RecordIds
from cubemill.sources.model import Source
from cubemill.spec.model import Spec
from cubemill.spec.names import loose_name
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import quote

_IDS_PER_QUERY = 200_000


def with_key(document: dict[str, Any], ids: RecordIds | None) -> dict[str, Any]:
    """An inferred spec with the records' id as its key, if every row has an id of its own."""
    if ids is None or ids.field is None or not ids.identify_rows:
        return document
    renamed = document.get("read", {}).get("columns", {})
    field = renamed.get(ids.field, ids.field)
    if field not in document["schema"]["required"]:
        return document
    return document | {"key": [field]}


async def refuse_changed_records(
    connection: Connection, source: Source, spec: Spec, ids: RecordIds | None, buffer: UploadBuffer, name: str
) -> None:
    """Raises if a record has changed, and the spec has no key by which it could replace its earlier row."""
    if ids is None or spec.definition.key or spec.definition.append_only:
        return
    if ids.field is None:
        if ids.may_be_known:
            raise Conflict(
                "Records that were loaded have changed or gone, so the new ones may be corrections of them, and would "
                f"count twice, as the {spec} has no key. Give it a key or append_only, or give the source an id_field"
            )
        return
    have_changed = ids.have_changed
    if ids.may_be_known and not have_changed:
        have_changed = await _is_any_stored(connection, source, spec, ids.field, buffer, name)
    if have_changed:
        raise Conflict(
            f"A record with a known {ids.field} has changed, and would count twice, as the {spec} has no key. "
            "Give it a key or, if each change is to be a row of its own, append_only"
        )


async def _is_any_stored(
    connection: Connection, source: Source, spec: Spec, field: str, buffer: UploadBuffer, name: str
) -> bool:
    """Whether a row that came from this source has the id of one of the records."""
    column = next((each for each in spec.columns if loose_name(each.field) == loose_name(field)), None)
    if column is None:
        return False
    query = f"""
        SELECT EXISTS (
            SELECT FROM {quote("ingestion", spec.table)}
            WHERE {quote(column.name)}::text IN (SELECT unnest($1::text[]))
              AND _file_id IN (SELECT pid FROM ingestion.file_tracker WHERE source_id = $2)
        )"""
    ids = _ids_in(buffer.temp_file.file, name, field)
    while batch := await asyncio.to_thread(lambda: list(islice(ids, _IDS_PER_QUERY))):
        if await connection.fetchval(query, batch, source.id):
            return True
    return False


def _ids_in(content: BinaryIO, name: str, field: str) -> Iterator[str]:
    content.seek(0)
    if name.endswith(database_csv.EXTENSION):
        position = [each.name for each in database_csv.read_header(content)].index(field)
        for rows in database_csv.read_rows(content):
            yield from (value.replace("\0", "") for value in rows.to_series(position).drop_nulls())
        return
    for line in content:
        record = decode_json(line)
        if isinstance(record, dict) and record.get(field) is not None:
            yield as_text(record[field]).replace("\0", "")  # Postgres takes no NUL
