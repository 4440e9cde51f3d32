"""Restoring a backup into an empty folder, and an empty database or bucket if the settings name one.

All is built in a hidden folder, the database in one transaction, and moved into place last. A failure leaves nothing.
"""

import asyncio
import re
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO

from cubemill.core.errors import Conflict
from cubemill.core.settings import Settings
from cubemill.runtime import data_folder
from cubemill.runtime.backup.archive import DATABASE, KEY, ROLES, Manifest, Progress, copy, open_archive
from cubemill.runtime.backup.postgres import Postgres, open_postgres, running
from cubemill.runtime.secret_files import credentials_key_path, write_private
from cubemill.runtime.service import open_store
from cubemill.spec.names import format_list
from cubemill.store.context import folders_of
from cubemill.store.db.embedded import program
from cubemill.store.db.migrate import known_migrations
from cubemill.store.db.sql import named_queries
from cubemill.store.files.local import Folder, Folders, sync_directory

SQL = named_queries(__file__)

_PSQL_OPTIONS = ("--no-psqlrc", "--quiet", "--output=/dev/null", "--set=ON_ERROR_STOP=on")
_STAGING = ".restoring"
_PREAMBLE_LINES = 25  # of a script by pg_restore, in which it sets up its session


def restore(settings: Settings, source: Path, programs: Path | None, progress: Progress) -> tuple[Manifest, list[str]]:
    """Returns the backup's manifest, and notes on what did not come back."""
    with open_archive(source) as (archive, manifest):
        key = archive.read(KEY).decode()
        _require_fitting(settings, manifest, key)
        with _staging(settings.data_dir) as root, ExitStack() as on_failure:
            staged = settings.model_copy(update={"data_dir": root, "archive_url": None})
            staged.private_dir.mkdir(mode=0o700)
            write_private(credentials_key_path(staged), key)
            folders = folders_of(staged)
            if settings.files_url and folders.names_in(*Folder):
                raise Conflict("The bucket in CUBEMILL_FILES_URL is not empty; restore into a new bucket or prefix")
            with open_postgres(staged, programs) as postgres:
                _require_empty(postgres)
                _restore_files(archive, manifest, folders, progress, on_failure)
                on_failure.callback(folders.unmark, manifest.database_id)
                folders.mark(manifest.database_id)
                notes = _restore_database(archive, manifest, staged, postgres, progress)
                on_failure.pop_all()
    if manifest.missing:
        notes += asyncio.run(_go_on_without_missing_files(settings))
    return manifest, notes


def _require_fitting(settings: Settings, manifest: Manifest, key: str) -> None:
    if set(manifest.migrations) - known_migrations().keys():
        raise Conflict("A later version of Cubemill took this backup; upgrade to restore it")
    if settings.credentials_key not in (None, key):
        raise Conflict(
            "CUBEMILL_CREDENTIALS_KEY is not the key to the secrets in this backup. Unset it, here and for the service"
        )


def _require_empty(postgres: Postgres) -> None:
    relations = [name for (name,) in postgres.fetch(SQL["relations"])]
    if relations:
        raise Conflict(
            f"The database in CUBEMILL_DATABASE_URL is not empty: it has {format_list(relations)}. "
            "Restore into a new database"
        )


@contextmanager
def _staging(data_dir: Path) -> Iterator[Path]:
    """A folder whose contents become those of the empty `data_dir` if the block ends well, and are removed if not."""
    is_new = not data_dir.exists()
    data_dir.mkdir(parents=True, exist_ok=True)
    present = sorted(path.name for path in data_dir.iterdir() if path.name != "lost+found")
    if present:
        raise Conflict(f"{data_dir} is not empty: it has {format_list(present, most=3)}. Restore into a new folder")
    root = data_dir / _STAGING
    root.mkdir(mode=0o700)
    try:
        yield root
    except BaseException:
        shutil.rmtree(data_dir if is_new else root)
        raise
    for path in sorted(root.iterdir(), reverse=True):  # the private folder, with the database, goes last
        path.rename(data_dir / path.name)
    root.rmdir()
    sync_directory(data_dir)


