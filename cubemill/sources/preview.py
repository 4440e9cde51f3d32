"""Looking at a source without taking anything from it: its tree of files, and the first records of one."""

import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from itertools import islice
from typing import Any

from msgspec import Struct

from cubemill.core.errors import Invalid, NotFound
from cubemill.core.read_options import ReadOptions
from cubemill.core.settings import MIB, Settings
from cubemill.ingestion.readers import base
from cubemill.ingestion.readers.registry import extension_of
from cubemill.ingestion.readers.tables import open_tables
from cubemill.ingestion.receive.uploads import UploadBuffer, UploadReceiver
from cubemill.sources.config import ConfigLoader
from cubemill.sources.connectors.base import Files, FilesConfig, Item, Pull, SourceError, Stopped
from cubemill.sources.model import Definition
from cubemill.sources.pull.connector_thread import Out, Session
from cubemill.sources.pull.new_files import fetch_whole, is_wanted, storable
from cubemill.spec.read_options import parse_read_options

_MOST_LISTED = 10_000
_RECORDS_SHOWN = 20
_LONGEST_SECONDS = 120


class Sample(Struct, frozen=True):
    path: str | None
    format: str
    columns: Sequence[str]
    records: list[object]


async def tree(config_loader: ConfigLoader, stated: Definition, depth: int) -> tuple[list[dict[str, Any]], bool]:
    """The top level's entries, and whether some files were left out for their number."""
    async with _session(config_loader, stated) as session:
        files, config = session.source, session.config
        if not isinstance(files, Files) or not isinstance(config, FilesConfig):
            raise Invalid(f"A source of type {stated.source_type} has records, not files; use probe/files")

        def look() -> tuple[list[dict[str, Any]], bool]:
            items = list(islice(files.items(), _MOST_LISTED + 1))
            return _entries(items[:_MOST_LISTED], config.glob, 0, depth), len(items) > _MOST_LISTED

        return await session.call(look)


async def sample(config_loader: ConfigLoader, uploads: UploadReceiver, stated: Definition, path: str | None) -> Sample:
    """Without `path`, the first file that a pull would take, or the source's records."""
    async with _session(config_loader, stated) as session, uploads.receiving() as buffer:
        source, out = session.source, Out(buffer, session.pull)
        if isinstance(source, Files) and isinstance(session.config, FilesConfig):
            item = await session.call(partial(_find, source, session.config.glob, path))
            if item is None:
                raise NotFound(f"The source has no file '{path}'" if path else "The source has no file to take")
            if not await session.call(partial(fetch_whole, source, item, out, session.pull)):
                raise SourceError(f"{storable(item.path)} is still being written")
            path, name = storable(item.path), item.name
        elif not isinstance(source, Files):
            await session.call(partial(source.read, None, out))
            path, name = None, "records.jsonl"
        options, settings = parse_read_options(stated.read), config_loader.store.settings
        columns, records = await session.call(partial(_first_records, name, buffer, options, settings))
    return Sample(path, extension_of(name), columns, records)


def is_rowless(name: str, buffer: UploadBuffer, options: ReadOptions, settings: Settings) -> bool:
    """Blocks. A file that cannot be read is not rowless: its check will say what is wrong with it."""
    try:
        return buffer.size < MIB and not _first_records(name, buffer, options, settings)[1]
    except Invalid:
        return False


@asynccontextmanager
async def _session(config_loader: ConfigLoader, stated: Definition) -> AsyncIterator[Session]:
    settings = config_loader.store.settings
    seconds = min(settings.source_pull_seconds, _LONGEST_SECONDS)
    deadline = time.monotonic() + seconds

    async def watch() -> None:
        if time.monotonic() > deadline:
            raise Stopped(f"The source did not finish answering within {seconds:g} seconds")

    async with config_loader.store.database.connection() as connection:
        review = await config_loader.load_config(connection, stated, Pull(settings, is_probe=True))
    review.raise_errors()
    session = Session(review, watch)
    try:
        async with session.connected():
            yield session
    except (SourceError, Stopped) as fault:
        raise Invalid(str(fault)) from None


def _entries(items: Sequence[Item], glob: str | None, level: int, depth: int) -> list[dict[str, Any]]:
    entries: list[dict[str, Any]] = []
    folders: dict[str, list[Item]] = {}
    for item in items:
        steps = storable(item.path).split("/")
        if len(steps) > level + 1:
            folders.setdefault("/".join(steps[: level + 1]), []).append(item)
        else:
            details = {"size": item.size, "modified": item.modified, "matches": is_wanted(item, glob)}
            entries.append({"type": "file", "path": "/".join(steps), **details})
    for path, inside in folders.items():
        children = _entries(inside, glob, level + 1, depth) if level + 1 < depth else None
        entries.append({"type": "folder", "path": path, "children": children})
    return sorted(entries, key=lambda entry: entry["path"])


def _find(files: Files, glob: str | None, path: str | None) -> Item | None:
    """Only what the source lists can be found, so no path leads outside it."""
    fitting = (item for item in files.items() if (storable(item.path) == path if path else is_wanted(item, glob)))
    return next(fitting, None)


def _first_records(
    name: str, buffer: UploadBuffer, options: ReadOptions, settings: Settings
) -> tuple[Sequence[str], list[object]]:
    content = buffer.temp_file.file
    content.seek(0)
    if buffer.size < 16 and content.read().strip() in (b"", b"[]"):
        return [], []
    content.seek(0)
    with open_tables(name, content, (), options, settings) as (tables, _):
        records = (record for table in tables for record in _records(table))
        return tables[0].names, list(islice(records, _RECORDS_SHOWN))


def _records(table: base.Table) -> Iterator[object]:
    for batch in table.batches():
        if isinstance(batch, base.Records):
            yield from batch.values
        else:
            for cells in zip(*(column.head(_RECORDS_SHOWN) for column in batch.columns), strict=True):
                yield dict(zip(table.names, cells, strict=False))
