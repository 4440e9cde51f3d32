"""Proposing a spec that a file will load under, from all of its rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, count
from typing import Any, BinaryIO

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from cubemill.core.errors import Choice, Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.core.settings import Settings
from cubemill.ingestion.inference.column_types import ColumnProfile, profile_columns
from cubemill.ingestion.inference.keys import KeyFinder
from cubemill.ingestion.inference.unpivot import with_proposed_unpivot
from cubemill.ingestion.output.preview import DryRun, Preview
from cubemill.ingestion.readers.base import Table
from cubemill.ingestion.readers.headers import REJECTS_COLUMNS
from cubemill.ingestion.reshape.tables import open_reshaped
from cubemill.ingestion.validate.file import validate_file
from cubemill.spec.columns import columns_of
from cubemill.spec.model import Kind, Spec
from cubemill.spec.names import column_names, format_list, format_name, loose_name, sql_name
from cubemill.spec.parser import parse_document

_VALUE = re.compile(r"[-+]?[0-9][0-9.,/: -]*")
_LONGEST_STEM = 50  # bytes, which leaves room in a name for what tells it from another
# These say how one file happened to be saved. In a spec they would misread the next file, and no question would arise.
_ONE_FILE_OPTIONS = ("encoding", "sheet", "member", "date_format", "decimal")


class Proposal(Struct, frozen=True):
    ingestion_type: Kind
    spec: dict[str, Any]
    total_data_count: int
    notes: list[str]
    choices: list[Choice]


def infer(
    file_name: str,
    content: BinaryIO,
    kind: Kind,
    name: str | None,
    options: ReadOptions,
    settings: Settings,
    *,
    keep: Collection[str] = (),
    propose_key: bool = True,
) -> Proposal:
    """Proposes a spec for a file, and tries it on the file so that its notes say what a load would do. It blocks.

    `keep` names those of the options that the spec is to have, though they may suit only this file.
    """
    not_given = [option for option in keep if option not in options.given()]
    if not_given:
        raise Invalid(f"keep names {format_list(not_given)}, but can name only reading options that are given")
    name = name or _stem(file_name.replace("\\", "/").rpartition("/")[2].partition(".")[0]) or str(kind)
    options = with_proposed_unpivot(file_name, content, options, settings)
    for skip_totals in (True, False):
        with open_reshaped(file_name, content, (), options, settings) as (tables, _):
            layout = _Layout(tables, options, skip_totals=skip_totals)
        document = {f"{kind}_name": name, "schema": layout.schema()}
        if layout.options.given():
            document["read"] = to_builtins(layout.options)
        definition = parse_document(kind, document, settings).definition
        spec = Spec(0, 1, sql_name(name), definition, columns_of(definition.schema or {}))
        preview = Preview()
        key_finder = KeyFinder(kind)
        result = validate_file(file_name, content, spec, ReadOptions(), settings, [preview, key_finder])
        trial = preview.report(result, result.failure)
        if not any(group.column for group in trial.error_groups):  # or else a row labelled as a total was data
            break
    notes = layout.notes
    choices: dict[str, Choice] = {}
    for field, profile in layout.fields.items():
        if profile.ambiguity:
            notes.append(f"'{field}' is left as text: {profile.ambiguity}.")
            choices |= {str(choice.options): choice for choice in profile.ambiguity.choices}
    for field, value in key_finder.mistyped_figures().items():
        notes.append(
            f"'{field}' is left as text, which cannot be added up, because among its numbers is '{value[:40]}'. "
            "If that is a mistake, make the field a number: the row is then rejected, and can be corrected."
        )
    key = key_finder.key()
    if key and propose_key:
        document["key"] = key
        notes.append(
            f"The key is {format_list(key)}: a later row that has the same will replace the earlier one. "
            "If two different rows could agree in these, change the key or remove it."
        )
    notes += _findings(trial)
    notes += _drop_one_file_options(document, keep)
    return Proposal(kind, document, trial.total_data_count, notes, list(choices.values()))


def _drop_one_file_options(document: dict[str, Any], keep: Collection[str]) -> list[str]:
    """Takes them out of the spec's `read`, and returns a note if there were any."""
    read = document.pop("read", {})
    dropped = [option for option in read if option in _ONE_FILE_OPTIONS and option not in keep]
    kept = {option: value for option, value in read.items() if option not in dropped}
    if kept:
        document["read"] = kept
    if not dropped:
        return []
    names = format_list(option.replace("_", " ") for option in dropped)
    return [f"Used for this file only, and not kept in the spec: {names}."]


