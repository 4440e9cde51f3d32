"""Posting alerts to the operator's webhook. They wait in the database, so they outlast an outage at either end."""

import asyncio
import logging
from collections.abc import Mapping

import httpx2

from cubemill.core.serialization import encode_json
from cubemill.store.context import Store
from cubemill.store.db.pool import Connection, named_queries

SQL = named_queries(__file__)

_HEADERS = {"Content-Type": "application/json"}
_MOST_DOUBLINGS = 9  # from a second to about eight minutes

log = logging.getLogger(__name__)


async def queue(connection: Connection, alert: Mapping[str, object]) -> None:
    await connection.execute(SQL["queue"], alert)


class Webhook:
    def __init__(self, store: Store, client: httpx2.AsyncClient) -> None:
        self._store, self._client = store, client

    async def send_due(self) -> None:
        while await self._send_next():
            pass

    async def _send_next(self) -> bool:
        """The alert's row is locked while it is posted, so no other service posts it too."""
        async with self._store.database.transaction() as connection:
            if (row := await connection.fetchrow(SQL["claim"])) is None:
                return False
            alert_id, body, attempt, is_last_try = row
            fault = await self._post({"id": str(alert_id), **body})
            if fault and not is_last_try:
                await connection.execute(SQL["put_off"], alert_id, 2 ** min(attempt - 1, _MOST_DOUBLINGS))
            else:
                await connection.execute(SQL["remove"], alert_id)
        if fault:
            fate = "is given up" if is_last_try else "will be sent again"
            log.warning("The webhook %s; alert %s %s", fault, alert_id, fate)
        return True

    async def _post(self, alert: Mapping[str, object]) -> str | None:
        """What went wrong, in words that leave out the URL, which is often a secret. The reply's body is not read."""
        settings, body = self._store.settings, encode_json(alert)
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
