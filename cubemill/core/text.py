"""Text in the form that it is compared in (NFC), stored in, and shown in."""

import unicodedata
from typing import Any

from cubemill.core.serialization import encode_json


def is_normalized(value: object) -> bool:
    """Whether all the text in a JSON value is in NFC. It is quick, and may say no of a rare value that is."""
    encoded = encode_json(value)
    return encoded.isascii() or unicodedata.is_normalized("NFC", encoded.decode())


def normalized(value: Any) -> Any:
    """A JSON value with all its text in NFC, at any depth."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value)
    if isinstance(value, list):
        return [normalized(item) for item in value]
    if isinstance(value, dict):
        return with_normalized_keys({key: normalized(item) for key, item in value.items()})
    return value


def with_normalized_keys(members: dict[str, Any]) -> dict[str, Any]:
    """The object with its keys in NFC. If two of them would become one, all stay as they are, and no value is lost."""
    in_nfc = {normalized(key): item for key, item in members.items()}
    if len(in_nfc) < len(members):
        return members
    return in_nfc


def caseless(name: str) -> str:
    """A name in the form in which it is compared with one that a user typed."""
    return unicodedata.normalize("NFC", name.lower())


def pluralize(count: int, noun: str) -> str:
    """A count with its noun, such as `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def to_storable(text: str) -> str:
    """The text with an escape for each character that Postgres cannot store, as a remote file's name may have."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")
