"""Which connector serves which `source_type`. A connector, and its library, are imported when first used."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol, cast

from cubemill.core.errors import Invalid
from cubemill.sources.connectors.base import BaseConfig, Files, Pull, Records
from cubemill.spec.names import format_list


class Connector(Protocol):
    """A module of this package. It may also have `check` and `resolve`; see docs/writing-a-connector.md."""

    Config: type[BaseConfig]

    def connect(self, config: Any, pull: Pull) -> AbstractContextManager[Files | Records]: ...


@dataclass(frozen=True)
class SourceType:
    module: str
    extra: str | None = None
    files_change: bool = True  # other content can turn up under a path that was fetched before


SOURCE_TYPES = {
    "rest": SourceType("rest", files_change=False),
    "http": SourceType("http"),
    "folder": SourceType("folder"),
    "s3": SourceType("object_store.s3", "cloud"),
    "azblob": SourceType("object_store.azblob", "cloud"),
    "gcs": SourceType("object_store.gcs", "cloud"),
    "ftp": SourceType("ftp"),
    "sftp": SourceType("sftp", "sftp"),
    "mail": SourceType("mail", "mail", files_change=False),
    "kafka": SourceType("kafka", "kafka", files_change=False),
    "extractor": SourceType("extractor.connector", "extractor"),
}


def source_type_of(name: str) -> SourceType:
    if name not in SOURCE_TYPES:
        raise Invalid(f"There is no source_type '{name}'; there are {format_list(SOURCE_TYPES)}")
    return SOURCE_TYPES[name]


def connector_for(source_type: str) -> Connector:
    """Blocks while it imports."""
    known = source_type_of(source_type)
    try:
        return cast(Connector, import_module(f"{__package__}.{known.module}"))
    except ModuleNotFoundError:
        if known.extra is None:
            raise
        raise Invalid(
            f"A source of type {source_type} needs Cubemill's extra '{known.extra}'. "
            f'Install it from Cubemill\'s folder with pip install ".[{known.extra}]"'
        ) from None
