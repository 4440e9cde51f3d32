"""Decoding bytes to text, strictly. A byte-order mark decides, else the option `encoding`, else UTF-8."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

import webencodings

from cubemill.core.errors import Choice, Code, Invalid
from cubemill.core.read_options import ReadOptions

_EOF_MARKER = re.compile(r"\x1a[\x1a\r\n]*\Z")


def read_text_chunks(content: BinaryIO, options: ReadOptions, chunk_bytes: int = 8 << 20) -> Iterator[str]:
    """The whole file as text, from its start, in chunks. No chunk is empty."""
    name = options.encoding or "utf-8"
    content.seek(0)
    chunks = iter(lambda: content.read(chunk_bytes), b"")
    try:
        texts, _encoding = webencodings.iter_decode(chunks, webencodings.Encoding(name, codecs.lookup(name)), "strict")
        yield from _strip_eof_marker(texts)
    except UnicodeError as error:
        tried = getattr(error, "encoding", name).replace("charmap", name)
        raise Invalid(
            f"The file is not {tried} text{_describe_location(content, error)}. "
            "Say which encoding it has, or save it as CSV UTF-8",
            code=Code.WRONG_ENCODING,
            choices=_encoding_choices(error, name),
        ) from None


def _strip_eof_marker(chunks: Iterator[str]) -> Iterator[str]:
    """Drops the Ctrl-Z with which old programs, and `copy` on Windows, end a file."""
    held_back = ""  # a marker at the end of a chunk, which is text after all if more follows
    for chunk in chunks:
        text = held_back + chunk
        marker = _EOF_MARKER.search(text[-256:])
        held_back = marker[0] if marker else ""
        text = text.removesuffix(held_back)
        if text:
            yield text


def _encoding_choices(error: UnicodeError, tried: str) -> list[Choice]:
    """Offers Windows's Western encoding, with the text around the bad byte as that would read it."""
    if not isinstance(error, UnicodeDecodeError) or codecs.lookup(tried).name != "utf-8" or error.encoding != "utf-8":
        return []
    before = error.object[max(0, error.start - 40) : error.start].rpartition(b"\n")[2]
    after = error.object[error.start : error.start + 40].partition(b"\n")[0]
    line = (before + after).decode("cp1252", "replace").strip()
    return [Choice(f"It is Windows text, and that line reads: {line}", {"encoding": "cp1252"})]


def _describe_location(content: BinaryIO, error: UnicodeError) -> str:
    """The line and the byte at which decoding failed, for the error message."""
    if not isinstance(error, UnicodeDecodeError):
        return ""
    remaining = content.tell() - len(error.object) + error.start
    line = 1
    content.seek(0)
    while remaining > 0:
        chunk = content.read(min(remaining, 1 << 20))
        if not chunk:
            break
        remaining -= len(chunk)
        line += chunk.count(b"\n")
    return f": line {line} has the byte 0x{error.object[error.start]:02X}"
