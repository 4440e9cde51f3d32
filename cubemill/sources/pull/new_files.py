"""Chooses which of a source's files to fetch and in what order, and fetches one whole. Everything here blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from cubemill.core.errors import TooLarge
from cubemill.ingestion.readers.registry import is_known
from cubemill.ingestion.receive.inbox import UNFINISHED
from cubemill.sources.connectors.base import Files, FilesConfig, Item, Pull, Writer

_MAX_LISTINGS = 5
_EXTENSION = re.compile(r"(\.[A-Za-z0-9]+){1,2}\Z")  # senders write .CSV as well as .csv


@dataclass(frozen=True)
class Listing:
    """The new files that a source has."""

    listed: int  # how many files match, new or not
    ready: list[Item]  # oldest first
    growing: list[Item]  # still being written


def to_storable(text: str) -> str:
    """The text with an escape for each character that Postgres cannot store, as a remote file's name may have."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def is_wanted(item: Item, glob: str | None) -> bool:
    """Whether the file is neither hidden nor temporary, and matches the glob or, with no glob, has a known format."""
    if item.name.startswith((".", "~")) or item.name.lower().endswith(UNFINISHED):
        return False
    if glob is None:
        return is_known(item.name)
    patterns = ["**", glob]
    if "/" in glob:
        patterns = glob.strip("/").split("/")
    paths = {item.path, _EXTENSION.sub(lambda match: match[0].lower(), item.path)}
    return any(_matches(path.split("/"), patterns) for path in paths)


def _matches(parts: Sequence[str], patterns: Sequence[str]) -> bool:
    """Whether the parts of a path match those of a glob, in which `**` stands for any number of folders."""
    if not patterns:
        return not parts
    if patterns[0] == "**":
        return any(_matches(parts[skipped:], patterns[1:]) for skipped in range(len(parts) + 1))
    return bool(parts) and fnmatchcase(parts[0], patterns[0]) and _matches(parts[1:], patterns[1:])


def new_files(files: Files, config: FilesConfig, pull: Pull, only: str | None = None) -> Listing:
    """Lists the files that have not been fetched, or just the one whose path is `only`.

    It lists again, a few times at most, until none of the new files has changed since the listing before.
    """
    pause = config.settle_seconds
    if pause is None:
        pause = pull.settings.inbox_settle_seconds
    previous: set[Item] = set()
    for attempt in range(_MAX_LISTINGS):
        pull.wait(pause if attempt else 0)
        wanted = [item for item in files.items() if is_wanted(item, config.glob)]
        new = [item for item in wanted if not _was_seen(item, pull)]
        if only is not None:
            new = [item for item in new if to_storable(item.path) == only]
        growing = {item for item in new if pause and item.may_grow and item not in previous}
        if not growing:
            break
        previous = set(new)
    if all(item.modified for item in new):
        new.sort(key=lambda item: (item.modified, item.path))
    return Listing(len(wanted), [item for item in new if item not in growing], list(growing))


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
