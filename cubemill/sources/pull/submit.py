"""Submits what a pull has fetched to ingestion, in one transaction with its checkpoint."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from cubemill.core.errors import Code
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.inference.schema import infer
from cubemill.ingestion.receive.uploads import Accepted, Upload, UploadBuffer, UploadReceiver
from cubemill.sources.config import ConfigLoader
from cubemill.sources.connectors import source_type_of
from cubemill.sources.connectors.base import RecordIds
from cubemill.sources.model import Definition
from cubemill.sources.preview import has_no_rows
from cubemill.sources.pull import checkpoints, record_ids
from cubemill.sources.pull import queue as pulls
from cubemill.sources.pull.attempt import Attempt
from cubemill.sources.pull.checkpoints import Checkpoint
from cubemill.sources.pull.proof.files import FileMatch, KnownFiles
from cubemill.sources.pull.proof.places import Place
from cubemill.sources.pull.proof.records import KnownRecords, require_still_failed
from cubemill.spec.model import Spec
from cubemill.spec.parser import parse_document
from cubemill.spec.read_options import parse_read_options
from cubemill.store.db.connection import Connection
from cubemill.store.jobs.scheduler import ARRIVAL
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File
from cubemill.transformer.schema.spec_changes import SpecService

# The spec's `read` describes its senders' files, not the JSON Lines that a connector writes.
_RECORD_OPTIONS = ReadOptions(encoding="utf-8", record_path="")


@dataclass(frozen=True)
class Fetched:
    """A file, or a batch of records, that has been fetched into a buffer."""

    buffer: UploadBuffer
    path: str
    checkpoint: Checkpoint
    definition: Definition  # with the spec and the reading options of its route
    is_records: bool = False  # it is JSON Lines that a connector wrote
    is_new: bool = False  # the connector's cursor rules out duplicates
    ids: RecordIds | None = None

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def digest(self) -> bytes:
        return self.buffer.digest.digest()

    @property
    def read_options(self) -> ReadOptions:
        options = parse_read_options(self.definition.read)
        if self.is_records:
            return options.with_defaults(_RECORD_OPTIONS)
        return options


@dataclass
class Submitter:
    """Submits the files of one pull."""

    config_loader: ConfigLoader
    uploads: UploadReceiver
    specs: SpecService
    attempt: Attempt
    place: Place
    refresh_ids: Mapping[str, int]  # if the pull is a full refresh, its id for each spec's table
    pids: set[int] = field(default_factory=set)  # the files that it has submitted
    targets: set[str] = field(default_factory=set)  # the tables that they are for

    @property
    def sender(self) -> str:
        return f"source:{self.attempt.source.id}"

    async def submit_file(self, fetched: Fetched, known: KnownFiles) -> None:
        """Tracks the file and stores its checkpoint. For one that is known or empty, stores just the checkpoint."""
        if known.is_unchanged(fetched.path, fetched.digest) or await self._is_empty(fetched):
            async with self.attempt.transaction() as connection:
                await self._put_checkpoint(connection, fetched, known.digest_before(fetched.path))
            return
        spec = await self._target_spec(fetched)
        match = FileMatch()
        if not self.refresh_ids:
            match = await known.match(fetched.path, fetched.buffer, fetched.definition, spec)
        await asyncio.to_thread(fetched.buffer.temp_file.make_durable)
        async with self.attempt.transaction() as connection:
            await self._put_checkpoint(connection, fetched, fetched.digest)
            if match.same_as:
                await self._record_copy(connection, fetched, match.same_as)
            else:
                await self._accept(connection, fetched, self._make_upload(fetched, spec, match.replaces))

    async def submit_records(self, fetched: Fetched, known: KnownRecords) -> None:
        """Tracks a batch that was read from `known.checkpoint`, and moves that checkpoint past it."""
        before = known.checkpoint
        is_unchanged = fetched.digest == before.digest and not fetched.is_new and not self.refresh_ids
        if is_unchanged or not fetched.buffer.size:
            async with self.attempt.transaction() as connection:
                await self._put_checkpoint(connection, fetched, before.digest)
            known.checkpoint = replace(fetched.checkpoint, digest=before.digest)
            return
        spec = await self._target_spec(fetched)
        async with self.attempt.database.connection() as connection:
            await record_ids.refuse_changed_records(
                connection, self.attempt.source, spec, fetched.ids, fetched.buffer, fetched.name
            )
        records_change = source_type_of(fetched.definition.source_type or "").records_change
        await asyncio.to_thread(fetched.buffer.temp_file.make_durable)
        async with self.attempt.transaction() as connection:
            await self._put_checkpoint(connection, fetched, fetched.digest)
            accepted = await self._accept(connection, fetched, self._make_upload(fetched, spec))
            await require_still_failed(connection, known)
            if records_change and not accepted.is_duplicate and not self.refresh_ids:
                await checkpoints.put_earlier(connection, self.place.id, accepted.file.pid, before)
        known.checkpoint = replace(fetched.checkpoint, digest=fetched.digest)

    async def _put_checkpoint(self, connection: Connection, fetched: Fetched, digest: bytes | None) -> None:
        path = checkpoints.WHOLE_SOURCE if fetched.is_records else fetched.path
        checkpoint = replace(fetched.checkpoint, digest=digest)
        await checkpoints.put(connection, self.place.id, fetched.definition.target, path, checkpoint)

    async def _accept(self, connection: Connection, fetched: Fetched, upload: Upload) -> Accepted:
        accepted = await self.uploads.accept_within(connection, fetched.buffer, upload)
        if accepted.is_duplicate:
            await self._record_copy(connection, fetched, accepted.file)
        self.pids.add(accepted.file.pid)
        self.targets.add(fetched.definition.target)
        return accepted

    async def _record_copy(self, connection: Connection, fetched: Fetched, original: File) -> None:
        await pulls.record_skipped_file(connection, self.attempt.job, fetched.path, duplicate_of=original.pid)

    async def _is_empty(self, fetched: Fetched) -> bool:
        """Whether to skip the file as empty.

        In a full refresh an empty file may be one that is about to be written. So unless `allow_empty` is set, it is
        submitted, and fails the refresh.
        """
        if not self.refresh_ids:
            return not fetched.buffer.size
        if not fetched.definition.allow_empty:
            return False
        settings = self.config_loader.store.settings
        return await asyncio.to_thread(has_no_rows, fetched.name, fetched.buffer, fetched.read_options, settings)

    def _make_upload(self, fetched: Fetched, spec: Spec, replaced: File | None = None) -> Upload:
        definition = fetched.definition
        # A cursor rules out duplicates. Where there is a key, `force` would instead let the file blank stored values.
        force = definition.force or (fetched.is_new and not spec.unique_columns)
        replaces: tuple[int, ...] = ()
        if replaced:
            force = force or replaced.force
            replaces = (replaced.pid,)
        refresh_id = self.refresh_ids.get(definition.target)
        confirmed: tuple[Code, ...] = ()
        if refresh_id and (definition.allow_shrink or definition.allow_empty):
            confirmed = (Code.SOURCE_SHRINKS,)
        return Upload(
            spec.kind,
            spec.name,
            fetched.name,
            self.sender,
            fetched.read_options,
            force=force,
            replaces=replaces,
            origin=tracker.Origin(self.attempt.source.id, fetched.path, self.attempt.job.id, refresh_id),
            is_unattended=True,
            confirmed=confirmed,
        )

    async def existing_spec(self, definition: Definition) -> Spec | None:
        async with self.attempt.database.connection() as connection:
            catalog = await self.config_loader.catalogs.current(connection)
        return catalog.named(definition.target)

    async def _target_spec(self, fetched: Fetched) -> Spec:
        """The spec that the file goes to, which is inferred from it if it does not exist."""
        spec = await self.existing_spec(fetched.definition)
        if spec is None:
            spec = await self._register_inferred_spec(fetched)
        return spec

    async def _register_inferred_spec(self, fetched: Fetched) -> Spec:
        """Registers a spec that fits the file.

        Nobody is there to review it. So it loads on arrival, and gets no guessed key, which could replace rows:
        only the records' id can be its key.
        """
        definition = fetched.definition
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
            "comment": f"Inferred from {fetched.path} of the {self.attempt.source}",
        }
        return await self.specs.register(await asyncio.to_thread(parse_document, kind, document, settings), document)
