"""JSON requests from 32 connections, each acknowledged only once it is durable."""

import asyncio
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

import uvloop

from benchmarks.bench import Bench, Result
from benchmarks.data import ATTENDANCE, attendance
from cubemill.core.serialization import encode_json
from tests.harness import TOKEN

_CONNECTIONS = 32
_SECONDS = 3


def json(bench: Bench) -> Iterator[Result]:
    """One record and 1,000 records a request, against the rate of an empty route."""
    slowest: list[float] = []

    def ours(records: int) -> float:
        name = bench.service.register(ATTENDANCE)
        rate, waits = uvloop.run(_send_for_a_while(urlsplit(bench.service.url).port, _request(name, records)))
        bench.run(name)
        bench.expect_rows(f"ingestion.{name}", len(waits) * records)
        bench.drop(name)
        if records == 1:
            slowest.append(1000 * sorted(waits)[len(waits) * 99 // 100])
        return rate * records

    with subprocess.Popen([sys.executable, "-m", "benchmarks.empty_route"], stdout=subprocess.PIPE) as empty:
        try:
            port = int(empty.stdout.readline())
            baseline, single, batched = bench.medians(
                lambda: uvloop.run(_send_for_a_while(port, _request("none", 1)))[0], lambda: ours(1), lambda: ours(1000)
            )
        finally:
            empty.terminate()
    yield Result("JSON, 1 record a request", single, "empty route", baseline, at_least=0.4, unit="/s")
    yield Result("The same, p99", sorted(slowest)[len(slowest) // 2], at_most=50, unit="ms")
    yield Result("JSON, 1,000 records a request", batched, "empty route", baseline, at_least=45, unit="/s")


def _request(name: str, records: int) -> bytes:
    body = encode_json({"event_name": name, "event": attendance(records).to_dicts()})
    head = f"POST /ingestion/event HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    return f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


async def _send_for_a_while(port: int, request: bytes) -> tuple[float, list[float]]:
    """The requests a second, and how long each waited."""
    waits: list[float] = []

    async def keep_sending(seconds: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            sent = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(head + body)
            waits.append(time.perf_counter() - sent)
        writer.close()

    await keep_sending(0.1)
    warm_ups, start = len(waits), time.perf_counter()
    await asyncio.gather(*(keep_sending(_SECONDS) for _ in range(_CONNECTIONS)))
    return (len(waits) - warm_ups) / (time.perf_counter() - start), waits
