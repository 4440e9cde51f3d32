"""The background jobs that log events and send alerts."""

import asyncio

import httpx2

from cubemill.monitoring.deadlines import announce_deadlines
from cubemill.monitoring.events import announce_ended, announce_silences
from cubemill.monitoring.webhook import Webhook
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db.notifications import Topic
from cubemill.store.jobs.queue import every, repeat, retry

_MAX_SILENCE_POLL_SECONDS = 60


async def monitor(store: Store, catalogs: CatalogCache) -> None:
    async with asyncio.TaskGroup() as jobs:
        endings = store.database.wakeups[Topic.ENDINGS]
        jobs.create_task(repeat("Announcing what has ended", endings, lambda: announce_ended(store)))
        schedules = store.database.wakeups[Topic.SCHEDULES]
        jobs.create_task(repeat("Checking deadlines", schedules, lambda: announce_deadlines(store, catalogs)))
        if store.settings.silence_seconds:
            pause = min(store.settings.silence_seconds / 4, _MAX_SILENCE_POLL_SECONDS)
            jobs.create_task(every(pause, "Looking for silent specs", lambda: announce_silences(store, catalogs)))
        if store.settings.webhook_url:
            jobs.create_task(retry("Setting up the webhook", lambda: _send_alerts(store)))


async def _send_alerts(store: Store) -> None:
    # The client is made in a thread, as it reads the trusted certificates from disk. `Webhook` sets the timeout.
    async with await asyncio.to_thread(httpx2.AsyncClient, timeout=None) as client:
        await repeat("Sending alerts", store.database.wakeups[Topic.ALERTS], Webhook(store, client).send_due)
