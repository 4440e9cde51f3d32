"""Previews a source without keeping anything: its tree of files, and the first records of one."""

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
from cubemill.core.text import to_storable
from cubemill.ingestion.readers import base
from cubemill.ingestion.readers.registry import extension_of
from cubemill.ingestion.readers.tables import open_tables
from cubemill.ingestion.receive.uploads import UploadBuffer, UploadReceiver
from cubemill.sources.config import ConfigLoader
from cubemill.sources.connectors.base import Files, FilesConfig, Item, Pull, SourceError, Stopped, Tables
from cubemill.sources.model import Definition
from cubemill.sources.pull.connector_thread import BufferWriter, ConnectorThread
from cubemill.sources.pull.new_files import fetch_whole, is_wanted
from cubemill.spec.read_options import parse_read_options

_MAX_FILES_LISTED = 10_000
_RECORDS_SHOWN = 20
_MAX_SECONDS = 120


class Sample(Struct, frozen=True):
    """The first records of a file, or of a source of records."""

    path: str | None
    format: str
    columns: Sequence[str]
    records: list[object]


async def tree(config_loader: ConfigLoader, definition: Definition, depth: int) -> tuple[list[dict[str, Any]], bool]:
    """The source's tables, or its files and folders down to `depth`, and whether there were too many to list."""
    async with _connect(config_loader, definition) as thread:
        files = thread.source
        config = thread.config
        if isinstance(files, Tables):
            names = sorted(await thread.call(files.tables))
            tables = [{"type": "table", "path": name} for name in names[:_MAX_FILES_LISTED]]
            return tables, len(names) > len(tables)
        if not isinstance(files, Files) or not isinstance(config, FilesConfig):
            raise Invalid(f"A source of type {definition.source_type} has records, not files; use probe/files")

        def list_entries() -> tuple[list[dict[str, Any]], bool]:
            items = list(islice(files.items(), _MAX_FILES_LISTED + 1))
            return _entries(items[:_MAX_FILES_LISTED], config.glob, 0, depth), len(items) > _MAX_FILES_LISTED

        return await thread.call(list_entries)


async def sample(
    config_loader: ConfigLoader, uploads: UploadReceiver, definition: Definition, path: str | None
) -> Sample:
    """Reads the start of the file at `path`, or else of the first file that matches, or of the source's records."""
    async with _connect(config_loader, definition) as thread, uploads.receiving("probes") as buffer:
        source = thread.source
        out = BufferWriter(buffer, thread.pull)
        if isinstance(source, Files) and isinstance(thread.config, FilesConfig):
            item = await thread.call(partial(_find, source, thread.config.glob, path))
            if item is None and path:
                raise NotFound(f"The source has no file '{path}'")
            if item is None:
                raise NotFound("The source has no file to take")
            is_whole = await thread.call(partial(fetch_whole, source, item, out, thread.pull))
            if not is_whole:
                raise SourceError(f"{to_storable(item.path)} is still being written")
            path = to_storable(item.path)
            name = item.name
            definition = definition.for_file(path) or definition
        elif not isinstance(source, Files):
            progress = await thread.call(partial(source.read, None, out))
            path = None
            name = f"records.{progress.extension}"
        options = parse_read_options(definition.read)
        settings = config_loader.store.settings
        columns, records = await thread.call(partial(_first_records, name, buffer, options, settings))
    return Sample(path, extension_of(name), columns, records)


def has_no_rows(name: str, buffer: UploadBuffer, options: ReadOptions, settings: Settings) -> bool:
    """Whether the file can be read and has no rows. For an unreadable one, validation will say what is wrong."""
    try:
        return buffer.size < MIB and not _first_records(name, buffer, options, settings)[1]
    except Invalid:
        return False


@asynccontextmanager
async def _connect(config_loader: ConfigLoader, definition: Definition) -> AsyncIterator[ConnectorThread]:
    """Connects for a short time. An error of the source is raised as `Invalid`, for the caller of the probe."""
    settings = config_loader.store.settings
    seconds = min(settings.source_pull_seconds, _MAX_SECONDS)
    deadline = time.monotonic() + seconds

    async def check_stop() -> None:
        if time.monotonic() > deadline:
            raise Stopped(f"The source did not finish answering within {seconds:g} seconds")

    async with config_loader.store.database.connection() as connection:
        check = await config_loader.load_config(connection, definition, Pull(settings, is_probe=True))
    check.raise_errors()
    thread = ConnectorThread(check, check_stop)
    try:
        async with thread.connected():
            yield thread
    except (SourceError, Stopped) as error:
        raise Invalid(str(error)) from None


def _entries(items: Sequence[Item], glob: str | None, level: int, depth: int) -> list[dict[str, Any]]:
    """The files and folders that lie `level` folders deep, each folder with its children down to `depth`."""
    entries: list[dict[str, Any]] = []
    folders: dict[str, list[Item]] = {}
    for item in items:
        parts = to_storable(item.path).split("/")
        if len(parts) > level + 1:
            folders.setdefault("/".join(parts[: level + 1]), []).append(item)
        else:
            details = {"size": item.size, "modified": item.modified, "matches": is_wanted(item, glob)}
            entries.append({"type": "file", "path": "/".join(parts), **details})
    for path, inside in folders.items():
        children = None
        if level + 1 < depth:
            children = _entries(inside, glob, level + 1, depth)
        entries.append({"type": "folder", "path": path, "children": children})
    return sorted(entries, key=lambda entry: entry["path"])


def _find(files: Files, glob: str | None, path: str | None) -> Item | None:
    """The file at `path`, or else the first that matches. It must be listed, so no path leads outside the source."""
    if path:
        return next((item for item in files.items() if to_storable(item.path) == path), None)
    return next((item for item in files.items() if is_wanted(item, glob)), None)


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
