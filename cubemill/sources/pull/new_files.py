"""Chooses which of a source's files to fetch and in what order, and fetches one whole. Everything here blocks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from cubemill.core.errors import TooLarge
from cubemill.core.text import to_storable
from cubemill.ingestion.readers.registry import is_known
from cubemill.ingestion.receive.inbox import UNFINISHED
from cubemill.sources.connectors.base import Files, FilesConfig, Item, Pull, Writer
from cubemill.sources.globs import matches_glob

_MAX_LISTINGS = 5
_MARKERS = ("", "_SUCCESS")  # the names of a folder's marker, as in `export.csv/`, and of a finished Spark job's
_WORK_FOLDER = "_temporary"  # where Spark and Hadoop write a file before they move it into place


@dataclass(frozen=True)
class Listing:
    """The new files that a source has."""

    paths: frozenset[str]  # of all the files that match, new or not
    ready: list[Item]  # oldest first
    growing: list[Item]  # still being written


def is_wanted(item: Item, glob: str | None) -> bool:
    """Whether the file is neither hidden nor temporary, and matches the glob or, with no glob, has a known format."""
    *folders, name = item.path.split("/")
    if name in _MARKERS or name.startswith((".", "~")) or name.lower().endswith(UNFINISHED):
        return False
    if any(folder == _WORK_FOLDER or folder.startswith(".") for folder in folders):
        return False
    if glob is None:
        return is_known(name)
    return matches_glob(item.path, glob)


def new_files(
    files: Files,
    config: FilesConfig,
    pull: Pull,
    only: str | None = None,
    has_route: Callable[[str], object] = lambda path: True,
) -> Listing:
    """Lists the files that have not been fetched, or just the one whose path is `only`.

    It lists again, a few times at most, until none of the new files has changed since the listing before.
    """
    pause = config.settle_seconds
    if pause is None:
        pause = pull.settings.inbox_settle_seconds
    previous: set[Item] = set()
    for attempt in range(_MAX_LISTINGS):
        pull.wait(pause if attempt else 0)
        wanted = [item for item in _files_among(files.items()) if is_wanted(item, config.glob)]
        wanted = [item for item in wanted if has_route(to_storable(item.path))]
        new = [item for item in wanted if not _was_seen(item, pull)]
        if only is not None:
            new = [item for item in new if to_storable(item.path) == only]
        growing = {item for item in new if pause and item.may_grow and item not in previous}
        if not growing:
            break
        previous = set(new)
    if all(item.modified for item in new):
        new.sort(key=lambda item: (item.modified, item.path))
    paths = frozenset(to_storable(item.path) for item in wanted)
    return Listing(paths, [item for item in new if item not in growing], list(growing))


def _files_among(items: Iterable[Item]) -> list[Item]:
    """Leaves out the empty objects by which a bucket marks its folders. Their names may have lost the final `/`."""
    listed = list(items)
    folders = {str(folder) for item in listed for folder in PurePosixPath(item.path).parents}
    return [item for item in listed if item.size or item.path not in folders]


def _was_seen(item: Item, pull: Pull) -> bool:
    return item.version is not None and pull.seen.get(to_storable(item.path)) == to_storable(item.version)


def fetch_whole(files: Files, item: Item, out: Writer, pull: Pull) -> bool:
    """Fetches a file, and returns False if it has gone or changed since it was listed."""
    if (item.size or 0) > pull.settings.max_upload_bytes:
        raise TooLarge(pull.settings.limit_message("max_upload_bytes", "The file"))
    try:
        files.fetch(item, out)
    except FileNotFoundError:
        return False
    return item.size in (None, out.size)
