"""The new version that a spec with `evolve` gains when a file brings new columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from msgspec.structs import replace

from cubemill.core.errors import Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.core.settings import Settings
from cubemill.core.text import normalized
from cubemill.ingestion.inference.column_types import ColumnProfile, profile_columns
from cubemill.ingestion.reshape.tables import open_reshaped
from cubemill.spec.field_changes import sent_columns
from cubemill.spec.model import Spec
from cubemill.spec.names import column_names, format_list, loose_name


@dataclass(frozen=True)
class SchemaChange:
    spec: Spec  # as it would be
    fields: Sequence[str]  # those that it adds
    ambiguities: Mapping[str, str]  # by field, why it was left as text

    def notes(self, verb: str) -> list[str]:
        return [
            f"The {self.spec} {verb} version {self.spec.version}, which adds {format_list(self.fields)}.",
            *(f"'{field}' is left as text: {reason}." for field, reason in self.ambiguities.items()),
        ]


def find_new_columns(
    file_name: str, content: BinaryIO, spec: Spec, options: ReadOptions, settings: Settings
) -> SchemaChange | None:
    """The version that adds the file's unknown columns to the spec, if it has any."""
    profiles = _profile_unknown_columns(file_name, content, spec, options, settings)
    # An empty column says nothing of its type, so it waits for a file that fills it.
    added = {normalized(profile.name): profile for profile in profiles if profile.filled}
    if not added or spec.definition.schema is None:
        return None
    properties = spec.definition.schema["properties"] | {name: dict(added[name].schema()) for name in added}
    if len(properties) > settings.max_columns:
        what = f"With this file's columns, a spec of {len(properties):,} fields"
        raise Invalid(settings.limit_message("max_columns", what))
    definition = replace(spec.definition, schema={**spec.definition.schema, "properties": properties})
    next_version = replace(spec, version=spec.version + 1, definition=definition, columns=sent_columns(definition))
    ambiguities = {name: str(profile.ambiguity) for name, profile in added.items() if profile.ambiguity}
    return SchemaChange(next_version, list(added), ambiguities)


def _profile_unknown_columns(
    file_name: str, content: BinaryIO, spec: Spec, options: ReadOptions, settings: Settings
) -> list[ColumnProfile]:
    """A header that only looks like an absent field is refused here, as it is for any spec."""
    profiles: dict[str, ColumnProfile] = {}
    with open_reshaped(file_name, content, spec.columns, options, settings) as (tables, context):
        to_read = []
        for table in tables:
            unknown = context.matcher.match(table.names, complete=not table.has_records).unknown
            uses = Counter(loose_name(name) for name in table.names)
            by_position = {}
            for name, position in unknown.items():
                if uses[loose_name(name)] == 1 and _can_be_field(spec, name):
                    profile = ColumnProfile(name, options, table.decimal)
                    by_position[position] = profiles.setdefault(loose_name(name), profile)
            if by_position:
                to_read.append((table, by_position))
        profile_columns(to_read, options)
    return list(profiles.values())


def _can_be_field(spec: Spec, header: str) -> bool:
    try:
        column_names([*(column.field for column in spec.columns), header])
    except Invalid:
        return False
    return True
