"""Decoding a JSON list of uniform records in Polars, which does not hold the GIL and makes no Python values.

Polars coerces and drops what does not fit, so its result counts only if writing it as JSON gives the same text again.
That holds where every record has the same keys in the same order, and each key has only text, only 64-bit integers or
only booleans, besides nulls.
"""

import io
import re
from collections.abc import Callable, Collection
from typing import Any

import msgspec
import polars as pl

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json, encode_json
from cubemill.ingestion.readers.json_columns import DTYPES, RecordColumns, SeriesValues

_SKIPS_AFTER_A_MISS = 50
_MIN_BYTES_PER_CELL = 5  # `"":1,`


class FrameDecoder:
    """Decodes list after list of records that have no keys but these. After a miss it rests, as trying takes time."""

    def __init__(self, keys: Collection[str]) -> None:
        self._keys = frozenset(keys)
        self._skips_left = 0

    def decode(self, text: bytes, dicts: Callable[[], list[Any]]) -> RecordColumns | None:
        """The records, or None if they must be decoded in another way. `text` need not be valid."""
        if self._skips_left > 0:
            self._skips_left -= 1
            return None
        try:
            frame = self._read(text)
        except (Invalid, ValueError, RecursionError, pl.exceptions.PolarsError):
            frame = None
        if frame is None:
            self._skips_left = _SKIPS_AFTER_A_MISS
            return None
        columns = {series.name: SeriesValues(series) for series in frame.get_columns()}
        return RecordColumns(frame.height, lambda: columns, dicts, is_flat=True, text_size=len(text))

    def _read(self, text: bytes) -> pl.DataFrame | None:
        first_text = text[1 : text.find(b"}") + 1]
        first = decode_json(first_text)
        if not isinstance(first, dict) or not first or not self._keys.issuperset(first):
            return None
        if not DTYPES.keys() >= set(map(type, first.values())):
            return None
        if encode_json(first) != first_text:
            text = msgspec.json.format(text, indent=-1)  # with no white space between values, as Polars writes
        if not _is_flat_and_dense(text, len(first)):
            return None
        frame = pl.read_json(text, schema={key: DTYPES[type(value)] for key, value in first.items()})
        written = io.BytesIO()
        frame.write_json(written)
        return frame if written.getvalue() == text else None


def _is_flat_and_dense(text: bytes, key_count: int) -> bool:
    """Whether the list, if valid, has only flat objects, and about as many values as a frame would have cells.

    Polars needs both: deep nesting overflows its stack, and it makes a cell for each key that an item lacks.
    """
    # From one opening brace to the next lies one whole object, which is long enough to have all the keys.
    objects = rb"\[(?:\{[^{]{%d,}+(?<=\}[,\]]))++" % (key_count * _MIN_BYTES_PER_CELL)
    return text.find(b"[", 1) < 0 and re.fullmatch(objects, text) is not None
