"""Web servers of the tests' own, and connectors called without a service."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import msgspec
import pytest

from cubemill.core.serialization import decode_json, encode_json
from cubemill.core.settings import Settings
from cubemill.sources.connectors import rest
from cubemill.sources.connectors.base import Pull


@dataclass
class Asked:
    method: str
    path: str
    query: dict[str, str]
    headers: Message = field(repr=False)
    body: bytes

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))

    @property
    def everything(self):
        return f"{self} {self.headers}"


@dataclass
class Reply:
    body: object = b""  # bytes, a page's text, an iterator of bytes, or else a value to send as JSON
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


class Website(ThreadingHTTPServer):
    """`answer` is given what was asked, and gives a `Reply` or only its body."""

    def __init__(self, answer, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.answer, self.asked, self.connections = answer, [], 0
        self.url = f"http://{host}:{self.server_port}"

    def server_bind(self):
        self.socket.bind(self.server_address)  # without the look-up of its own name
        self.server_port = self.socket.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections += 1
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append(asked := Asked(self.command, url.path, dict(parse_qsl(url.query)), self.headers, sent))
        reply = answer if isinstance(answer := self.server.answer(asked), Reply) else Reply(answer)
        body, headers = reply.body, {"Connection": "close"}
        if isinstance(body, str):
            body, headers = body.encode(), {"Content-Type": "text/html; charset=utf-8"}
        elif not isinstance(body, Iterator):
            body, headers = body if isinstance(body, bytes) else encode_json(body), {}
        if isinstance(body, bytes):
            body, headers["Content-Length"] = [body], len(body)
        self.send_response(reply.status)
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def website(resolver):
    """Starts servers, which end with the test."""
    with ExitStack() as running:
        yield lambda *arguments, **options: running.enter_context(Website(*arguments, **options))


class Written(bytearray):
    write = bytearray.extend
    size = property(len)


def pull_with(secrets=None, allowed="127.0.0.1", settings=None, **stated):
    secrets = {} if secrets is None else secrets
    settings = Settings(source_allowed_hosts=allowed, **settings or {})
    return Pull(settings, secrets, secrets.__setitem__, **stated)


class Api:
    """A REST source that keeps its cursor from one `pull` to the next, as the service does."""

    def __init__(self, url, pull=None, **config):
        self.config, self.given, self.cursor = {"url": url, "retries": 0, **config}, pull or pull_with(), None

    def pull(self):
        config, out = msgspec.convert(self.config, rest.Config), Written()
        rest.check(config, self.given)
        with rest.connect(config, self.given) as api:
            self.cursor = decode_json(encode_json(api.read(self.cursor, out).cursor))
        return [decode_json(line) for line in out.splitlines()]

    def ids(self):
        return [record["id"] for record in self.pull()]


def numbered(*ids):
    return [{"id": each} for each in ids]
