"""What a connector is: a module with a `Config`, and a `connect` that gives either `Files` or `Records`.

Connectors block. All calls of one pull are made on one thread, which is that pull's own.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from threading import Event
from typing import Annotated, Protocol, runtime_checkable

from msgspec import Meta, Struct

from cubemill.core.errors import CubemillError, Invalid
from cubemill.core.settings import Settings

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


class FilesConfig(BaseConfig, frozen=True, kw_only=True):
    """What every source of files takes. The connector need not look at these."""

    glob: str | None = None
    settle_seconds: Annotated[float, Meta(ge=0, le=3600)] | None = None


@dataclass(frozen=True)
class Pull:
    """What a connector is handed besides its config."""

    settings: Settings  # what the operator allows: hosts, paths, sizes and times
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    save_secret: Callable[[str, str], None] = lambda name, value: None  # durable, and in `secrets`, once it returns
    redact: Callable[[str], None] = lambda value: None  # keeps a token that was fetched out of messages and logs
    last_run: datetime | None = None  # when the last pull that succeeded began; None when all is to be fetched
    seen: Mapping[str, str] = field(default_factory=dict)  # path to version, of items that need not be listed again
    fields: tuple[str, ...] | None = None  # those of the spec that the source feeds, if it exists yet
    is_probe: bool = False  # a first few records are enough, and nothing is to be acknowledged
    stopping: Event = field(default_factory=Event)

    @property
    def timeout_seconds(self) -> float:
        """The longest that one wait on the network may take."""
        return self.settings.source_timeout_seconds

    def secret(self, name: str) -> str:
        if name not in self.secrets:
            raise Invalid(f"The source's data_credentials have no '{name}'; add it to their credentials")
        return self.secrets[name]

    def fill_secrets(self, text: str) -> str:
        """With the secret in place of each `{credentials.NAME}`. A config comes filled already."""
        return SECRET_REFERENCE.sub(lambda found: self.secret(found[1]), text)

    def wait(self, seconds: float = 0) -> None:
        """Sleeps, unless the pull is stopped. Call it in every loop that may run long without writing."""
        if self.stopping.wait(seconds):
            raise Stopped("The pull was stopped")


class Writer(Protocol):
    @property
    def size(self) -> int: ...

    def write(self, chunk: bytes | memoryview, /) -> None:
        """Raises when the pull is stopped or the file is past the size limit; let that pass through."""


@dataclass(frozen=True)
class Item:
    """A file at the source."""

    path: str  # what it is known by from one pull to the next; relative, with `/` between folders
    version: str | None  # changes whenever the content does; with None it is fetched each time and compared
    size: int | None = None  # if given, a fetch of any other length is thrown away
    modified: datetime | None = None  # older items load first; without it, the order is that of the listing
    may_grow: bool = False  # it can be seen while half written, so it is taken only once two listings agree

    @property
    def name(self) -> str:
        """Its extension chooses the reader."""
        return self.path.rpartition("/")[2]


@runtime_checkable
class Files(Protocol):
    def items(self) -> Iterable[Item]:
        """Every file, at any depth. It may be called again."""

    def fetch(self, item: Item, out: Writer) -> None:
        """Writes all of the item, or raises: FileNotFoundError if it has gone or changed since it was listed."""


@dataclass(frozen=True)
class Progress:
    """How far a `read` got."""

    cursor: object = None  # JSON; stored in the transaction that tracks what was written
    has_more: bool = False  # read again in this pull, into another file
    is_new: bool = False  # the cursor vouches that no record came before, so look-alike files are not refused
    acknowledge: Callable[[], None] | None = None  # called after that transaction; a fault in it is only logged


class Records(Protocol):
    def read(self, cursor: object, out: Writer) -> Progress:
        """Writes the records after `cursor` as JSON Lines. `cursor` is None when all are wanted."""
