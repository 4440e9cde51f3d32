"""The option `xslt`: an XML file is transformed by a stylesheet before it is read.

A stylesheet is a program, so it runs in a process of its own, with limited time and memory and no access to files or
URLs. That process is this module, run as a script; it therefore imports nothing of Cubemill's until it needs to.
"""

import resource
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO

from lxml import etree

if TYPE_CHECKING:
    from cubemill.ingestion.readers.base import ReadContext

MAX_SECONDS = 60
MAX_MEMORY_BYTES = 512 << 20
_XSL = "{http://www.w3.org/1999/XSL/Transform}"
_REFUSED = 3  # the exit code for a stylesheet or a file that is wrong, with the reason on standard output


def transformed(content: BinaryIO, stylesheet: str, context: "ReadContext") -> BinaryIO:
    """The result of the stylesheet, in a temporary file that lasts until the last batch has been read."""
    from cubemill.core.errors import Invalid

    folder = Path(context.closing.enter_context(TemporaryDirectory()))
    (folder / "stylesheet").write_text(stylesheet, encoding="utf-8")
    content.seek(0)
    with (folder / "input").open("wb") as copy:
        shutil.copyfileobj(content, copy)
    process = subprocess.run([sys.executable, "-P", __file__, folder], capture_output=True, encoding="utf-8")
    if process.returncode == _REFUSED:
        raise Invalid(f"The xslt cannot be applied: {process.stdout.strip()[:300]}")
    if process.returncode:
        raise Invalid(
            f"The xslt needs more than the limit of {MAX_SECONDS} seconds or {MAX_MEMORY_BYTES >> 20} MiB; "
            "split the file, or simplify the stylesheet"
        )
    return context.closing.enter_context((folder / "output").open("rb"))


def _parse(content: bytes, what: str, encoding: str | None = None) -> etree._ElementTree:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, encoding=encoding)
    try:
        tree = etree.fromstring(content, parser).getroottree()
    except etree.XMLSyntaxError as error:
        raise ValueError(f"{what} is not well-formed XML: {error.msg}") from None
    if tree.docinfo.doctype:
        raise ValueError(f"{what} has a DOCTYPE, and so may use entities, which are never expanded. Remove it")
    return tree


def _transform(folder: Path) -> None:
    stylesheet = _parse((folder / "stylesheet").read_bytes(), "the stylesheet", "utf-8")
    if next(stylesheet.iter(f"{_XSL}include", f"{_XSL}import"), None) is not None:  # access control misses these
        raise ValueError("a stylesheet may read no file or URL, so it cannot include or import another")
    transform = etree.XSLT(stylesheet, access_control=etree.XSLTAccessControl.DENY_ALL)
    result = transform(_parse((folder / "input").read_bytes(), "the file"))
    if result.getroot() is None:
        raise ValueError("its result must be XML, with an element for each record")
    if result.getroot().getnext() is not None:
        raise ValueError("its result must have one root element around all the records")
    result.write(folder / "output", encoding="utf-8")


def _main(folder: Path) -> int:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        _transform(folder)
    except (ValueError, etree.XSLTError) as error:
        sys.stdout.buffer.write(str(error).encode())
        return _REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(_main(Path(sys.argv[1])))
