"""Bytes to text: a byte-order mark decides, else the option `encoding`, else UTF-8, strictly."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

import webencodings

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import ReadContext
from cubemill.spec.read_options import ReadOptions

_END_MARK = re.compile(r"\x1a[\x1a\r\n]*\Z")


def decoded(content: BinaryIO, options: ReadOptions, chunk_bytes: int = 8 << 20) -> Iterator[str]:
    """The whole file, from its start, in pieces."""
    name = options.encoding or "utf-8"
    content.seek(0)
    chunks = iter(lambda: content.read(chunk_bytes), b"")
    try:
        pieces = webencodings.iter_decode(chunks, webencodings.Encoding(name, codecs.lookup(name)), "strict")[0]
        yield from _without_end_mark(pieces)
    except UnicodeError as error:
        tried = getattr(error, "encoding", name).replace("charmap", name)
        raise Invalid(
            f"The file is not {tried} text{_place(content, error)}. "
            "Save it as CSV UTF-8, or give its encoding with the option encoding (cp1252, say)"
        ) from None


def whole_text(content: BinaryIO, context: ReadContext, instead: str) -> str:
    """`instead` is the format to suggest for a file that is too large."""
    settings, pieces = context.settings, []
    for piece in decoded(content, context.options):
        if content.tell() > settings.max_json_bytes:
            raise Invalid(f"{settings.limit_message('max_json_bytes', 'The document')}; send it as {instead}")
        pieces.append(piece)
    return "".join(pieces)


def _without_end_mark(pieces: Iterator[str]) -> Iterator[str]:
    """Old programs, and `copy` on Windows, end a file with Ctrl-Z."""
    held = ""
    for piece in pieces:
        text = held + piece
        held = found[0] if (found := _END_MARK.search(text[-256:])) else ""
        if text := text.removesuffix(held):
            yield text


def _place(content: BinaryIO, error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return ""
    left, line = content.tell() - len(error.object) + error.start, 1
    content.seek(0)
    while left > 0 and (chunk := content.read(min(left, 1 << 20))):
        left, line = left - len(chunk), line + chunk.count(b"\n")
    return f": line {line} has the byte 0x{error.object[error.start]:02X}"
