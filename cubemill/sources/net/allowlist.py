"""Where a source may connect, and an HTTP client that keeps to it. Everything here blocks."""

import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import unquote_plus

import httpcore2
import httpx2

from cubemill.core.settings import Settings
from cubemill.sources.connectors.base import Pull, SourceError

Address = IPv4Address | IPv6Address

LEAST_BYTES = 64 << 10  # that a server must send within each time limit, so that a trickle cannot hold a pull

_PUBLIC_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Clouds serve a machine's own data in these, which Python may count as global.
_HOST_SERVICES = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))
_HEADERS_FOR_ANYONE = {"host", "accept-encoding", "user-agent", "if-none-match"}
_HEADERS_OF_THE_WIRE = {b"content-encoding", b"content-length", b"transfer-encoding"}


class Refused(SourceError):
    """The request would go where a source may not, or take credentials with it."""


class TransientError(SourceError):
    """The same request may succeed in a moment."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def allowed_address(settings: Settings, host: str, port: int) -> str:
    """The IP address to connect to in place of `host`, whose next look-up may answer otherwise."""
    return allowed_addresses(settings, host, port)[0]


def allowed_addresses(settings: Settings, host: str, port: int) -> list[str]:
    """Each address of `host` that a source may reach, IPv4 first. There is one at least."""
    try:
        answers = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise SourceError(f"The host {host} was not found") from None
    found = sorted(dict.fromkeys(ip_address(answer[4][0]) for answer in answers), key=lambda each: each.version)
    if passed := [str(each) for each in found if _is_public(each) or _is_excepted(settings, host, each)]:
        return passed
    raise Refused(f"{host} is not a public address. To let sources reach it, add it to CUBEMILL_SOURCE_ALLOWED_HOSTS")


def _is_public(address: Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and not any(address in each for each in _HOST_SERVICES)
    if address in _NAT64:
        return _is_public(IPv4Address(address.packed[-4:]))
    if within := address.ipv4_mapped or address.sixtofour:
        return _is_public(within)
    return address.is_global and address in _PUBLIC_IPV6


def _is_excepted(settings: Settings, host: str, address: Address) -> bool:
    for entry in settings.source_allowed_hosts:
        with suppress(ValueError):
            if address in ip_network(entry.strip("[]"), strict=False):
                return True
        if entry.lower().rstrip(".") == host.lower().rstrip("."):
            return True
    return False


@cache
def tls_context() -> ssl.SSLContext:
    """Trusts the system's certificates, or those of SSL_CERT_FILE."""
    return ssl.create_default_context()


def client_options(pull: Pull, home: httpx2.URL, *, is_streamed: bool = False) -> dict[str, Any]:
    """The arguments for an `httpx2.Client` that is guarded on every hop, and whose faults are `SourceError`s.

    Only the origin of `home` is sent headers, cookies, a body, or a secret that is in `home` itself.
    Unless it is to be streamed, a reply is bounded in size.
    """
    transport = _Transport(pull, home, is_streamed)
    return {"transport": transport, "trust_env": False, "follow_redirects": True, "timeout": pull.timeout_seconds}


def place(url: httpx2.URL) -> str:
    """Names a server in a message. The rest of a URL may be a secret."""
    return url.netloc.decode()


def too_slow(what: str, pull: Pull) -> SourceError:
    return SourceError(f"{what} timed out after {pull.timeout_seconds:g} s (CUBEMILL_SOURCE_TIMEOUT_SECONDS)")


class _CheckedBackend(httpcore2.SyncBackend):
    def __init__(self, pull: Pull) -> None:
        self._pull = pull

    def connect_tcp(self, host: str, port: int, *args: Any, **options: Any) -> httpcore2.NetworkStream:
        *earlier, last = allowed_addresses(self._pull.settings, host, port)
        for address in earlier:
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return _PacedStream(super().connect_tcp(address, port, *args, **options), self._pull)
        return _PacedStream(super().connect_tcp(last, port, *args, **options), self._pull)


