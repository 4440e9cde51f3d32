"""The cells of an xlsx sheet, as its XML stores them.

An XML parser can read any sheet, but takes Python code for each cell. Nearly all programs write rows in the one plain
way that Excel does, so a block of rows that matches that pattern in full is split up by Polars, many times as fast.
"""

import re
from collections.abc import Iterator
from typing import IO

import polars as pl
from lxml import etree
from lxml.etree import _Element as Element

from cubemill.ingestion.readers.sheets import Merge, SheetBuilder, column_position
from cubemill.ingestion.readers.xml import free_element, local_name

TRUE = ("1", "true")
BLOCK_BYTES = 4 << 20

_STORED_SCHEMA = {
    "row": pl.UInt32,
    "column": pl.UInt32,
    "style": pl.UInt32,
    "type": pl.String,
    "formula": pl.String,  # null if the cell has none
    "shared": pl.String,  # the number of a formula that several cells share
    "value": pl.String,
}
_ROW_TAGS = r"(?:</row>|<row r=[^<>']*>)*"
# What follows `<c ` up to the next cell, as in `r="B2" s="1" t="s"><v>7</v></c>`.
# No two alternatives start with the same character, which lets Polars match twice as fast.
_PLAIN_CELL = r"""(?x)
    \A r="(?<letters>[A-Z]+)(?<row>[0-9]+)"
    (?: \x20 (?: s="(?<style>[0-9]+)" | t="(?<type>[a-zA-Z]+)" ) )* /?>
    (?: < (?:
        f (?<formula>[\x20/>][^<]*)
        | v (?: >(?<value>[^<\r]*) | \x20?/> )
        | is><t (?:\x20xml:space="preserve")? > (?<inline>[^<\r]*)
        | / (?:v|f|t|is|c|row) >
        | row\x20r="[^<>']*>
    ) )* \z
"""
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&amp;": "&"}
_HIDDEN_ROW = re.compile(rb'<row r="([0-9]+)"[^>]* hidden="(?:1|true)"')
_REFERENCE = re.compile(r"\$?([A-Za-z]{1,3})\$?([0-9]{1,7})")
_PARTS_OF_A_CELL = {"v", "f", "is", "t", "r", "rPh"}


class StoredCells:
    """Reads one sheet. Its merges and hidden rows go straight to the builder."""

    def __init__(self, builder: SheetBuilder) -> None:
        self._builder = builder
        self._parser = etree.XMLPullParser(
            ["start", "end"], resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
        )
        self._may_skip_parser = True
        self._row = 0  # of the last cell, for a cell that does not give its place
        self._column = -1

    def read(self, xml: IO[bytes]) -> Iterator[pl.DataFrame]:
        """Frames in `_STORED_SCHEMA`."""
        rest = b""
        for chunk in iter(lambda: xml.read(BLOCK_BYTES), b""):
            before, rows, rest = _split_at_rows(rest + chunk)
            yield from self._parse(before)
            plain = self._split_plain_rows(rows)
            if plain is None:
                yield from self._parse(rows)
            else:
                yield plain
        yield from self._parse(rest)
        self._parser.close()

    def _split_plain_rows(self, rows: bytes) -> pl.DataFrame | None:
        """The cells of whole rows, or None unless all are written in the plain way."""
        has_entities = b"&" in rows
        if not rows or not self._may_skip_parser or (has_entities and b"&#" in rows):
            return None
        pieces = pl.Series([rows.decode()]).str.split("<c ").explode()
        groups = pieces[1:].to_frame().lazy().select(pl.first().str.extract_groups(_PLAIN_CELL).struct.unnest())
        cells = groups.with_columns(pl.coalesce("inline", "value").alias("value")).collect(engine="streaming")
        if cells.is_empty() or cells["row"].has_nulls() or not re.fullmatch(_ROW_TAGS, pieces[0]):
            return None
        if b"hidden" in rows:
            for number in _HIDDEN_ROW.findall(rows):
                self._builder.hide_rows(int(number))
        if has_entities:
            cells = cells.with_columns(pl.col("value").str.replace_many(_ENTITIES))
        self._row = int(cells["row"][-1])
        positions = {letters: column_position(letters) for letters in cells["letters"].unique()}
        return cells.select(
            row=pl.col("row").cast(pl.UInt32),
            column=pl.col("letters").replace_strict(positions, return_dtype=pl.UInt32),
            style=pl.col("style").cast(pl.UInt32),
            type="type",
            formula=pl.col("formula").str.extract(">([^<]*)"),
            shared=pl.col("formula").str.extract(' si="([0-9]+)"'),
            value="value",
        )

    def _parse(self, xml: bytes) -> Iterator[pl.DataFrame]:
        if b"<!" in xml:  # inside a comment or CDATA, what looks like a row is none
            self._may_skip_parser = False
        if b"<!DOCTYPE" in xml:
            raise ValueError("a sheet has a DOCTYPE")
        self._parser.feed(xml)
        cells = []
        for event, element in self._parser.read_events():
            name = local_name(element.tag)
            if event == "start":
                if name == "row":
                    self._start_row(element)
                continue
            if name == "c":
                cells.append(self._stored_cell(element))
            elif name == "mergeCell":
                first, _, last = element.get("ref", "").partition(":")
                self._builder.add_merge(Merge(*_place(first), *_place(last or first)))
            if name not in _PARTS_OF_A_CELL and next(element.iterancestors("{*}c"), None) is None:
                free_element(element)
        if cells:
            yield pl.DataFrame(cells, _STORED_SCHEMA, orient="row")

    def _start_row(self, row: Element) -> None:
        self._row = int(row.get("r", self._row + 1))
        self._column = -1
        if row.get("hidden") in TRUE:
            self._builder.hide_rows(self._row)

    def _stored_cell(self, cell: Element) -> tuple[object, ...]:
        reference = cell.get("r")
        if reference:
            self._row, self._column = _place(reference)
        else:
            self._column += 1
        formula = shared = value = None
        for child in cell:
            match local_name(child.tag):
                case "f":
                    formula = child.text or ""
                    shared = child.get("si")
                case "v":
                    value = value or child.text
                case "is":
                    value = rich_text(child)
        return self._row, self._column, int(cell.get("s") or 0), cell.get("t"), formula, shared, value


def rich_text(element: Element) -> str:
    """The text of all runs, without the phonetic guides of Japanese."""
    parts = []
    for child in element.iterchildren("{*}t", "{*}r"):
        parts += [text.text or "" for text in child.iter("{*}t")]
    return "".join(parts)


def _split_at_rows(xml: bytes) -> tuple[bytes, bytes, bytes]:
    """What comes before the first row, the whole rows, and the rest."""
    start = xml.find(b"<row ")
    end = xml.rfind(b"</row>")
    if not 0 <= start < end:
        return xml, b"", b""
    end += len(b"</row>")
    return xml[:start], xml[start:end], xml[end:]


def _place(reference: str) -> tuple[int, int]:
    """The row and column of a reference such as `B7`."""
    match = _REFERENCE.fullmatch(reference)
    if not match:
        raise ValueError(f"'{reference}' is not a cell")
    return int(match[2]), column_position(match[1])
