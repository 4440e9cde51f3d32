"""A source: the definition that its owner gave, and its status."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from cubemill.core.errors import Invalid
from cubemill.core.time_zones import time_zone
from cubemill.sources.connectors import source_type_of
from cubemill.sources.globs import matches_glob
from cubemill.spec.model import Kind
from cubemill.spec.names import checked_sql_name, sql_name
from cubemill.spec.read_options import parse_read_options
from cubemill.spec.violations import parse_as
from cubemill.store.jobs.cron import InvalidCron
from cubemill.store.jobs.scheduler import Schedule

Name = Annotated[str, Meta(min_length=1, max_length=255)]
Reference = Annotated[int, Meta(ge=0, le=2**56 - 1)]  # the id of a row
Mode = Literal["INCREMENTAL", "FULL"]
OnChange = Literal["replace", "append"]
SourceStatus = Literal["INIT", "ACTIVE", "PAUSED"]

# These may be given either beside `source_config` or inside it, and are moved to where they belong.
_SOURCE_FIELDS = ("on_change", "allow_empty", "allow_shrink")
_CONFIG_FIELDS = ("cursor_field", "id_field", "look_back")


class Route(Struct, frozen=True, forbid_unknown_fields=True):
    """The spec that some of a source's files go to."""

    glob: Name
    ingestion_name: str
    ingestion_type: Kind = Kind.EVENT
    read: dict[str, Any] = {}  # over the source's own


class Definition(Struct, frozen=True, forbid_unknown_fields=True):
    """The fields of a source that its owner sets."""

    name: Name
    description: str | None = None
    source_type: str | None = None
    source_config: dict[str, Any] = {}
    data_credentials: Reference | None = None
    poll_schedule: str | None = None
    timezone: str = "UTC"
    after: Reference | None = None
    ingestion_type: Kind = Kind.EVENT
    ingestion_name: str | None = None
    mode: Mode = "INCREMENTAL"
    on_change: OnChange | None = None
    allow_empty: bool = False
    allow_shrink: bool = False
    force: bool = False
    read: dict[str, Any] = {}
    routes: list[Route] = []

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Definition":
        """Validates a definition, which may be incomplete. `source_config` is checked only when it is put to use."""
        fields = dict(given)
        config = fields.get("source_config", {})
        if isinstance(config, dict):
            config = config | {name: fields.pop(name) for name in _CONFIG_FIELDS if name in fields}
            fields |= {name: config.pop(name) for name in _SOURCE_FIELDS if name in config}
            fields["source_config"] = config
        definition = parse_as(fields, cls)
        if definition.source_type is not None:
            source_type_of(definition.source_type)
        if definition.ingestion_name is not None:
            checked_sql_name(definition.ingestion_name, definition.ingestion_type)
        time_zone(definition.timezone)
        if definition.poll_schedule:
            check_cron("poll_schedule", Schedule(definition.name, definition.poll_schedule, definition.timezone))
        parse_read_options(definition.read, within=("read",))
        for index, route in enumerate(definition.routes):
            checked_sql_name(route.ingestion_name, route.ingestion_type)
            parse_read_options(route.read, within=(f"routes[{index}]", "read"))
        return replace(definition, poll_schedule=definition.poll_schedule or None)

    def fields(self) -> dict[str, Any]:
        """The fields as JSON values, in the form that `parse` takes."""
        routes = [asdict(route) | {"ingestion_type": route.ingestion_type.value} for route in self.routes]
        return asdict(self) | {"ingestion_type": self.ingestion_type.value, "routes": routes}

    def for_file(self, path: str) -> "Definition | None":
        """The definition with the spec and reading options for this file, or None if no spec is to have it."""
        for route in self.routes:
            if matches_glob(path, route.glob):
                return self._along(route)
        if self.routes and self.ingestion_name is None:
            return None
        return self

    def for_each_spec(self) -> list["Definition"]:
        """All that `for_file` can give."""
        routed = [self._along(route) for route in self.routes]
        if self.routes and self.ingestion_name is None:
            return routed
        return [*routed, self]

    def _along(self, route: Route) -> "Definition":
        read = self.read | route.read
        return replace(self, ingestion_type=route.ingestion_type, ingestion_name=route.ingestion_name, read=read)

    @property
    def is_full(self) -> bool:
        return self.mode == "FULL"

    @property
    def target(self) -> str:
        """The table of the spec that it feeds."""
        return sql_name(self.ingestion_name or "")


class Source(Struct, frozen=True):
    """A stored source."""

    id: int
    definition: Definition
    status: SourceStatus
    owner: str
    created_at: datetime
    updated_at: datetime

    @property
    def schedule(self) -> Schedule | None:
        definition = self.definition
        if definition.poll_schedule is None:
            return None
        return Schedule(str(self.id), definition.poll_schedule, definition.timezone)

    def __str__(self) -> str:
        return f"source '{self.definition.name}' (id {self.id})"


def check_cron(field: str, schedule: Schedule) -> None:
    """Checks that the schedule given in `field` is a cron expression."""
    if schedule.on_arrival:
        raise Invalid(f"{field} must be a cron expression, such as 0 0 6 * * ?; @arrival is for loads")
    try:
        schedule.next_runs(1)
    except InvalidCron as error:
        raise Invalid(f"{field} {error.problem}") from None
