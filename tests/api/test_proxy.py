"""The service behind Caddy, as compose.yaml sets it up."""

import socket
import time
from pathlib import Path
from urllib.parse import urlsplit

import httpx2

from cubemill.core.serialization import decode_yaml
from tests.faults.rig import long
from tests.harness import TOKEN, schema
from tests.proxies import caddy

HEALTH = b"GET /health HTTP/1.1\r\nHost: test\r\n\r\n"


def assert_idle_connections_stay_open(service, seconds):
    """Caddy pools both a connection that has been used and one that it opened and then did not need."""
    address = urlsplit(service.url)
    with (
        socket.create_connection((address.hostname, address.port), 60) as used,
        socket.create_connection((address.hostname, address.port), 60) as unused,
    ):
        used.sendall(HEALTH)
        reply = b""
        while not reply.endswith(b"}"):
            reply += used.recv(4096)
        time.sleep(seconds)
        for connection in (used, unused):
            connection.sendall(HEALTH)
            assert connection.recv(12) == b"HTTP/1.1 200"


def test_an_idle_connection_outlasts_the_stall_limit_and_uvicorns_default(start_service):
    assert_idle_connections_stay_open(start_service(stall_seconds=0.3), 5.5)


@long
def test_an_idle_connection_outlasts_caddys_two_minutes(start_service):
    assert_idle_connections_stay_open(start_service(), 125)


def test_caddy_answers_every_request_while_a_replica_is_down(service, tmp_path):
    name = service.register(schema(n="integer"))
    with socket.socket() as down:
        down.bind(("127.0.0.1", 0))  # and does not listen
        upstreams = [f"127.0.0.1:{down.getsockname()[1]}", urlsplit(service.url).netloc]
        with caddy(tmp_path, upstreams) as url, httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
            client.headers["Authorization"] = f"Bearer {TOKEN}"
            bodies = [{"event_name": name, "event": [{"n": n}]} for n in range(20)]
            assert [client.post("/ingestion/event", json=body).status_code for body in bodies] == [200] * 20
    service.run(name)
    assert service.rows(name, "n") == [(n,) for n in range(20)]


def test_compose_gives_every_replica_the_env_file_and_names_it_to_the_proxy():
    services = decode_yaml((Path(__file__).parents[2] / "compose.yaml").read_bytes())["services"]
    replicas = [name for name in services if name.startswith("cubemill")]
    assert services["proxy"]["environment"]["UPSTREAMS"].split() == [f"{name}:3000" for name in replicas]
    assert [services[name]["env_file"] for name in replicas] == [".env"] * 3
