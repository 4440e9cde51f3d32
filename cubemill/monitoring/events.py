"""Announces that a file or a run has ended, or that data has not come: in the log and, if bad, by webhook.

Only one service announces each event. A file's or run's error is left out, since it may quote a cell.
"""

import logging
from collections.abc import Sequence
from datetime import date, datetime
from typing import TypeAlias

import msgspec
from msgspec import Struct

from cubemill.monitoring import webhook
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries
from cubemill.store.tracker.model import Status

SQL = named_queries(__file__)

log = logging.getLogger(__name__)


class FileEnded(Struct, frozen=True, tag_field="of", tag="file"):
    pid: int
    file_name: str
    spec: str
    sender: str
    status: Status
    accepted: int
    rejected: int
    ended_at: datetime

    @property
    def name(self) -> str:
        if self.status is Status.ERROR:
            return "file_failed"
        return f"file_{self.status.lower()}"

    @property
    def alert_message(self) -> str | None:
        if self.status is Status.ERROR:
            return f"A file for {self.spec} failed; GET /ingestion/files/{self.pid} says why"
        return None


class RunEnded(Struct, frozen=True, tag_field="of", tag="run"):
    run_id: int
    pipeline: str
    trigger: str
    status: str
    files: int
    rows: int
    failed_files: int
    seconds: float
    ended_at: datetime

    @property
    def name(self) -> str:
        return f"run_{self.status}"

    @property
    def alert_message(self) -> str | None:
        if self.status == "failed":
            return f"A run of {self.pipeline} failed; GET /ingestion/runs/{self.run_id} says why"
        return None


class Silence(Struct, frozen=True):
    """A spec that has had no data for longer than the settings allow."""

    spec: str
    since: datetime

    name = "spec_silent"

    @property
    def alert_message(self) -> str:
        return f"{self.spec} has had no data since {self.since:%Y-%m-%d %H:%M} UTC"


class Deadline(Struct, frozen=True):
    """How a period's reports stood at its deadline."""

    spec: str
    period: date
    expected: int
    missing: int

    @property
    def name(self) -> str:
        return "reports_missing" if self.missing else "reports_complete"

    @property
    def alert_message(self) -> str | None:
        if not self.missing:
            return None
        return (
            f"{self.missing:,} of {self.expected:,} have not reported {self.spec} for {self.period}; "
            f"'cubemill missing {self.spec} --period {self.period}' lists them"
        )


Event: TypeAlias = FileEnded | RunEnded | Silence | Deadline

_ENDING = msgspec.json.Decoder(FileEnded | RunEnded)


async def announce_ended(store: Store) -> float | None:
    """Announces some endings. If there were any, it returns 0, as more may be due already."""
    async with store.database.transaction() as connection:
        endings = [_ENDING.decode(text) for (text,) in await connection.fetch(SQL["take_endings"])]
        await announce(store, connection, endings)
    return 0 if endings else None


async def announce_silences(store: Store, catalogs: CatalogCache) -> None:
    async with store.database.transaction() as connection:
        specs = (await catalogs.current(connection)).specs
        spec_ids = [spec.id for spec in specs.values() if spec.plan is None]  # a derived dataset is sent no data
        silent = await connection.fetch(SQL["take_silences"], spec_ids, store.settings.silence_seconds)
        await announce(store, connection, [Silence(specs[spec_id].name, since) for spec_id, since in silent])


async def announce(store: Store, connection: Connection, events: Sequence[Event]) -> None:
    for event in events:
        fields = msgspec.structs.asdict(event)
        log.log(logging.WARNING if event.alert_message else logging.INFO, event.name, extra={"fields": fields})
        if event.alert_message and store.settings.webhook_url:
            await webhook.queue(connection, {"event": event.name, "message": event.alert_message, **fields})
