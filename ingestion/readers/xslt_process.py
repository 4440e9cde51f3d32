"""A script that applies a stylesheet to an XML file, in a confined process with no access to files or URLs.

Its argument is the path of the stylesheet.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from lxml import etree

from cubemill.core.confined import serve

_XSL = "{http://www.w3.org/1999/XSL/Transform}"
_CHUNK_BYTES = 1 << 20


def _transform(file: BinaryIO) -> Iterator[bytes]:
    stylesheet = _parse(Path(sys.argv[1]).read_bytes(), "the stylesheet", "utf-8")
    if next(stylesheet.iter(f"{_XSL}include", f"{_XSL}import"), None) is not None:  # access control misses these
        raise ValueError("a stylesheet may read no file or URL, so it cannot include or import another")
    try:
        transform = etree.XSLT(stylesheet, access_control=etree.XSLTAccessControl.DENY_ALL)
        root = transform(_parse(file.read(), "the file")).getroot()
    except etree.XSLTError as error:
        raise ValueError(" ".join(str(error).split())) from None
    if root is None or root.getnext() is not None:
        raise ValueError("its result must be XML, with one root element around all the records")
    result = etree.tostring(root, encoding="utf-8")
    for start in range(0, len(result), _CHUNK_BYTES):
        yield result[start : start + _CHUNK_BYTES]


def _parse(content: bytes, what: str, encoding: str | None = None) -> etree._ElementTree:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, encoding=encoding)
    try:
        tree = etree.fromstring(content, parser).getroottree()
    except etree.XMLSyntaxError as error:
        raise ValueError(f"{what} is not well-formed XML: {error.msg}") from None
    if tree.docinfo.doctype:
        raise ValueError(f"{what} has a DOCTYPE, and so may use entities, which are never expanded. Remove it")
    return tree


if __name__ == "__main__":
    serve(_transform)
