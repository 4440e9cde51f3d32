"""The command line's client for a service's public API."""

import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import httpx2

from cubemill.cli.output import open_with_progress, print_lines
from cubemill.core.errors import Choice, CubemillError, Invalid, NotFound, Unavailable
from cubemill.core.serialization import as_text, decode_json, encode_json

KINDS = ("dimension", "event", "dataset")

Reply = dict[str, Any]

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
# A reply may take as long as its work, such as validating a large file or filling a dataset.
_TIMEOUT = httpx2.Timeout(None, connect=10)


class ErrorResponse(CubemillError):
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
        with self.stream(method, path, body, **query) as response:
            return _read_json(response)

    def get(self, path: str, **query: object) -> Reply:
        return self.call("GET", path, **query)

    def get_all(self, path: str, name: str, **query: object) -> list[Reply]:
        """Fetches every page, and joins the lists called `name`."""
        items = []
        page = 1
        while page:
            reply = self.get(path, page=page, **query)
            items += reply[name]
            page = reply["next_page"]
        return items

    @contextmanager
    def stream(self, method: str, path: str, body: object = None, **query: object) -> Iterator[httpx2.Response]:
        """Sends a request, and yields the successful response before its content has been read."""
        with self._request(
            method,
            path,
            content=None if body is None else encode_json(body),
            headers={"Content-Type": "application/json"},
            params=_as_text(query),
        ) as response:
            yield response

    def send_file(
        self, path: str, file: Path, fields: Mapping[str, object], idempotency_key: str | None = None
    ) -> Reply:
        if not file.is_file():
            raise NotFound(f"There is no file {file}")
        headers = _as_text({"Idempotency-Key": idempotency_key})
        with (
            open_with_progress(file) as content,
            self._request(
                "POST", path, headers=headers, data=_as_text(fields), files={"file": (file.name, content)}
            ) as response,
        ):
            return _read_json(response)

    def spec_kinds(self) -> dict[str, str]:
        """The kind of each registered spec, by its name in lower case."""
        return {spec[f"{kind}_name"].lower(): kind for kind in KINDS for spec in self.get(f"/spec/{kind}")["specs"]}

    @contextmanager
    def _request(self, method: str, path: str, **request: Any) -> Iterator[httpx2.Response]:
        try:
            with self._http.stream(method, path, **request) as response:
                if not response.is_success:
                    raise _error_of(response)
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise Unavailable(
                f"Cannot reach {self._http.base_url} ({error}); is 'cubemill serve' running there?"
            ) from None
        except httpx2.RequestError as error:
            raise Unavailable(f"The connection to {self._http.base_url} broke off ({error})") from None


def save_download(response: httpx2.Response, output: Path | None) -> None:
    """Streams a response to the file `output`, or else to standard output."""
    if output:
        _save_atomically(response, output.resolve())
    elif sys.stdout.isatty():
        for line in response.iter_lines():
            print_lines(line)
    else:
        sys.stdout.buffer.writelines(response.iter_bytes())


def _save_atomically(response: httpx2.Response, output: Path) -> None:
    """Writes through a temporary file, so that a broken download cannot pass for a whole one."""
    if not output.parent.is_dir() or (output.exists() and not output.is_file()):
        raise Invalid(f"Cannot write {output}; name a file in a folder that exists")
    temp_file = output.with_name(f".{secrets.token_hex(4)}.part")
    try:
        with temp_file.open("xb") as file:
            if output.exists():
                temp_file.chmod(output.stat().st_mode)
            file.writelines(response.iter_bytes())
        temp_file.replace(output)
    finally:
        temp_file.unlink(missing_ok=True)


def _as_text(values: Mapping[str, object]) -> dict[str, str]:
    return {name: as_text(value) for name, value in values.items() if value is not None}


def _read_json(response: httpx2.Response) -> Reply:
    try:
        reply = decode_json(response.read())
    except Invalid:
        reply = None
    if not isinstance(reply, dict):
        raise ErrorResponse(f"{response.url} answered {response.status_code}, but not as Cubemill does; check the URL")
    return reply


def _error_of(response: httpx2.Response) -> ErrorResponse:
    if response.status_code == httpx2.codes.UNAUTHORIZED:
        return ErrorResponse(
            "The service does not know this token, or it has ended; give another with --token or CUBEMILL_TOKEN"
        )
    reply = _read_json(response)
    message = reply.get("message", response.reason_phrase)
    if isinstance(message, list):
        message = "; ".join(f"{violation['instancePath']} {violation['message']}".strip() for violation in message)
    choices = [Choice(choice["label"], choice["options"]) for choice in reply.get("choices", ())]
    return ErrorResponse(str(message), choices=choices)
