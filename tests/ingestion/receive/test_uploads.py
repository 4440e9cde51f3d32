"""Accepting uploads, and never counting one twice by accident."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import schema

MARKS = schema(["id"], id="integer", marks="number")


def marks(*spans, decimals=""):
    return "id,marks\n" + "".join(f"{n},{n % 100}{decimals}\n" for span in spans for n in span)


def checked(service, name, content, **fields):
    return service.wait_for(service.upload(name, content, **fields)["pid"], "Uploaded", "Error")


def part(name, value, file_name=None):
    attachment = f'; filename="{file_name}"' if file_name else ""
    return f'--edge\r\nContent-Disposition: form-data; name="{name}"{attachment}\r\n\r\n{value}\r\n'


def post(service, *parts, end="--edge--\r\n", status=200):
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    return service.call("POST", "/ingestion/new_programs", "".join(parts) + end, headers=headers, status=status)


@pytest.mark.parametrize("place", range(3))
def test_file_may_be_any_part_of_the_form(service, place):
    name = service.register(MARKS)
    parts = [part("ingestion_type", "Event"), part("ingestion_name", name.upper())]
    parts.insert(place, part("file", marks(range(150_000)), "../अंक; 1.csv"))
    reply = post(service, *parts)
    assert reply["message"] == "File is being processed"
    assert service.run(name)["rows"] == 150_000
    assert service.entry(reply["pid"])["file_name"] == "अंक; 1.csv"


def test_broken_form_is_refused_and_leaves_nothing(service):
    name = service.register(MARKS)
    kind, target, file = part("ingestion_type", "event"), part("ingestion_name", name), part("file", "id\n1", "a.csv")
    for parts, message in [
        ([kind, target], "File is required"),
        ([kind, part("ingestion_name", "absent"), file], "No event found"),
        ([part("ingestion_type", "dimension"), target, file], "No dimension found"),
        ([kind, file], "must have required property 'ingestion_name'"),
        ([part("ingestion_type", "other"), target, file], "must be equal to one of the allowed values"),
        ([kind, target, file, file], "two files"),
        ([kind, target, file, part("force", "perhaps")], "force"),
        ([kind, target, file, part("replaces", "999999999")], "There is no file"),
        (["--edge\r\nno header\r\n\r\n"], "cannot be read"),
    ]:
        assert message in str(post(service, *parts, status=400)["message"])
    assert "ends too soon" in post(service, kind, target, file, end="", status=400)["message"]
    assert service.call("POST", "/ingestion/csv", {}, status=400) == {"message": "File is required"}
    assert service.call("GET", "/ingestion/files", ingestion_name=name)["files"] == []


@pytest.mark.parametrize("content", [b"", bytes(range(256)), b"id,marks\n", b"marks\n1\n", b"id\nx\n"])
def test_file_with_no_valid_row_ends_in_error_and_blocks_nothing(service, content):
    name = service.register(MARKS)
    bad = service.upload(name, content)["pid"]
    assert service.load(name, marks([1]))["file_status"] == "Archived"
    entry = service.entry(bad)
    assert entry["file_status"] == "Error"
    assert entry["error"] and "log" not in entry["error"]
    assert not service.upload(name, content)["duplicate"]


def test_same_bytes_get_the_earlier_pid_even_when_sent_at_once(service):
    name = service.register(MARKS)
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda n: service.upload(name, marks([1]), file_name=f"{n}.csv"), range(6)))
    assert len({reply["pid"] for reply in replies}) == 1
    assert sum(reply["duplicate"] for reply in replies) == 5
    assert service.run(name)["rows"] == 1


def test_force_or_deletion_let_the_same_bytes_in_and_other_options_ask(service):
    name = service.register(MARKS)
    service.call("DELETE", f"/ingestion/files/{service.upload(name, marks([1]))['pid']}")
    for fields in ({}, {"force": True}, {"delimiter": ","}):
        assert not service.upload(name, marks([1]), **fields)["duplicate"]
    assert service.run(name)["rows"] == 2


@pytest.mark.parametrize(("kind", "document"), [("dimension", {}), ("event", {"key": "id"})])
def test_dimensions_and_keyed_specs_always_load(service, kind, document):
    name = service.register(MARKS, kind, **document)
    first, second = (service.load(name, marks(range(200)), kind) for _ in range(2))
    assert (second["pid"] > first["pid"], second["file_status"]) == (True, "Archived")
    assert len(service.rows(name, "id")) == 200


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        pytest.param(marks(range(5000)), marks(range(10, 5010)), id="corrected"),
        pytest.param(marks(range(1000)), marks(range(20_000)), id="cumulative"),
        pytest.param(marks(range(20_000)), marks(range(7000, 7500)), id="excerpt"),
        pytest.param(marks(range(100)), marks(range(99, -1, -1), decimals=".0"), id="sorted and saved again"),
        pytest.param(marks(range(100)), marks(range(49, 149)), id="just over half"),
        pytest.param(marks(range(99)), marks(range(150)), id="under 100 rows"),
        pytest.param(marks(range(20_000)), marks(range(14_000, 34_000)), id="a third"),
        pytest.param(marks(range(100)), marks(range(300_000)), id="small file within a large one"),
        pytest.param(marks(range(300_000)), marks(range(7000, 7100)), id="small excerpt of a large file"),
    ],
)
def test_overlapping_upload_ends_in_error_unless_forced(service, earlier, later):
    name = service.register(MARKS)
    pid = service.upload(name, earlier, file_name="march.csv")["pid"]
    entry = checked(service, name, later)
    assert "march.csv" in entry["error"]
    assert all(
        options in [c["options"] for c in entry["choices"]] for options in ({"replaces": str(pid)}, {"force": "true"})
    )
    assert checked(service, name, later, force=True)["file_status"] == "Uploaded"


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        pytest.param(marks(range(100)), marks(range(95, 195)), id="five rows"),
        pytest.param(marks(range(100, 300)), marks(range(100, 300)).replace("id,marks", "marks,id"), id="swapped"),
    ],
)
def test_upload_that_shares_little_loads(service, earlier, later):
    name = service.register(MARKS)
    service.upload(name, earlier)
    assert checked(service, name, later)["file_status"] == "Uploaded"


def test_replacement_may_overlap_the_file_that_it_replaces(service):
    name = service.register(MARKS)
    pid = service.load(name, marks(range(200)))["pid"]
    service.load(name, marks(range(201)), replaces=pid)
    assert len(service.rows(name, "id")) == 201
