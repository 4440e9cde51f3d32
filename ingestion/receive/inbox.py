"""The drop folder: a file in `inbox/<ingestion_name>/` is taken as an upload once it has stopped growing."""

import asyncio
import fcntl
import logging
import os
import signal
import stat
import sys
import time
from pathlib import Path
from typing import BinaryIO, NamedTuple

from watchfiles import awatch

from cubemill.core.errors import CubemillError, Invalid, is_transient
from cubemill.ingestion.receive.uploads import Upload, UploadBuffer, UploadReceiver
from cubemill.spec.model import Spec
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.locks import Lock

INBOX = "inbox"  # the folder's name
SENDER = "inbox"
UNFINISHED = (".part", ".partial", ".tmp", ".crdownload", ".filepart")

log = logging.getLogger(__name__)


class _Dropped(NamedTuple):
    """A file as it stood when it was seen. These sort oldest first."""

    modified: int
    path: Path
    size: int
    inode: int

    @classmethod
    def at(cls, path: Path) -> "_Dropped | None":
        try:
            status = path.lstat()
        except (FileNotFoundError, PermissionError):
            return None
        return cls(status.st_mtime_ns, path, status.st_size, status.st_ino) if stat.S_ISREG(status.st_mode) else None


class Inbox:
    def __init__(self, store: Store, catalogs: CatalogCache, uploads: UploadReceiver) -> None:
        self._store = store
        self._catalogs = catalogs
        self._uploads = uploads
        self._root = store.settings.data_dir / INBOX
        self._first_seen: dict[_Dropped, float] = {}
        self._complained_of: set[_Dropped] = set()

    async def watch(self) -> None:
        """Looks at each change, and on a timer too, since a file that has stopped growing makes no event."""
        await asyncio.to_thread(self._root.mkdir, exist_ok=True)
        pause_ms = int(min(self._store.settings.inbox_settle_seconds, 1) * 500)
        async for _ in awatch(self._root, rust_timeout=pause_ms, yield_on_timeout=True, ignore_permission_denied=True):
            for dropped in await asyncio.to_thread(self._settled):
                try:
                    await self._take(dropped)
                except (CubemillError, OSError) as error:
                    if is_transient(error):
                        raise
                    if dropped not in self._complained_of:
                        self._complained_of.add(dropped)
                        log.warning("%s stays in the inbox: %s", dropped.path, str(error))

    def _settled(self) -> list[_Dropped]:
        """The files that have not changed for `inbox_settle_seconds`, oldest first."""
        now = time.monotonic()
        found = filter(None, map(_Dropped.at, filter(_is_wanted, self._root.glob("*/*"))))
        self._first_seen = {dropped: self._first_seen.get(dropped, now) for dropped in found}
        self._complained_of &= self._first_seen.keys()
        wait = self._store.settings.inbox_settle_seconds
        return sorted(dropped for dropped, seen in self._first_seen.items() if now - seen >= wait)

    async def _take(self, dropped: _Dropped) -> None:
        async with (
            self._store.database.connection() as connection,
            locks.claim(connection, Lock.INBOX) as claimed,
        ):
            if not claimed:
                return
            catalog = await self._catalogs.current(connection)
            spec: Spec | None = catalog.named(dropped.path.parent.name)
            if spec is None:
                raise Invalid(f"no spec is called '{dropped.path.parent.name}'")
            catalog.target_spec(spec.kind, spec.name)
            async with self._uploads.receiving(SENDER) as buffer:
                if not await asyncio.to_thread(self._copy, dropped, buffer):
                    return
                await asyncio.to_thread(buffer.temp_file.make_durable)
                upload = Upload(spec.kind, spec.name, dropped.path.name, SENDER, is_unattended=True)
                async with connection.transaction():  # on the claim's connection, so only its holder can commit
                    accepted = await self._uploads.accept_within(connection, buffer, upload)
            await asyncio.to_thread(_remove_if_unchanged, dropped)
        log.info(
            "%s %s %s",
            dropped.path,
            "is a copy of" if accepted.is_duplicate else "was taken as",
            accepted.file,
        )

    def _copy(self, dropped: _Dropped, buffer: UploadBuffer) -> bool:
        """Copies the file into the buffer. False if it has changed or is still being written."""
        if _Dropped.at(dropped.path) != dropped:
            return False
        if not dropped.size:
            raise Invalid("it is empty")
        if not _may_remove(dropped.path):
            raise Invalid("the service may not remove it, so it would be taken again and again")
        if dropped.size > self._store.settings.max_upload_bytes:
            raise Invalid(self._store.settings.limit_message("max_upload_bytes", "it"))
        with os.fdopen(os.open(dropped.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as content:
            if is_being_written(content):
                return False
            buffer.copy(content, dropped.size)
        return _Dropped.at(dropped.path) == dropped


def _is_wanted(path: Path) -> bool:
    is_temporary = path.name.startswith((".", "~")) or path.suffix.lower() in UNFINISHED
    return not path.parent.is_symlink() and not is_temporary


def _may_remove(path: Path) -> bool:
    """Whether this process may delete the file. In a folder with the sticky bit, only an owner may."""
    folder = path.parent.stat()
    is_owner = os.geteuid() in (0, folder.st_uid, path.lstat().st_uid)
    return os.access(path.parent, os.W_OK) and (is_owner or not folder.st_mode & stat.S_ISVTX)


def _remove_if_unchanged(dropped: _Dropped) -> None:
    if _Dropped.at(dropped.path) == dropped:
        dropped.path.unlink()


def is_being_written(content: BinaryIO) -> bool:
    """Whether any process has the file open to write, which Linux shows by refusing a read lease."""
    if sys.platform != "linux":
        return False
    try:
        fcntl.fcntl(content, fcntl.F_SETSIG, signal.SIGURG)  # the default signal for a broken lease would end us
        fcntl.fcntl(content, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(content, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
