"""A script that reads a PDF in a confined process, and gives the ruled tables of each page."""

from collections.abc import Iterator
from io import BufferedReader
from typing import BinaryIO, cast

import pdfplumber

from cubemill.core.confined import serve


def _tables_by_page(file: BinaryIO) -> Iterator[list[list[list[str | None]]]]:
    with pdfplumber.open(cast(BufferedReader, file)) as document:
        for page in document.pages:
            yield page.extract_tables()
            page.close()


if __name__ == "__main__":
    serve(_tables_by_page)
