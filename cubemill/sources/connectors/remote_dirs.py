"""The files below a folder of an FTP or SFTP server, which lists one folder at a time."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from cubemill.sources.connectors.base import FilesConfig, Item, Pull, SourceError
from cubemill.sources.labels import Label
from cubemill.sources.net.sockets import Host

_MAX_DEPTH = 32


class TreeConfig(FilesConfig, frozen=True, kw_only=True):
    host: Host
    path: Annotated[str, Label("Folder", example="outgoing")] = "."
    subfolders: Annotated[bool, Label("Read its subfolders")] = True


@dataclass(frozen=True)
class Entry:
    """A file or folder in the listing of a folder."""

    name: bytes  # as the server has it, which need not be UTF-8
    is_folder: bool = False
    size: int | None = None
    modified: datetime | None = None

    @property
    def version(self) -> str | None:
        if self.modified is None:
            return None
        return f"{self.size}-{self.modified.isoformat()}"


class Tree:
    """Walks a server's folders, with a function that lists one of them."""

    def __init__(self, config: TreeConfig, pull: Pull, list_folder: Callable[[bytes], Iterable[Entry]]) -> None:
        self._config = config
        self._pull = pull
        self._list_folder = list_folder
        self.locations: dict[str, bytes] = {}  # the path on the server of each item that was listed

    def walk(self, *folders: bytes) -> Iterator[Item]:
        """Yields the files below the subfolder whose path has the parts `folders`."""
        self._pull.wait()
        folder = posixpath.join(self._config.path.encode(), *folders)
        if len(folders) > _MAX_DEPTH:
            raise SourceError(
                f"{decode_path(folder)} may be a link that leads in a circle. Remove it, or turn subfolders off"
            )
        for entry in sorted(self._list_folder(folder), key=lambda entry: entry.name):
            if not entry.is_folder:
                path = decode_path(b"/".join((*folders, entry.name)))
                self.locations[path] = posixpath.join(folder, entry.name)
                yield Item(path, entry.version, entry.size, entry.modified, may_grow=True)
            elif self._config.subfolders and not entry.name.startswith(b"."):
                yield from self.walk(*folders, entry.name)


def decode_path(path: bytes) -> str:
    """A server's path as text, with an escape for each byte that is not UTF-8."""
    return path.decode(errors="backslashreplace")
