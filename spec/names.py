"""How the names that people write become table and column names, and how loosely they match."""

import re
import unicodedata
from collections.abc import Iterable

from cubemill.core.errors import Invalid

_LONGEST = 63
_OURS = re.compile(r"_(file_id|version|rows?|value|ambiguous|parent|errors|surplus|(count|sum|key)_[0-9]+)")
_POSTGRES_OWN = {"xmin", "xmax", "cmin", "cmax", "ctid", "tableoid"}


def _is_word(character: str) -> bool:
    """Marks count, or the vowels of Indian scripts would be lost."""
    return unicodedata.category(character)[0] in "LNM"


def _lowered(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower().replace("%", "pct")


def sql_name(name: str) -> str:
    spaced = "".join(each if each == "_" or _is_word(each) else " " for each in _lowered(name))
    return re.sub(" +", "_", spaced)


def loose_name(name: str) -> str:
    """What is left of a header without its letter case, spaces and punctuation."""
    return "".join(filter(_is_word, _lowered(name)))


def checked_sql_name(name: str, what: str) -> str:
    converted = sql_name(name)
    if not loose_name(name) or not name.isprintable():
        raise Invalid(f"The {what} name {name!r} must have a letter or a digit, and no control characters")
    if len(converted.encode()) > _LONGEST:
        raise Invalid(f"The {what} name '{name}' is longer than {_LONGEST} bytes; shorten it")
    return converted


def column_names(fields: Iterable[str]) -> list[str]:
    """The column for each field, refusing names that clash with each other or with the table's own."""
    taken: dict[str, str] = {}
    for field in fields:
        name = checked_sql_name(field, "field")
        if _OURS.fullmatch(name) or name in _POSTGRES_OWN:
            raise Invalid(f"The column name '{name}' is reserved; rename the field '{field}'")
        if name in taken:
            raise Invalid(f"'{taken[name]}' and '{field}' would both be the column '{name}'; rename one")
        taken[name] = field
    return list(taken)


def format_list(names: Iterable[str], most: int = 30) -> str:
    """Names for a message."""
    shown = [name if len(name) <= 60 else name[:60] + "…" for name in names]
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]).replace("\0", "\\0") + more
