"""Renamed and dropped fields: what a name from an earlier version of a spec means now."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from cubemill.core.errors import Conflict
from cubemill.core.read_options import ReadOptions, ResolvedOptions, Unpivot
from cubemill.spec.columns import Column, columns_of
from cubemill.spec.model import Definition, FieldChange, History
from cubemill.spec.names import loose_name, sql_name
from cubemill.store.tracker.model import File

T = TypeVar("T")


def changes_since(definition: Definition, version: int) -> list[FieldChange]:
    """The changes that a file of this version has not been through, oldest first."""
    return [change for change in definition.changes if change.version > version]


def changes_restated(definition: Definition) -> tuple[dict[str, str], list[str]]:
    """The `renamed` and `dropped` that bring a spec of any earlier version to this one."""
    renamed = former_names(definition.changes)
    added_again = by_column_name((definition.schema or {}).get("properties", ())).keys() - by_column_name(
        renamed.values()
    )
    return renamed, sorted(dropped_names(definition.changes) - added_again - by_column_name(renamed).keys())


def current_name(name: str, changes: Sequence[FieldChange]) -> str | None:
    """What a field is called after these changes, or None if one of them dropped it."""
    for change in changes:
        new_name = change.name_after(name)
        if new_name is None:
            return None
        name = new_name
    return name


def former_names(changes: Sequence[FieldChange]) -> dict[str, str]:
    """By each name that a field has had, oldest first, its present name. Another field may have that name by now."""
    names: dict[str, str] = {}
    for change in changes:
        followed = {old: change.name_after(new) for old, new in names.items() if old not in change.dropped}
        names = {old: new for old, new in followed.items() if new} | change.renamed
    return {old: new for old, new in names.items() if old != new}


def sent_columns(definition: Definition) -> tuple[Column, ...]:
    """The columns of a spec that is sent rows, each with the names that it has had."""
    names: defaultdict[str, list[str]] = defaultdict(list)
    for old, new in former_names(definition.changes).items():
        names[sql_name(new)].append(old)
    columns = columns_of(definition.schema or {}, definition.key, definition.computed)
    return tuple(replace(column, former_names=tuple(names[column.name])) for column in columns)


def dropped_names(changes: Sequence[FieldChange]) -> set[str]:
    """Every name that a dropped field has had, as a column's name."""
    names: set[str] = set()
    for position, change in enumerate(changes):
        earlier = [old for old, new in former_names(changes[:position]).items() if new in change.dropped]
        names.update(map(sql_name, [*earlier, *change.dropped]))
    return names


def by_column_name(fields: Collection[str]) -> dict[str, str]:
    """The fields, each by the name of its column."""
    return {sql_name(field): field for field in fields}


def follow_inherited(earlier: Definition, change: FieldChange, stated: Collection[str]) -> Definition:
    """The earlier version with the fields' new names, in the parts that the new one does not state."""
    parts: dict[str, Any] = {
        "read": follow_read_options(earlier.read, change),
        "view_types": follow_keys(earlier.view_types, change),
    }
    if "key" not in stated:
        parts["key"] = tuple(_kept_name(field, change, "the key") for field in earlier.key)
    if earlier.history and "history" not in stated:
        start, end = earlier.history.start, earlier.history.end
        parts["history"] = History(_kept_name(start, change, "history"), end and _kept_name(end, change, "history"))
    if "rules" not in stated:
        rules = list(earlier.rules)
        for index, rule in enumerate(rules):
            if rule.check is not None:
                check = _follow_expression(rule.check, change, earlier, f"the rule '{rule.check}'")
                rules[index] = replace(rule, check=check)
        parts["rules"] = tuple(rules)
    if "computed" not in stated:
        parts["computed"] = {
            field: _follow_expression(text, change, earlier, f"the computed field '{field}'")
            for field, text in follow_keys(earlier.computed, change).items()
        }
    return replace(earlier, **parts)


def _follow_expression(text: str, change: FieldChange, earlier: Definition, user: str) -> str:
    """An expression of the earlier version, with the fields' new names. `user` says whose it is, for an error."""
    from cubemill.spec.expressions.syntax import rename_columns  # sqlglot is slow to import

    return rename_columns(text, lambda name, _: _kept_name(name, change, user), (earlier.schema or {})["properties"])


