"""Writes the body of a response as the file that its name promises."""

import zlib
from itertools import chain

import httpx2

from cubemill.sources.connectors.base import Writer

_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 64 << 10


def write_file(response: httpx2.Response, name: str, out: Writer) -> None:
    """Writes the body. A `.gz` file that came with `Content-Encoding: gzip` has been unpacked, and is packed again."""
    chunks = response.iter_bytes(_CHUNK_BYTES)
    first = next(chunks, b"")
    if first and name.lower().endswith(".gz") and not first.startswith(_GZIP_MAGIC):
        packer = zlib.compressobj(level=1, wbits=16 + zlib.MAX_WBITS)
        for chunk in chain([first], chunks):
            out.write(packer.compress(chunk))
        out.write(packer.flush())
    else:
        for chunk in chain([first], chunks):
            out.write(chunk)
