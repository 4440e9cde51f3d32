import gzip
import io
import zipfile

import polars as pl
import pytest

from cubemill.core.errors import Invalid
from tests.harness import schema

RECORD = schema(["id"], id="integer")


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def test_hidden_and_unknown_files_are_skipped(load):
    members = {"../a.csv": "id\n1", "__MACOSX/a.csv": b"\xff", "._a.csv": b"\xff", "~$a.xlsx": "", "logo.png": ""}
    assert load(RECORD, "data.zip", zipped(members)) == ([(1,)], [])


def test_of_several_members_one_or_all_must_be_named(load):
    content = zipped({"march/a.csv": "id\n1", "b.zip": zipped({"c.jsonl": '{"id": 2}'})})
    assert "march/a.csv, b.zip/c.jsonl" in load(RECORD, "data.zip", content).replace("'", "")
    assert load(RECORD, "data.zip", content, member="*") == ([(1,), (2,)], [])
    assert load(RECORD, "data.zip", content, member="A.csv") == ([(1,)], [])
    assert load(RECORD, "data.zip", content, member="b.zip/c.jsonl") == ([(2,)], [])
    assert "no member 'x.csv'" in load(RECORD, "data.zip", content, member="x.csv")


def test_an_unreadable_member_fails_the_file_unless_another_is_named(load):
    content = zipped({"a.csv": "id\n1", "b.parquet": "id\n2"})
    assert load(RECORD, "data.zip", content, member="*").startswith("In b.parquet")
    assert load(RECORD, "data.zip", content, member="a.csv") == ([(1,)], [])


LONG = b"id\n" + b"1\n" * 300_000


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("a.csv.gz", gzip.compress(LONG * 2)),
        ("a.zip", zipped({"a.csv": LONG, "b.csv": LONG})),
        ("a.zip", zipped({"a.zip": zipped({"a.csv": LONG}), "b.csv.gz": gzip.compress(LONG)})),
    ],
    ids=["gzip", "zip", "nested"],
)
def test_all_that_is_unpacked_counts_against_the_limit(batches, file_name, content):
    with pytest.raises(Invalid, match="CUBEMILL_MAX_UPLOAD_BYTES"):
        batches(file_name, content, max_upload_bytes=1_000_000)


@pytest.mark.parametrize("extension", ["xlsx", "ods"])
def test_a_workbook_counts_at_its_unpacked_size(batches, written, extension):
    content = written(pl.select(id=pl.repeat(1, 1000)), extension)
    with pytest.raises(Invalid, match="CUBEMILL_MAX_UPLOAD_BYTES"):
        batches(f"a.{extension}", content, max_upload_bytes=2 * len(content))


def test_archives_nest_only_so_deep(batches):
    content = zipped({"a.csv": "id\n1"})
    for _ in range(3):
        content = zipped({"a.zip": content})
    with pytest.raises(Invalid, match="deep"):
        batches("a.zip", content)


def test_a_changed_byte_is_noticed(batches):
    with pytest.raises(Invalid, match="damaged"):
        batches("a.zip", zipped({"a.csv": "id\n1234"}, zipfile.ZIP_STORED).replace(b"1234", b"1235"))


def test_an_encrypted_archive_is_refused(batches):
    content = bytearray(zipped({"a.csv": "id\n1"}))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(Invalid, match="encrypted"):
        batches("a.zip", content)
