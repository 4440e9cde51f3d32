"""Writes one sheet, with its merges, number formats, formulas and hidden rows, in each format that can hold them."""

import io
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from html import escape
from struct import pack

import xlsxwriter
import xlwt
from xlsxwriter.utility import xl_cell_to_rowcol

from tests.ingestion.readers.test_archives import zipped

_OASIS = "urn:oasis:names:tc:opendocument:xmlns"
_OFFICE_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


@dataclass(frozen=True)
class Number:
    """A stored number, and the text that its format shows."""

    value: float
    format: str = "General"
    shown: str | None = None
    formula: str | None = None

    def __str__(self):
        return self.shown or str(self.value)


@dataclass
class Drawn:
    """`merges` are ranges such as `A2:A3`, and `hidden` are row numbers."""

    rows: list
    merges: list = field(default_factory=list)
    hidden: list = field(default_factory=list)

    def cells(self):
        """The row and column of each cell, from 0, and its text or `Number`."""
        for row, values in enumerate(self.rows):
            for column, value in enumerate(values):
                yield row, column, Number(value) if isinstance(value, int | float) else value

    def bounds(self):
        """Each merge's top, left, bottom and right, from 0."""
        return [(*xl_cell_to_rowcol(a), *xl_cell_to_rowcol(b)) for a, b in (each.split(":") for each in self.merges)]

    def spans(self, row, column):
        """How many rows and columns a cell covers, or None if another covers it."""
        for top, left, bottom, right in self.bounds():
            if (row, column) == (top, left):
                return bottom - top + 1, right - left + 1
            if top <= row <= bottom and left <= column <= right:
                return None
        return 1, 1

    def markup(self, row_xml, cell_xml):
        """Joins `row_xml(cells, is_hidden)` of each row's `cell_xml(row, column, value, spans)`."""
        rows = [""] * len(self.rows)
        for row, column, value in self.cells():
            rows[row] += cell_xml(row, column, value, self.spans(row, column))
        return "".join(row_xml(cells, number in self.hidden) for number, cells in enumerate(rows, start=1))


def xlsx(drawn, **options):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, **options}) as book:
        sheet = book.add_worksheet()
        for number in drawn.hidden:
            sheet.set_row(number - 1, options={"hidden": True})
        for bounds in drawn.bounds():
            sheet.merge_range(*bounds, "")
        for row, column, value in drawn.cells():
            if isinstance(value, str):
                sheet.write_string(row, column, value)
            elif value and value.formula:
                sheet.write_formula(row, column, value.formula, None, value.value)
            elif value:
                sheet.write_number(row, column, value.value, book.add_format({"num_format": value.format}))
    return content.getvalue()


def xls(drawn):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1", cell_overwrite_ok=True)
    for top, left, bottom, right in drawn.bounds():
        sheet.merge(top, bottom, left, right)
    for row, column, value in drawn.cells():
        if isinstance(value, str):
            sheet.write(row, column, value)
        elif value:
            sheet.write(row, column, value.value, xlwt.easyxf(num_format_str=value.format))
    for number in drawn.hidden:
        sheet.row(number - 1).hidden = True
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _ods_value(number):
    if "%" in number.format:
        return f'"percentage" office:value="{number.value}"'
    if "yy" in number.format:
        return f'"date" office:date-value="{(datetime(1899, 12, 30) + timedelta(number.value)).isoformat()}"'
    if ":mm" in number.format:
        minutes, seconds = divmod(round(number.value * 86_400), 60)
        return f'"time" office:time-value="PT{minutes // 60}H{minutes % 60}M{seconds}S"'
    return f'"float" office:value="{number.value}"'


