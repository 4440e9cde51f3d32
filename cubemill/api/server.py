"""Serves the API on a socket until a signal stops it."""

import asyncio
import json
import math
import shlex
import socket
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path

import uvicorn
import uvloop

from cubemill.access.tokens import sign_in_link
from cubemill.api.app import make_app
from cubemill.api.request_log import with_request_log
from cubemill.api.timeouts import KEEP_ALIVE_SECONDS, idle_timeout_protocol
from cubemill.core.errors import Unavailable
from cubemill.core.settings import Settings
from cubemill.monitoring.logs import Log, logging_to_stderr
from cubemill.runtime.discovery import announce_service
from cubemill.runtime.processes import child_processes, stop_event
from cubemill.runtime.resources import bundled
from cubemill.runtime.secret_files import admin_token, admin_token_path, write_private
from cubemill.runtime.service import Service, open_service

# Called with the URL once the service answers. Returns whether to go on serving.
WhenReady = Callable[[str], Awaitable[bool]]


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves signals to `stop_event`. uvicorn would raise them again before the database has stopped."""
        yield


def serve(settings: Settings, when_ready: WhenReady | None = None) -> None:
    with logging_to_stderr(settings.log_level) as log, _listen(settings) as listener:
        uvloop.run(_serve(settings, listener, log, when_ready))


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {settings.host}:{settings.port} ({error.strerror}); try another --port"
        ) from None


async def _serve(settings: Settings, listener: socket.socket, log: Log, when_ready: WhenReady | None) -> None:
    stopping = stop_event()
    url = _local_url(settings.host, listener.getsockname()[1])

    async with (
        open_service(settings) as service,
        _answering(service, listener, log, stopping) as server,
        child_processes(settings.workers - 1, partial(_serve_as_child, settings, listener)),
    ):
        environment = await asyncio.to_thread(_write_postman_environment, settings, url)
        with announce_service(settings.private_dir, url, admin_token(settings)):
            if when_ready is None:
                print(_greeting(settings, url, environment), flush=True)
            elif not await when_ready(url):
                return
            if sys.stdout.isatty():  # the link must not end up in a log
                link = await sign_in_link(service.store.database, url)
                print(f"Open the console (this link works once, for 10 minutes):\n  {link}", flush=True)
            await stopping.wait()
        server.should_exit = True  # at the same time as the children


def _serve_as_child(settings: Settings, listener: socket.socket) -> None:
    """Is one more service, which takes connections from its parent's socket."""

    async def serve_until_stopped(log: Log) -> None:
        stopping = stop_event()
        async with open_service(settings) as service, _answering(service, listener, log, stopping):
            await stopping.wait()

    with logging_to_stderr(settings.log_level) as log:
        uvloop.run(serve_until_stopped(log))


@asynccontextmanager
async def _answering(
    service: Service, listener: socket.socket, log: Log, stopping: asyncio.Event
) -> AsyncIterator[uvicorn.Server]:
    """Answers requests until the block ends. Sets `stopping` if the server ends before that."""
    server = _Server(_uvicorn_config(service, log))
    serving = asyncio.create_task(server.serve([listener]))
    serving.add_done_callback(lambda _: stopping.set())
    try:
        yield server
    finally:
        server.should_exit = True
        await serving


def _local_url(host: str, port: int) -> str:
    """The URL at which a client on this machine reaches the service."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    if ":" in host:
        host = f"[{host}]"
    return f"http://{host}:{port}"


def _uvicorn_config(service: Service, log: Log) -> uvicorn.Config:
    settings = service.store.settings
    return uvicorn.Config(
        with_request_log(make_app(service), service.request_totals, log),
        lifespan="off",
        http=idle_timeout_protocol(settings.stall_seconds),
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=math.ceil(settings.drain_seconds),
    )


def _write_postman_environment(settings: Settings, url: str) -> Path:
    values = [
        {"key": "url", "value": url, "type": "default", "enabled": True},
        {"key": "token", "value": admin_token(settings), "type": "secret", "enabled": True},
    ]
    path = settings.private_dir / "postman_environment.json"
    write_private(path, json.dumps({"name": "Cubemill", "values": values}, indent=2))
    return path


def _greeting(settings: Settings, url: str, environment: Path) -> str:
    token = "$CUBEMILL_ADMIN_TOKEN"
    if not settings.admin_token:
        token = f"$(cat {shlex.quote(str(admin_token_path(settings)))})"
    example = bundled("examples") / "attendance/specs/attendance.yaml"
    return f"""Cubemill is listening on {url}
  API reference        {url}/docs
  Postman environment  {environment}
Next, register the example's event:
  curl {url}/spec/event -H "Authorization: Bearer {token}" \\
    -H 'Content-Type: application/yaml' --data-binary @{shlex.quote(str(example))}"""
