"""What a connector is: a module with a `Config`, and a `connect` that gives either `Files` or `Records`.

Connectors block. All calls of one pull are made on one thread, which is that pull's own.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from threading import Event
from typing import Annotated, ClassVar, Protocol, runtime_checkable

from msgspec import Meta, Struct

from cubemill.core.errors import CubemillError, Invalid
from cubemill.core.settings import Settings
from cubemill.sources.labels import Label, Secret

SECRET_REFERENCE = re.compile(r"\{credentials\.([^{}]+)\}")


class SourceError(CubemillError):
    """The source is down, refuses its credentials, or answers with something that cannot be used."""


class Stopped(CubemillError):
    """The pull has run out of time, or the service is stopping."""


class InvalidField(Invalid, ValueError):
    """One field of a `source_config` is wrong. It is also a ValueError, so that `__post_init__` may raise it."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class BaseConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A `source_config`, or a part of one. `__post_init__` may refuse it with a ValueError."""

    SECRETS: ClassVar[tuple[Secret, ...]] = ()  # those that the connector looks for


class FilesConfig(BaseConfig, frozen=True, kw_only=True):
    """The config fields of every source of files. Cubemill applies them, so a connector need not."""

    glob: Annotated[str | None, Label("Files to take", "If empty, all files of a known format.", example="*.csv")] = (
        None
    )
    settle_seconds: Annotated[
        Annotated[float, Meta(ge=0, le=3600)] | None, Label("Seconds that a file must stay unchanged", advanced=True)
    ] = None


@dataclass(frozen=True)
class Pull:
    """What a connector is given besides its config: secrets, limits, and what earlier pulls fetched."""

    settings: Settings  # what the operator allows: hosts, paths, sizes and times
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    save_secret: Callable[[str, str], None] = lambda name, value: None  # stores it, and updates `secrets`
    lock_secrets: Callable[[], AbstractContextManager[None]] = nullcontext  # among all pulls; rereads `secrets`
    redact: Callable[[str], None] = lambda value: None  # keeps a token that was fetched out of messages and logs
    report_retry: Callable[[float], None] = lambda seconds: None  # shows that the source has asked for a wait
    last_run: datetime | None = None  # when the last pull that succeeded began; None when all is to be fetched
    seen: Mapping[str, str] = field(default_factory=dict)  # path to version, of items that need not be listed again
    fields: tuple[str, ...] | None = None  # the fields of the spec that the source feeds, if that exists yet
    is_probe: bool = False  # a first few records are enough, and nothing is to be acknowledged
    writes: bool = False  # the connection is a sink's, and is used only for `Destination.put`
    stopping: Event = field(default_factory=Event)
    completed: Event = field(default_factory=Event)  # set before the source is closed, if all that was new is stored

    @property
    def timeout_seconds(self) -> float:
        """The longest that one wait on the network may take."""
        return self.settings.source_timeout_seconds

    def secret(self, name: str) -> str:
        """The source's secret of this name. Raises if it is missing."""
        if name not in self.secrets:
            raise Invalid(f"The secret '{name}' is missing from data_credentials; add it")
        return self.secrets[name]

    def fill_secrets(self, text: str) -> str:
        """The text with the secret in place of each `{credentials.NAME}`. A config comes with this done."""
        return SECRET_REFERENCE.sub(lambda match: self.secret(match[1]), text)

    def wait(self, seconds: float = 0) -> None:
        """Sleeps, and raises if the pull is stopped. Call it in every loop that may run long without writing."""
        if self.stopping.wait(seconds):
            raise Stopped("The pull was stopped")


class Writer(Protocol):
    """Where a connector writes what it fetches."""

    @property
    def size(self) -> int: ...

    def write(self, chunk: bytes | memoryview, /) -> None:
        """Appends bytes. Raises if the pull is stopped or the file is too large; do not catch that."""


@dataclass(frozen=True)
class Item:
    """A file at the source."""

    path: str  # identifies it from one pull to the next; relative, with `/` between folders
    version: str | None  # changes whenever the content does; with None it is fetched each time and compared
    size: int | None = None  # if given, a fetch of any other length is thrown away
    modified: datetime | None = None  # older items load first; without it, the order is that of the listing
    may_grow: bool = False  # it may be listed while half written, so it is fetched only once two listings agree

    @property
    def name(self) -> str:
        """The file name, whose extension chooses the reader."""
        return self.path.rpartition("/")[2]


@runtime_checkable
class Files(Protocol):
    """A connected source of files."""

    def items(self) -> Iterable[Item]:
        """Lists every file, at any depth. It may be called more than once."""

    def fetch(self, item: Item, out: Writer) -> None:
        """Writes the whole file. Raises FileNotFoundError if it has gone or changed since it was listed."""


class Destination(Protocol):
    """A connected folder or bucket that a sink can write to."""

    def put(self, name: str, content: Path) -> None:
        """Stores a copy of a file, in place of any with that name. Readers see all of it or none of it."""


@dataclass(frozen=True)
class RecordIds:
    """What a connector knows about the ids of the records that it has written."""

    field: str | None  # None if they have no id, so that a change can only be suspected
    identify_rows: bool = True  # each record is one row, so the id can be the key of a spec
    have_changed: bool = False  # one of the records has come before with other values
    may_be_known: bool = False  # a record that has changed may have come again unnoticed, as its cursor has moved


@dataclass(frozen=True)
class Progress:
    """How far a `read` got."""

    cursor: object = None  # JSON; stored in the transaction that tracks what was written
    has_more: bool = False  # read again in this pull, into another file
    is_new: bool = False  # the cursor rules out repeats, so the file is not checked for duplicates
    acknowledge: Callable[[], None] | None = None  # called after that transaction; an error in it is only logged
    ids: RecordIds | None = None
    extension: str = "jsonl"  # of the format that was written


class Records(Protocol):
    """A connected source of records."""

    def read(self, cursor: object, out: Writer) -> Progress:
        """Writes the records after `cursor`, by default as JSON Lines. `cursor` is None when all are wanted."""


@runtime_checkable
class Tables(Protocol):
    """A connected source of records that can also list what there is to read."""

    def tables(self) -> list[str]:
        """The name of each table, as the config would give it."""
