"""The option `xslt`: an XML file is transformed by a stylesheet before it is read.

A stylesheet is a program, so it runs in a child process with limits on its time and memory.
"""

from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import BinaryIO

from cubemill.core.confined import read_in_child
from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import ReadContext

_SCRIPT = str(Path(__file__).with_name("xslt_process.py"))


def transformed(content: BinaryIO, stylesheet: str, context: ReadContext) -> BinaryIO:
    """The result of the stylesheet, in a temporary file that lasts until the last batch has been read."""
    result = context.closing.enter_context(TemporaryFile())  # noqa: SIM115
    with NamedTemporaryFile("w", encoding="utf-8") as stylesheet_file:
        stylesheet_file.write(stylesheet)
        stylesheet_file.flush()
        try:
            result.writelines(read_in_child(_SCRIPT, content, stylesheet_file.name, step="the file with its xslt"))
        except ChildProcessError as error:
            raise Invalid(f"The xslt cannot be applied: {str(error)[:300]}") from None
    return result
