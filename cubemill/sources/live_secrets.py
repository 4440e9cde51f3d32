"""Lets a connector change its source's secrets while it runs, as a refresh token that rotates requires."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from cubemill.sources.credentials import Vault
from cubemill.sources.redaction import Redactor
from cubemill.store.db.locks import Lock, claim
from cubemill.store.db.pool import Database
from cubemill.store.jobs.queue import retry

T = TypeVar("T")

_LOCK_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class LiveSecrets:
    """The secrets of one pull. It is made on the event loop, and its methods block the connector's thread."""

    database: Database
    vault: Vault
    credentials_id: int
    secrets: dict[str, str] = field(repr=False)
    redactor: Redactor
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)

    def save(self, name: str, value: str) -> None:
        """Stores a secret, on a connection of its own, so that it is kept even if the pull fails."""
        self._remember(name, value)
        error = self._run(retry("Saving a secret", lambda: self._store(name, value)))
        if error is not None:
            raise error

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Waits until no other pull holds these credentials, and reads the secrets again, as one may have saved any."""
        stack = AsyncExitStack()
        stored = self._run(stack.enter_async_context(self._claimed()))
        try:
            for name, value in stored.items():
                self._remember(name, value)
            yield
        finally:
            self._run(stack.aclose())

    @asynccontextmanager
    async def _claimed(self) -> AsyncIterator[dict[str, str]]:
        """Polls for the lock, so that those who wait hold no connection that its holder may need."""
        while True:
            async with (
                self.database.connection() as connection,
                claim(connection, Lock.TOKEN_RENEWAL, self.credentials_id) as is_claimed,
            ):
                if is_claimed:
                    yield await self.vault.open(connection, self.credentials_id)
                    return
            await asyncio.sleep(_LOCK_POLL_SECONDS)

    async def _store(self, name: str, value: str) -> None:
        async with self.database.connection() as connection:
            await self.vault.save(connection, self.credentials_id, {name: value})

    def _remember(self, name: str, value: str) -> None:
        self.redactor.add(value)
        self.secrets[name] = value

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()