def _kept_name(field: str, change: FieldChange, user: str) -> str:
    new_name = change.name_after(field)
    if new_name is None:
        raise Conflict(f"'{field}' cannot be dropped while {user} uses it; change that in the same document")
    return new_name


def follow_read_options(options: ReadOptions, change: FieldChange) -> ReadOptions:
    """The options with each field's new name, and without what they said of a dropped one."""
    unpivot = options.unpivot
    if unpivot:  # it cannot do without either field, so one that is dropped stays, to be refused
        names_to, values_to = (change.name_after(field) or field for field in (unpivot.names_to, unpivot.values_to))
        unpivot = Unpivot(names_to, values_to)
    columns = options.columns
    return replace(
        options,
        columns=columns and {header: field and change.name_after(field) for header, field in columns.items()},
        fill_down=options.fill_down and tuple(filter(None, map(change.name_after, options.fill_down))),
        unpivot=unpivot,
        values=options.values and follow_keys(options.values, change),
        cells=options.cells and follow_keys(options.cells, change),
        map=options.map and follow_keys(options.map, change),
    )


def follow_resolved(resolved: ResolvedOptions, changes: Sequence[FieldChange]) -> ResolvedOptions:
    for change in changes:
        resolved = ResolvedOptions(follow_read_options(resolved.read, change), follow_keys(resolved.formats, change))
    return resolved


def follow_keys(by_field: Mapping[str, T], change: FieldChange) -> dict[str, T]:
    followed = {change.name_after(field): value for field, value in by_field.items()}
    return {field: value for field, value in followed.items() if field}


def keep_meaning(options: ReadOptions, changes: Sequence[FieldChange], spec_read: ReadOptions) -> ReadOptions:
    """The options under which a file that is laid out as before these changes fills the same fields as then."""
    has_own_columns = options.columns is not None
    for change in changes:
        options = follow_read_options(options, change)
        mapped = options.columns or {}
        decided = set(map(loose_name, mapped))
        reused = {name: field for name, field in change.reused.items() if loose_name(name) not in decided}
        if reused:
            options = replace(options, columns=mapped | reused)
    if options.columns and not has_own_columns:  # a file's `columns` take the place of the spec's
        return replace(options, columns=options.columns | (spec_read.columns or {}))
    return options


def with_current_names(options: ReadOptions, definition: Definition) -> ReadOptions:
    """A sender's options, in which a field may still have a former name."""
    if not definition.changes or definition.schema is None:
        return options
    fields = by_column_name(definition.schema["properties"])
    renamed = {old: new for old, new in former_names(definition.changes).items() if sql_name(old) not in fields}
    dropped = tuple(dropped_names(definition.changes) - fields.keys() - by_column_name(renamed).keys())
    return follow_read_options(options, FieldChange(renamed=renamed, dropped=dropped))


def ignoring_dropped(options: ReadOptions, definition: Definition) -> ReadOptions:
    """The options under which a file's column for a dropped field is left out, with no question asked."""
    if not definition.changes:
        return options
    columns = sent_columns(definition)
    in_use = [name for column in columns for name in (column.field, *column.former_names)]
    decided = set(map(loose_name, [*in_use, *(options.columns or ())]))
    ignored = {name: None for name in sorted(dropped_names(definition.changes)) if loose_name(name) not in decided}
    if not ignored:
        return options
    return replace(options, columns=(options.columns or {}) | ignored)


def options_of(file: File, definition: Definition) -> ReadOptions:
    """The options that a file was sent with, as they must be to mean the same under this version."""
    return keep_meaning(file.options, changes_since(definition, file.version), definition.read)


def with_layout_of(file: File, options: ReadOptions, definition: Definition) -> ReadOptions:
    """The options under which a name that has gone to another field still means what it did in that file."""
    layout = keep_meaning(ReadOptions(), changes_since(definition, file.version), ReadOptions()).columns
    if not layout:
        return options
    return replace(options, columns=layout | (options.columns or {}))
