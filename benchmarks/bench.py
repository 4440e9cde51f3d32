"""What every workload is given: a running service, its Postgres, and ways to time both."""

import re
import socket
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl

from cubemill.core.serialization import decode_json
from cubemill.spec.columns import columns_of
from cubemill.store.db.embedded import program
from cubemill.transformer.schema.names import column_list
from tests.harness import TOKEN, Service, unique


@dataclass(frozen=True)
class Result:
    workload: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    at_most: float | None = None  # the target for the ratio or, with no peer, for our own figure
    at_least: float | None = None
    unit: str = "s"

    @property
    def score(self) -> float:
        return self.ours / self.theirs if self.theirs else self.ours

    @property
    def meets_target(self) -> bool:
        return (self.at_least or 0) <= self.score <= (self.at_most or self.score)


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


@dataclass(frozen=True)
class Bench:
    service: Service
    folder: Path
    runs: int
    scale: float

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def medians(self, *trials: Callable[[], float]) -> list[float]:
        """The median time of each trial. Trials alternate, so that a drift in the machine's speed affects all."""
        times: list[list[float]] = [[] for _ in trials]
        for _ in range(self.runs):
            for trial, taken in zip(trials, times, strict=True):
                self.service.sql("CHECKPOINT")
                taken.append(trial())
        return [statistics.median(taken) for taken in times]

    def csv(self, rows: pl.DataFrame) -> Path:
        path = self.folder / f"{unique('data')}.csv"
        rows.write_csv(path)
        return path

    def psql(self, script: str) -> float:
        command = [program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", self.service.database_url]
        return seconds(lambda: subprocess.run(command, input=script, text=True, check=True, stdout=subprocess.DEVNULL))

    def plain_table(self, schema: dict[str, object]) -> str:
        """The spec's columns and nothing else, as a peer would have them."""
        name = unique("public.peer")
        self.service.sql(f"CREATE TABLE {name} ({column_list(columns_of(schema))})")
        return name

    def bare_copy(self, schema: dict[str, object], *paths: Path, rows: int) -> float:
        table = self.plain_table(schema)
        taken = self.psql("".join(f"\\copy {table} from '{path}' csv header\n" for path in paths))
        self.expect_rows(table, rows)
        self.service.sql(f"DROP TABLE {table} CASCADE")
        return taken

    def send(self, name: str, path: Path, kind: str = "event", **fields: object) -> int:
        """Uploads with `sendfile`, so that the client takes next to none of the machine. Gives the pid."""
        form = {"ingestion_type": kind, "ingestion_name": name, **fields}
        part = '--b0undary\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n'
        before = "".join(part.format(key, "") + f"{value}\r\n" for key, value in form.items())
        before += part.format("file", f'; filename="{path.name}"')
        after = "\r\n--b0undary--\r\n"
        head = (
            f"POST /ingestion/csv HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
            "Content-Type: multipart/form-data; boundary=b0undary\r\nConnection: close\r\n"
            f"Content-Length: {len(before) + path.stat().st_size + len(after)}\r\n\r\n"
        )
        with socket.create_connection(("127.0.0.1", urlsplit(self.service.url).port)) as link, path.open("rb") as file:
            link.sendall((head + before).encode())
            link.sendfile(file)
            link.sendall(after.encode())
            with link.makefile("rb") as reply:
                answer = reply.read()
        if answer.startswith(b"HTTP/1.1 429"):  # too many files wait to be validated
            time.sleep(1)
            return self.send(name, path, kind, **fields)
        return decode_json(answer.partition(b"\r\n\r\n")[2])["pid"]

    def run(self, name: str) -> None:
        while self.service.run(name)["status"] == "running":
            pass

    def load(self, name: str, *paths: Path, kind: str = "event", **fields: object) -> float:
        """From the first byte sent until the last file is `Archived`."""
        start = time.perf_counter()
        pids = [self.send(name, path, kind, **fields) for path in paths]
        self.run(name)
        taken = time.perf_counter() - start
        entry = self.service.entry(pids[-1])
        if entry["file_status"] != "Archived":
            raise RuntimeError(f"the load failed: {entry}")
        return taken

    def fresh_load(self, schema: dict[str, object], *paths: Path, rows: int, **fields: object) -> float:
        name = self.service.register(schema)
        taken = self.load(name, *paths, **fields)
        self.expect_rows(f"ingestion.{name}", rows)
        self.drop(name)
        return taken

    def drop(self, name: str, kind: str = "event") -> None:
        self.service.call("DELETE", f"/spec/{kind}/{name}", drop_data=True)

    def expect_rows(self, table: str, expected: int) -> None:
        ((count,),) = self.service.sql(f"SELECT count(*) FROM {table}")
        if count != expected:
            raise RuntimeError(f"{table} has {count:,} rows, not {expected:,}")

    def expect_verified(self, dataset: str) -> None:
        if not self.service.call("POST", f"/spec/dataset/{dataset}/verify")["ok"]:
            raise RuntimeError(f"{dataset} differs from a fresh GROUP BY")

    def peak_mib(self) -> float:
        """The most memory that the service has held since it started or `reset_peak` was called, on Linux."""
        status = Path(f"/proc/{self.service.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024

    def reset_peak(self) -> None:
        Path(f"/proc/{self.service.process.pid}/clear_refs").write_text("5")

    def restart(self) -> None:
        self.service.stop()
        self.service.start()
