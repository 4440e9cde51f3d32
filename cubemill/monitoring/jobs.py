"""The background jobs that keep the operator told."""

import asyncio

import httpx2

from cubemill.monitoring.events import announce_endings, announce_silences
from cubemill.monitoring.webhook import Webhook
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.jobs.queue import every, retry

_POLL_SECONDS = 0.5
_LONGEST_SILENCE_POLL_SECONDS = 60


async def monitor(store: Store, catalogs: CatalogCache) -> None:
    async with asyncio.TaskGroup() as jobs:
        jobs.create_task(every(_POLL_SECONDS, "Announcing what has ended", lambda: announce_endings(store)))
        if silence := store.settings.silence_seconds:
            pause = min(silence / 4, _LONGEST_SILENCE_POLL_SECONDS)
            jobs.create_task(every(pause, "Looking for silent specs", lambda: announce_silences(store, catalogs)))
        if store.settings.webhook_url:
            jobs.create_task(retry("Setting up the webhook", lambda: _send_alerts(store)))


async def _send_alerts(store: Store) -> None:
    """Making a client reads the trusted certificates from disk. The time limit is on a whole post, not set here."""
    async with await asyncio.to_thread(httpx2.AsyncClient, timeout=None) as client:
        await every(_POLL_SECONDS, "Sending alerts", Webhook(store, client).send_due)
