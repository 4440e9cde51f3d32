"""Accepting a file: its bytes are made durable and tracked, and validation follows in the background."""

import asyncio
import dataclasses
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import BinaryIO

from cubemill.core.errors import Busy, Code, Conflict, TooLarge
from cubemill.core.read_options import ReadOptions
from cubemill.core.row_scope import RowScope
from cubemill.core.serialization import encode_json
from cubemill.core.settings import Settings
from cubemill.ingestion.duplicates.detector import copy_error, find_copy, may_be_duplicated
from cubemill.ingestion.receive import idempotency, replacing
from cubemill.ingestion.receive.idempotency import IdempotencyKey, StoredResponse
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Kind, Spec
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.sql import named_queries
from cubemill.store.files.local import Folder, TempFile
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File, FileStats, Status
from cubemill.store.tracker.repository import Inheritance

SQL = named_queries(__file__)


class UploadBuffer:
    """The bytes of an upload as they arrive. Its methods block."""

    def __init__(self, temp_file: TempFile, settings: Settings) -> None:
        self.temp_file = temp_file
        self.digest = hashlib.sha256()
        self.size = 0
        self._settings = settings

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
    replaces: tuple[int, ...] = ()
    all_requests: bool = False
    origin: tracker.Origin | None = None
    sends_only: bool = False  # whether its sender may change only their own files
    scope: RowScope | None = None
    idempotency_key: str | None = None
    is_unattended: bool = False  # whether nobody reads the reply, so that even an exact copy needs a tracker entry
    confirmed: tuple[Code, ...] = ()  # the questions that its sender answers with "load it all the same"

    @property
    def only_of_sender(self) -> str | None:
        """The sender to whose files the upload's changes are limited, if they are."""
        return self.sender if self.sends_only else None

    @property
    def plain_name(self) -> str:
        return _plain_name(self.file_name)


@dataclass(frozen=True)
class Accepted:
    file: File  # for a duplicate, the earlier file
    catalog: Catalog
    is_duplicate: bool = False


class UploadReceiver:
    def __init__(self, store: Store, catalogs: CatalogCache) -> None:
        self._store = store
        self._catalogs = catalogs

    @asynccontextmanager
    async def receiving(self, sender: str) -> AsyncIterator[UploadBuffer]:
        """A buffer for one upload. If it has not been accepted by the end, it is discarded."""
        settings = self._store.settings
        async with self._store.database.connection() as connection:
            [(waiting, senders_own)] = await connection.fetch(SQL["waiting_count"], sender)
        if waiting >= settings.max_unchecked_files and senders_own:  # a queue that others have filled shuts nobody out
            raise Busy(settings.limit_message("max_unchecked_files", "The queue of files to be validated"))
        async with self._store.limits.uploads.slot(sender):
            temp_file = await asyncio.to_thread(self._store.folders.temp_file)
            try:
                yield UploadBuffer(temp_file, settings)
            finally:
                await asyncio.to_thread(temp_file.discard)

    async def accept(self, buffer: UploadBuffer, upload: Upload) -> Accepted:
        await asyncio.to_thread(buffer.temp_file.make_durable)
        async with self._store.database.transaction() as connection:
            return await self.accept_within(connection, buffer, upload)

    async def accept_within(self, connection: Connection, buffer: UploadBuffer, upload: Upload) -> Accepted:
        """Accepts a file in the caller's transaction, which then blocks the spec's intake. Make it durable first."""
        catalog, spec = await self.lock_intake(connection, upload)
        if upload.idempotency_key is None:
            return await self._accept_new(connection, buffer, upload, catalog, spec)

        key = _idempotency_key(upload.idempotency_key, buffer, upload)
        earlier = (await idempotency.find_responses(connection, spec.id, upload.sender, [key])).get(key)
        if isinstance(earlier, Conflict):
            raise earlier
        if earlier and earlier.pid:
            return Accepted(await tracker.get(connection, earlier.pid), catalog, earlier.is_duplicate)
        accepted = await self._accept_new(connection, buffer, upload, catalog, spec)
        response = StoredResponse(pid=accepted.file.pid, is_duplicate=accepted.is_duplicate)
        await idempotency.save_responses(connection, spec.id, upload.sender, {key: response})
        return accepted

    async def lock_intake(self, connection: Connection, upload: Upload) -> tuple[Catalog, Spec]:
        """Blocks the intake of the upload's spec until the transaction ends, and closes its open files."""
        catalog = await self._catalogs.current(connection)
        await locks.take(connection, Lock.INTAKE, [catalog.target_spec(upload.kind, upload.spec_name).id])
        catalog = await self._catalogs.current(connection)  # the spec may have changed while we waited
        spec = catalog.target_spec(upload.kind, upload.spec_name)
        await tracker.close_open_files(connection, [spec.id])
        return catalog, spec

    async def _accept_new(
        self, connection: Connection, buffer: UploadBuffer, upload: Upload, catalog: Catalog, spec: Spec
    ) -> Accepted:
        inherited = await inheritance_of(connection, spec, upload)
        earlier = await earlier_copy(connection, spec, buffer, upload, inherited)
        if earlier is None:
            return Accepted(await self.track(connection, buffer, upload, spec, inherited), catalog)
        if upload.is_unattended:
            # With no origin, the copy does not stand for the source's file in place of the earlier one.
            copy = await self.track(connection, buffer, dataclasses.replace(upload, origin=None), spec, Inheritance())
            error = copy_error(earlier, may_name=True, timezone=self._store.settings.timezone_or_utc)
            await tracker.move(connection, copy, Status.DELETED, error=error.failure)
        return Accepted(earlier, catalog, is_duplicate=True)

    async def track(
        self, connection: Connection, buffer: UploadBuffer, upload: Upload, spec: Spec, inherited: Inheritance
    ) -> File:
        """Adds the file to the tracker and the folders. Call `lock_intake` first."""
        new_file = tracker.NewFile(
            file_name=upload.plain_name,
            spec=spec.reference,
            sender=upload.sender,
            status=Status.VALIDATING,
            stats=FileStats(original_size=buffer.size),
            digest=buffer.digest.digest(),
            options=upload.options,
            force=upload.force,
            confirmed=upload.confirmed,
            inherited=inherited,
            origin=upload.origin,
            sends_only=upload.sends_only,
            scope=upload.scope,
        )
        file = await tracker.add(connection, new_file)
        name = file.name(Artifact.ORIGINAL)
        await asyncio.to_thread(self._store.folders.commit, buffer.temp_file, Folder.RECEIVED, name)
        return file


