"""A sink: the definition that its owner gave, and the name of each file that it writes."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import asdict

from cubemill.core.errors import Invalid
from cubemill.core.time_zones import time_zone
from cubemill.queries.formats import Format
from cubemill.queries.model import Query
from cubemill.sources.connectors.base import FilesConfig
from cubemill.sources.model import Name, Reference, check_cron
from cubemill.sources.redaction import refuse_secrets_in
from cubemill.spec.names import sql_name
from cubemill.spec.violations import parse_as
from cubemill.store.jobs.scheduler import Schedule
from cubemill.store.jobs.sends import Send

SinkType = Literal["folder", "s3", "azblob", "gcs"]
SINK_TYPES = get_args(SinkType)

_PLACEHOLDER = re.compile(r"\{(date|time|run_id)\}")
_PLAIN_FILE_NAME = re.compile(r"(?!\.)[^/\\{}]+")
_MAX_FILE_NAME_BYTES = 150  # leaves room for the placeholders' values, and for the name of the temporary file


class Definition(Struct, frozen=True, forbid_unknown_fields=True):
    """The fields of a sink that its owner sets."""

    name: Name
    sink_type: SinkType
    sink_config: dict[str, Any]
    query: dict[str, Any]
    description: str | None = None
    data_credentials: Reference | None = None
    format: Format = Format.CSV
    file_name: str | None = None
    schedule: str | None = None
    timezone: str = "UTC"
    after_load: bool = False
    paused: bool = False

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Definition":
        """Validates all that needs neither the specs nor the settings."""
        definition = parse_as(given, cls)
        refuse_secrets_in(definition.sink_config)
        for name in FilesConfig.__struct_fields__:
            if name in definition.sink_config:
                raise Invalid(f"{name} is for a source; leave it out of sink_config")
        if definition.parsed_query().cursor:
            raise Invalid("A sink sends the whole result, so its query takes no cursor")
        if definition.file_name is not None:
            _check_file_name(definition.file_name, definition.format)
        time_zone(definition.timezone)
        if definition.schedule is not None:
            check_cron("schedule", Schedule(definition.name, definition.schedule, definition.timezone))
        return definition

    def fields(self) -> dict[str, Any]:
        """The fields as JSON values, in the form that `parse` takes."""
        return asdict(self) | {"format": self.format.value}

    def parsed_query(self) -> Query:
        return parse_as(self.query, Query, within=("query",))

    @property
    def table(self) -> str:
        """The table of the spec that it reads."""
        return sql_name(self.query["name"])

    def file_name_for(self, send: Send) -> str:
        """The name of the file that a send writes. It is the same at every attempt, so a retry adds no second file."""
        values = {
            "date": f"{send.started_at.astimezone(time_zone(self.timezone)):%Y-%m-%d}",
            "time": f"{send.started_at.astimezone(UTC):%Y%m%dT%H%M%SZ}",
            "run_id": str(send.id),
        }
        template = self.file_name or f"{self.table}.{self.format}"
        return _PLACEHOLDER.sub(lambda match: values[match[1]], template)


class Sink(Struct, frozen=True):
    """A stored sink."""

    id: int
    definition: Definition
    owner: str  # the name of the token that saved it last
    owner_identity: str
    created_at: datetime
    updated_at: datetime

    @property
    def schedule(self) -> Schedule | None:
        """The schedule in force. A paused sink has none."""
        definition = self.definition
        if definition.schedule is None or definition.paused:
            return None
        return Schedule(str(self.id), definition.schedule, definition.timezone)


def _check_file_name(template: str, format: Format) -> None:
    example = _PLACEHOLDER.sub("0", template)
    if not _PLAIN_FILE_NAME.fullmatch(example) or not example.isprintable():
        raise Invalid(
            "file_name must be a name with no folder and no leading dot; it may hold {date}, {time} and {run_id}"
        )
    if len(template.encode()) > _MAX_FILE_NAME_BYTES:
        raise Invalid(f"file_name must have at most {_MAX_FILE_NAME_BYTES} bytes")
    if not template.lower().endswith(f".{format}"):
        raise Invalid(f"file_name must end in .{format}, as format is {format}")
