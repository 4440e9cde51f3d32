"""One file at a URL."""

import hashlib
import mimetypes
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from email.message import Message
from typing import Any

import httpx2
from msgspec import field

from cubemill.ingestion.readers.registry import extension_of, is_known
from cubemill.sources.connectors.base import FilesConfig, Item, Pull, SourceError, Writer
from cubemill.sources.net.http.auth import Auth, NoAuth
from cubemill.sources.net.http.placeholders import Placeholders
from cubemill.sources.net.http.requests import Method, Request, RequestConfig
from cubemill.sources.net.http.responses import status_of
from cubemill.sources.net.http.session import RETRIES, Retries, Session, open_session
from cubemill.store.jobs.cron import time_zone


class Config(FilesConfig, frozen=True, kw_only=True):
    url: str
    method: Method = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)
    body: Any = None
    auth: Auth = NoAuth()
    timezone: str = "UTC"
    retries: Retries = RETRIES
    file_name: str | None = None

    def __post_init__(self) -> None:
        if "cursor" in self.stated().placeholder_names():
            raise ValueError("A file has no {cursor}; use {last_run}")
        if self.file_name is not None and not is_known(self.file_name):
            raise ValueError("file_name must end in the extension of the file's format, such as .csv")

    def stated(self) -> RequestConfig:
        return RequestConfig(**{name: getattr(self, name) for name in RequestConfig.__struct_fields__})


def check(config: Config, pull: Pull) -> None:
    time_zone(config.timezone)
    config.auth.check(pull)


@contextmanager
def connect(config: Config, pull: Pull) -> Iterator["WebFile"]:
    request = config.stated().request(Placeholders.at_present(config.timezone, pull.last_run))
    with (
        open_session(pull, request.url, config.auth, config.retries, is_streamed=True) as session,
        ExitStack() as replies,
    ):
        yield WebFile(config, pull, request, session, replies)


class WebFile:
    """Listing it begins the download, so that the ETag is that of the bytes which are kept."""

    def __init__(self, config: Config, pull: Pull, request: Request, session: Session, replies: ExitStack) -> None:
        self._config, self._pull, self._request, self._session, self._replies = config, pull, request, session, replies
        # An ETag tells apart only the versions of one URL, and placeholders make many.
        self._resource = hashlib.sha256(repr((str(request.url), request.body)).encode()).hexdigest()[:16] + " "

    def items(self) -> list[Item]:
        request = self._request
        known = [Item(path, each) for path, each in self._pull.seen.items() if each and each.startswith(self._resource)]
        if known and request.method == "GET":
            request = request.with_value("header", "If-None-Match", str(known[0].version).removeprefix(self._resource))
        self._replies.close()
        self._reply = reply = self._session.send(request)
        self._replies.callback(reply.close)
        if known and reply.status_code == 304:
            return known[:1]
        if reply.status_code == 204:
            return []
        if reply.status_code in (206, 304):
            raise SourceError(f"{status_of(reply)}, not with the whole file")
        etag = reply.headers.get("etag")
        return [Item(self._config.file_name or self._name(reply), self._resource + etag if etag else None)]

    def fetch(self, item: Item, out: Writer) -> None:
        for chunk in self._reply.iter_bytes():
            out.write(chunk)

    def _name(self, reply: httpx2.Response) -> str:
        """Of the server's name only the extension is taken: with a date in it, a correction would look new."""
        name = self._request.url.path.rstrip("/").rpartition("/")[2].lstrip(".~") or "download"
        if any(secret in name for secret in self._pull.secrets.values() if secret):
            name = f"download.{extension_of(name)}" if is_known(name) else "download"
        if "." in name and is_known(name):
            return name
        headers = Message()
        headers["Content-Disposition"] = reply.headers.get("content-disposition", "")
        media_type = reply.headers.get("content-type", "").partition(";")[0].strip()
        for other in (headers.get_filename(""), reply.url.path, mimetypes.guess_extension(media_type) or ""):
            if is_known(other):
                return f"{name}.{extension_of(other)}"
        raise SourceError("Neither the url nor the reply tells the file's format; set file_name, such as data.csv")
