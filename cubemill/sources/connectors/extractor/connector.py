"""Fetches the files and tables that an extractor's browser steps take from a site."""

import asyncio
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

from msgspec.structs import asdict, replace

from cubemill.core.errors import NotFound
from cubemill.core.settings import MIB
from cubemill.sources.connectors.base import FilesConfig, InvalidField, Item, Pull, Writer
from cubemill.sources.connectors.extractor import registry
from cubemill.sources.connectors.extractor.browser import BrowserRun, find_chromium
from cubemill.sources.connectors.extractor.steps import Step
from cubemill.sources.labels import Label
from cubemill.sources.net.http.placeholders import Placeholders, check_timezone
from cubemill.store.db.connection import Connection


class Config(FilesConfig, frozen=True, kw_only=True):
    extractor: Annotated[
        str,
        Label("Extractor", "The name of a stored extractor. Add each secret that its steps name.", example="portal"),
    ]
    version: Annotated[int | str | None, Label("Version", "If empty, the newest.")] = None
    tag: Annotated[str | None, Label("Tag", "In place of a version.")] = None
    timezone: Annotated[str, Label("Time zone of its dates", advanced=True)] = "UTC"

    def __post_init__(self) -> None:
        if self.version is not None and self.tag is not None:
            raise InvalidField("version", "Name either a version or a tag")


class ResolvedConfig(Config, frozen=True, kw_only=True):
    """A config with the steps of the extractor that it names."""

    steps: tuple[Step, ...]


async def resolve(connection: Connection, config: Config) -> ResolvedConfig:
    try:
        stored = await registry.find(connection, config.extractor, config.tag or config.version)
    except NotFound as error:
        raise InvalidField("extractor", str(error)) from None
    return replace(ResolvedConfig(**asdict(config), steps=stored.steps), extractor=stored.name)


def check(config: ResolvedConfig, pull: Pull) -> None:
    check_timezone(config.timezone)
    find_chromium(pull.settings)


@contextmanager
def connect(config: ResolvedConfig, pull: Pull) -> Iterator["Site"]:
    with tempfile.TemporaryDirectory(prefix="cubemill-") as folder:
        yield Site(config, pull, Path(folder))


@dataclass(frozen=True)
class Site:
    """The files of one run of an extractor. The browser runs when they are first listed."""

    config: ResolvedConfig
    pull: Pull
    folder: Path

    @cached_property
    def _files(self) -> dict[str, Path]:
        placeholders = Placeholders.current(self.config.timezone, self.pull.last_run)
        browser = BrowserRun(self.config.extractor, self.pull, placeholders, self.folder)
        return asyncio.run(browser.run(self.config.steps))

    def items(self) -> list[Item]:
        return [Item(name, None) for name in self._files]

    def fetch(self, item: Item, out: Writer) -> None:
        with self._files[item.path].open("rb") as file:
            shutil.copyfileobj(file, out, MIB)
