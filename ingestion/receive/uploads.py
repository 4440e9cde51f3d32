"""Accepting a file: its bytes are made durable and tracked, and checking follows in the background."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import BinaryIO

from cubemill.core.errors import Busy, Conflict, Invalid, TooLarge
from cubemill.core.read_options import ReadOptions
from cubemill.core.settings import Settings
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Kind, Spec
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.sql import named_queries
from cubemill.store.files import retention
from cubemill.store.files.local import Folder, TempFile
from cubemill.store.tracker import full_refresh
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File, FileStats, Status

SQL = named_queries(__file__)

MOST_RECEIVING = 64


class UploadBuffer:
    """The bytes of an upload as they arrive. Its methods block."""

    def __init__(self, temp_file: TempFile, settings: Settings) -> None:
        self.temp_file, self._settings = temp_file, settings
        self.digest = hashlib.sha256()
        self.size = 0

    def write(self, chunk: bytes | memoryview) -> None:
        self.size += len(chunk)
        if self.size > self._settings.max_upload_bytes:
            raise TooLarge(self._settings.limit_message("max_upload_bytes", "The file"))
        self.digest.update(chunk)
        self.temp_file.file.write(chunk)

    def copy(self, content: BinaryIO, size: int) -> None:
        while chunk := content.read(min(1 << 20, size - self.size)):
            self.write(chunk)


@dataclass(frozen=True)
class Upload:
    kind: Kind
    spec_name: str
    file_name: str
    sender: str
    options: ReadOptions = field(default_factory=ReadOptions)
    force: bool = False
    replaces: int | None = None
    all_requests: bool = False
    origin: tracker.Origin | None = None
    sends_only: bool = False  # its sender may mend no file but its own


@dataclass(frozen=True)
class Accepted:
    file: File
    catalog: Catalog
    is_duplicate: bool = False


class UploadReceiver:
    def __init__(self, store: Store, catalogs: CatalogCache) -> None:
        self._store, self._catalogs = store, catalogs
        self._receiving = 0

    @asynccontextmanager
    async def receiving(self) -> AsyncIterator[UploadBuffer]:
        """Whatever has not been accepted by the end is thrown away."""
        async with self._store.database.connection() as connection:
            if await connection.fetchval(SQL["unchecked"]) >= self._store.settings.max_unchecked_files:
                raise Busy(self._store.settings.limit_message("max_unchecked_files", "The line of files to be checked"))
        if self._receiving >= MOST_RECEIVING:
            raise Busy(f"{MOST_RECEIVING} files are being received already; send this one again in a moment")
        self._receiving += 1
        try:
            temp_file = await asyncio.to_thread(self._store.folders.temp_file)
            try:
                yield UploadBuffer(temp_file, self._store.settings)
            finally:
                await asyncio.to_thread(temp_file.discard)
        finally:
            self._receiving -= 1

    async def accept(self, buffer: UploadBuffer, upload: Upload) -> Accepted:
        await asyncio.to_thread(buffer.temp_file.make_durable)
        async with self._store.database.transaction() as connection:
            accepted = await self.accept_within(connection, buffer, upload)
        self._store.wakeup.notify()
        return accepted

    async def accept_within(self, connection: Connection, buffer: UploadBuffer, upload: Upload) -> Accepted:
        """In the caller's transaction. Make the draft durable first, as the spec takes nothing else from here on."""
        spec = (await self._catalogs.current(connection)).target_spec(upload.kind, upload.spec_name)
        await locks.take(connection, Lock.INTAKE, [spec.id])
        catalog = await self._catalogs.current(connection)
        spec = catalog.target_spec(upload.kind, upload.spec_name)
        await tracker.close_open_files(connection, [spec.id])
        replaced = await _replaced(connection, spec, upload)
        digest = buffer.digest.digest()
        guarded = not spec.unique_columns and not upload.force
        if guarded and (twin := await _twin(connection, spec, digest, upload, replaced)):
            return Accepted(twin, catalog, is_duplicate=True)
        arrival = tracker.NewFile(
            file_name=_plain_name(upload.file_name),
            spec=spec.reference,
            sender=upload.sender,
            status=Status.VALIDATING,
            stats=FileStats(original_size=buffer.size),
            digest=digest,
            options=upload.options,
            force=upload.force,
            replaces=replaced,
            origin=upload.origin,
            sends_only=upload.sends_only,
        )
        file = await tracker.add(connection, arrival)
        await asyncio.to_thread(
            self._store.folders.commit, buffer.temp_file, Folder.RECEIVED, file.name(Artifact.ORIGINAL)
        )
        return Accepted(file, catalog)

    async def reingest(
        self, pid: int, options: ReadOptions, sender: str, *, force: bool, all_requests: bool
    ) -> Accepted:
        """Sends a file's kept original again, to take its place once it loads."""
        async with self._store.database.connection() as connection:
            if (file := await tracker.get(connection, pid)).open and file.spec_id:  # no request may join it now
                await tracker.close_open_files(connection, [file.spec_id], file.sender)
                file = await tracker.get(connection, pid)

        def copy_original(buffer: UploadBuffer) -> None:
            with self._store.folders.open(file.name(Artifact.ORIGINAL)) as original:
                buffer.copy(original, file.stats.original_size)
            if buffer.size < file.stats.original_size or file.digest not in (None, buffer.digest.digest()):
                raise FileNotFoundError

        upload = Upload(
            Kind(file.ingestion_type),
            file.ingestion_name,
            file.uploaded_file_name,
            sender,
            options.with_defaults(file.options),
            force or file.force,
            file.pid,
            all_requests,
        )
        async with self.receiving() as buffer:
            try:
                await asyncio.to_thread(copy_original, buffer)
            except FileNotFoundError:
                cause = await retention.explain_missing(self._store, file)
                raise Conflict(f"{cause}; upload it with replaces={file.pid}") from None
            return await self.accept(buffer, upload)


async def _replaced(connection: Connection, spec: Spec, upload: Upload) -> File | None:
    if upload.replaces is None:
        return None
    file = await tracker.get(connection, upload.replaces)
    if file.spec_id != spec.id:
        raise Invalid(f"replaces names {file}, which was not sent to the {spec}")
    await tracker.check_removable(connection, file, all_requests=upload.all_requests, replacing=True)
    if not file.is_loaded and await full_refresh.of(connection, file):
        raise Conflict(f"{file} is of a FULL pull that has not loaded, and cannot load alone; pull the source again")
    return file


async def _twin(
    connection: Connection, spec: Spec, digest: bytes, upload: Upload, replaced: File | None
) -> File | None:
    """A replacement that is only a copy of another file would leave the old rows in place unnoticed."""
    place = (replaced.pid, replaced.position) if replaced else (None, None)
    origin = (upload.origin.source_id, upload.origin.full_refresh_id) if upload.origin else (None, None)
    twins = await connection.fetch(SQL["twins"], spec.id, digest, upload.options, *place, *origin)
    twin = next(iter(tracker.files_of(twins)), None)
    if twin and replaced and twin.position != replaced.position:
        raise Conflict(
            f"This is a copy of {twin}, so it would count those rows twice; delete {replaced}, or add force=true"
        )
    return twin


def _plain_name(file_name: str) -> str:
    """Some browsers send the whole path."""
    name = file_name.replace("\\", "/").rpartition("/")[2]
    return "".join(each if each.isprintable() else "_" for each in name)[-255:]
