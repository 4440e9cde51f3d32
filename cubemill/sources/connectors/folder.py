"""Files in a folder of the service's own machine, below a root that the operator has allowed."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from cubemill.core.settings import MIB
from cubemill.ingestion.receive.inbox import is_being_written
from cubemill.sources.connectors.base import FilesConfig, InvalidField, Item, Pull, SourceError, Writer
from cubemill.sources.labels import Label
from cubemill.store.files.local import sync_directory


class Config(FilesConfig, frozen=True, kw_only=True):
    path: Annotated[
        str,
        Label("Folder", "On the service's machine, in a place that its operator has allowed.", example="/srv/exports"),
    ]

    def __post_init__(self) -> None:
        if not Path(self.path).is_absolute():
            raise InvalidField("path", "path must be absolute, such as /srv/exports")


def check(config: Config, pull: Pull) -> None:
    path = Path(config.path).resolve()
    if not any(path.is_relative_to(root.resolve()) for root in pull.settings.source_allowed_paths):
        raise InvalidField(
            "path", f"The path {config.path} is not below a folder listed in CUBEMILL_SOURCE_ALLOWED_PATHS"
        )


@contextmanager
def connect(config: Config, pull: Pull) -> Iterator["Folder"]:
    root = Path(config.path).resolve()
    if not root.is_dir():
        raise SourceError(f"There is no folder {config.path} on the service's machine")
    yield Folder(root, pull)


@dataclass(frozen=True)
class Folder:
    """The files below `root`. Links are not followed, because they could lead out of the allowed folders."""

    root: Path
    pull: Pull

    def items(self) -> Iterator[Item]:
        folders = [self.root]
        while folders:
            self.pull.wait()
            for entry in sorted(os.scandir(folders.pop()), key=lambda entry: entry.name):
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    folders.append(Path(entry))
                elif entry.is_file(follow_symlinks=False):
                    with suppress(FileNotFoundError):
                        yield self._item(entry)

    def fetch(self, item: Item, out: Writer) -> None:
        with (self.root / item.path).open("rb") as file:
            if is_being_written(file):
                raise FileNotFoundError(item.path)
            while _version(os.fstat(file.fileno())) == item.version:
                if out.size == item.size:
                    return
                chunk = file.read(MIB)
                if not chunk:
                    return
                out.write(chunk)
        raise FileNotFoundError(item.path)  # it has changed since it was listed

    def put(self, name: str, content: Path) -> None:
        """Writes a hidden file and renames it, which replaces a link of that name and does not follow it."""
        for abandoned in self.root.glob(f".{glob.escape(name)}.*.part"):  # left by a crash
            abandoned.unlink(missing_ok=True)
        partial = self.root / f".{name}.{secrets.token_hex(8)}.part"
        try:
            with content.open("rb") as original, partial.open("xb") as copy:
                shutil.copyfileobj(original, copy)
                copy.flush()
                os.fsync(copy.fileno())
            self.pull.wait()
            partial.replace(self.root / name)
            sync_directory(self.root)
        finally:
            partial.unlink(missing_ok=True)

    def _item(self, entry: os.DirEntry[str]) -> Item:
        status = entry.stat(follow_symlinks=False)
        path = Path(entry).relative_to(self.root).as_posix()
        modified = datetime.fromtimestamp(status.st_mtime, UTC)
        return Item(path, _version(status), status.st_size, modified, may_grow=True)


def _version(status: os.stat_result) -> str:
    """A file's version. It includes `st_ctime`, which moves even when a copy keeps the size and the time stamp."""
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
