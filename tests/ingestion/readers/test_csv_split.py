"""Splitting text into rows and cells, wherever the blocks happen to end."""

import csv
import io
import random
from contextlib import ExitStack

import pytest

from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.readers import csv as csv_reader
from cubemill.ingestion.readers.base import ReadContext
from cubemill.ingestion.readers.csv_shifted_rows import EMPTY_SURPLUS
from cubemill.ingestion.readers.csv_split import Dialect
from cubemill.ingestion.readers.headers import HeaderMatcher
from tests.harness import schema
from tests.ingestion.validated import SETTINGS, refusal, validated

ITEMS = schema(["id"], id="integer", a="string", b="string")


def split(text, delimiter):
    """By row number: the three cells of each filled row, and its surplus."""
    options = ReadOptions(delimiter=delimiter, quote='"', header_row=1)
    context = ReadContext(options, SETTINGS, HeaderMatcher((), options), ExitStack())
    rows = {}
    for cells in csv_reader.read(io.BytesIO(text.encode()), context)[0].batches():
        surplus = [None] * len(cells.rows) if cells.surplus is None else cells.surplus
        for number, *row, more in zip(cells.rows, *cells.columns, surplus, strict=True):
            has_surplus = bool(more and more.strip()) and more != EMPTY_SURPLUS
            rows[number] = [cell or "" for cell in row], has_surplus
    return {number: row for number, row in rows.items() if any(row[0]) or row[1]}


@pytest.mark.parametrize("seed", range(40))
def test_cells_are_those_of_pythons_csv(seed, monkeypatch):
    chance = random.Random(seed)
    delimiter = chance.choice(",;\t|")
    ends = chance.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\r"]])
    widths = chance.choice([[3], [0, 1, 2, 3, 3, 3, 4, 5], [3, 3, 6, 8]])
    kinds = chance.choice([["plain"], ["plain", "quoted"], ["plain", "quoted", "inch"]])

    def cell():
        kind = chance.choice(kinds)
        marks = {"plain": [], "inch": ['"'], "quoted": ['""', delimiter, "\n", "\r\n", "\r"]}[kind]
        text = "".join(chance.choices(["x", "é", " ", "\\", "#", "\u2028", *marks], k=chance.randrange(4)))
        return {"plain": text, "inch": f"9{text}", "quoted": f'"{text}"'}[kind]

    lines = [delimiter.join("abc"), *(delimiter.join(cell() for _ in range(chance.choice(widths))) for _ in range(25))]
    text = "".join(line + chance.choice(ends) for line in lines) + chance.choice(["", "last"])
    theirs = list(enumerate(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), start=1))[1:]
    padded = {number: ([*row, "", "", ""][:3], any(map(str.strip, row[3:]))) for number, row in theirs}
    expected = {number: row for number, row in padded.items() if any(row[0]) or row[1]}

    for block_bytes in (1 << 20, chance.randrange(5, 40)):
        monkeypatch.setattr(csv_reader, "BLOCK_BYTES", block_bytes)
        assert split(text, delimiter) == expected


@pytest.mark.parametrize("block_bytes", range(1, 12))
def test_a_block_may_end_anywhere(block_bytes, monkeypatch):
    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", block_bytes)
    result = validated(ITEMS, '\ufeffid,a,b\r\n1,"शा\r\n""ला""",x\r\n\r\nbad,,\r\n2,y,z')
    assert result.rows == [("1", 'शा\r\n"ला"', "x"), ("2", "y", "z")]
    assert result.rejected == [4]


def test_ragged_rows_never_shift_cells():
    result = validated(ITEMS, "id,a,b\n1\n2,x,y,, \n3,x,y,,z\n,,\n \n4,,y\n")
    assert result.rows == [("1", None, None), ("2", "x", "y"), ("4", None, "y")]
    assert [(fault["row"], fault["keyword"]) for fault in result.errors] == [(4, "surplus")]


def test_a_cell_under_a_padded_header_is_surplus():
    result = validated(ITEMS, "id,a,b" + "," * 2000 + "\n1,x,y,,\n2,x,y,,late\n")
    assert (result.rows, result.rejected) == ([("1", "x", "y")], [3])


def test_quotes_that_open_no_cell_are_characters():
    result = validated(ITEMS, 'id,a,b\n1,9" ruler,12" ruler\n2,"Best" school, "x, y" \n')
    assert result.rows == [("1", '9" ruler', '12" ruler'), ("2", '"Best" school', "x, y")]


