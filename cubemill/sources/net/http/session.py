"""Sending requests to one source: signed with a token that is still good, and again after a passing fault."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated

import httpx2
from msgspec import Meta

from cubemill.sources.connectors.base import Pull, SourceError
from cubemill.sources.net.allowlist import TransientError, client_options
from cubemill.sources.net.http.auth import Auth, Grant
from cubemill.sources.net.http.requests import Request
from cubemill.sources.net.http.responses import refuse_failure

Retries = Annotated[int, Meta(ge=0, le=10)]

RETRIES = 4
_FIRST_WAIT_SECONDS = 0.25


@contextmanager
def open_session(
    pull: Pull, home: httpx2.URL, auth: Auth, retries: int, *, is_streamed: bool = False
) -> Iterator["Session"]:
    with httpx2.Client(**client_options(pull, home, is_streamed=is_streamed)) as client:
        yield Session(client, pull, home, auth, retries, is_streamed)


@dataclass
class Session:
    client: httpx2.Client
    pull: Pull
    home: httpx2.URL
    auth: Auth
    retries: int
    is_streamed: bool
    _grant: Grant | None = field(default=None, init=False)

    def send(self, request: Request) -> httpx2.Response:
        """A reply that reports success. One that is streamed is the caller's to close."""
        self.pull.wait()
        for attempt in range(self.retries):
            try:
                return self._attempt(request)
            except TransientError as fault:
                self.pull.wait(max(fault.retry_after, _FIRST_WAIT_SECONDS * 2**attempt))
        return self._attempt(request)

    def _attempt(self, request: Request) -> httpx2.Response:
        reply = self._signed(request)
        if reply.status_code == 401 and self._grant and self._grant.is_renewable:  # it may have been revoked
            reply.close()
            self._grant = None
            reply = self._signed(request)
        try:
            refuse_failure(reply, self.home)
        except SourceError:
            reply.close()
            raise
        return reply

    def _signed(self, request: Request) -> httpx2.Response:
        if self._grant is None or time.monotonic() >= self._grant.expires_at:
            self._grant = self.auth.grant(self.pull)
        built = request.built_by(self.client)
        built.headers.update(self._grant.headers)
        return self.client.send(built, stream=self.is_streamed)
