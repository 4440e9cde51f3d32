"""A SOCKS5 and HTTP proxy on loopback that applies the allowlist, for libraries that open their own connections."""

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

# SOCKS5, from RFC 1928.
_SOCKS_VERSION = b"\5"
_NO_AUTHENTICATION = b"\5\0"
_CONNECT = 1
_BY_IPV4 = 1
_BY_NAME = 3
_GRANTED = bytes([5, 0, 0, _BY_IPV4]) + bytes(6)
_DENIED = bytes([5, 2, 0, _BY_IPV4]) + bytes(6)


@dataclass(frozen=True)
class _Request:
    """Where a client wants to connect."""

    host: str
    port: int
    granted: bytes = _GRANTED  # what the client is told if the connection is made
    denied: bytes = _DENIED  # and if it is not
    first_bytes: bytes = b""  # what the server is sent first


@dataclass
class Proxy:
    """A running proxy: its connections, and what they have received."""

    settings: Settings
    only: tuple[str, int] | None  # the one host and port that may be reached, if there is such a limit
    port: int = 0
    received: int = 0  # bytes, from all servers
    last_error: SourceError | None = None  # why a connection failed; the client is told only that it did
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)

    @property
    def url(self) -> str:
        return f"socks5://127.0.0.1:{self.port}"

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self._serve(reader, writer))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: writer.close())

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            request = await _read_request(reader, writer)
            try:
                server_reader, server_writer = await self._open(request.host, request.port)
            except SourceError as error:
                self.last_error = error
                writer.write(request.denied)
                return
            writer.write(request.granted)
            server_writer.write(request.first_bytes)
            sending = asyncio.create_task(_copy_to_server(reader, server_writer))
            try:
                await self._copy_to_client(server_reader, writer)
            finally:
                sending.cancel()
                server_writer.close()

    async def _copy_to_client(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while chunk := await reader.read(MIB):
                self.received += len(chunk)
                writer.write(chunk)
                await writer.drain()
        except OSError:
            _reset(writer)

    async def _open(self, host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        if self.only and self.only != (host, port):
            raise Refused(f"{self.only[0]} sends the request on to {host}:{port}, which is not given its credentials")
        for address in await asyncio.to_thread(allowed_addresses, self.settings, host, port):
            with suppress(OSError):
                async with asyncio.timeout(self.settings.source_timeout_seconds):
                    return await asyncio.open_connection(address, port, limit=MIB)
        raise SourceError(f"Could not connect to {host}:{port}")


@asynccontextmanager
async def open_proxy(settings: Settings, only: tuple[str, int] | None = None) -> AsyncIterator[Proxy]:
    """Runs a proxy on a free port. With `only`, a host and port, it refuses every other destination."""
    proxy = Proxy(settings, only)
    server = await asyncio.start_server(proxy.accept, "127.0.0.1", 0)
    proxy.port = server.sockets[0].getsockname()[1]
    try:
        yield proxy
    finally:
        server.close()
        await proxy.close()


async def _read_request(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> _Request:
    first = await reader.readexactly(1)
    if first == _SOCKS_VERSION:
        return await _read_socks_request(reader, writer)
    return await _read_http_request(first, reader)


async def _read_socks_request(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> _Request:
    await _read_counted(reader)  # the ways to authenticate that the client offers
    writer.write(_NO_AUTHENTICATION)
    _, command, _, address_type = await reader.readexactly(4)
    if command != _CONNECT:
        raise ConnectionRefusedError("A source may open only TCP connections")
    if address_type == _BY_NAME:
        host = (await _read_counted(reader)).decode(errors="replace")
    elif address_type == _BY_IPV4:
        host = socket.inet_ntop(socket.AF_INET, await reader.readexactly(4))
    else:
        host = socket.inet_ntop(socket.AF_INET6, await reader.readexactly(16))
    port = int.from_bytes(await reader.readexactly(2))
    return _Request(host.strip("[]"), port)


async def _read_counted(reader: asyncio.StreamReader) -> bytes:
    """Reads a byte that gives a length, and then that many bytes."""
    length = ord(await reader.readexactly(1))
    return await reader.readexactly(length)


async def _read_http_request(first: bytes, reader: asyncio.StreamReader) -> _Request:
    """Serves obstore, which has no SOCKS. A request without TLS is forwarded, on a connection of its own."""
    head = first + await reader.readuntil(b"\r\n\r\n")
    method, target, rest = head.decode("latin-1").split(" ", 2)
    if method == "CONNECT":
        url = urlsplit(f"//{target}")
        return _Request(url.hostname or "", url.port or 80, granted=b"HTTP/1.1 200 OK\r\n\r\n", denied=b"")
    url = urlsplit(target)
    path = target.removeprefix(f"http://{url.netloc}")
    forwarded = f"{method} {path} {rest.rstrip()}\r\nConnection: close\r\n\r\n".encode("latin-1")
    return _Request(url.hostname or "", url.port or 80, granted=b"", denied=b"", first_bytes=forwarded)


async def _copy_to_server(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(MIB):
            writer.write(chunk)
            await writer.drain()
    writer.close()


def _reset(writer: asyncio.StreamWriter) -> None:
    """Resets the connection, since a plain close would look like the end of a response that gives no length."""
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()
