"""Damaged files of every format end in rows or in a clear error, and never in an internal one."""

import gzip
import io
import json
import random
import re
import zipfile

import polars as pl
import pytest

from cubemill.core.errors import Code
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.validate.file import validate_file
from tests.faults.rig import long
from tests.fuzzing import bounded, seeds
from tests.harness import schema
from tests.ingestion.validated import SETTINGS, Validated, spec_of

SPEC = spec_of(schema(["id"], id="integer", name="string", amount="number", day="date", marks={}))
FRAME = pl.DataFrame({"id": [1, 2, 3], "name": ["Asha", 'a "b", c', None], "amount": [1.5, None, 1e9]})
RECORDS = [{"id": 1, "name": "é", "day": "2024-03-01", "marks": [1, {"a": None}]}, {"id": 2, "amount": 1.5}]
BY_HAND = {
    "json": json.dumps({"data": {"rows": RECORDS}, "links": [{"to": "x"}]}),
    "jsonl": "\n".join(map(json.dumps, RECORDS)),
    "xml": '<?xml version="1.0"?><r xmlns:m="m"><s id="1"><name m:null="true"/><marks><a>1</a><a>2</a></marks></s>'
    '<s id="2"><name>A<b>c</b></name><day>2024-03-01</day></s></r>',
    "html": "<table><tfoot><tr><td>9<td>z</tfoot><thead><tr><th>id<th colspan=2>name</thead><tr hidden><td>1"
    "<td rowspan=2>A<sup>2</sup><span hidden>x</span><tr><td>2<td><table><tr><td>in</table></table>",
}
NUMBERS = [b"0", b"-1", b"", b"1e999", b"4294967296", b"9" * 30, b"1048577", b"NaN", b"1.5", b"x"]
PIECES = [
    *(bytes([byte]) for byte in b'\0\xff"\\,;\r\n[]{}<>&'),
    *(b"\\ud800", b"\\u0000", b"&#0;", b"<![CDATA[", b"<!--", b"<!DOCTYPE x>", b"\xef\xbb\xbf", b"null"),
    *(b"<tr>", b"</tr>", b"<table>", b"</table>", b"<td rowspan=0>", b"<td colspan=0>", b"<tfoot>", b"<script>"),
]


def damaged(content, dice):
    """The content after one edit."""
    start = dice.randrange(len(content) + 1)
    match dice.randrange(6):
        case 0:
            return content[:start] + dice.choice(PIECES) + content[start:]
        case 1:
            return content[:start] + dice.randbytes(1) + content[start + 1 :]
        case 2:
            return content[:start] + content[start + dice.choice([1, 5, 40, len(content)]) :]
        case 3:
            return replaced(rb"[0-9]+", content, dice, lambda _: dice.choice(NUMBERS))
        case 4:
            return replaced(rb'(?<==")[^"]*', content, dice, lambda _: dice.choice(NUMBERS))
    return replaced(rb'<[^<>]*/>|<([\w:]+)[ >].*?</\1>| [\w:]+="[^"]*"', content, dice, lambda text: text * (start % 3))


def replaced(pattern, content, dice, replacement):
    matches = list(re.finditer(pattern, content))
    if not matches:
        return content
    found = dice.choice(matches)
    return content[: found.start()] + replacement(found[0]) + content[found.end() :]


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return content.getvalue()


def damaged_inside(content, dice):
    """A workbook with one part damaged, and right checksums."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = dice.choice([name for name in members if re.search("content|sheet|workbook|styles|Strings", name)])
    return zipped(members | {name: damaged(members[name], dice)})


@pytest.fixture
def sample(written):
    def sample_of(extension):
        if extension in BY_HAND:
            return BY_HAND[extension].encode()
        if extension == "zip":
            return zipped({"a.csv": sample_of("csv"), "b.json.gz": gzip.compress(b"[]", mtime=0), "c.txt": "x"})
        if extension == "csv.gz":
            return gzip.compress(sample_of("csv"), mtime=0)
        return written(FRAME, extension)

    return sample_of


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize(
    ("extension", "count"),
    [
        *((extension, 30) for extension in ("csv", "json", "jsonl", "xml", "html", "ods", "xlsx", "zip", "csv.gz")),
        ("pdf", 2),  # these start a process for each file
        *(pytest.param(extension, 15, marks=long) for extension in ("pdf", "parquet", "orc")),
    ],
)
def test_a_damaged_file_ends_in_rows_or_a_clear_error(sample, extension, count, seed):
    dice = random.Random(f"{extension} {seed}")
    original = sample(extension)
    for _ in range(count):
        damage = damaged_inside if extension in ("ods", "xlsx") and dice.random() < 0.9 else damaged
        content = damage(original, dice)
        if damage is damaged and dice.random() < 0.5:
            content = damaged(content, dice)
        output = Validated()
        with bounded(extension, content[:2000]):
            result = validate_file(f"a.{extension}", io.BytesIO(content), SPEC, ReadOptions(), SETTINGS, [output])
            assert result.counts.accepted == len(output.rows)
            assert result.counts.total or result.failure
            assert result.failure is None or result.failure.code is not Code.INTERNAL
