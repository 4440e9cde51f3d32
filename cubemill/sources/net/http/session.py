"""Sends requests to one source, renewing its token when needed and retrying after transient errors."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated

import httpx2
from msgspec import Meta

from cubemill.sources.connectors.base import Pull, SourceError
from cubemill.sources.labels import Label
from cubemill.sources.net.http.auth import Auth, Grant
from cubemill.sources.net.http.client import TransientError, client_options
from cubemill.sources.net.http.requests import Request
from cubemill.sources.net.http.responses import raise_for_status

Retries = Annotated[int, Meta(ge=0, le=10), Label("Retries", advanced=True)]

DEFAULT_RETRIES = 4
_FIRST_WAIT_SECONDS = 0.25


@contextmanager
def open_session(
    pull: Pull,
    base_url: httpx2.URL,
    auth: Auth,
    retries: int,
    *,
    is_streamed: bool = False,
    ca_certificate: str | None = None,
) -> Iterator["Session"]:
    options = client_options(pull, base_url, is_streamed=is_streamed, ca_certificate=ca_certificate)
    with httpx2.Client(**options) as client:
        yield Session(client, pull, base_url, auth, retries, is_streamed)


@dataclass
class Session:
    """An HTTP client with a source's authentication."""

    client: httpx2.Client
    pull: Pull
    base_url: httpx2.URL
    auth: Auth
    retries: int
    is_streamed: bool
    _grant: Grant | None = field(default=None, init=False)

    def send(self, request: Request) -> httpx2.Response:
        """Returns a successful response, or raises. The caller must close a streamed response."""
        self.pull.wait()
        for attempt in range(self.retries):
            try:
                return self._attempt(request)
            except TransientError as error:
                if error.retry_after:
                    self.pull.report_retry(error.retry_after)
                self.pull.wait(max(error.retry_after, _FIRST_WAIT_SECONDS * 2**attempt))
        return self._attempt(request)

    def _attempt(self, request: Request) -> httpx2.Response:
        response = self._send_authenticated(request)
        if response.status_code == 401 and self._grant and self._grant.is_renewable:  # it may have been revoked
            response.close()
            self._grant = None
            response = self._send_authenticated(request)
        try:
            raise_for_status(response, self.base_url)
        except SourceError:
            response.close()
            raise
        return response

    def _send_authenticated(self, request: Request) -> httpx2.Response:
        if self._grant is None or time.monotonic() >= self._grant.expires_at:
            self._grant = self.auth.grant(self.pull)
        built = request.build(self.client)
        built.headers.update(self._grant.headers)
        return self.client.send(built, stream=self.is_streamed)
