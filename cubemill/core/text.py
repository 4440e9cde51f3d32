"""One Unicode form for users' text, NFC, so that what looks the same compares as equal."""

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
    respelled = {normalized(key): item for key, item in members.items()}
    if len(respelled) < len(members):
        return members
    return respelled


def caseless(name: str) -> str:
    """A name in the form in which it is compared with one that a user typed."""
    return unicodedata.normalize("NFC", name.lower())
