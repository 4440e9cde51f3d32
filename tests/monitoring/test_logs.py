"""The log says what happened, and keeps tokens and rows to itself."""

import json
import logging
import os
import pty
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from cubemill.monitoring.logs import Log
from tests.harness import TOKEN, eventually, schema, unique


def lines(service, **wanted):
    whole = [json.loads(line) for line in service.log.read_text().split("\n")[:-1]]
    return [line for line in whole if wanted.items() <= line.items()]


def test_a_request_is_logged_under_the_clients_id(service):
    its_id = unique("trace")

    reply = service.http.get("/ingestion/files/987654321", headers={"X-Request-Id": its_id})

    [line] = eventually(lambda: lines(service, request_id=its_id))
    assert reply.headers["x-request-id"] == its_id
    assert (line["method"], line["route"], line["status"]) == ("GET", "/ingestion/files/{pid}", 404)
    assert line["caller"] == "admin"


@pytest.mark.parametrize("sent", [None, b"", b'a" level=error', b"x" * 65, b"caf\xe9"])
def test_a_missing_or_odd_id_is_replaced(service, sent):
    reply = service.http.get("/health", headers={} if sent is None else {b"X-Request-Id": sent})

    assert re.fullmatch("[0-9a-f]{24}", reply.headers["x-request-id"])
    eventually(lambda: lines(service, request_id=reply.headers["x-request-id"]))


def test_each_file_and_run_has_one_line_for_its_end(service):
    name = service.register(schema(mark="integer"))
    good, bad = service.load(name, "mark\n1\nx\n"), service.load(name, "mark\nx\n")
    service.call("DELETE", f"/ingestion/files/{good['pid']}")

    eventually(lambda: lines(service, message="file_deleted", spec=name))

    assert [(line["message"], line["pid"], line["accepted"]) for line in lines(service, spec=name)] == [
        ("file_archived", good["pid"], 1),
        ("file_failed", bad["pid"], 0),
        ("file_deleted", good["pid"], 1),
    ]
    assert [line["rows"] for line in lines(service, message="run_completed", pipeline=f"{name}_pipeline")] == [1, 0]


def test_no_log_holds_a_token_or_a_cell(service):
    name, secret = service.register(schema(pupil="string", mark="integer")), unique("Asha")
    service.sql(f"ALTER TABLE ingestion.{name} ADD CHECK (pupil::integer > 0)")  # Postgres's error quotes the value
    service.http.get(f"/{secret}?pupil={secret}")
    service.http.get(f"/ingestion/files/{secret}", headers={"Authorization": f"Bearer {secret}"})

    at_check = service.load(name, f"pupil,mark\na,{secret}\n")
    at_load = service.load(name, f"pupil,mark\n{secret},1\n")

    eventually(lambda: lines(service, message="run_failed", pipeline=f"{name}_pipeline"))
    assert secret in at_check["error"] and secret in at_load["error"]
    assert "SQLSTATE 22P02" in service.log.read_text()
    for log in (service.log, service.data_dir / ".cubemill/postgres.log"):
        assert secret not in log.read_text() and TOKEN not in log.read_text()


def test_errors_and_libraries_are_logged_without_what_they_quote(tmp_path):
    with (tmp_path / "log").open("wb") as file:
        log = Log(file.fileno(), logging.INFO)
        try:
            try:
                int("Asha")
            except ValueError as cause:
                raise ExceptionGroup("Asha", [KeyError("Asha"), cause]) from None
        except ExceptionGroup as error:
            log.handle(logging.LogRecord("cubemill.store", 30, "", 0, "Failed: %s", (error,), (None, error, None)))
        log.handle(logging.LogRecord("asyncio", 40, "", 0, "Exception in callback take('Asha')", (), None))
        log.close()

    text = (tmp_path / "log").read_text()
    ours, theirs = map(json.loads, text.splitlines())
    assert "Asha" not in text
    assert [line for line in ours["traceback"] if line[0] != " "] == ["ExceptionGroup", "KeyError", "ValueError"]
    assert theirs["message"] == "asyncio: Exception in callback take"


def test_a_name_that_is_not_unicode_does_not_end_the_log(tmp_path):
    with (tmp_path / "log").open("wb") as file:
        log = Log(file.fileno(), logging.INFO)
        log.add(logging.INFO, os.fsdecode(b"caf\xe9.csv"), {})
        log.add(logging.INFO, "next", {})
        log.close()

    assert json.loads((tmp_path / "log").read_text().splitlines()[1])["message"] == "next"


def test_a_log_that_nobody_reads_drops_lines_and_counts_them():
    reading, writing = os.pipe()
    log = Log(writing, logging.INFO)

    for number in range(70_000):  # would never end if it waited for the pipe
        log.add(logging.INFO, "request", {"number": number})

    with os.fdopen(reading, "rb") as pipe, ThreadPoolExecutor() as threads:
        content = threads.submit(pipe.read)
        log.close()
        os.close(writing)
        written = [json.loads(line) for line in content.result().splitlines()]
    dropped = sum(line.get("dropped_lines", 0) for line in written)
    assert dropped and dropped + sum("number" in line for line in written) == 70_000


def test_a_terminal_gets_text_that_cannot_steer_it():
    screen, terminal = pty.openpty()
    log = Log(terminal, logging.INFO)

    log.add(logging.WARNING, "file_failed", {"pid": 7, "file_name": "a\x1b[2J\nb.csv"})
    log.close()

    assert os.read(screen, 1000).decode().endswith("Z WARNING file_failed pid=7 file_name='a\\x1b[2J\\nb.csv'\r\n")
    os.close(screen)
    os.close(terminal)
