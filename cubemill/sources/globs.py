"""Matching the path of a source's file against a glob."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

_EXTENSION = re.compile(r"(\.[A-Za-z0-9]+){1,2}\Z")  # senders write .CSV as well as .csv


def matches_glob(path: str, glob: str) -> bool:
    """Whether the glob matches the file's name or, if it has a `/`, its whole path."""
    patterns = ["**", glob]
    if "/" in glob:
        patterns = glob.strip("/").split("/")
    spellings = {path, _EXTENSION.sub(lambda match: match[0].lower(), path)}
    return any(_matches(spelling.split("/"), patterns) for spelling in spellings)


def _matches(parts: Sequence[str], patterns: Sequence[str]) -> bool:
    """Whether the parts of a path match those of a glob, in which `**` stands for any number of folders."""
    if not patterns:
        return not parts
    if patterns[0] == "**":
        return any(_matches(parts[skipped:], patterns[1:]) for skipped in range(len(parts) + 1))
    return bool(parts) and fnmatchcase(parts[0], patterns[0]) and _matches(parts[1:], patterns[1:])
