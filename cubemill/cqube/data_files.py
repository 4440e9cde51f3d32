"""Reading a tree's data files, which cQube's own tools write with single quotes around their text."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from cubemill.core.errors import Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.readers.encoding import read_text_chunks

_SINGLE_QUOTED_CELL = re.compile(r"""(?:^|[,;|\t\r]) *"?'[^'\r\n]*'"? *(?:[,;|\t\r]|$)""", re.MULTILINE)


@contextmanager
def readable_data(content: BinaryIO) -> Iterator[tuple[BinaryIO, dict[str, str]]]:
    """The bytes to upload, and the options with which to read them.

    A file with a cell such as `'Grade 1'` or `"'Reads, then writes'"` is read as cQube reads it: without its double
    quotes, and with the single quote as the quoting character. Any other is ordinary CSV.
    """
    if not _has_single_quotes(content):
        content.seek(0)
        yield content, {}
        return
    with tempfile.TemporaryFile() as rewritten:
        for text in read_text_chunks(content, ReadOptions()):
            rewritten.write(text.replace('"', "").encode())
        rewritten.seek(0)
        yield rewritten, {"quote": "'"}


def _has_single_quotes(content: BinaryIO) -> bool:
    texts = read_text_chunks(content, ReadOptions())
    try:
        return any("'" in text and _SINGLE_QUOTED_CELL.search(text) for text in texts)
    except Invalid:  # it is not UTF-8, and the service will ask what it is
        return False
