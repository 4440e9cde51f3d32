"""Small inputs that could exhaust memory. Each is loaded, or refused by naming a limit, while the service answers.

Without `LONG_TESTS=1` only a few run, at a sixth of the size and against a lower cap.
"""

import gzip
import io
import os
import threading
import time
import zipfile
import zlib
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

from tests.faults.rig import long
from tests.harness import Service, eventually, schema, unique

IS_LONG = bool(os.environ.get("LONG_TESTS"))
pytestmark = pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="memory is read from /proc")

MAX_BYTES = (1024 if IS_LONG else 768) << 20
MAX_SECONDS = 240
MAX_HEALTH_SECONDS = 8  # a stall, and no measure of speed
RECORD = schema(["id"], id="integer", note="string", marks={"type": "array", "items": {"type": "string"}})
WIDE = schema(**{f"field_{number}": "string" for number in range(250)}, id="integer")
REFUSED = "past the limit of"


def scaled(count):
    return count if IS_LONG else count // 6


def resident_bytes(pid):
    """Of a process and its children."""
    with suppress(OSError):  # it has just ended
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
        status = Path(f"/proc/{pid}/statm").read_text().split()
        command = Path(f"/proc/{pid}/cmdline").read_bytes()
        # A child that has not yet started its own program shares its parent's memory.
        others = [child for child in children if Path(f"/proc/{child}/cmdline").read_bytes() != command]
        return int(status[1]) * os.sysconf("SC_PAGE_SIZE") + sum(map(resident_bytes, others))
    return 0


@contextmanager
def capped(service):
    """Kills the service if it passes the cap on memory, and fails if it did so or stopped answering."""
    done = threading.Event()
    sizes, waits = [0], [0]

    def watch_memory():
        while not done.wait(0.02):
            sizes.append(resident_bytes(service.process.pid))
            if sizes[-1] > MAX_BYTES:
                service.process.kill()

    def watch_health():
        with service.client(None) as client, suppress(Exception):
            while not done.wait(0.1):
                waits.append(MAX_SECONDS)  # unless it answers
                started = time.monotonic()
                client.get("/health").raise_for_status()
                waits[-1] = time.monotonic() - started

    watchers = [threading.Thread(target=watch) for watch in (watch_memory, watch_health)]
    for watcher in watchers:
        watcher.start()
    try:
        yield
    finally:
        done.set()
        for watcher in watchers:
            watcher.join()
        print(f"peak {max(sizes) >> 20} MiB, slowest /health {max(waits):.1f} s")
        assert max(sizes) <= MAX_BYTES
    assert max(waits) < MAX_HEALTH_SECONDS


@pytest.fixture(scope="module")
def own_service(service, tmp_path_factory):
    """Gives a service that only these tests use, and starts it again if one of them had it killed."""
    database = unique("db")
    service.sql(f"CREATE DATABASE {database}")
    url = service.database_url.replace("/postgres?", f"/{database}?")
    own = Service(tmp_path_factory.mktemp("memory"), database_url=url).start()

    def running():
        if own.process.poll() is not None:
            own.stop()
            own.start()
        own.http.timeout = MAX_SECONDS
        return own

    yield running
    own.stop(kill=True)
    service.sql(f"DROP DATABASE {database} WITH (FORCE)")


def joined(template, count, separator=b","):
    return separator.join(template % number for number in range(count))


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def gzipped(start, piece, count, end):
    """A gzip file may be several joined, so one piece is compressed once."""
    return gzip.compress(start) + gzip.compress(piece) * count + gzip.compress(end)


