"""A proxy on loopback that applies the guard, for clients that open connections of their own: SOCKS5, or HTTP."""

import asyncio
import socket
import struct
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from cubemill.core.settings import MIB, Settings
from cubemill.sources.connectors.base import SourceError
from cubemill.sources.net.allowlist import Refused, allowed_addresses

_NO_SIGN_IN = b"\5\0"
_CONNECT, _BY_NAME, _BY_IPV4 = 1, 3, 1
_GRANTED, _DENIED = (bytes([5, verdict, 0, _BY_IPV4]) + bytes(6) for verdict in (0, 2))


@dataclass(frozen=True)
class _Call:
    host: str
    port: int
    granted: bytes = _GRANTED  # what the client is told
    denied: bytes = _DENIED
    opening: bytes = b""  # what the server is told first


@dataclass
class Tunnel:
    settings: Settings
    only: tuple[str, int] | None
    port: int = 0
    received: int = 0  # bytes, from all servers
    fault: SourceError | None = None  # why the last connection that failed did; the client is told only that it did
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)

    @property
    def url(self) -> str:
        return f"socks5://127.0.0.1:{self.port}"

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._tasks.add(task := asyncio.create_task(self._serve(reader, writer)))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: writer.close())

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            first = await reader.readexactly(1)
            call = await (_socks_call(reader, writer) if first == b"\5" else _http_call(first, reader))
            try:
                far_reader, far_writer = await self._open(call.host, call.port)
            except SourceError as fault:
                self.fault = fault
                writer.write(call.denied)
                return
            writer.write(call.granted)
            far_writer.write(call.opening)
            asking = asyncio.create_task(_pass_on(reader, far_writer))
            try:
                while chunk := await far_reader.read(MIB):
                    self.received += len(chunk)
                    writer.write(chunk)
                    await writer.drain()
            except OSError:
                _reset(writer)
            finally:
                asking.cancel()
                far_writer.close()

    async def _open(self, host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        if self.only and self.only != (host, port):
            raise Refused(f"{self.only[0]} sends the request on to {host}:{port}, which is not given its credentials")
        for address in await asyncio.to_thread(allowed_addresses, self.settings, host, port):
            with suppress(OSError):
                async with asyncio.timeout(self.settings.source_timeout_seconds):
                    return await asyncio.open_connection(address, port, limit=MIB)
        raise SourceError(f"Could not connect to {host}:{port}")


@asynccontextmanager
async def tunnel(settings: Settings, only: tuple[str, int] | None = None) -> AsyncIterator[Tunnel]:
    """With `only`, a host and port, every other destination is refused."""
    opened = Tunnel(settings, only)
    server = await asyncio.start_server(opened.accept, "127.0.0.1", 0)
    opened.port = server.sockets[0].getsockname()[1]
    try:
        yield opened
    finally:
        server.close()
        await opened.close()


async def _socks_call(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> _Call:
    await reader.readexactly(ord(await reader.readexactly(1)))
    writer.write(_NO_SIGN_IN)
    _, command, _, kind = await reader.readexactly(4)
    if command != _CONNECT:
        raise ConnectionRefusedError("A source may open only TCP connections")
    if kind == _BY_NAME:
        host = (await reader.readexactly(ord(await reader.readexactly(1)))).decode(errors="replace")
    else:
        family, length = (socket.AF_INET, 4) if kind == _BY_IPV4 else (socket.AF_INET6, 16)
        host = socket.inet_ntop(family, await reader.readexactly(length))
    return _Call(host.strip("[]"), int.from_bytes(await reader.readexactly(2)))


async def _http_call(first: bytes, reader: asyncio.StreamReader) -> _Call:
    """For obstore, which has no SOCKS. A request without TLS is passed on, and has its connection to itself."""
    method, target, rest = (first + await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split(" ", 2)
    url = urlsplit(f"//{target}" if method == "CONNECT" else target)
    host, port = url.hostname or "", url.port or 80
    if method == "CONNECT":
        return _Call(host, port, b"HTTP/1.1 200 OK\r\n\r\n", b"")
    request = f"{method} {target.removeprefix(f'http://{url.netloc}')} {rest.rstrip()}\r\nConnection: close\r\n\r\n"
    return _Call(host, port, b"", b"", request.encode("latin-1"))


async def _pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(MIB):
            writer.write(chunk)
            await writer.drain()
    writer.close()


def _reset(writer: asyncio.StreamWriter) -> None:
    """A plain close would pass for the end of a reply that states no length."""
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()
