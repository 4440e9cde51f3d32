"""The zip archive around an xlsx or xlsb workbook, whose parts are found through its list of relationships."""

import posixpath
from collections.abc import Iterator
from typing import IO
from zipfile import ZipFile

from lxml.etree import _Element as Element

from cubemill.ingestion.readers.xml import free_element, iter_elements


class Package:
    def __init__(self, archive: ZipFile, workbook: str) -> None:
        """`workbook` is the name of the main part, such as `workbook.xml`."""
        self._archive = archive
        self._entries = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        self.workbook = f"xl/{workbook}"
        self.worksheets: dict[str, str] = {}  # by the id of the relationship; a chart's sheet is not among them
        self.parts: dict[str, str] = {}  # by the kind of the relationship, such as `styles`
        for link in self.elements(f"xl/_rels/{workbook}.rels", "Relationship"):
            path = posixpath.normpath(posixpath.join("/xl", link.get("Target", ""))).lstrip("/")
            kind = link.get("Type", "").rpartition("/")[2]
            if kind == "worksheet":
                self.worksheets[link.get("Id", "")] = path
            elif path.lower() in self._entries:
                self.parts[kind] = path

    def open(self, path: str) -> IO[bytes]:
        return self._archive.open(self._entries[path.lower()])

    def elements(self, path: str | None, *names: str) -> Iterator[Element]:
        """A part's elements with these names, in any namespace. There are none if `path` is None."""
        if path is None:
            return
        with self.open(path) as xml:
            for element in iter_elements(xml, [f"{{*}}{name}" for name in names]):
                yield element
                free_element(element)