class _PacedStream(httpcore2.NetworkStream):
    """The time limit runs across reads, from the request until `LEAST_BYTES` have come, and then anew."""

    def __init__(self, stream: httpcore2.NetworkStream, pull: Pull) -> None:
        self._stream, self._pull = stream, pull
        self._renew()

    def _renew(self) -> None:
        self._seconds_left, self._bytes_due = self._pull.timeout_seconds, LEAST_BYTES

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if self._bytes_due <= 0:
            self._pull.wait()  # only in a long reply: a short one may hold a token that cannot be had again
            self._renew()
        if self._seconds_left <= 0:
            raise httpcore2.ReadTimeout
        began = time.monotonic()
        received = self._stream.read(max_bytes, self._seconds_left)
        self._seconds_left -= time.monotonic() - began
        self._bytes_due -= len(received)
        return received

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._renew()
        self._stream.write(buffer, timeout)

    def start_tls(self, *args: Any, **options: Any) -> httpcore2.NetworkStream:
        return _PacedStream(self._stream.start_tls(*args, **options), self._pull)

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)

    def close(self) -> None:
        self._stream.close()


class _Transport(httpx2.HTTPTransport):
    def __init__(self, pull: Pull, home: httpx2.URL, is_streamed: bool) -> None:
        # httpx2 takes no network backend, and its transport is nothing but this pool.
        self._pool = httpcore2.ConnectionPool(tls_context(), network_backend=_CheckedBackend(pull))
        self._pull, self._home, self._is_streamed = pull, home, is_streamed

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.url.scheme not in ("http", "https"):
            raise Refused(f"{place(self._home)} points to an address that is neither http nor https")
        if request.url.origin != self._home.origin:
            request = self._without_credentials(request)
        with _explained(self._pull, request.url):
            reply = super().handle_request(request)
        headers = [each for each in reply.headers.raw if each[0].lower() not in _HEADERS_OF_THE_WIRE]
        if reply.has_redirect_location:  # the client would read its body, however long
            reply.close()
            return httpx2.Response(reply.status_code, headers=headers)
        body = _Body(self._pull, request.url, reply, self._is_streamed)
        return httpx2.Response(reply.status_code, headers=headers, stream=body)

    def _without_credentials(self, request: httpx2.Request) -> httpx2.Request:
        secrets = filter(None, self._pull.secrets.values())
        if request.read() or any(_holds(self._home, each) and _holds(request.url, each) for each in secrets):
            raise Refused(
                f"{place(self._home)} sends the request on to {request.url.scheme}://{place(request.url)}, another "
                "origin, which is not given its body or its secrets. If that is the right place, use it in the url"
            )
        headers = [(name, value) for name, value in request.headers.items() if name in _HEADERS_FOR_ANYONE]
        return httpx2.Request(request.method, request.url, headers=headers, extensions=request.extensions)


def _holds(url: httpx2.URL, secret: str) -> bool:
    target = url.raw_path.decode()
    return secret in target or secret.replace("+", " ") in unquote_plus(target).replace("+", " ")


class _Body(httpx2.SyncByteStream):
    """A reply's content, measured once it is unpacked."""

    def __init__(self, pull: Pull, url: httpx2.URL, reply: httpx2.Response, is_streamed: bool) -> None:
        self._pull, self._url, self._reply, self._is_streamed = pull, url, reply, is_streamed

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        with _explained(self._pull, self._url):
            for piece in self._reply.iter_bytes():
                size += len(piece)
                if not self._is_streamed and size > self._pull.settings.max_json_bytes:
                    raise SourceError(
                        self._pull.settings.limit_message("max_json_bytes", f"The reply of {place(self._url)}")
                    )
                yield piece

    def close(self) -> None:
        self._reply.close()


@contextmanager
def _explained(pull: Pull, url: httpx2.URL) -> Iterator[None]:
    try:
        yield
    except httpx2.TimeoutException:
        raise too_slow(f"The server {place(url)} is too slow: the request", pull) from None
    except httpx2.LocalProtocolError:  # its text quotes the header, which may be a secret
        raise SourceError("A header of the request holds a character that HTTP does not allow") from None
    except httpx2.ConnectError as error:
        raise TransientError(f"Could not connect to {place(url)}: {error}") from None
    except httpx2.RequestError as error:
        raise TransientError(f"The reply of {place(url)} broke off or is damaged: {error}") from None
