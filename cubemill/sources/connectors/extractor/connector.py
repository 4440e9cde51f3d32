"""Files that a stored list of browser steps downloads from a site, or takes from its tables."""

import asyncio
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import asdict, replace

from cubemill.core.settings import MIB
from cubemill.sources.connectors.base import FilesConfig, Item, Pull, Writer
from cubemill.sources.connectors.extractor import registry as extractors
from cubemill.sources.connectors.extractor.browser import Visit, chromium
from cubemill.sources.connectors.extractor.steps import Step
from cubemill.sources.net.http.placeholders import Placeholders
from cubemill.store.db.connection import Connection
from cubemill.store.jobs.cron import time_zone


class Config(FilesConfig, frozen=True, kw_only=True):
    extractor: str
    version: int | str | None = None
    tag: str | None = None
    timezone: str = "UTC"

    def __post_init__(self) -> None:
        if self.version is not None and self.tag is not None:
            raise ValueError("Name either a version or a tag")


class Resolved(Config, frozen=True, kw_only=True):
    steps: tuple[Step, ...]


async def resolve(connection: Connection, config: Config) -> Resolved:
    stored = await extractors.find(connection, config.extractor, config.tag or config.version)
    return replace(Resolved(**asdict(config), steps=stored.steps), extractor=stored.name)


def check(config: Resolved, pull: Pull) -> None:
    time_zone(config.timezone)
    chromium(pull.settings)


@contextmanager
def connect(config: Resolved, pull: Pull) -> Iterator["Site"]:
    with tempfile.TemporaryDirectory(prefix="cubemill-") as folder:
        yield Site(config, pull, Path(folder))


@dataclass(frozen=True)
class Site:
    config: Resolved
    pull: Pull
    folder: Path

    @cached_property
    def _files(self) -> dict[str, Path]:
        placeholders = Placeholders.at_present(self.config.timezone, self.pull.last_run)
        return asyncio.run(Visit(self.config.extractor, self.pull, placeholders, self.folder).take(self.config.steps))

    def items(self) -> list[Item]:
        return [Item(name, None) for name in self._files]

    def fetch(self, item: Item, out: Writer) -> None:
        with self._files[item.path].open("rb") as file:
            shutil.copyfileobj(file, out, MIB)