def ods(drawn):
    def cell_xml(row, column, value, spans):
        tag = "table:table-cell" if spans else "table:covered-table-cell"
        attributes = ""
        if spans:
            attributes += f' table:number-rows-spanned="{spans[0]}" table:number-columns-spanned="{spans[1]}"'
        if isinstance(value, Number):
            attributes += f" office:value-type={_ods_value(value)}"
            if value.formula:
                formula = re.sub(r"([A-Z]\d+):([A-Z]\d+)", r"[.\1:.\2]", value.formula)
                attributes += f' table:formula="of:{formula}"'
        return f"<{tag}{attributes}><text:p>{escape(str(value or ''))}</text:p></{tag}>"

    def row_xml(cells, is_hidden):
        return f'<table:table-row table:visibility="{"collapse" if is_hidden else "visible"}">{cells}</table:table-row>'

    spaces = " ".join(f'xmlns:{name}="{_OASIS}:{name}:1.0"' for name in ("office", "table", "text"))
    content = (
        f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="Sheet1">'
        f"{drawn.markup(row_xml, cell_xml)}</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    return zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content})


def _formats(drawn):
    return list(dict.fromkeys(["General", *(each.format for _, _, each in drawn.cells() if isinstance(each, Number))]))


def xml_2003(drawn):
    formats = _formats(drawn)

    def cell_xml(row, column, value, spans):
        def relative(reference):
            its_row, its_column = xl_cell_to_rowcol(reference[0])
            return f"R[{its_row - row}]C[{its_column - column}]".replace("[0]", "")

        if not spans:
            return ""
        place = f'ss:Index="{column + 1}" ss:MergeDown="{spans[0] - 1}" ss:MergeAcross="{spans[1] - 1}"'
        if not isinstance(value, Number):
            return f'<Cell {place}><Data ss:Type="String">{escape(value or "")}</Data></Cell>'
        if value.formula:
            place += ' ss:Formula="{}"'.format(re.sub(r"[A-Z]\d+", relative, value.formula))
        data = f'<Data ss:Type="Number">{value.value}</Data>'
        return f'<Cell {place} ss:StyleID="s{formats.index(value.format)}">{data}</Cell>'

    space = "urn:schemas-microsoft-com:office:spreadsheet"
    styles = "".join(
        f'<Style ss:ID="s{n}"><NumberFormat ss:Format="{escape(code)}"/></Style>' for n, code in enumerate(formats)
    )
    rows = drawn.markup(lambda cells, is_hidden: f'<Row ss:Hidden="{is_hidden:d}">{cells}</Row>', cell_xml)
    return (
        f'<?xml version="1.0"?><Workbook xmlns="{space}" xmlns:ss="{space}"><Styles>{styles}</Styles>'
        f'<Worksheet ss:Name="Sheet1"><Table>{rows}</Table></Worksheet></Workbook>'
    ).encode()


def html(drawn):
    def cell_xml(row, column, value, spans):
        return f"<td rowspan={spans[0]} colspan={spans[1]}>{escape(str(value or ''))}</td>" if spans else ""

    rows = drawn.markup(lambda cells, is_hidden: f"<tr{' hidden' if is_hidden else ''}>{cells}</tr>", cell_xml)
    return f"<table>{rows}</table>".encode()


def _record(kind, data=b""):
    def variable(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + variable(number >> 7)

    return variable(kind) + variable(len(data)) + data


def _wide(text):
    encoded = text.encode("utf-16-le")
    return pack("<I", len(encoded) // 2) + encoded


def xlsb(drawn):
    """No library writes this format. The record numbers are those of [MS-XLSB]."""
    formats = _formats(drawn)
    strings = []
    rows = [
        _record(0, pack("<IIH3BI", row, 0, 300, 0, 0x10 * (row + 1 in drawn.hidden), 0, 0))
        for row in range(len(drawn.rows))
    ]
    for row, column, value in drawn.cells():
        if isinstance(value, str):
            rows[row] += _record(7, pack("<III", column, 0, len(strings)))
            strings.append(value)
        elif value and isinstance(value.value, int) and abs(value.value) < 2**29:
            rows[row] += _record(2, pack("<IIi", column, formats.index(value.format), value.value << 2 | 2))
        elif value:
            rows[row] += _record(5, pack("<IId", column, formats.index(value.format), value.value))
    merges = [_record(176, pack("<4I", top, bottom, left, right)) for top, left, bottom, right in drawn.bounds()]

    def group(start, records, counts=1):
        return _record(start, pack("<I", len(records)) * counts) + b"".join(records) + _record(start + 1)

    extent = _record(148, pack("<4I", 0, len(rows) - 1, 0, max(map(len, drawn.rows)) - 1))
    codes = [_record(44, pack("<H", 164 + n) + _wide(code)) for n, code in enumerate(formats)]
    styles = [_record(47, pack("<HH12x", 0, 164 + n)) for n in range(len(formats))]
    sheet = _record(156, pack("<II", 0, 1) + _wide("worksheet") + _wide("Sheet1"))
    parts = {
        "worksheet": group(129, [extent, group(145, rows, 0), group(177, merges)], 0),
        "styles": group(278, [group(615, codes), group(626, [_record(47, bytes(16))]), group(617, styles)], 0),
        "sharedStrings": group(159, [_record(19, b"\0" + _wide(text)) for text in strings], 2),
    }
    paths = {"worksheet": "worksheets/sheet1.bin", "styles": "styles.bin", "sharedStrings": "sharedStrings.bin"}
    links = "".join(
        f'<Relationship Id="{kind}" Type="{_OFFICE_LINKS}/{kind}" Target="{paths[kind]}"/>' for kind in parts
    )
    return zipped(
        {
            "_rels/.rels": f'<Relationships><Relationship Id="book" Type="{_OFFICE_LINKS}/officeDocument" '
            'Target="xl/workbook.bin"/></Relationships>',
            "xl/workbook.bin": group(131, [group(143, [sheet], 0), _record(157, bytes(26))], 0),
            "xl/_rels/workbook.bin.rels": f"<Relationships>{links}</Relationships>",
            **{f"xl/{paths[kind]}": records for kind, records in parts.items()},
        }
    )


WORKBOOKS = {"a.xlsx": xlsx, "a.xls": xls, "a.ods": ods, "a.xlsb": xlsb, "a.xml": xml_2003}
SHEETS = {**WORKBOOKS, "a.html": html}