async def inheritance_of(connection: Connection, spec: Spec, upload: Upload) -> Inheritance:
    """What the upload takes over from the files that it names in `replaces`. Raises if it cannot replace them."""
    named = await replacing.named_files(connection, spec, upload.replaces, all_requests=upload.all_requests)
    inherited = replacing.inheritance(named)
    await replacing.check_replaceable(connection, inherited, upload.only_of_sender)
    return inherited


async def earlier_copy(
    connection: Connection, spec: Spec, buffer: UploadBuffer, upload: Upload, inherited: Inheritance
) -> File | None:
    """The waiting or loaded file that has done all that the upload would do, if loading both would count rows twice.

    A copy that is sent to replace something else is not answered so: it is validated, and then asked about. The same
    goes for a file of a full refresh, which would be incomplete without it, unless the refresh has these bytes twice.
    """
    if not may_be_duplicated(spec) or upload.force:
        return None

    def does_otherwise(file: File) -> bool:
        if file.scope != upload.scope:  # each district may take its own rows from one file
            return True
        if upload.origin and upload.origin.full_refresh_id:
            return file.full_refresh_id != upload.origin.full_refresh_id
        if not inherited.replaced_pids:
            return False
        is_first_try = file.pid > max(inherited.replaced_pids) and file.positions == inherited.positions
        return not is_first_try

    return await find_copy(connection, spec, buffer.digest.digest(), upload.options, does_otherwise)


def _idempotency_key(text: str, buffer: UploadBuffer, upload: Upload) -> IdempotencyKey:
    """The key, with a digest of all that decides what the upload does."""
    digest = buffer.digest.copy()
    digest.update(encode_json([upload.options, upload.force, upload.replaces, *upload.confirmed]))
    return IdempotencyKey(text, digest.digest())


def _plain_name(file_name: str) -> str:
    """The name without any folders, which some browsers send, and without control characters."""
    name = file_name.replace("\\", "/").rpartition("/")[2]
    return "".join(character if character.isprintable() else "_" for character in name)[-255:]
