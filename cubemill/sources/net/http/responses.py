"""Reading a server's reply. No message quotes its body, which may repeat a secret in any spelling."""

from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json
from cubemill.sources.connectors.base import SourceError
from cubemill.sources.net.allowlist import TransientError, place

_PASSING = {408, 429, 500, 502, 503, 504}
_LONGEST_WAIT_SECONDS = 900


def status_of(reply: httpx2.Response) -> str:
    return f"{place(reply.url)} answered {reply.status_code} {reply.reason_phrase}".rstrip()


def refuse_passing(reply: httpx2.Response) -> None:
    if reply.status_code not in _PASSING:
        return
    if (seconds := _retry_after(reply)) > _LONGEST_WAIT_SECONDS:
        raise SourceError(f"{status_of(reply)}, and asks for a wait of {seconds:,.0f} s; pull again after that")
    raise TransientError(status_of(reply), seconds)


def refuse_failure(reply: httpx2.Response, home: httpx2.URL) -> None:
    """A 202 is one: the data is still being prepared."""
    refuse_passing(reply)
    if reply.status_code in (401, 403):
        if reply.url.origin != home.origin:
            raise SourceError(f"{status_of(reply)}. It is not the origin of the url, so it was sent no credentials")
        raise SourceError(f"{status_of(reply)}; check the source's auth and credentials")
    if reply.status_code == 202 or not (reply.is_success or reply.status_code == 304):
        raise SourceError(status_of(reply))


def json_of(reply: httpx2.Response) -> Any:
    try:
        return decode_json(reply.content.removeprefix(b"\xef\xbb\xbf"))
    except Invalid as error:
        kind = reply.headers.get("content-type", "no Content-Type")[:100]
        raise SourceError(f"The reply of {place(reply.url)} ({kind}) cannot be used. {error}") from None


def value_at(value: Any, path: str) -> Any:
    """None if the dotted path leads nowhere. A number picks from a list, and -1 its last."""
    if isinstance(value, dict) and path in value:
        return value[path]
    step, _, rest = path.partition(".")
    try:
        inner = value[int(step)] if isinstance(value, list) else value[step]
    except (LookupError, TypeError, ValueError):
        return None
    return value_at(inner, rest) if rest else inner


def _retry_after(reply: httpx2.Response) -> float:
    stated = reply.headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0, float(stated))
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(stated)
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return 0
