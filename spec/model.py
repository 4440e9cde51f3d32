"""A spec: the definition that its author gave, in whichever format, and the columns and plan that follow from it."""

from datetime import date
from enum import StrEnum
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from cubemill.core.read_options import ReadOptions
from cubemill.spec.columns import Column, Type, Using
from cubemill.spec.datasets.model import CqubeRecipe, Derivation, HistoryColumns, Plan
from cubemill.spec.names import sql_name
from cubemill.store.tracker.repository import SpecReference

Project = Annotated[str, Meta(pattern="^[a-z0-9][a-z0-9_.-]*$", max_length=64)]

_WEEK = (1, 2, 3, 4, 5, 6, 7)
ViewType = Literal["integer", "double precision"]


class Kind(StrEnum):
    EVENT = "event"
    DIMENSION = "dimension"
    DATASET = "dataset"


class Rule(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What must be true of each row: the expression `check`, or that the dimension `references` has its key."""

    check: str | None = None
    references: str | None = None
    using: Using = ()  # the fields of that key; the dimension's own by default
    as_of: str | None = None  # the date field on whose day a dimension with history must have the key, or `LATEST`
    message: Annotated[str, Meta(min_length=1, max_length=500, pattern="^[^\\x00]*$")] | None = None
    severity: Literal["error", "warn"] = "error"

    @property
    def rejects(self) -> bool:
        return self.severity == "error"

    def __hash__(self) -> int:
        return hash((self.check, self.references))


class Conversion(Struct, frozen=True, omit_defaults=True):
    """How a field's values were converted to a narrower type. A file from before then is converted likewise."""

    field: str
    old_type: Type
    new_type: Type
    read: ReadOptions
    date_order: str | None = None  # of day and month, if the values showed it


class FieldChange(Struct, frozen=True, omit_defaults=True):
    """What one version did to the fields of a spec that is sent rows."""

    version: int = 1
    renamed: dict[str, str] = {}  # by a field's old name, its new one
    dropped: tuple[str, ...] = ()
    reused: dict[str, str | None] = {}  # each name that went to another field, with the field that it had meant
    conversions: tuple[Conversion, ...] = ()
    has_new_key: bool = False

    def name_after(self, name: str) -> str | None:
        """What a field, or its column, is called after this change. None if it is dropped."""
        column = sql_name(name)
        if column in map(sql_name, self.dropped):
            return None
        return next((new for old, new in self.renamed.items() if sql_name(old) == column), name)


class Expect(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Who must send rows of an event, and how often."""

    dimension: str = field(name="from")
    using: Using = ()  # the dimension's key by default
    every: Literal["day", "week", "month", "quarter", "year"] = "day"
    year_starts: Annotated[int, Meta(ge=1, le=12)] = 1
    since: date | None = None
    until: date | None = None
    weekdays: Annotated[tuple[Annotated[int, Meta(ge=1, le=7)], ...], Meta(min_length=1, max_length=7)] = _WEEK
    holidays: str | None = field(default=None, name="except")
    by: Annotated[str, Meta(pattern="^([01][0-9]|2[0-3]):[0-5][0-9]$")] | None = None
    date_field: str | None = field(default=None, name="date")  # the event's only date or time by default

    @property
    def dimensions(self) -> list[str]:
        """The names of the dimensions that it reads."""
        return [name for name in (self.dimension, self.holidays) if name is not None]


class History(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The date fields that say when a dimension's row begins to count, and the first day on which it no longer does."""

    start: str = field(name="from")
    end: str | None = field(default=None, name="to")


class Definition(Struct, frozen=True, omit_defaults=True):
    """What a spec's author gave, in one form for every spec format. This is what the database stores."""

    kind: Kind
    name: str
    schema: dict[str, Any] | None = None  # of one record
    key: tuple[str, ...] = ()  # field names
    read: ReadOptions = ReadOptions()
    schedule: str | None = None
    evolve: bool = False
    append_only: bool = False  # whether every file holds new rows, so that none is tested for duplicates
    rules: tuple[Rule, ...] = ()
    computed: dict[str, str] = {}  # by field, its expression
    expect: Expect | None = None
    history: History | None = None
    changes: tuple[FieldChange, ...] = ()  # oldest first
    source: str | None = None  # a dataset's `from`, or the event of its `ingest_to_db` pipeline
    derivation: Derivation | CqubeRecipe | None = None
    timezone: str | None = None  # of a derived dataset's days
    default_timezone: str | None = None  # the setting when the dataset was registered, kept so that its days never move
    projects: tuple[str, ...] = ()
    shared: bool = False  # its projects may read it without access to what it derives from
    description: str | None = None
    view_types: dict[str, ViewType] = {}  # by field, the type that the spec's view shows in place of its table's

    @property
    def sources(self) -> tuple[str, ...]:
        """The names of all that a dataset's `from` lists."""
        if self.source is None:
            return ()
        if isinstance(self.derivation, Derivation):
            return (self.source, *self.derivation.more_sources)
        return (self.source,)


class DigitLimit(Struct, frozen=True):
    """The most digits that a column's numbers may have before the point and after it."""

    column: str
    before: int
    after: int


class Reference(Struct, frozen=True):
    """A `references` rule, with its dimension found."""

    rule: Rule
    dimension_id: int
    table: str
    columns: tuple[Column, ...]  # of the spec
    dimension_names: tuple[str, ...]  # of the column that each is looked up in
    history: HistoryColumns | None = None  # the dimension's, if the key must hold on the day of `date_column`
    date_column: Column | None = None


class Spec(Struct, frozen=True):
    """The current version of a registered event, dimension or dataset."""

    id: int
    version: int
    table: str
    definition: Definition
    columns: tuple[Column, ...]
    plan: Plan | None = None  # set for a derived dataset
    timezone: str | None = None  # of its days: that of its `read` or, if it is derived, its own or its source's
    digit_limits: tuple[DigitLimit, ...] = ()  # that the datasets derived from it need
    references: tuple[Reference, ...] = ()

    @property
    def kind(self) -> Kind:
        return self.definition.kind

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def unique_columns(self) -> tuple[Column, ...]:
        """The columns that tell its rows apart; none, if rows are only appended."""
        if self.plan:
            by_name = {column.name: column for column in self.columns}
            return tuple(by_name[group.name] for group in self.plan.groups)
        if self.definition.key:
            by_field = {column.field: column for column in self.columns}
            key = [by_field[field] for field in self.definition.key]
            if self.history:
                key += [column for column in self.columns if column.name == self.history.start]
            return tuple(key)
        if self.kind is Kind.DIMENSION:
            return self.columns
        return ()

    @property
    def has_complete_key(self) -> bool:
        """Whether it has a declared key, which is never NULL, and that alone tells its rows apart."""
        return bool(self.definition.key) and not self.plan and not self.definition.history

    @property
    def history(self) -> HistoryColumns | None:
        given = self.definition.history
        if given is None:
            return None
        key = tuple(map(sql_name, self.definition.key))
        return HistoryColumns(key, sql_name(given.start), given.end and sql_name(given.end))

    @property
    def reference(self) -> SpecReference:
        """What the file tracker records about this spec."""
        return SpecReference(self.id, self.version, self.kind, self.name, self.table)

    @property
    def pipeline_name(self) -> str:
        return f"{self.name}_pipeline"

    def __str__(self) -> str:
        return f"{self.kind} '{self.name}'"
