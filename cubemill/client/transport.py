"""Sends HTTP requests to a service, turns failures into Cubemill's errors, and retries where that is safe."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from cubemill.core.errors import Choice, Code, CubemillError, Invalid, Unavailable
from cubemill.core.serialization import decode_json

Reply = dict[str, Any]

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
# A reply may take as long as its work, such as validating a large file or filling a dataset.
_TIMEOUT = httpx2.Timeout(None, connect=10)
_NOT_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout)
_UNAVAILABLE_STATUSES = (502, 503, 504)
_FIRST_PAUSE_SECONDS = 0.1
_MAX_PAUSE_SECONDS = 5
_CODE_OF_STATUS = {400: Code.INVALID, 404: Code.NOT_FOUND, 409: Code.CONFLICT, 413: Code.TOO_LARGE, 429: Code.BUSY}


class ErrorResponse(CubemillError):
    """The service refused a request. `status` is the response's HTTP status."""

    def __init__(self, message: str, status: int = 0, **details: Any) -> None:
        super().__init__(message, **details)
        self.status = status


class Transport:
    def __init__(self, url: str, token: str, retry_seconds: float) -> None:
        try:
            address = httpx2.URL(url)
        except httpx2.InvalidURL:
            address = httpx2.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise Invalid(f"'{url}' is no service's URL; write it as http://127.0.0.1:3000")
        token = token.strip()
        if not token:
            raise Invalid("The token is empty")
        if not (token.isascii() and token.isprintable()):
            raise Invalid("The token has characters that no token has; copy it again")
        self._http = httpx2.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"},
            timeout=_TIMEOUT,
            trust_env=address.host not in _LOOPBACK,  # a local token must not pass through a proxy
        )
        self._retry_seconds = retry_seconds
        self._has_answered = False

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, *, is_repeatable: bool, **request: Any) -> httpx2.Response:
        """Sends a request, and returns the whole of its successful response.

        A request that the service cannot have acted on is always retried. One whose outcome is unknown is retried
        only if `is_repeatable`.
        """
        deadline = None
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                with self._send(method, path, request) as response:
                    response.read()
                    return response
            except (httpx2.RequestError, ErrorResponse) as error:
                deadline = deadline or time.monotonic() + self._retry_seconds
                if not self._may_retry(error, is_repeatable) or time.monotonic() >= deadline:
                    raise self._translate(error) from None
            time.sleep(pause * random.uniform(1, 1.5))
            pause = min(pause * 2, _MAX_PAUSE_SECONDS)

    @contextmanager
    def stream(self, method: str, path: str, **request: Any) -> Iterator[httpx2.Response]:
        """Sends a request once, and yields the successful response before its content has been read."""
        try:
            with self._send(method, path, request) as response:
                yield response
        except (httpx2.RequestError, ErrorResponse) as error:
            raise self._translate(error) from None

    @contextmanager
    def _send(self, method: str, path: str, request: dict[str, Any]) -> Iterator[httpx2.Response]:
        with self._http.stream(method, path, **request) as response:
            self._has_answered = True
            if not response.is_success:
                raise _error_of(response)
            yield response

    def _may_retry(self, error: httpx2.RequestError | ErrorResponse, is_repeatable: bool) -> bool:
        if isinstance(error, _NOT_CONNECTED):
            return self._has_answered  # a restart is worth waiting for, and a mistyped URL is not
        if isinstance(error, httpx2.RequestError):
            return is_repeatable
        if error.status in _UNAVAILABLE_STATUSES:
            return is_repeatable
        return error.status == httpx2.codes.TOO_MANY_REQUESTS

    def _translate(self, error: httpx2.RequestError | ErrorResponse) -> CubemillError:
        url = self._http.base_url
        if isinstance(error, _NOT_CONNECTED):
            return Unavailable(f"Cannot reach {url} ({error}); is 'cubemill serve' running there?")
        if isinstance(error, httpx2.RequestError):
            return Unavailable(f"The connection to {url} broke off ({error})")
        if error.status in _UNAVAILABLE_STATUSES:
            return Unavailable(str(error))
        return error


def read_json(response: httpx2.Response) -> Reply:
    try:
        reply = decode_json(response.read())
    except Invalid:
        reply = None
    if not isinstance(reply, dict):
        message = f"{response.url} answered {response.status_code}, but not as Cubemill does; check the URL"
        raise ErrorResponse(message, response.status_code)
    return reply


def code_of(reply: Reply) -> Code | None:
    """The `error_code` of a reply or a file's entry, unless it is one that only a later release knows."""
    return next((code for code in Code if code == reply.get("error_code")), None)


def choices_of(reply: Reply) -> list[Choice]:
    return [Choice(choice["label"], choice["options"]) for choice in reply.get("choices", ())]


def _error_of(response: httpx2.Response) -> ErrorResponse:
    status = response.status_code
    if status == httpx2.codes.UNAUTHORIZED:
        return ErrorResponse("The service does not know this token, or it has ended", status)
    reply = read_json(response)
    message = reply.get("message", response.reason_phrase)
    if isinstance(message, list):
        message = "; ".join(map(_describe_violation, message))
    code = code_of(reply) or _CODE_OF_STATUS.get(status)
    return ErrorResponse(str(message), status, code=code, choices=choices_of(reply))


def _describe_violation(violation: Reply) -> str:
    text = f"{violation['instancePath']} {violation['message']}".strip()
    if "additionalProperty" in violation.get("params", ()):
        return f"{text} ('{violation['params']['additionalProperty']}')"
    return text
