"""Posts alerts to the operator's webhook. They wait in the database, so they survive an outage at either end."""

import asyncio
import logging
from collections.abc import Mapping

import httpx2

from cubemill.core.serialization import encode_json
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries

SQL = named_queries(__file__)

_HEADERS = {"Content-Type": "application/json"}
_MAX_BACKOFF_DOUBLINGS = 9  # from a second to about eight minutes

log = logging.getLogger(__name__)


async def queue(connection: Connection, alert: Mapping[str, object]) -> None:
    await connection.execute(SQL["queue"], alert)


class Webhook:
    def __init__(self, store: Store, client: httpx2.AsyncClient) -> None:
        self._store = store
        self._client = client

    async def send_due(self) -> float | None:
        """Returns the seconds until the next alert is due, if one waits."""
        while await self._send_next():
            pass
        async with self._store.database.connection() as connection:
            seconds: float | None = await connection.fetchval(SQL["seconds_to_next"])
        return seconds

    async def _send_next(self) -> bool:
        """Posts one due alert, or returns False. Its row is locked meanwhile, so no other service posts it too."""
        async with self._store.database.transaction() as connection:
            row = await connection.fetchrow(SQL["claim"])
            if row is None:
                return False
            alert_id, body, attempt, is_last_attempt = row
            failure = await self._post({"id": str(alert_id), **body})
            if failure and not is_last_attempt:
                await connection.execute(SQL["retry_later"], alert_id, 2 ** min(attempt - 1, _MAX_BACKOFF_DOUBLINGS))
            else:
                await connection.execute(SQL["remove"], alert_id)
        if failure:
            next_step = "is given up" if is_last_attempt else "will be sent again"
            log.warning("The webhook %s; alert %s %s", failure, alert_id, next_step)
        return True

    async def _post(self, alert: Mapping[str, object]) -> str | None:
        """Posts an alert and returns what went wrong, if anything. The response's body is not read.

        The description leaves out the URL, which is often a secret.
        """
        settings = self._store.settings
        body = encode_json(alert)
        try:
            async with (
                asyncio.timeout(settings.webhook_seconds),
                self._client.stream("POST", str(settings.webhook_url), content=body, headers=_HEADERS) as reply,
            ):
                return None if reply.is_success else f"answered {reply.status_code}"
        except TimeoutError:
            return f"did not answer in {settings.webhook_seconds:g} s (CUBEMILL_WEBHOOK_SECONDS)"
        except httpx2.HTTPError as error:
            return f"could not be reached ({type(error).__name__})"
