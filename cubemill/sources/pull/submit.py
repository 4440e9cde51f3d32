"""Handing what a pull has fetched to ingestion, in one transaction with the mark that says so."""

import asyncio
from dataclasses import dataclass, field

from msgspec.structs import replace

from cubemill.core.errors import Conflict, Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.inference.schema import infer
from cubemill.ingestion.receive.uploads import Upload, UploadBuffer, UploadReceiver
from cubemill.sources.config import ConfigLoader, on_change_required
from cubemill.sources.model import Source
from cubemill.sources.preview import is_rowless
from cubemill.sources.pull import checkpoints
from cubemill.sources.pull import queue as pulls
from cubemill.sources.pull.checkpoints import Checkpoint
from cubemill.sources.pull.duplicates import repeats
from cubemill.sources.pull.queue import Job
from cubemill.spec.model import Spec
from cubemill.spec.parser import parse_document
from cubemill.spec.read_options import parse_read_options
from cubemill.store.db.connection import Connection
from cubemill.store.jobs.scheduler import ARRIVAL
from cubemill.store.tracker import repository as tracker
from cubemill.transformer.schema.spec_changes import SpecService

# The spec's `read` describes its senders' files, not the JSON Lines that a connector writes.
_AS_WE_WRITE_RECORDS = ReadOptions(encoding="utf-8", record_path="")


@dataclass(frozen=True)
class Fetched:
    buffer: UploadBuffer
    path: str
    mark: Checkpoint
    of_records: bool = False
    is_new: bool = False

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


@dataclass
class Submitter:
    """`connection` holds the claim on the source, so a service that has lost the claim can commit nothing."""

    config_loader: ConfigLoader
    uploads: UploadReceiver
    specs: SpecService
    connection: Connection
    source: Source
    job: Job
    snapshot: int | None
    pids: set[int] = field(default_factory=set)

    async def land(self, fetched: Fetched) -> None:
        connection, marked = self.connection, checkpoints.WHOLE if fetched.of_records else fetched.path
        earlier, digest = await checkpoints.get(connection, self.source, marked), fetched.buffer.digest.digest()
        is_repeat = digest == earlier.digest and not (fetched.is_new or self.snapshot or self.job.path)
        if is_repeat or await self._is_empty(fetched):
            await checkpoints.put(connection, self.source, marked, replace(fetched.mark, digest=earlier.digest))
            return
        spec = await self._spec(fetched)
        upload = await self._upload(fetched, spec)
        if fetched.of_records and not (upload.force or self.snapshot or spec.unique_columns):
            await self._refuse_repeated_records(fetched, spec)
        await asyncio.to_thread(fetched.buffer.temp_file.make_durable)
        async with connection.transaction():
            await checkpoints.put(connection, self.source, marked, replace(fetched.mark, digest=digest))
            accepted = await self.uploads.accept_within(connection, fetched.buffer, upload)
            if accepted.is_duplicate:
                if self.snapshot and accepted.file.pid not in self.pids:
                    raise Conflict(f"This is a copy of {accepted.file}; delete that, or set force to load both")
                await pulls.note_miss(connection, self.job, fetched.path, duplicate_of=accepted.file.pid)
        self.pids.add(accepted.file.pid)
        self.config_loader.store.wakeup.notify()

    async def _is_empty(self, fetched: Fetched) -> bool:
        """In a snapshot an empty file may be one that is about to be written, so it fails unless that is allowed."""
        if self.snapshot and not fetched.of_records:
            return self.source.definition.allow_empty and await asyncio.to_thread(
                is_rowless, fetched.name, fetched.buffer, self._options(fetched), self.config_loader.store.settings
            )
        return not fetched.buffer.size

    async def _refuse_repeated_records(self, fetched: Fetched, spec: Spec) -> None:
        content, folders = fetched.buffer.temp_file.file, self.config_loader.store.folders
        earlier = await pulls.last_file(self.connection, self.job, spec.id)
        if earlier is not None and await asyncio.to_thread(repeats, content, earlier, folders):
            raise Conflict(
                f"These records repeat those of {earlier}, and the {spec} has no key. Set mode to FULL if the source "
                "sends its whole list each time; or give it a cursor_field or id_field; or set force to load both"
            )

    def _options(self, fetched: Fetched) -> ReadOptions:
        stated = parse_read_options(self.source.definition.read)
        return stated.with_defaults(_AS_WE_WRITE_RECORDS) if fetched.of_records else stated

    async def _upload(self, fetched: Fetched, spec: Spec) -> Upload:
        stated, earlier = self.source.definition, None
        if not fetched.of_records and not self.snapshot:
            earlier = await tracker.fetched_as(self.connection, self.source.id, spec.id, fetched.path)
        if earlier and not (self.job.path or stated.on_change or spec.unique_columns):
            raise Invalid(on_change_required(f"It has changed, and the {spec} has no key"))
        replaced = earlier if self.job.path or stated.on_change == "replace" else None
        return Upload(
            spec.kind,
            spec.name,
            fetched.name,
            f"source:{self.source.id}",
            self._options(fetched),
            force=stated.force or fetched.is_new or bool(replaced and replaced.force),
            replaces=replaced.pid if replaced else None,
            origin=tracker.Origin(self.source.id, fetched.path, self.job.id, self.snapshot),
        )

    async def _spec(self, fetched: Fetched) -> Spec:
        """One that is missing is inferred, and loads on arrival, as nobody is there to give it a schedule."""
        stated, settings = self.source.definition, self.config_loader.store.settings
        if spec := (await self.config_loader.catalogs.current(self.connection)).named(stated.target):
            return spec
        kind, options, content = stated.ingestion_type, parse_read_options(stated.read), fetched.buffer.temp_file.file
        await asyncio.to_thread(content.seek, 0)
        proposal = await asyncio.to_thread(infer, fetched.name, content, kind, stated.ingestion_name, options, settings)
        document = proposal.spec | {
            "schedule": ARRIVAL,
            "comment": f"Inferred from {fetched.path} of the {self.source}",
        }
        return await self.specs.register(await asyncio.to_thread(parse_document, kind, document, settings), document)
