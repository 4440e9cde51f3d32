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
    """What is known of a connector without importing it."""

    title: str
    module: str  # within this package
    extra: str | None = None  # the extra that installs its library
    files_change: bool = True  # whether a path that was fetched before can come again with other content
    records_change: bool = True  # whether records that failed may have been corrected when they are read again


SOURCE_TYPES = {
    "rest": SourceType("REST API", "rest", files_change=False),
    "http": SourceType("File at a URL", "http"),
    "folder": SourceType("Folder", "folder"),
    "s3": SourceType("Amazon S3", "object_store.s3", "cloud"),
    "azblob": SourceType("Azure Blob Storage", "object_store.azblob", "cloud"),
    "gcs": SourceType("Google Cloud Storage", "object_store.gcs", "cloud"),
    "ftp": SourceType("FTP", "ftp"),
    "sftp": SourceType("SFTP", "sftp", "sftp"),
    "mail": SourceType("Mailbox", "mail", "mail", files_change=False),
    "kafka": SourceType("Kafka", "kafka", "kafka", files_change=False, records_change=False),
    "postgres": SourceType("Postgres", "database.postgres", files_change=False),
    "mysql": SourceType("MySQL or MariaDB", "database.mysql", "mysql", files_change=False),
    "extractor": SourceType("Web site, by browser", "extractor.connector", "extractor"),
}


def source_type_of(name: str) -> SourceType:
    if name not in SOURCE_TYPES:
        raise Invalid(f"There is no source_type '{name}'; there are {format_list(SOURCE_TYPES)}")
    return SOURCE_TYPES[name]


def connector_for(source_type: str) -> Connector:
    """Imports the connector for a `source_type`, which blocks."""
    entry = source_type_of(source_type)
    try:
        return cast(Connector, import_module(f"{__package__}.{entry.module}"))
    except ModuleNotFoundError:
        if entry.extra is None:
            raise
        raise Invalid(
            f"A source of type {source_type} needs Cubemill's extra '{entry.extra}'. "
            f'Install it from Cubemill\'s folder with pip install ".[{entry.extra}]"'
        ) from None