def _restore_files(
    archive: zipfile.ZipFile, manifest: Manifest, folders: Folders, progress: Progress, on_failure: ExitStack
) -> None:
    count = progress("Restoring the files", sum(file.size for file in manifest.files))
    for file in manifest.files:
        temp_file = folders.temp_file()
        try:
            with archive.open(file.path) as member:
                copy(member, temp_file.file, count)
            on_failure.callback(folders.remove, file.name)  # it may go to a bucket
            folders.commit(temp_file, file.folder, file.name)
        finally:
            temp_file.discard()


def _restore_database(
    archive: zipfile.ZipFile, manifest: Manifest, staged: Settings, postgres: Postgres, progress: Progress
) -> list[str]:
    """Feeds psql one transaction. A grant that fails, as one to a role that this server lacks, is only noted."""
    dump = staged.private_dir / DATABASE
    with archive.open(DATABASE) as member, dump.open("wb") as file:
        copy(member, file, progress("Unpacking the database", archive.getinfo(DATABASE).file_size))
    has_roles = manifest.has_roles and not staged.database_url
    owners = [] if has_roles else ["--no-owner"]
    grants = _list_grants(dump, with_built_ins=has_roles)
    count = progress("Restoring the database", None)
    with (
        postgres.running("psql", *_PSQL_OPTIONS) as psql,
        suppress(BrokenPipeError),
    ):  # psql then says why it has stopped
        psql.input.write(b"BEGIN;\n")
        if has_roles:
            psql.input.write(archive.read(ROLES).replace(b"CREATE ROLE cubemill;\n", b""))
        _write_script(dump, [*owners, "--no-privileges", "--no-tablespaces"], psql.input, count)
        psql.input.write(b"\\set ON_ERROR_STOP off\n\\set ON_ERROR_ROLLBACK on\n")
        _write_script(dump, [*owners, f"--use-list={grants}"], psql.input, count)
        psql.input.write(b"\\set ON_ERROR_STOP on\nSET client_min_messages = error;\nANALYZE;\nCOMMIT;\n")
    for path in staged.private_dir.glob(f"{dump.stem}.*"):
        path.unlink()
    return [
        f"A grant was left out: {message.removeprefix('ERROR:').strip()}" for message in dict.fromkeys(psql.messages)
    ]


def _list_grants(dump: Path, *, with_built_ins: bool) -> Path:
    """Lists the dump's entries that grant or revoke rights. Those on Postgres's own functions need a superuser."""
    with running([str(program("pg_restore")), "--list", str(dump)]) as pg_restore:
        entries = pg_restore.output.readlines()
    grants = [entry for entry in entries if re.match(rb"\d+; \d+ \d+ (DEFAULT )?ACL ", entry)]
    if not with_built_ins:
        grants = [entry for entry in grants if b" ACL pg_catalog " not in entry]
    path = dump.with_suffix(".grants")
    path.write_bytes(b"".join(grants))
    return path


def _write_script(dump: Path, options: Iterable[str], target: IO[bytes], count: Callable[[int], None]) -> None:
    """Turns the dump into SQL, without the one setting of pg_restore's that Postgres 15 and 16 do not know."""
    with running([str(program("pg_restore")), "--file=-", *options, str(dump)]) as pg_restore:
        preamble = islice(pg_restore.output, _PREAMBLE_LINES)
        target.writelines(line for line in preamble if not line.startswith(b"SET transaction_timeout "))
        copy(pg_restore.output, target, count)


async def _go_on_without_missing_files(settings: Settings) -> list[str]:
    async with open_store(settings) as store:
        lost = await data_folder.adopt(store)
    return [f"To be sent again: {data_folder.describe_file(file)}" for file in lost]
