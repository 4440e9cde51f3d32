"""Which of a source's files to take, in what order, and taking one whole. All of it blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from cubemill.core.errors import TooLarge
from cubemill.ingestion.readers.registry import is_known
from cubemill.ingestion.receive.inbox import UNFINISHED
from cubemill.sources.connectors.base import Files, FilesConfig, Item, Pull, Writer

_MOST_LOOKS = 5
_EXTENSION = re.compile(r"(\.[A-Za-z0-9]+){1,2}\Z")  # senders write .CSV as well as .csv


@dataclass(frozen=True)
class Listing:
    listed: int
    ready: list[Item]  # oldest first
    unsettled: list[Item]


def storable(text: str) -> str:
    """A name on another machine may hold what Postgres cannot."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def is_wanted(item: Item, glob: str | None) -> bool:
    if item.name.startswith((".", "~")) or item.name.lower().endswith(UNFINISHED):
        return False
    if glob is None:
        return is_known(item.name)
    patterns = glob.strip("/").split("/") if "/" in glob else ["**", glob]
    spellings = {item.path, _EXTENSION.sub(lambda found: found[0].lower(), item.path)}
    return any(_matches(path.split("/"), patterns) for path in spellings)


def _matches(steps: Sequence[str], patterns: Sequence[str]) -> bool:
    if not patterns:
        return not steps
    if patterns[0] == "**":
        return any(_matches(steps[skipped:], patterns[1:]) for skipped in range(len(steps) + 1))
    return bool(steps) and fnmatchcase(steps[0], patterns[0]) and _matches(steps[1:], patterns[1:])


def new_files(files: Files, config: FilesConfig, pull: Pull, only: str | None = None) -> Listing:
    """Lists again, a few times at most, until none of the new files has changed since the listing before."""
    pause = pull.settings.inbox_settle_seconds if config.settle_seconds is None else config.settle_seconds
    earlier: set[Item] = set()
    for look in range(_MOST_LOOKS):
        pull.wait(pause if look else 0)
        wanted = [item for item in files.items() if is_wanted(item, config.glob)]
        new = [item for item in wanted if only in (None, storable(item.path)) and not _was_seen(item, pull)]
        unsettled = {item for item in new if item.may_grow and item not in earlier}
        if not unsettled or not pause:
            unsettled = set()
            break
        earlier = set(new)
    if all(item.modified for item in new):
        new.sort(key=lambda item: (item.modified, item.path))
    return Listing(len(wanted), [item for item in new if item not in unsettled], list(unsettled))


def _was_seen(item: Item, pull: Pull) -> bool:
    return item.version is not None and pull.seen.get(storable(item.path)) == storable(item.version)


def fetch_whole(files: Files, item: Item, out: Writer, pull: Pull) -> bool:
    """False if the file has gone or changed since it was listed."""
    if (item.size or 0) > pull.settings.max_upload_bytes:
        raise TooLarge(pull.settings.limit_message("max_upload_bytes", "The file"))
    try:
        files.fetch(item, out)
    except FileNotFoundError:
        return False
    return item.size in (None, out.size)
