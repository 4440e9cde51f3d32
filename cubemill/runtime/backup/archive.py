"""A backup archive: a zip file of a manifest, the database's dump, the key to the secrets and the tracked files."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, TypeAlias

import msgspec
from msgspec import Struct

from cubemill.core.errors import Invalid, NotFound
from cubemill.store.files.local import Folder
from cubemill.store.tracker.model import pid_in

MANIFEST = "manifest.json"
DATABASE = "database.dump"  # in pg_dump's custom format
ROLES = "roles.sql"  # only of the embedded Postgres
KEY = "credentials-key"

CHUNK_BYTES = 1 << 20

# Begins a stage of the work, given its name and its size in bytes if that is known. Returns what counts bytes done.
Progress: TypeAlias = Callable[[str, int | None], Callable[[int], None]]


class StoredFile(Struct, frozen=True, array_like=True):
    folder: Folder
    name: str
    size: int

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.name}"


class Manifest(Struct, frozen=True):
    taken_at: datetime
    database_id: str
    migrations: list[str]
    files: list[StoredFile]
    missing: list[str]  # the files that the tracker named, but that had gone when they were to be copied
    has_roles: bool


@contextmanager
def open_archive(path: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """Raises `Invalid` if the archive proves to be damaged, also while the block reads it."""
    if not path.is_file():
        raise NotFound(f"There is no file {path}")
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive, _read_manifest(archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError, msgspec.DecodeError) as error:
        raise Invalid(f"{path} is damaged, or is no backup of Cubemill ({error}). Nothing has been restored") from None


def _read_manifest(archive: zipfile.ZipFile) -> Manifest:
    """Each member has a checksum of its own. The manifest shows that none is absent."""
    members = {member.filename: member for member in archive.infolist()}
    if MANIFEST not in members or any(_is_misplaced_or_encrypted(member) for member in members.values()):
        raise zipfile.BadZipFile("its list of contents is not as Cubemill writes it")
    manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
    needed = [DATABASE, KEY, *(file.path for file in manifest.files)]
    if manifest.has_roles:
        needed.append(ROLES)
    for name in needed:
        if name not in members:
            raise zipfile.BadZipFile(f"it lacks {name}")
    for file in manifest.files:
        if pid_in(file.name) is None or "/" in file.name:
            raise zipfile.BadZipFile(f"{file.name} is not the name of a tracked file")
    return manifest


def _is_misplaced_or_encrypted(member: zipfile.ZipInfo) -> bool:
    is_encrypted = bool(member.flag_bits & 1)
    has_known_method = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    return is_encrypted or not has_known_method or member.header_offset < 0


def copy(source: IO[bytes], target: IO[bytes], count: Callable[[int], None], size: int | None = None) -> None:
    """Copies the first `size` bytes, or all of them."""
    remaining = size
    while chunk := source.read(CHUNK_BYTES if remaining is None else min(remaining, CHUNK_BYTES)):
        target.write(chunk)
        count(len(chunk))
        if remaining is not None:
            remaining -= len(chunk)
