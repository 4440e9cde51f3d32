"""Turns users' names into text that is safe as the name of a file or an environment variable."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

_MAX_LENGTH = 100


def unique_slugs(names: Iterable[str]) -> dict[str, str]:
    """For each name, a different text of lower-case ASCII letters, digits and `_`: `Schools API` gives `schools_api`.

    Part of the name's hash is added if another name gives the same text, or if letters of it would be lost.
    """
    slugs = {name: "_".join(re.findall("[a-z0-9]+", name.lower())) for name in names}
    counts = Counter(slugs.values())
    for name, slug in slugs.items():
        if not slug or counts[slug] > 1 or not name.isascii() or len(slug) > _MAX_LENGTH:
            slugs[name] = f"{slug[:_MAX_LENGTH]}__{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return slugs
