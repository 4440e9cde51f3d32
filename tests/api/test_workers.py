"""`cubemill serve --workers` and `cubemill worker`."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2

from tests.harness import PATIENCE_SECONDS, TOKEN, Service, eventually, schema

COUNTS = schema(["n"], n="integer")


@contextmanager
def paused(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def children_of(pid):
    return set(Path(f"/proc/{pid}/task/{pid}/children").read_text().split())


def answering_process(client):
    client.get("/health")
    return int(re.search(r'process="(\d+)"', client.get("/metrics").text)[1])


@contextmanager
def connected_to_child(service):
    """A client, and its process. While the parent is paused, only a child can take a connection."""
    with service.client(TOKEN) as client:
        with paused(service.process.pid):
            client.get("/openapi.yaml")
        yield client, answering_process(client)


def is_listening(url):
    try:
        httpx2.get(f"{url}/health", trust_env=False)
    except httpx2.TransportError as error:
        return not isinstance(error, httpx2.ConnectError)
    return True


def test_workers_share_a_port_and_a_file_and_end_with_their_parent(tmp_path):
    with Service(tmp_path, workers=2) as service:
        name = service.register(COUNTS)
        assert answering_process(service.http) == service.process.pid
        with connected_to_child(service) as (client, child):
            assert child != service.process.pid
            for n in range(0, 6, 2):
                pid = service.send(name, [{"n": n}])["pid"]
                reply = client.post("/ingestion/event", json={"event_name": name, "event": [{"n": n + 1}]})
                assert reply.json()["pid"] == pid
        before = children_of(service.process.pid)
        os.kill(child, signal.SIGKILL)
        eventually(lambda: children_of(service.process.pid) - before)
        assert "will be replaced" in service.log.read_text()
        service.run(name)
        assert service.rows(name, "n") == [(n,) for n in range(6)]

        with connected_to_child(service) as (_, replacement):
            assert replacement not in (child, service.process.pid)
        service.stop(kill=True)
        eventually(lambda: not is_listening(service.url))


def test_a_stopping_service_waits_for_its_workers(tmp_path):
    with Service(tmp_path, workers=2) as service, connected_to_child(service) as (_, child):
        service.process.terminate()
        assert service.process.wait(PATIENCE_SECONDS) == 0
        assert not Path(f"/proc/{child}").exists()
        service.stop()
    assert '"level":"error"' not in service.log.read_text()


def test_a_worker_loads_with_no_service_running(tmp_path):
    command = [sys.executable, "-m", "cubemill", "worker", "--data-dir", tmp_path]
    refused = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (refused.returncode, "No service has run" in refused.stderr) == (1, True)

    with Service(tmp_path) as service:
        name = service.register(COUNTS, schedule="@arrival")
    inbox = tmp_path / "inbox" / name
    inbox.mkdir(parents=True, exist_ok=True)
    (inbox / "a.csv").write_text("n\n1\n2\n")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as worker:
        try:
            assert "has started" in worker.stdout.readline()
            assert eventually(lambda: service.rows(name, "n")) == [(1,), (2,)]
        finally:
            worker.terminate()
    assert worker.returncode == 0
