"""A connector at work on a thread of its own, so that a slow source can hold up nothing else."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, TypeVar

from cubemill.core.errors import TooLarge
from cubemill.ingestion.receive.uploads import UploadBuffer
from cubemill.sources.config import ConfigCheck
from cubemill.sources.connectors.base import Files, Pull, Records, SourceError, Stopped

T = TypeVar("T")

_WATCH_SECONDS = 0.5
_CLOSING_SECONDS = 2


@dataclass(frozen=True)
class Out:
    """What a connector writes to."""

    buffer: UploadBuffer
    pull: Pull

    @property
    def size(self) -> int:
        return self.buffer.size

    def write(self, chunk: bytes | memoryview) -> None:
        self.pull.wait()
        self.buffer.write(chunk)


class Session:
    """`watch` is awaited now and then, and raises to end the session."""

    source: Files | Records

    def __init__(self, review: ConfigCheck, watch: Callable[[], Awaitable[None]]) -> None:
        self.config, self.pull = review.config, review.pull
        self._review, self._watch = review, watch
        self._watched_at = time.monotonic()
        self._calls = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]()

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """The thread is a daemon: one that is stuck in a library is left behind, and can write nothing more."""
        threading.Thread(target=self._serve, name="pull", daemon=True).start()
        closing, patience = ExitStack(), _CLOSING_SECONDS
        try:
            connect = self._review.connector.connect
            self.source = await self.call(lambda: closing.enter_context(connect(self.config, self.pull)))
            yield
        except Stopped:
            patience = 0
            raise
        finally:
            self.pull.stopping.set()
            closed = self._submit(closing.close)
            self._calls.put(None)
            await asyncio.wait([closed], timeout=patience)
            closed.cancel()

    async def call(self, work: Callable[[], T]) -> T:
        """Whatever goes wrong in `work` is the source's fault, and never one to try again at once."""
        outcome = self._submit(work)
        try:
            while True:
                await asyncio.wait([outcome], timeout=_WATCH_SECONDS)
                if outcome.done():
                    return outcome.result()
                await self.keep_watch()
        finally:
            outcome.cancel()

    async def keep_watch(self) -> None:
        if time.monotonic() - self._watched_at >= _WATCH_SECONDS:
            self._watched_at = time.monotonic()
            await self._watch()

    def _submit(self, work: Callable[[], T]) -> asyncio.Future[T]:
        outcome = Future[T]()
        outcome.set_running_or_notify_cancel()  # so that giving up the wait does not withdraw the call
        self._calls.put((work, outcome))
        return asyncio.wrap_future(outcome)

    def _serve(self) -> None:
        while call := self._calls.get():
            work, outcome = call
            try:
                outcome.set_result(work())
            except BaseException as error:  # a panic in a library written in Rust is no `Exception`
                kind = type(error) if type(error) in (Stopped, TooLarge) else SourceError
                outcome.set_exception(kind(self._review.redactor.message_of(error)))
