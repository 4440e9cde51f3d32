"""Reads a server's response. No message quotes the body, which may repeat a secret in any encoding."""

from codecs import BOM_UTF8
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json
from cubemill.sources.connectors.base import SourceError
from cubemill.sources.net.http.client import TransientError, host_of

_TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}
_MAX_WAIT_SECONDS = 900


class StatusError(SourceError):
    """The server answered with a status that a retry would not change."""

    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(describe_status(response))
        self.response = response


def describe_status(response: httpx2.Response) -> str:
    return f"{host_of(response.url)} answered {response.status_code} {response.reason_phrase}".rstrip()


def raise_if_transient(response: httpx2.Response) -> None:
    """Raises `TransientError` if the status says that a retry may succeed, unless the wait would be too long."""
    is_rate_limit = response.status_code == 403 and "retry-after" in response.headers
    if response.status_code not in _TRANSIENT_STATUSES and not is_rate_limit:
        return
    seconds = _retry_after(response)
    if seconds > _MAX_WAIT_SECONDS:
        raise SourceError(
            f"{describe_status(response)}, and asks for a wait of {seconds:,.0f} s; pull again after that"
        )
    raise TransientError(describe_status(response), seconds)


def raise_for_status(response: httpx2.Response, base_url: httpx2.URL) -> None:
    """Raises unless the response is a success or a 304. A 202 is a failure, since its data is not ready yet."""
    raise_if_transient(response)
    if response.status_code in (401, 403):
        if response.url.origin != base_url.origin:
            raise SourceError(
                f"{describe_status(response)}. It is not the origin of the url, so it was sent no credentials"
            )
        raise SourceError(f"{describe_status(response)}; check the source's auth and credentials")
    if response.status_code == 202 or not (response.is_success or response.status_code == 304):
        raise StatusError(response)


def parse_json(response: httpx2.Response) -> Any:
    try:
        return decode_json(response.content.removeprefix(BOM_UTF8))
    except Invalid as error:
        media_type = response.headers.get("content-type", "no Content-Type")[:100]
        raise SourceError(f"The reply of {host_of(response.url)} ({media_type}) cannot be used. {error}") from None


def value_at(value: Any, path: str) -> Any:
    """The value at a dotted path, or None. A number in the path indexes a list, and -1 is its last item."""
    if isinstance(value, dict) and path in value:
        return value[path]
    step, _, rest = path.partition(".")
    try:
        inner = value[int(step)] if isinstance(value, list) else value[step]
    except (LookupError, TypeError, ValueError):
        return None
    if rest:
        return value_at(inner, rest)
    return inner


def _retry_after(response: httpx2.Response) -> float:
    """The seconds that Retry-After asks to wait. It holds a number or a date."""
    header = response.headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0, float(header))
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(header)
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return 0
