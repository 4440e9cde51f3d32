"""The version that a spec with `evolve` gains when a file brings new columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from msgspec.structs import replace

from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from cubemill.ingestion.inference.column_types import ColumnProfile, survey
from cubemill.ingestion.readers.tables import open_tables
from cubemill.spec.columns import columns_of
from cubemill.spec.model import Spec
from cubemill.spec.names import column_names, format_list, loose_name
from cubemill.spec.read_options import ReadOptions


@dataclass(frozen=True)
class SchemaChange:
    spec: Spec  # as it would be
    fields: Sequence[str]
    doubts: Mapping[str, str]  # why a field was left as text

    def notes(self, verb: str) -> list[str]:
        return [
            f"The {self.spec} {verb} version {self.spec.version}, which adds {format_list(self.fields)}.",
            *(f"'{field}' is left as text: {doubt}." for field, doubt in self.doubts.items()),
        ]


def growth_for(
    file_name: str, content: BinaryIO, spec: Spec, options: ReadOptions, settings: Settings
) -> SchemaChange | None:
    """A header that only looks like an absent field is refused here, as it is for any spec."""
    found: dict[str, tuple[str, ColumnProfile]] = {}
    with open_tables(file_name, content, spec.columns, options, settings) as (tables, context):
        places = []
        for table in tables:
            unknown = context.matcher.match(table.names, complete=not table.has_records).unknown
            uses = Counter(map(loose_name, table.names))
            by_position = {
                at: found.setdefault(loose_name(name), (name, ColumnProfile(name, options, table.decimal)))[1]
                for name, at in unknown.items()
                if uses[loose_name(name)] == 1 and _can_join(spec, name)
            }
            places += [(table, by_position)] if by_position else []
        survey(places)

    # An empty column says nothing of its type, so it waits for a file that fills it.
    added = {name: each for name, each in found.values() if each.filled}
    if not added or spec.definition.schema is None:
        return None
    properties = {**spec.definition.schema["properties"], **{name: dict(each.schema()) for name, each in added.items()}}
    if len(properties) > settings.max_columns:
        raise Invalid(
            settings.limit_message("max_columns", f"With this file's columns, a spec of {len(properties):,} fields")
        )
    schema = {**spec.definition.schema, "properties": properties}
    grown = replace(
        spec,
        version=spec.version + 1,
        definition=replace(spec.definition, schema=schema),
        columns=columns_of(schema, spec.definition.key),
    )
    return SchemaChange(grown, list(added), {name: str(each.doubt) for name, each in added.items() if each.doubt})


def _can_join(spec: Spec, header: str) -> bool:
    try:
        return bool(column_names([*(column.field for column in spec.columns), header]))
    except Invalid:
        return False