@pytest.mark.parametrize("below", ["", "3,x\n", '3,"quoted",y\n', "3,x\n" * 50])
@pytest.mark.parametrize("block_bytes", [32, 1 << 20])
def test_a_quote_left_open_fails_the_file(below, block_bytes, monkeypatch):
    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", block_bytes)
    assert "Row 3 opens a quote" in refusal(ITEMS, f'id,a,b\n1,"two\nlines"\n2,"chalk\n{below}')


@pytest.mark.parametrize("rows", ['2,",y\n3,",y', '2,"chalk,y\r\n3,pen,\r\n4,ruler 12",y', '2,x,"\n3,x,"'])
def test_two_stray_quotes_do_not_merge_rows(rows):
    text = f"id,a,b\n1,x,y\n{rows}\n"
    assert "Row 3 opens a quote" in refusal(ITEMS, text)
    assert len(validated(ITEMS, text, quote="none").rows) == text.count("\n") - 1
    assert len(validated(ITEMS, text, quote='"').rows) == 2


@pytest.mark.parametrize("cell", ["Main Road\nWard 4, Pune, MH", "a,b\nc,d", "a\nb", "[1,\n2,\n3]"])
def test_a_cell_of_several_lines_is_one_cell(cell):
    assert validated(ITEMS, f'id,a,b\n1,x,"{cell}"\n').values == [cell]


@pytest.mark.parametrize("text", ["a;\nx, y;\n", "sep=;\na\nx, y\n"])
def test_one_column_takes_the_delimiter_that_the_file_shows(text):
    assert validated(schema(a="string"), text).values == ["x, y"]


def test_delimiter_and_quote_can_be_given():
    assert validated(ITEMS, "id~a\n1~'x~''y'\n", delimiter="~", quote="'").values == ["x~'y"]
    assert validated(ITEMS, 'id\ta\n1\t"x\n2\ty"\n', read={"delimiter": "tab", "quote": "none"}).values == ['"x', 'y"']


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_overrides_the_option(encoding):
    assert validated(ITEMS, "id,a\n1,José\n".encode(encoding), encoding="cp1252").values == ["José"]


def test_a_byte_that_does_not_decode_is_reported_with_its_line():
    content = "id,a\n1,x\n2,José\n".encode("cp1252")
    assert "line 3 has the byte 0xE9" in refusal(ITEMS, content)
    assert validated(ITEMS, content, read={"encoding": "cp1252"}).values == ["x", "José"]
    assert "encoding" in refusal(ITEMS, "id,a\n1,x\n".encode("utf-16-le"))


def test_only_irregular_rows_are_split_in_python(monkeypatch):
    in_python, row_at = [], Dialect._row_at
    monkeypatch.setattr(Dialect, "_row_at", lambda *arguments: in_python.append(1) or row_at(*arguments))
    regular = '1,"x, y",z\n' * 5000
    result = validated(ITEMS, f'id,a,b\n{regular}2,9" ruler\n3,x,y,z\n{regular}')
    assert (len(result.rows), result.rejected) == (10_001, [5003])
    assert len(in_python) < 20  # the top rows in each dialect, and the two irregular ones


@pytest.mark.parametrize("run", [" ", '""', ",", "\n", "\r", '" '])
def test_long_runs_take_linear_time(run):
    assert validated(ITEMS, f"id,a,b\n1,x,y\n2,x,z{run * 300_000}\n3,x,y\n").rows[-1] == ("3", "x", "y")


@pytest.mark.parametrize("run", [" ", '"', ",", "\n", "x,", ' "', "x"])
def test_a_file_of_one_repeated_thing_is_refused(run):
    assert refusal(ITEMS, run * 300_001)


def test_a_wide_table_with_many_empty_lines_is_read():
    names = [f"c{number}" for number in range(1000)]
    text = ",".join(names) + "\n" * 1_000_000 + ",".join(map(str, range(1000))) + "\nx\n"
    result = validated(schema(["c0"], **dict.fromkeys(names, "integer")), text)
    assert (result.rows, result.rejected) == ([tuple(map(str, range(1000)))], [1_000_002])


def test_limits_are_named():
    assert "CUBEMILL_MAX_COLUMNS" in refusal(ITEMS, "id" + ",x" * 1000 + "\n1\n")
    assert "CUBEMILL_MAX_CELL_BYTES" in refusal(ITEMS, "id,a\n1," + "x" * (21 << 20))
    result = validated(ITEMS, f"id,a\n1,{'x' * (1 << 20)}y\n2,x\n")
    assert result.values == ["x"]
    assert "CUBEMILL_MAX_CELL_BYTES" in result.errors[0]["message"]
