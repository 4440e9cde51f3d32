"""A blocking HTTP client that keeps to the allowlist, to time and size limits, and sends secrets to one origin only."""

import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote_plus

import httpcore2
import httpx2

from cubemill.sources.connectors.base import Pull, SourceError
from cubemill.sources.net.allowlist import Refused, allowed_addresses
from cubemill.sources.net.sockets import MIN_PROGRESS_BYTES, timeout_error, tls_context_for

_CROSS_ORIGIN_HEADERS = {"host", "accept-encoding", "user-agent", "if-none-match"}
_ENCODING_HEADERS = {b"content-encoding", b"content-length", b"transfer-encoding"}  # untrue of a decoded body


class TransientError(SourceError):
    """A request failed, and may succeed if it is retried."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def client_options(
    pull: Pull, base_url: httpx2.URL, *, is_streamed: bool = False, ca_certificate: str | None = None
) -> dict[str, Any]:
    """The arguments for an `httpx2.Client` that applies the allowlist to every redirect, and raises `SourceError`s.

    Only the origin of `base_url` is sent headers, cookies, a body, or a secret that is in `base_url` itself.
    A response that is not streamed is limited in size.
    """
    transport = _Transport(pull, base_url, is_streamed, tls_context_for(ca_certificate))
    return {"transport": transport, "trust_env": False, "follow_redirects": True, "timeout": pull.timeout_seconds}


def host_of(url: httpx2.URL) -> str:
    """The host and port, for a message. The rest of a URL may hold a secret."""
    return url.netloc.decode()


class _AllowlistBackend(httpcore2.SyncBackend):
    """Connects to the first allowed address of a host that answers."""

    def __init__(self, pull: Pull) -> None:
        self._pull = pull

    def connect_tcp(self, host: str, port: int, *args: Any, **options: Any) -> httpcore2.NetworkStream:
        *earlier, last = allowed_addresses(self._pull.settings, host, port)
        for address in earlier:
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return _TimedStream(super().connect_tcp(address, port, *args, **options), self._pull)
        return _TimedStream(super().connect_tcp(last, port, *args, **options), self._pull)


class _TimedStream(httpcore2.NetworkStream):
    """Times out unless each `MIN_PROGRESS_BYTES` of a response arrive within the limit, over however many reads."""

    def __init__(self, stream: httpcore2.NetworkStream, pull: Pull) -> None:
        self._stream = stream
        self._pull = pull
        self._reset_timer()

    def _reset_timer(self) -> None:
        self._seconds_left = self._pull.timeout_seconds
        self._bytes_due = MIN_PROGRESS_BYTES

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if self._bytes_due <= 0:
            # Only a long response may be stopped: a short one may hold a token that cannot be fetched again.
            self._pull.wait()
            self._reset_timer()
        if self._seconds_left <= 0:
            raise httpcore2.ReadTimeout
        started = time.monotonic()
        received = self._stream.read(max_bytes, self._seconds_left)
        self._seconds_left -= time.monotonic() - started
        self._bytes_due -= len(received)
        return received

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._reset_timer()
        self._stream.write(buffer, timeout)

    def start_tls(self, *args: Any, **options: Any) -> httpcore2.NetworkStream:
        return _TimedStream(self._stream.start_tls(*args, **options), self._pull)

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)

    def close(self) -> None:
        self._stream.close()


class _Transport(httpx2.HTTPTransport):
    """Handles each request of a client, including those that follow a redirect."""

    def __init__(self, pull: Pull, base_url: httpx2.URL, is_streamed: bool, tls: ssl.SSLContext) -> None:
        # httpx2 takes no network backend, and its transport is nothing but this pool.
        self._pool = httpcore2.ConnectionPool(tls, network_backend=_AllowlistBackend(pull))
        self._pull = pull
        self._base_url = base_url
        self._is_streamed = is_streamed

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.url.scheme not in ("http", "https"):
            raise Refused(f"{host_of(self._base_url)} points to an address that is neither http nor https")
        if request.url.origin != self._base_url.origin:
            request = self._without_credentials(request)
        with _translating_errors(self._pull, request.url):
            response = super().handle_request(request)
        headers = [(name, value) for name, value in response.headers.raw if name.lower() not in _ENCODING_HEADERS]
        if response.has_redirect_location:  # the client would read its body, however long
            response.close()
            _refuse_change_of_method(request, response)
            return httpx2.Response(response.status_code, headers=headers)
        body = _Body(self._pull, request.url, response, self._is_streamed)
        return httpx2.Response(response.status_code, headers=headers, stream=body)

    def _without_credentials(self, request: httpx2.Request) -> httpx2.Request:
        """The request as it may be sent to another origin. Refuses one with a body, or with a secret in its URL."""
        secrets = filter(None, self._pull.secrets.values())
        leaks_secret = any(_contains(self._base_url, secret) and _contains(request.url, secret) for secret in secrets)
        if request.read() or leaks_secret:
            raise Refused(
                f"{host_of(self._base_url)} sends the request on to {request.url.scheme}://{host_of(request.url)}, "
                "another origin, which is not given its body or its secrets. If that is the right place, "
                "use it in the url"
            )
        headers = [(name, value) for name, value in request.headers.items() if name in _CROSS_ORIGIN_HEADERS]
        return httpx2.Request(request.method, request.url, headers=headers, extensions=request.extensions)


def _refuse_change_of_method(request: httpx2.Request, redirect: httpx2.Response) -> None:
    """A client follows a 301 or 302 with a GET, which would leave out the body and any filter in it."""
    if request.method == "POST" and redirect.status_code in (301, 302):
        address = request.url.join(redirect.headers["location"]).copy_with(userinfo=b"", query=None, fragment=None)
        raise SourceError(
            f"{host_of(request.url)} answered a POST with {redirect.status_code}, and points to {address}. "
            "If that is the right place, use it in the url"
        )


def _contains(url: httpx2.URL, secret: str) -> bool:
    """Whether the URL's path or query holds the secret, encoded or not."""
    target = url.raw_path.decode()
    return secret in target or secret.replace("+", " ") in unquote_plus(target).replace("+", " ")


class _Body(httpx2.SyncByteStream):
    """A response's body, whose size is checked after decompression."""

    def __init__(self, pull: Pull, url: httpx2.URL, response: httpx2.Response, is_streamed: bool) -> None:
        self._pull = pull
        self._url = url
        self._response = response
        self._is_streamed = is_streamed

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        with _translating_errors(self._pull, self._url):
            for chunk in self._response.iter_bytes():
                size += len(chunk)
                if not self._is_streamed and size > self._pull.settings.max_json_bytes:
                    raise SourceError(
                        self._pull.settings.limit_message("max_json_bytes", f"The reply of {host_of(self._url)}")
                    )
                yield chunk

    def close(self) -> None:
        self._response.close()


@contextmanager
def _translating_errors(pull: Pull, url: httpx2.URL) -> Iterator[None]:
    """Turns httpx's errors into `SourceError`s."""
    try:
        yield
    except httpx2.TimeoutException:
        raise timeout_error(f"The server {host_of(url)} is too slow: the request", pull) from None
    except httpx2.LocalProtocolError:  # its text quotes the header, which may be a secret
        raise SourceError("A header of the request holds a character that HTTP does not allow") from None
    except httpx2.ConnectError as error:
        raise TransientError(f"Could not connect to {host_of(url)}: {error}") from None
    except httpx2.RequestError as error:
        raise TransientError(f"The reply of {host_of(url)} broke off or is damaged: {error}") from None
