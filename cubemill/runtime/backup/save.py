"""Taking a backup while the service runs.

The database is dumped as of one snapshot, and the files are those that its tracker names. No committed byte of a file
ever changes, so each is copied afterwards, from wherever it is by then, up to the length that it had.
"""

import os
import secrets
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from cubemill.core.errors import Conflict, Invalid, NotFound
from cubemill.core.settings import Settings
from cubemill.runtime.backup.archive import DATABASE, KEY, MANIFEST, ROLES, Manifest, Progress, StoredFile, copy
from cubemill.runtime.backup.postgres import Postgres, open_postgres
from cubemill.runtime.secret_files import create_private, credentials_key, credentials_key_path
from cubemill.store.context import folders_of
from cubemill.store.db.locks import Lock
from cubemill.store.db.migrate import known_migrations
from cubemill.store.db.sql import named_queries
from cubemill.store.files.local import Folders, sync_directory
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact

SQL = named_queries(__file__)

_FILES_AT_ONCE = 1000


def back_up(settings: Settings, target: Path, programs: Path | None, progress: Progress) -> Manifest:
    """Writes the archive, which appears only once it is whole."""
    _require_service(settings)
    folders = folders_of(settings)
    with (
        _private_file(target) as content,
        zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(KEY, credentials_key(settings))
        with open_postgres(settings, programs) as postgres:
            _require_current_schema(postgres)
            snapshot = _take_snapshot(postgres)
            [(database_id, taken_at)] = postgres.fetch(SQL["database"])
            if database_id not in folders.marked_ids():
                raise Invalid("The data folder or bucket does not belong to this database; use the service's settings")
            _dump(postgres, snapshot, archive, progress("Saving the database", None))
            files = list(_tracked_files(postgres))
            if not settings.database_url:
                with postgres.running("pg_dumpall", "--roles-only") as pg_dumpall:
                    archive.writestr(ROLES, pg_dumpall.output.read())

        count = progress("Saving the files", sum(file.size for file in files))
        saved = []
        missing = []
        for file in files:
            if _save(folders, file, archive, count):
                saved.append(file)
            else:
                missing.append(file.name)
        manifest = Manifest(taken_at, database_id, list(known_migrations()), saved, missing, not settings.database_url)
        archive.writestr(MANIFEST, msgspec.json.encode(manifest))
    return manifest


def _require_service(settings: Settings) -> None:
    """Checked first, as opening the folders, the key or the embedded Postgres would make new ones."""
    if not settings.database_url and not (settings.private_dir / "postgres").is_dir():
        raise NotFound(
            f"{settings.data_dir} holds no database. Give the service's --data-dir, or its CUBEMILL_DATABASE_URL"
        )
    if not settings.credentials_key and not credentials_key_path(settings).is_file():
        raise NotFound(
            f"{settings.data_dir} holds no key to the secrets. "
            "Give the service's --data-dir, or its CUBEMILL_CREDENTIALS_KEY"
        )


def _require_current_schema(postgres: Postgres) -> None:
    if postgres.value(SQL["is_empty"]):
        raise NotFound("The database holds nothing of Cubemill's; check CUBEMILL_DATABASE_URL")
    if set(postgres.value(SQL["migrations"])) != known_migrations().keys():
        raise Conflict("Another version of Cubemill wrote this database; take the backup with that version")


@contextmanager
def _private_file(target: Path) -> Iterator[BinaryIO]:
    """A new file that only its owner can read, and that gets its name once it is durable."""
    if target.exists() or not target.parent.is_dir():
        raise Invalid(f"Cannot write {target}; name a new file in a folder that exists")
    unfinished = target.with_name(f".{secrets.token_hex(4)}.part")
    try:
        with create_private(unfinished) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.rename(target)
        sync_directory(target.parent)
    finally:
        unfinished.unlink(missing_ok=True)


def _take_snapshot(postgres: Postgres) -> str:
    """Keeps spec changes out from here on, as a table that one rewrote would look empty in an earlier snapshot."""
    postgres.fetch("SET idle_in_transaction_session_timeout = 0")
    postgres.fetch("SELECT pg_advisory_lock($1)", Lock.SPECS.key(0))
    postgres.fetch("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    snapshot: str = postgres.value("SELECT pg_export_snapshot()")
    return snapshot


def _dump(postgres: Postgres, snapshot: str, archive: zipfile.ZipFile, count: Callable[[int], None]) -> None:
    options = ["--format=custom", "--compress=1", "--no-publications", "--no-subscriptions", f"--snapshot={snapshot}"]
    stored = zipfile.ZipInfo(DATABASE)  # not compressed a second time
    with postgres.running("pg_dump", *options) as pg_dump, archive.open(stored, "w", force_zip64=True) as member:
        member.write(pg_dump.output.read(1))  # it writes nothing until it has locked every table itself
        postgres.fetch("SELECT pg_advisory_unlock($1)", Lock.SPECS.key(0))
        copy(pg_dump.output, member, count)


def _tracked_files(postgres: Postgres) -> Iterator[StoredFile]:
    last_pid = 0
    while files := tracker.files_of(postgres.fetch(SQL["kept_files"], last_pid, _FILES_AT_ONCE)):
        for file in files:
            for artifact in Artifact:
                if file.stats.size(artifact):
                    yield StoredFile(file.folder_for(artifact), file.name(artifact), file.stats.size(artifact))
        last_pid = files[-1].pid


def _save(folders: Folders, file: StoredFile, archive: zipfile.ZipFile, count: Callable[[int], None]) -> bool:
    """False if the file has gone, or is too short. It is looked for twice, as it may be between two folders."""
    for _ in range(2):
        with suppress(FileNotFoundError), folders.open(file.name) as content:
            if content.seek(0, os.SEEK_END) < file.size:
                return False
            content.seek(0)
            with archive.open(file.path, "w", force_zip64=True) as member:
                copy(content, member, count, file.size)
            return True
    return False
