"""A service that can be sabotaged, and what must hold of its folders afterwards."""

import os
import re
import socket
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from tests.harness import PATIENCE_SECONDS, TOKEN, Service

long = pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="takes minutes; set LONG_TESTS=1")


class Controls:
    """The steps of the processes that `launcher.py` runs with the folder `controls`, and the orders to them."""

    def steps(self):
        return (self.controls / "steps").read_text().splitlines()

    def strikes(self):
        return (self.controls / "steps").read_bytes().count(b"struck ")

    @contextmanager
    def sabotaged(self, fault, pattern):
        (self.controls / "next").write_text(f"{fault} {pattern}")
        order = (self.controls / "next").rename(self.controls / "order")
        try:
            yield
        finally:
            order.unlink(missing_ok=True)


class Rig(Service, Controls):
    """Runs under `launcher.py`, in `folder / data`."""

    def __init__(self, folder, data="data", bucket=None, **settings):
        super().__init__(folder / data, **settings, **(bucket.settings() if bucket else {}))
        self.controls, self.bucket = folder, bucket
        self.command = (sys.executable, "-m", "tests.faults.launcher", folder)

    def restart(self, *, kill=False):
        self.stop(kill=kill)
        self.start()

    def await_death(self):
        assert self.process.wait(PATIENCE_SECONDS) == -9
        self.stop()


def assert_in_order(steps, *patterns):
    rest = iter(steps)
    for pattern in patterns:
        assert any(re.match(pattern, step) for step in rest), f"no '{pattern}' in its place:\n" + "\n".join(steps)


def begin_request(service, path, length, start=b"", content_type="application/json"):
    """A socket on which a POST has begun."""
    address = urlsplit(service.url)
    client = socket.create_connection((address.hostname, address.port), PATIENCE_SECONDS)
    head = f"POST {path} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {TOKEN}\r\n"
    client.sendall(f"{head}Content-Type: {content_type}\r\nContent-Length: {length}\r\n\r\n".encode() + start)
    return client


def begin_upload(service, name, content, rest=10**8):
    """`rest` is how many more bytes the request promises."""
    start = f'--b\r\nContent-Disposition: form-data; name="file"; filename="cut.csv"\r\n\r\n{content}'
    path = f"/ingestion/csv?ingestion_type=event&ingestion_name={name}"
    return begin_request(service, path, len(start) + rest, start.encode(), "multipart/form-data; boundary=b")


def unfinished(service):
    return service.sql("SELECT pid, file_status FROM ingestion.file_tracker WHERE file_status <> 'Archived'")


def misplaced(service):
    """Once all is archived: what the folders and the tracker differ by, as folder, name and size."""
    homes = {
        "original": "archived-files",
        "landed": "archived-files",
        "rejects": "error-files",
        "faults": "error-files",
    }
    sizes = ", ".join(f"(tally -> '{part}_size')::bigint" for part in homes)
    tracked = {
        (home, name.split(".")[0], size)
        for name, *parts in service.sql(f"SELECT system_file_name, {sizes} FROM ingestion.file_tracker")
        for home, size in zip(homes.values(), parts, strict=True)
        if size
    }
    paths = [path for path in service.data_dir.glob("*-files/**/[!.]*") if path.parent.name != "untracked-files"]
    try:
        found = {(path.parent.name, path.name.split(".")[0], path.stat().st_size) for path in paths if path.is_file()}
    except FileNotFoundError as moved:
        return {moved.filename}
    for key, size in service.bucket.sizes().items() if service.bucket else ():
        if not key.startswith("untracked-files/"):
            found.add((key.rpartition("/")[0], key.rpartition("/")[2].split(".")[0], size))
    return tracked ^ {each for each in found if each != (".drafts", each[1], 0)}
