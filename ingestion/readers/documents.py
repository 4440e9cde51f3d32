"""The text of a file that can only be read whole."""

from typing import BinaryIO

from ingestion.readers.text import decoded
from ingestion.reading import Reading
from store.errors import Invalid


def whole_text(content: BinaryIO, reading: Reading, instead: str) -> str:
    """`instead` is the format to suggest for a file that is too large."""
    settings, pieces = reading.settings, []
    for piece in decoded(content, reading.options):
        if content.tell() > settings.max_json_bytes:
            raise Invalid(f"{settings.past('max_json_bytes', 'The document')}; send it as {instead}")
        pieces.append(piece)
    return "".join(pieces)
