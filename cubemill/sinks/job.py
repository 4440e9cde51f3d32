"""Runs the sends that are due. Among all services, a sink has only one send running at a time."""

import asyncio
import logging
import time
from contextlib import aclosing
from functools import partial
from typing import BinaryIO, cast

from cubemill.access import tokens
from cubemill.access.roles import ADMIN
from cubemill.access.visibility import Visibility
from cubemill.core.errors import CubemillError, Invalid, is_transient
from cubemill.core.text import to_storable
from cubemill.queries.builder import Selection
from cubemill.queries.exports import export
from cubemill.sinks import registry
from cubemill.sinks.destination import load_destination
from cubemill.sinks.model import Definition, Sink
from cubemill.sources.config import ConfigLoader
from cubemill.sources.connectors.base import Destination, Stopped
from cubemill.sources.pull.connector_thread import ConnectorThread
from cubemill.sources.pull.job import Alert
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.notifications import Topic
from cubemill.store.jobs import scheduler, sends
from cubemill.store.jobs.queue import at_most, repeat, run_queue
from cubemill.store.jobs.scheduler import ScheduleTable
from cubemill.store.jobs.sends import Send, Sent

_MAX_CONCURRENT_SENDS = 2  # each holds a connection to the database, and a second one while it exports
_MAX_ATTEMPTS = 10

log = logging.getLogger(__name__)


class Sender:
    """The background job that queues sends on their schedules and runs them."""

    def __init__(self, config_loader: ConfigLoader, alert: Alert | None) -> None:
        self.wakeup = config_loader.store.database.wakeups[Topic.SENDS]
        self._config_loader = config_loader
        self._store = config_loader.store
        self._alert = alert

    async def work(self) -> None:
        database = self._store.database
        async with asyncio.TaskGroup() as jobs:
            jobs.create_task(repeat("Starting sends", self.wakeup, self._queue_due_sends))
            await run_queue(
                database, self.wakeup, Lock.SEND, sends.waiting_sinks, self._run_next, at_most(_MAX_CONCURRENT_SENDS)
            )

    async def check(self, connection: Connection, definition: Definition) -> None:
        """Raises for whatever would fail a send and can be told without connecting."""
        await load_destination(self._config_loader, connection, definition)
        await self._select(connection, definition)

    async def _queue_due_sends(self) -> float | None:
        database = self._store.database
        async with database.connection() as connection:
            await sends.request_due_retries(connection)
        return await scheduler.fire_due(database, sends.request_on_tick, ScheduleTable.SENDS)

    async def _run_next(self, connection: Connection, sink_id: int) -> None:
        """Runs the sink's next send. A transient error of the service is raised, so that the send is retried."""
        send = await sends.begin_next(connection, sink_id)
        if send is None:
            return
        try:
            sink = await registry.get(connection, sink_id)
            refusal = await _reason_not_to_send(connection, sink, send)
            if refusal:
                await self._fail(connection, send, refusal, retry=False)
                return
            sent = await self._send(connection, sink, send)
        except Exception as error:
            if is_transient(error):
                raise
            if isinstance(error, CubemillError):
                await self._fail(connection, send, to_storable(str(error)))
            else:
                log.exception("Send %d failed with an unexpected error", send.id)
                await self._fail(connection, send, f"The send failed ({type(error).__name__}); see the service's log")
        else:
            await sends.complete(connection, send, sent)
            log.info("send_finished", extra={"fields": {"sink": sink_id, "run_id": send.id, "rows": sent.records}})

    async def _send(self, connection: Connection, sink: Sink, send: Send) -> Sent:
        """Exports to a temporary file first, so that a slow destination keeps no snapshot of the database open."""
        settings = self._store.settings
        deadline = time.monotonic() + settings.source_pull_seconds

        async def check_stop() -> None:
            if not await sends.exists(connection, send):
                raise Stopped("The send was stopped, as its sink was deleted")
            if time.monotonic() > deadline:
                raise Stopped(settings.limit_message("source_pull_seconds", "The time that the send has taken"))

        name = sink.definition.file_name_for(send)
        temp = await asyncio.to_thread(self._store.folders.temp_file)
        try:
            records = await self._export(connection, sink, temp.file)
            size = temp.file.tell()
            await check_stop()
            check = await load_destination(self._config_loader, connection, sink.definition)
            thread = ConnectorThread(check, check_stop)
            async with thread.connected():
                destination = cast(Destination, thread.source)
                await thread.call(partial(destination.put, name, temp.path))
        finally:
            await asyncio.to_thread(temp.discard)
        return Sent(name, records, size)

    async def _export(self, connection: Connection, sink: Sink, out: BinaryIO) -> int:
        """Writes the result of the sink's query, and returns how many rows it has."""
        definition = sink.definition
        selection = await self._select(connection, definition)
        row_counts: list[int] = []
        chunks = export(
            self._store, f"sink:{sink.id}", selection, definition.parsed_query(), definition.format, row_counts.append
        )
        async with aclosing(chunks):
            async for chunk in chunks:
                await asyncio.to_thread(out.write, chunk)
        await asyncio.to_thread(out.flush)
        return sum(row_counts)

    async def _select(self, connection: Connection, definition: Definition) -> Selection:
        """Only admins make sinks, and an admin may read every spec, so the query sees the whole catalog."""
        catalog = await self._config_loader.catalogs.current(connection)
        query = definition.parsed_query()
        selection = await asyncio.to_thread(Selection, Visibility(ADMIN, catalog), query, self._store.settings)
        if definition.after_load and catalog.named(query.name) is None:
            raise Invalid("A coverage view is never loaded, so it cannot be sent after_load; give the sink a schedule")
        return selection

    async def _fail(self, connection: Connection, send: Send, cause: str, *, retry: bool = True) -> None:
        """Ends the send with an error. The cause stays out of the log and the alert, as it may quote the query."""
        fields = {"sink": send.sink_id, "run_id": send.id}
        async with connection.transaction():
            await locks.take(connection, Lock.SOURCES)  # so that the sink is not paused or deleted meanwhile
            if not await sends.exists(connection, send):
                return
            await sends.fail(connection, send, cause)
            sink = await registry.get(connection, send.sink_id)
            if retry and not sink.definition.paused:
                await sends.plan_retry(connection, send)
            is_news = send.trigger != "retry" or not retry
            if self._alert and is_news:
                message = f"A send failed; GET /data_sinks/{send.sink_id}/metrics/run_summary says why"
                await self._alert(connection, {"event": "send_failed", "message": message, **fields})
        log.warning("send_failed", extra={"fields": fields})


async def _reason_not_to_send(connection: Connection, sink: Sink, send: Send) -> str | None:
    """What stands in the way of a send, and would also of a retry."""
    if await tokens.has_ended(connection, sink.owner_identity):
        return (
            f"Nothing was sent, as the token of the sink's owner, {sink.owner}, has ended. "
            "To go on, have an admin check where the sink sends, and save or apply it again"
        )
    if send.attempts > _MAX_ATTEMPTS:
        return f"The send was broken off {_MAX_ATTEMPTS} times, by a stop, crash or error of the service"
    return None