class _Layout:
    """A file's columns as fields, and the reading options that lead from the one to the other."""

    def __init__(self, tables: Sequence[Table], options: ReadOptions, *, skip_totals: bool) -> None:
        self.options = options
        self.notes: list[str] = []
        self.fields: dict[str, ColumnProfile] = {}
        self._taken: set[str] = set()
        # By header, and by which of the columns with that header it is.
        found: dict[tuple[str, int], ColumnProfile] = {}
        to_read = []
        for table in tables:
            headers = [name.strip() for name in table.names]
            by_position = {}
            for position, header in enumerate(headers):
                key = (header, headers[:position].count(header))
                by_position[position] = found.setdefault(
                    key, ColumnProfile(header or f"column {position + 1}", options, table.decimal)
                )
            to_read.append((table, by_position))
        self._rows = profile_columns(to_read, options, skip_totals=skip_totals)

        columns = [(header, profile) for (header, _), profile in found.items()]
        values = [header for header, _ in columns if _VALUE.fullmatch(header)]
        if values and options.header_row is None and not tables[0].has_records:
            self.notes.append(
                f"The header has names that look like data: {format_list(values)}. "
                "If the file has no header, set the header row to 0; if it is in another row, give that row."
            )
        self._mapped = _mapped_fields([header for header, _ in columns], options)
        named = [
            (header, profile) for header, profile in columns if (header or profile.filled) and self._is_wanted(header)
        ]
        uses = Counter(header for header, _ in columns)
        if any(uses[header] > 1 for header, _ in named) and len(tables) == 1 and not tables[0].has_records:
            self._by_position(columns, tables[0])
        else:
            self._by_header(named)
            ours = [header for header in uses if header in REJECTS_COLUMNS]
            if ours:
                self.notes.append(f"Left out, as errors.csv uses these names for itself: {format_list(ours)}.")
        if not self.fields:
            raise Invalid("The file has no columns to make fields of")

    def schema(self) -> dict[str, object]:
        return {
            "type": "object",
            "properties": {field: dict(profile.schema()) for field, profile in self.fields.items()},
            "required": [field for field, profile in self.fields.items() if 0 < profile.filled == self._rows],
        }

    def _is_wanted(self, header: str) -> bool:
        is_set_aside = self._mapped.get(header, header) is None
        return not is_set_aside and header not in REJECTS_COLUMNS

    def _by_header(self, columns: Sequence[tuple[str, ColumnProfile]]) -> None:
        """Of headers that cannot be told apart, only the first gets a field."""
        seen = set()
        renamed = {}
        for position, (header, profile) in enumerate(columns, start=1):
            if header not in seen:
                seen.add(header)
                field = self._add(header, position, profile)
                if field != header:
                    renamed[header] = field
        if renamed:
            self.options = replace(self.options, columns={**(self.options.columns or {}), **renamed})
            self.notes += [
                f"The column '{format_name(header)}' is the field {field}." for header, field in renamed.items()
            ]

    def _by_position(self, columns: Sequence[tuple[str, ColumnProfile]], table: Table) -> None:
        for position, (header, profile) in enumerate(columns, start=1):
            self._add(header, position, profile)
        first_row = next((batch.rows[0] for batch in table.batches() if len(batch.rows)), None)
        self.options = replace(self.options, columns=None, header_row=0, data_row=first_row)
        self.notes.append(
            "Some columns share a header, or have none, so the columns are read by position, and every file must keep "
            "this layout. It is safer to give each column a header of its own, and infer again."
        )

    def _add(self, header: str, position: int, profile: ColumnProfile) -> str:
        wanted = self._mapped.get(header) or header
        stem = _stem(wanted) or f"column_{position}"
        names = chain([wanted, stem], (f"{stem}_{number}" for number in count(2)))
        field = next(name for name in names if loose_name(name) not in self._taken and _is_field_name(name))
        self._taken.add(loose_name(field))
        self.fields[field] = profile
        return field


def _mapped_fields(headers: Sequence[str], options: ReadOptions) -> dict[str, str | None]:
    """The option `columns`, with each header written as the file writes it."""
    mapped = options.columns or {}
    loosely = {loose_name(name): field for name, field in mapped.items() if name not in headers}
    return {header: loosely[loose_name(header)] for header in headers if loose_name(header) in loosely} | mapped


def _is_field_name(name: str) -> bool:
    try:
        return bool(column_names([name]))
    except Invalid:
        return False


def _stem(text: str) -> str:
    return sql_name(text).encode()[:_LONGEST_STEM].decode(errors="ignore").strip("_")


def _findings(trial: DryRun) -> list[str]:
    """What the dry run showed, as notes."""
    notes = list(trial.notes)
    for group in trial.error_groups:
        notes.append(
            f"{group.count:,} of its rows would be rejected, from row {group.examples[0].row}: "
            f"{group.column or 'the row'} {group.message}."
        )
    if trial.error:
        notes.append(f"This file would fail: {trial.error}.")
    return notes
