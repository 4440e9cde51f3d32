"""The files below a folder of an FTP or SFTP server, which lists one folder at a time."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from cubemill.sources.connectors.base import FilesConfig, Item, Pull, SourceError

_DEEPEST = 32


class TreeConfig(FilesConfig, frozen=True, kw_only=True):
    host: str
    path: str = "."
    subfolders: bool = True


@dataclass(frozen=True)
class Entry:
    name: bytes  # as the server has it, which need not be UTF-8
    is_folder: bool = False
    size: int | None = None
    modified: datetime | None = None

    @property
    def version(self) -> str | None:
        return f"{self.size}-{self.modified.isoformat()}" if self.modified else None


class Tree:
    def __init__(self, config: TreeConfig, pull: Pull, entries_of: Callable[[bytes], Iterable[Entry]]) -> None:
        self._config, self._pull, self._entries_of = config, pull, entries_of
        self.locations: dict[str, bytes] = {}  # what the server calls each item's path

    def walk(self, *folders: bytes) -> Iterator[Item]:
        self._pull.wait()
        place = posixpath.join(self._config.path.encode(), *folders)
        if len(folders) > _DEEPEST:
            raise SourceError(f"{shown(place)} may be a link that leads in a circle. Remove it, or turn subfolders off")
        for entry in sorted(self._entries_of(place), key=lambda entry: entry.name):
            if not entry.is_folder:
                path = shown(b"/".join((*folders, entry.name)))
                self.locations[path] = posixpath.join(place, entry.name)
                yield Item(path, entry.version, entry.size, entry.modified, may_grow=True)
            elif self._config.subfolders and not entry.name.startswith(b"."):
                yield from self.walk(*folders, entry.name)


def shown(path: bytes) -> str:
    return path.decode(errors="backslashreplace")