def repeating(write, value, count, **options):
    notes = pa.chunked_array([pa.array([value] * 10)] * (count // 10))
    content = io.BytesIO()
    write(pa.table({"id": np.arange(len(notes)), "note": notes}), content, **options)
    return content.getvalue()


def ods_of_repeated_row(count):
    names = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("table", "text"))
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>".format
    header = f"<table:table-row>{cell('id')}{cell('note')}</table:table-row>"
    rows = f'<table:table-row table:number-rows-repeated="{count}">{cell(1)}{cell("x" * 30_000)}</table:table-row>'
    table = f'<document {names}><table:table table:name="a">{header}{rows}</table:table></document>'
    return zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": table})


def pdf_of_spaces(mebibytes):
    packer = zlib.compressobj(1)
    stream = b"".join(packer.compress(b" " * 2**20) for _ in range(mebibytes)) + packer.flush()
    return (
        b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R>>endobj\n"
        b"4 0 obj<</Filter/FlateDecode/Length %d>>stream\n%b\nendstream endobj\ntrailer\n<</Root 1 0 R>>\n%%%%EOF"
    ) % (len(stream), stream)


def case(name, make, expected, record=RECORD, *, is_quick=False):
    """`expected` is the numbers of accepted and rejected rows, or words of the refusal."""
    return pytest.param(name, record, make, expected, id=name, marks=() if is_quick else long)


MILLION = scaled(1_000_000)
LONG_ROWS = scaled(30_000)
BAD_LIST = b'{"id": 1, "marks": [' + b"1," * 400_000 + b"1]}"
XML_RECORD = b"<s><id>1</id><ignored>" + b"x" * 100_000 + b"</ignored></s>"
HTML_START = b"<table><tr><th>id<th>note"
HTML_ROWS = joined(b"<tr><td>%d</td><td><b>School</b></td></tr>", 1000, b"\n")
FILES = [
    case("rejected.csv", lambda: b"id\n1\n" + joined(b"x%d", MILLION, b"\n"), (1, MILLION), is_quick=True),
    case("narrow.csv", lambda: b"id\n" + b"1\n" * 5_000_000, (5_000_000, 0)),
    case("narrow_for_its_spec.csv", lambda: b"id\n1\n" + b"x\n" * 1_000_000, (1, 1_000_000), WIDE),
    case("blank_lines.csv.gz", lambda: gzipped(b"id,note\n1,a\n", b"\n" * 1_000_000, 30, b""), (1, 0)),
    case("wide_row.csv", lambda: b"id\n1\n2" + b",x" * 7_000_000 + b"\n", (1, 1)),
    case("wide_header.csv", lambda: b"id" + b",x" * 7_000_000 + b"\n1\n", REFUSED),
    case("lists.csv", lambda: b'id,marks\n1,[]\n2,"[' + b"[]," * 5_000_000 + b'[]]"\n', (1, 1)),
    case("long_note.parquet", lambda: repeating(pa.parquet.write_table, "x" * 50_000, 2000), (2000, 0), is_quick=True),
    case("repeated.ods", lambda: ods_of_repeated_row(1_000_000), REFUSED, is_quick=True),
    case("spaces.pdf", lambda: pdf_of_spaces(600), REFUSED),
    case("repeated.parquet", lambda: repeating(pa.parquet.write_table, "x" * 50_000, LONG_ROWS), (LONG_ROWS, 0)),
    case(
        "repeated.orc",
        lambda: repeating(pa.orc.write_table, "x" * 50_000, LONG_ROWS, compression="zstd"),
        (LONG_ROWS, 0),
    ),
    case("huge.parquet", lambda: repeating(pa.parquet.write_table, "x" * 2_000_000, 500), REFUSED),
    case("lists.parquet", lambda: repeating(pa.parquet.write_table, [True] * 5_000_000, 20), REFUSED),
    case("lists.json.gz", lambda: gzipped(b'{"id":1,"x":[', b"[]," * 10**6, 40, b"[]]}"), REFUSED, is_quick=True),
    case("lists_in_list.json.gz", lambda: gzipped(b'[{"id":1,"x":[', b"[]," * 10**6, 40, b"[]]}]"), REFUSED),
    case("lists.jsonl.gz", lambda: gzipped(b'{"id":1}\n{"id":1,"x":[', b"[]," * 10**6, 40, b"[]]}"), (1, 1)),
    case("keys.json", lambda: b'{"id":1,' + joined(b'"k%d":{}', 5_000_000) + b"}", REFUSED),
    case("errors.json", lambda: b'[{"id":1},' + b",".join([BAD_LIST] * 20) + b"]", (1, 20)),
    case("empty_records.json", lambda: b'[{"id":1}' + b",{}" * 200_000 + b"]", (200_001, 0), WIDE),
    case(
        "large.json.gz",
        lambda: gzipped(b'{"rows":[', b'{"id":1,"note":"School","marks":["a","b"]},' * 1000, 4000, b'{"id":1}]}'),
        (4_000_001, 0),
    ),
    case("ignored.xml.gz", lambda: gzipped(b"<r>", XML_RECORD, LONG_ROWS, b"</r>"), (LONG_ROWS, 0), is_quick=True),
    case("children.xml.gz", lambda: gzipped(b"<r><s><id>1</id>", b"<a/>" * 10**6, 8, b"</s></r>"), REFUSED),
    case(
        "other_list.xml.gz",
        lambda: gzipped(b"<r><s id='1'/><s id='2'/><t>", b"<a>" + b"x" * 100_000 + b"</a>", 20_000, b"</t></r>"),
        (2, 0),
    ),
    case("large.html.gz", lambda: gzipped(HTML_START, HTML_ROWS, 1500, b""), (1_500_000, 0)),
    case("layout.html.gz", lambda: gzipped(b"<table><tr><td>" + HTML_START, HTML_ROWS, 1000, b""), (1_000_000, 0)),
    case("tags.html.gz", lambda: gzipped(HTML_START + b"<tr><td>1</table>", b"<br>" * 10**6, 10, b""), (1, 0)),
    case(
        "members.zip",
        lambda: zipped({f"{number}.json": b'[{"id":1,"x":[' + b"[]," * 300_000 + b"[]]}]" for number in range(100)}),
        "Several tables",
    ),
]


@pytest.mark.parametrize(("name", "record", "make", "expected"), FILES)
def test_a_file_is_validated_or_refused_within_the_cap(own_service, name, record, make, expected):
    service = own_service()
    spec = service.register(record, append_only=True)
    content = make()
    with capped(service):
        pid = service.upload(spec, content, file_name=name)["pid"]
        eventually(lambda: time.sleep(0.2) or service.entry(pid)["file_status"] != "Upload_in_progress", MAX_SECONDS)
        entry = service.entry(pid)
        if entry["file_status"] != "Error":
            service.run(spec)
    if isinstance(expected, str):
        assert expected in entry["error"]
    else:
        assert (entry["processed_data_count"], entry["error_data_count"]) == expected, entry["error"]


CLOSED = {**RECORD, "additionalProperties": False}
NULLABLE = schema(id="integer", marks={"anyOf": [{"type": "null"}, RECORD["properties"]["marks"]]})
BODIES = [
    case("integers as strings", lambda: joined(b'{"id":"%d"}', MILLION), (1, MILLION), is_quick=True),
    case("largest body", lambda: joined(b'{"id":%d,"note":"School"}', 4_000_000), (4_000_001, 0)),
    case("no objects", lambda: b"1," * 2_999_999 + b"1", (1, 3_000_000)),
    case("empty records", lambda: b"{}," * 199_999 + b"{}", (200_001, 0), WIDE),
    case("unwanted keys", lambda: joined(b'{"id":1,"k%d":1}', 500_000), (1, 500_000), CLOSED),
    case("unwanted keys in one record", lambda: b'{"id":1,' + joined(b'"k%d":1', 500_000) + b"}", (1, 1), CLOSED),
    case("nested errors", lambda: BAD_LIST, (1, 1), is_quick=True),
    case("nested errors in alternatives", lambda: BAD_LIST, (1, 1), NULLABLE, is_quick=True),
    case("lists", lambda: b'{"id":1,"x":[' + b"[]," * scaled(40_000_000) + b"[]]}", REFUSED, is_quick=True),
]


@pytest.mark.parametrize(("name", "record", "make", "expected"), BODIES)
def test_a_request_is_validated_or_refused_within_the_cap(own_service, name, record, make, expected):
    service = own_service()
    spec = service.register(record)
    body = b'{"event_name": "%b", "event": [{"id": 1}, %b]}' % (spec.encode(), make())
    with capped(service):
        reply = service.http.post("/ingestion/event", content=body).json()
    if isinstance(expected, str):
        assert expected in reply["message"]
    else:
        assert (reply["valid_record_count"], reply["invalid_record_count"]) == expected
        assert len(reply["errors"]) == min(expected[1], 100)
        assert all(error["instancePath"].startswith(f"/event/{n}") for n, error in enumerate(reply["errors"], 1))
