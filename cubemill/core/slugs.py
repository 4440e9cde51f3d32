"""Turns users' names into text that is safe as the name of a file or an environment variable."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterable

_MAX_BYTES = 100


def unique_slugs(names: Iterable[str], *, ascii_only: bool = True) -> dict[str, str]:
    """For each name, a different text of lower-case letters, digits and `_`: `Schools API` gives `schools_api`.

    Part of the name's hash is added if another name gives the same text, or if letters of it would be lost.
    """
    slugs = {name: _slug(name, ascii_only) for name in names}
    counts = Counter(slugs.values())
    for name, slug in slugs.items():
        shortened = slug.encode()[:_MAX_BYTES].decode(errors="ignore")
        if not slug or counts[slug] > 1 or (ascii_only and not name.isascii()) or shortened != slug:
            slugs[name] = f"{shortened}__{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return slugs


def _slug(name: str, ascii_only: bool) -> str:
    def is_kept(character: str) -> bool:
        is_in_word = unicodedata.category(character)[0] in "LMN"  # a letter, a mark such as a vowel sign, or a digit
        return is_in_word and (character.isascii() or not ascii_only)

    characters = unicodedata.normalize("NFC", name.lower())
    return "_".join("".join(character if is_kept(character) else " " for character in characters).split())
