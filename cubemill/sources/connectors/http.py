"""One file at a URL."""

import hashlib
import mimetypes
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from email.message import Message
from typing import Annotated

import httpx2
from msgspec import field

from cubemill.ingestion.readers.registry import extension_of, is_known
from cubemill.sources.connectors.base import FilesConfig, InvalidField, Item, Pull, SourceError, Writer
from cubemill.sources.labels import Label
from cubemill.sources.net.http.auth import Auth, NoAuth
from cubemill.sources.net.http.downloads import write_file
from cubemill.sources.net.http.placeholders import Placeholders, check_timezone
from cubemill.sources.net.http.requests import Body, Headers, Method, Parameters, Request, RequestConfig, Url
from cubemill.sources.net.http.responses import describe_status
from cubemill.sources.net.http.session import DEFAULT_RETRIES, Retries, Session, open_session


class Config(FilesConfig, frozen=True, kw_only=True):
    url: Url
    method: Method = "GET"
    headers: Headers = field(default_factory=dict)
    params: Parameters = field(default_factory=dict)
    body: Body = None
    auth: Auth = NoAuth()
    timezone: Annotated[str, Label("Time zone of its dates", advanced=True)] = "UTC"
    retries: Retries = DEFAULT_RETRIES
    file_name: Annotated[str | None, Label("File name", "If empty, the URL's own.", example="schools.csv")] = None

    def __post_init__(self) -> None:
        if "cursor" in self.request_config().placeholder_names():
            raise ValueError("A file has no {cursor}; use {last_run}")
        if self.file_name is not None and not is_known(self.file_name):
            raise InvalidField("file_name", "file_name must end in the extension of the file's format, such as .csv")

    def request_config(self) -> RequestConfig:
        return RequestConfig(**{name: getattr(self, name) for name in RequestConfig.__struct_fields__})


def check(config: Config, pull: Pull) -> None:
    check_timezone(config.timezone)
    config.auth.check(pull)


@contextmanager
def connect(config: Config, pull: Pull) -> Iterator["WebFile"]:
    request = config.request_config().request(Placeholders.current(config.timezone, pull.last_run))
    with (
        open_session(pull, request.url, config.auth, config.retries, is_streamed=True) as session,
        ExitStack() as responses,
    ):
        yield WebFile(config, pull, request, session, responses)


class WebFile:
    """The file at a URL. Listing it starts the download, so that the ETag belongs to the bytes that are kept."""

    def __init__(self, config: Config, pull: Pull, request: Request, session: Session, responses: ExitStack) -> None:
        self._config = config
        self._pull = pull
        self._request = request
        self._session = session
        self._responses = responses
        # A version is this prefix and an ETag. An ETag is unique only for one URL, and placeholders make many URLs.
        resource = repr((str(request.url), request.body))
        self._version_prefix = hashlib.sha256(resource.encode()).hexdigest()[:16] + " "

    def items(self) -> list[Item]:
        request = self._request
        seen = self._seen_item()
        if seen and request.method == "GET":
            request = request.with_value(
                "header", "If-None-Match", str(seen.version).removeprefix(self._version_prefix)
            )
        self._responses.close()
        response = self._session.send(request)
        self._response = response
        self._responses.callback(response.close)
        if seen and response.status_code == 304:
            return [seen]
        if response.status_code == 204:
            return []
        if response.status_code in (206, 304):
            raise SourceError(f"{describe_status(response)}, not with the whole file")
        etag = response.headers.get("etag")
        version = self._version_prefix + etag if etag else None
        return [Item(self._config.file_name or self._name(response), version)]

    def fetch(self, item: Item, out: Writer) -> None:
        write_file(self._response, item.name, out)

    def _seen_item(self) -> Item | None:
        """The file that an earlier pull fetched with the same request, if there is one."""
        for path, version in self._pull.seen.items():
            if version.startswith(self._version_prefix):
                return Item(path, version)
        return None

    def _name_in_url(self) -> str:
        """The last part of the URL's path, unless it holds a secret."""
        name = self._request.url.path.rstrip("/").rpartition("/")[2].lstrip(".~") or "download"
        if not any(secret in name for secret in self._pull.secrets.values() if secret):
            return name
        if is_known(name):
            return f"download.{extension_of(name)}"
        return "download"

    def _name(self, response: httpx2.Response) -> str:
        """The name from the URL, with an extension from the response if it needs one.

        The server's own name for the file is not used: with a date in it, a correction would look like a new file.
        """
        name = self._name_in_url()
        if "." in name and is_known(name):
            return name
        headers = Message()
        headers["Content-Disposition"] = response.headers.get("content-disposition", "")
        media_type = response.headers.get("content-type", "").partition(";")[0].strip()
        for candidate in (headers.get_filename(""), response.url.path, mimetypes.guess_extension(media_type) or ""):
            if is_known(candidate):
                return f"{name}.{extension_of(candidate)}"
        raise SourceError("Neither the url nor the reply tells the file's format; set file_name, such as data.csv")
