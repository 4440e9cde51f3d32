"""Turning the names that people write into table and column names, and into a loose form for matching headers."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from cubemill.core.errors import Invalid

MAX_NAME_BYTES = 63  # Postgres's limit
_MAX_SHOWN_LENGTH = 60
_RESERVED = re.compile(
    r"_(file_id|version|rows?|value|ambiguous|parent|errors|surplus|(count|sum|key|pivot|below)_[0-9]+)"
)
_SYSTEM_COLUMNS = {"xmin", "xmax", "cmin", "cmax", "ctid", "tableoid"}


def _is_word_character(character: str) -> bool:
    """Whether it is a letter, a digit or a combining mark. Indian scripts write their vowels as marks."""
    return unicodedata.category(character)[0] in "LNM"


def _lowered(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower().replace("%", "pct")


@lru_cache(maxsize=8192)
def sql_name(name: str) -> str:
    """The name in lower case, with `_` for each run of spaces and punctuation: `Pass %` gives `pass_pct`."""
    spaced = "".join(char if char == "_" or _is_word_character(char) else " " for char in _lowered(name))
    return re.sub(" +", "_", spaced)


def loose_name(name: str) -> str:
    """What is left of a header without its letter case, spaces and punctuation."""
    return "".join(filter(_is_word_character, _lowered(name)))


def checked_sql_name(name: str, what: str) -> str:
    """Like `sql_name`, but raises `Invalid` for a name that cannot be used. `what` is its kind, for the message."""
    converted = sql_name(name)
    if not loose_name(name) or not name.isprintable():
        raise Invalid(f"The {what} name {name!r} must have a letter or a digit, and no control characters")
    if len(converted.encode()) > MAX_NAME_BYTES:
        raise Invalid(f"The {what} name '{name}' is longer than {MAX_NAME_BYTES} bytes; shorten it")
    return converted


def column_names(fields: Iterable[str]) -> list[str]:
    """The column for each field, refusing names that clash with each other or with the table's own."""
    taken: dict[str, str] = {}
    for field in fields:
        name = checked_sql_name(field, "field")
        if _RESERVED.fullmatch(name) or name in _SYSTEM_COLUMNS:
            raise Invalid(f"The column name '{name}' is reserved; rename the field '{field}'")
        if name in taken:
            raise Invalid(f"'{taken[name]}' and '{field}' would both be the column '{name}'; rename one")
        taken[name] = field
    return list(taken)


def format_name(name: str) -> str:
    """A name for a message: shortened if it is long, and with no NUL, which Postgres could not store."""
    if len(name) > _MAX_SHOWN_LENGTH:
        name = name[:_MAX_SHOWN_LENGTH] + "…"
    return name.replace("\0", "\\0")


def format_list(names: Iterable[str], most: int = 30) -> str:
    """Joins names for a message, shortening long names and long lists."""
    shown = [format_name(name) for name in names]
    text = ", ".join(shown[:most])
    if len(shown) > most:
        text += f" and {len(shown) - most} more"
    return text


def nearest_hint(name: str, known: Iterable[str]) -> str:
    """For a message about an unknown name: ` (did you mean 'x'?)`, or nothing if no known name is like it."""
    nearest = difflib.get_close_matches(name[:MAX_NAME_BYTES], list(known), n=1)
    return f" (did you mean '{nearest[0]}'?)" if nearest else ""
