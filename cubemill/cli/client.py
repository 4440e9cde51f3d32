"""Speaking to a service through its public API."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx2

from cubemill.cli.output import reading_with_progress
from cubemill.core.errors import CubemillError, Invalid, NotFound, Unavailable
from cubemill.core.serialization import as_text, decode_json, encode_json

KINDS = ("dimension", "event", "dataset")

Reply = dict[str, Any]

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
# A reply may take as long as its work, such as checking a large file or filling a dataset.
_TIMEOUT = httpx2.Timeout(None, connect=10)


class Refused(CubemillError):
    """The service answered with an error."""


class Client:
    def __init__(self, url: str, token: str) -> None:
        try:
            address = httpx2.URL(url)
        except httpx2.InvalidURL:
            address = httpx2.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise Invalid(f"'{url}' is no service's URL; write it as http://127.0.0.1:3000")
        if not (token.isascii() and token.isprintable()):
            raise Invalid("The token has characters that no token has; copy it again")
        self._http = httpx2.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"},
            timeout=_TIMEOUT,
            trust_env=address.host not in _LOOPBACK,  # a local token must not pass through a proxy
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def call(self, method: str, path: str, body: object = None, **query: object) -> Reply:
        with self.reply(method, path, body, **query) as response:
            return _decoded(response)

    def get(self, path: str, **query: object) -> Reply:
        return self.call("GET", path, **query)

    def get_all(self, path: str, name: str, **query: object) -> list[Reply]:
        """The list called `name`, from every page."""
        items, page = [], 1
        while page:
            reply = self.get(path, page=page, **query)
            items += reply[name]
            page = reply["next_page"]
        return items

    @contextmanager
    def reply(self, method: str, path: str, body: object = None, **query: object) -> Iterator[httpx2.Response]:
        """A successful response, whose content is still to be read."""
        with self._exchange(
            method,
            path,
            content=None if body is None else encode_json(body),
            headers={"Content-Type": "application/json"},
            params=_as_text(query),
        ) as response:
            yield response

    def send_file(self, path: str, file: Path, fields: Mapping[str, object]) -> Reply:
        if not file.is_file():
            raise NotFound(f"There is no file {file}")
        with (
            reading_with_progress(file) as content,
            self._exchange("POST", path, data=_as_text(fields), files={"file": (file.name, content)}) as response,
        ):
            return _decoded(response)

    def kinds(self) -> dict[str, str]:
        """The kind of each registered spec, by its name in lower case."""
        return {spec[f"{kind}_name"].lower(): kind for kind in KINDS for spec in self.get(f"/spec/{kind}")["specs"]}

    @contextmanager
    def _exchange(self, method: str, path: str, **request: Any) -> Iterator[httpx2.Response]:
        try:
            with self._http.stream(method, path, **request) as response:
                if not response.is_success:
                    raise Refused(_complaint(response))
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise Unavailable(
                f"Cannot reach {self._http.base_url} ({error}); is 'cubemill serve' running there?"
            ) from None
        except httpx2.RequestError as error:
            raise Unavailable(f"The connection to {self._http.base_url} broke off ({error})") from None


def spec_path(kind: str, name: str) -> str:
    return f"/spec/{kind}/{quote(name, safe='')}"


def _as_text(values: Mapping[str, object]) -> dict[str, str]:
    return {name: as_text(value) for name, value in values.items() if value is not None}


def _decoded(response: httpx2.Response) -> Reply:
    try:
        reply = decode_json(response.read())
    except Invalid:
        reply = None
    if not isinstance(reply, dict):
        raise Refused(f"{response.url} answered {response.status_code}, but not as Cubemill does; check the URL")
    return reply


def _complaint(response: httpx2.Response) -> str:
    if response.status_code == httpx2.codes.UNAUTHORIZED:
        return "The service does not know this token, or it has ended; give another with --token or CUBEMILL_TOKEN"
    message = _decoded(response).get("message", response.reason_phrase)
    if isinstance(message, list):
        return "; ".join(f"{fault['instancePath']} {fault['message']}".strip() for fault in message)
    return str(message)
