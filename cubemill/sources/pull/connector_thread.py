"""Runs a connector on a thread of its own, so that a slow source holds up nothing else."""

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

_STOP_CHECK_SECONDS = 0.5
_CLOSING_SECONDS = 2


@dataclass(frozen=True)
class BufferWriter:
    """The `Writer` that a connector is given: it fills an upload's buffer until the pull is stopped."""

    buffer: UploadBuffer
    pull: Pull

    @property
    def size(self) -> int:
        return self.buffer.size

    def write(self, chunk: bytes | memoryview) -> None:
        self.pull.wait()
        self.buffer.write(chunk)


class ConnectorThread:
    """The thread of one pull or probe. While a call runs, `check_stop` is awaited regularly, and raises to stop it."""

    source: Files | Records

    def __init__(self, check: ConfigCheck, check_stop: Callable[[], Awaitable[None]]) -> None:
        self.config = check.config
        self.pull = check.pull
        self._connector = check.connector
        self._redactor = check.redactor
        self._check_stop = check_stop
        self._checked_at = time.monotonic()
        self._calls = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]()

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """Starts the thread and connects to the source.

        The thread is a daemon: if it is stuck in a library it is left behind, and can write nothing more.
        """
        threading.Thread(target=self._run_calls, name="pull", daemon=True).start()
        stack = ExitStack()
        close_seconds = _CLOSING_SECONDS
        try:
            connect = self._connector.connect
            self.source = await self.call(lambda: stack.enter_context(connect(self.config, self.pull)))
            yield
        except Stopped:
            close_seconds = 0
            raise
        finally:
            self.pull.stopping.set()
            closed = self._submit(stack.close)
            self._calls.put(None)  # ends the thread
            await asyncio.wait([closed], timeout=close_seconds)
            closed.cancel()

    async def call(self, work: Callable[[], T]) -> T:
        """Runs `work` on the thread. Any error in it counts as the source's, and fails the pull without a retry."""
        future = self._submit(work)
        try:
            while True:
                await asyncio.wait([future], timeout=_STOP_CHECK_SECONDS)
                if future.done():
                    return future.result()
                await self.check_stop()
        finally:
            future.cancel()

    async def check_stop(self) -> None:
        """Raises if the pull is to stop. It really checks only once in `_STOP_CHECK_SECONDS`."""
        if time.monotonic() - self._checked_at >= _STOP_CHECK_SECONDS:
            self._checked_at = time.monotonic()
            await self._check_stop()

    def _submit(self, work: Callable[[], T]) -> asyncio.Future[T]:
        future = Future[T]()
        future.set_running_or_notify_cancel()  # so that giving up the wait does not withdraw the call
        self._calls.put((work, future))
        return asyncio.wrap_future(future)

    def _run_calls(self) -> None:
        for work, future in iter(self._calls.get, None):
            try:
                future.set_result(work())
            except BaseException as error:  # a panic in a library written in Rust is no `Exception`
                future.set_exception(self._translate(error))

    def _translate(self, error: BaseException) -> Exception:
        """The error as it may leave the thread: with no secret in its message, and of a type that is not retried."""
        message = self._redactor.message_of(error)
        if isinstance(error, Stopped):
            return Stopped(message)
        if isinstance(error, TooLarge):
            return TooLarge(message)
        return SourceError(message)
