"""Submits what a pull has fetched to ingestion, in one transaction with its checkpoint."""

import asyncio
from dataclasses import dataclass, field

from msgspec.structs import replace

from cubemill.core.errors import Conflict, Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.inference.schema import infer
from cubemill.ingestion.receive.uploads import Upload, UploadBuffer, UploadReceiver
from cubemill.sources.config import ConfigLoader, on_change_required
from cubemill.sources.connectors.base import RecordIds
from cubemill.sources.model import Source
from cubemill.sources.preview import has_no_rows
from cubemill.sources.pull import checkpoints, record_ids
from cubemill.sources.pull import queue as pulls
from cubemill.sources.pull.checkpoints import Checkpoint
from cubemill.sources.pull.queue import Job
from cubemill.spec.model import Spec
from cubemill.spec.parser import parse_document
from cubemill.spec.read_options import parse_read_options
from cubemill.store.db.connection import Connection
from cubemill.store.jobs.scheduler import ARRIVAL
from cubemill.store.tracker import repository as tracker
from cubemill.transformer.schema.spec_changes import SpecService

# The spec's `read` describes its senders' files, not the JSON Lines that a connector writes.
_RECORD_OPTIONS = ReadOptions(encoding="utf-8", record_path="")


@dataclass(frozen=True)
class Fetched:
    """A file, or a batch of records, that has been fetched into a buffer."""

    buffer: UploadBuffer
    path: str
    checkpoint: Checkpoint
    is_records: bool = False  # it is JSON Lines that a connector wrote
    is_new: bool = False  # the connector's cursor rules out duplicates
    ids: RecordIds | None = None

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


@dataclass
class Submitter:
    """Submits the files of one pull.

    `connection` holds the lock on the source, so a service that has lost the lock can commit nothing.
    """

    config_loader: ConfigLoader
    uploads: UploadReceiver
    specs: SpecService
    connection: Connection
    source: Source
    job: Job
    refresh_id: int | None  # set if the pull is a full refresh
    pids: set[int] = field(default_factory=set)  # the files that it has submitted

    @property
    def sender(self) -> str:
        return f"source:{self.source.id}"

    async def submit(self, fetched: Fetched) -> None:
        """Tracks the file and stores its checkpoint. For one that is unchanged or empty, stores just the checkpoint."""
        connection = self.connection
        path = checkpoints.WHOLE_SOURCE if fetched.is_records else fetched.path
        earlier = await checkpoints.get(connection, self.source, path)
        digest = fetched.buffer.digest.digest()
        loads_anyway = fetched.is_new or self.refresh_id or self.job.path
        is_unchanged = digest == earlier.digest and not loads_anyway
        if is_unchanged or await self._is_empty(fetched):
            await checkpoints.put(connection, self.source, path, replace(fetched.checkpoint, digest=earlier.digest))
            return
        spec = await self._target_spec(fetched)
        await record_ids.refuse_doubling(connection, self.source, spec, fetched.ids, fetched.buffer)
        upload = await self._make_upload(fetched, spec)
        await asyncio.to_thread(fetched.buffer.temp_file.make_durable)
        async with connection.transaction():
            await checkpoints.put(connection, self.source, path, replace(fetched.checkpoint, digest=digest))
            accepted = await self.uploads.accept_within(connection, fetched.buffer, upload)
            if accepted.is_duplicate:
                if self.refresh_id and accepted.file.pid not in self.pids:
                    raise Conflict(f"This is a copy of {accepted.file}; delete that, or set force to load both")
                await pulls.record_skipped_file(connection, self.job, fetched.path, duplicate_of=accepted.file.pid)
        self.pids.add(accepted.file.pid)
        self.config_loader.store.wakeup.notify()

    async def _is_empty(self, fetched: Fetched) -> bool:
        """Whether to skip the file as empty.

        In a full refresh an empty file may be one that is about to be written. So unless `allow_empty` is set, it is
        submitted, and fails the refresh.
        """
        if not self.refresh_id or fetched.is_records:
            return not fetched.buffer.size
        if not self.source.definition.allow_empty:
            return False
        settings = self.config_loader.store.settings
        return await asyncio.to_thread(has_no_rows, fetched.name, fetched.buffer, self._read_options(fetched), settings)

    def _read_options(self, fetched: Fetched) -> ReadOptions:
        options = parse_read_options(self.source.definition.read)
        if fetched.is_records:
            return options.with_defaults(_RECORD_OPTIONS)
        return options

    async def _make_upload(self, fetched: Fetched, spec: Spec) -> Upload:
        """Describes the file as an upload, which may replace the one that was last fetched from the same path."""
        definition = self.source.definition
        earlier = None
        if not fetched.is_records and not self.refresh_id:
            earlier = await tracker.fetched_as(self.connection, self.source.id, spec.id, fetched.path)
        if earlier and not (self.job.path or definition.on_change or spec.unique_columns):
            raise Invalid(on_change_required(f"It has changed, and the {spec} has no key"))
        # A cursor rules out duplicates. Where there is a key, `force` would instead let the file blank stored values.
        force = definition.force or (fetched.is_new and not spec.unique_columns)
        replaces: tuple[int, ...] = ()
        if earlier and (self.job.path or definition.on_change == "replace"):
            force = force or earlier.force
            replaces = (earlier.pid,)
        return Upload(
            spec.kind,
            spec.name,
            fetched.name,
            self.sender,
            self._read_options(fetched),
            force=force,
            replaces=replaces,
            origin=tracker.Origin(self.source.id, fetched.path, self.job.id, self.refresh_id),
            is_unattended=True,
        )

    async def _target_spec(self, fetched: Fetched) -> Spec:
        """The spec that the source feeds, which is inferred from this file if it does not exist."""
        catalog = await self.config_loader.catalogs.current(self.connection)
        spec = catalog.named(self.source.definition.target)
        if spec is None:
            spec = await self._register_inferred_spec(fetched)
        return spec

    async def _register_inferred_spec(self, fetched: Fetched) -> Spec:
        """Registers a spec that fits the file.

        Nobody is there to review it. So it loads on arrival, and gets no guessed key, which could replace rows:
        only the records' id can be its key.
        """
        definition = self.source.definition
        settings = self.config_loader.store.settings
        kind = definition.ingestion_type
        options = parse_read_options(definition.read)
        content = fetched.buffer.temp_file.file
        await asyncio.to_thread(content.seek, 0)
        proposal = await asyncio.to_thread(
            infer, fetched.name, content, kind, definition.ingestion_name, options, settings, propose_key=False
        )
        document = record_ids.with_key(proposal.spec, fetched.ids) | {
            "schedule": ARRIVAL,
            "comment": f"Inferred from {fetched.path} of the {self.source}",
        }
        return await self.specs.register(await asyncio.to_thread(parse_document, kind, document, settings), document)
