"""Renamed and dropped fields: what a version states, and what a name from an earlier version means now."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from cubemill.core.errors import Conflict, Invalid
from cubemill.core.read_options import ReadOptions, ResolvedOptions, Unpivot
from cubemill.spec.columns import Column, columns_of
from cubemill.spec.model import Definition, FieldChange, History
from cubemill.spec.names import format_list, loose_name, nearest_hint, sql_name
from cubemill.store.tracker.model import File

T = TypeVar("T")


def changes_since(definition: Definition, version: int) -> list[FieldChange]:
    """The changes that a file of this version has not been through, oldest first."""
    return [change for change in definition.changes if change.version > version]


def changes_restated(definition: Definition) -> tuple[dict[str, str], list[str]]:
    """The `renamed` and `dropped` that bring a spec of any earlier version to this one."""
    renamed = former_names(definition.changes)
    added_again = _by_column((definition.schema or {}).get("properties", ())).keys() - _by_column(renamed.values())
    return renamed, sorted(dropped_names(definition.changes) - added_again - _by_column(renamed).keys())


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


def stated_change(
    renamed: Mapping[str, str], dropped: Sequence[str], fields: Collection[str], earlier: Definition | None
) -> FieldChange | None:
    """What is new in a document's `renamed` and `dropped`. `fields` are those of its schema.

    A document may go on stating what has been done. A first version may state it too, as when it comes from another
    service: files can then use the old names.
    """
    new_fields = _by_column(fields)
    if earlier is None or earlier.schema is None:
        renames = {old: _target(old, renamed, new_fields, dropped) for old in renamed}
        done = {old: new for old, new in renames.items() if new}
        change = FieldChange(renamed=done, dropped=tuple(dropped))
    else:
        old_fields = _by_column(earlier.schema["properties"])
        renames_to_do = _pending_renames(renamed, dropped, old_fields, new_fields, earlier.changes)
        drops_to_do = _pending_drops(dropped, renames_to_do, old_fields, new_fields, earlier.changes)
        change = FieldChange(renamed=renames_to_do, dropped=drops_to_do)
        change = replace(change, renamed=renames_to_do | _respellings(change, old_fields, new_fields))
        _check_names_are_free(change, old_fields)
        change = replace(change, reused=_reused_names(change, old_fields, new_fields, earlier.changes))
    if change == FieldChange():
        return None
    return change


def _by_column(fields: Collection[str]) -> dict[str, str]:
    return {sql_name(field): field for field in fields}


def _target(old: str, renamed: Mapping[str, str], new_fields: Mapping[str, str], dropped: Sequence[str]) -> str | None:
    """The field that a name ends as, or None if it is dropped. With `{a: b, b: c}` and no field b, a ends as c."""
    steps = {sql_name(source): target for source, target in renamed.items()}
    name = renamed[old]
    while sql_name(name) not in new_fields and sql_name(name) in steps:
        name = steps.pop(sql_name(name))
    if sql_name(name) in new_fields:
        return new_fields[sql_name(name)]
    if sql_name(name) in map(sql_name, dropped):
        return None
    hint = nearest_hint(name, new_fields.values())
    raise Invalid(f"renamed gives the new name '{format_list([name])}', which is no field of the schema{hint}")


def _pending_renames(
    renamed: Mapping[str, str],
    dropped: Sequence[str],
    old_fields: Mapping[str, str],
    new_fields: Mapping[str, str],
    history: Sequence[FieldChange],
) -> dict[str, str]:
    if len(_by_column(renamed)) < len(renamed):
        raise Invalid("renamed names one field twice")
    targets = {old_fields.get(sql_name(old), old): _target(old, renamed, new_fields, dropped) for old in renamed}
    stated = {old: new for old, new in targets.items() if new and sql_name(old) != sql_name(new)}
    pending = {old: new for old, new in stated.items() if not _has_been_renamed(old, new, history)}

    def is_meant_again(old: str, new: str) -> bool:
        """Whether a field has no name but this one to go to, and the field that had been given it is moving on."""
        loses_its_name = sql_name(old) not in new_fields or old in pending.values()
        return old not in pending and sql_name(old) in old_fields and loses_its_name and new in pending

    while again := {old: new for old, new in stated.items() if is_meant_again(old, new)}:
        pending |= again
    return pending


def _has_been_renamed(old: str, new: str, history: Sequence[FieldChange]) -> bool:
    """Whether the field that is now called `new` was once called `old`."""
    for position, change in enumerate(history):
        renamed = {sql_name(source): target for source, target in change.renamed.items()}
        if sql_name(old) in renamed:
            present_name = current_name(renamed[sql_name(old)], history[position + 1 :])
            if present_name and sql_name(present_name) == sql_name(new):
                return True
    return False


def _pending_drops(
    dropped: Sequence[str],
    renames: Mapping[str, str],
    old_fields: Mapping[str, str],
    new_fields: Mapping[str, str],
    history: Sequence[FieldChange],
) -> tuple[str, ...]:
    taken = {sql_name(new) for old, new in renames.items() if sql_name(old) in old_fields}
    done = dropped_names(history)
    pending = []
    for name, given in _by_column(dropped).items():
        if name in map(sql_name, renames):
            raise Invalid(f"'{format_list([given])}' is both renamed and dropped")
        if name in old_fields and (name in taken or name not in new_fields):
            pending.append(old_fields[name])
        elif name in done:
            continue
        elif name in new_fields:
            raise Invalid(f"'{new_fields[name]}' is dropped, but the schema still has it; take it out of properties")
        else:  # it may have come and gone in the service that the document is exported from
            hint = nearest_hint(given, old_fields.values())
            if hint:
                raise Invalid(f"dropped names '{format_list([given])}', which is no field of the present version{hint}")
            pending.append(given)
    return tuple(pending)


def _respellings(change: FieldChange, old_fields: Mapping[str, str], new_fields: Mapping[str, str]) -> dict[str, str]:
    """`Meals Served` and `meals_served` are one column, but two keys in JSON. Such a rename need not be stated."""
    kept = {name: field for name, field in old_fields.items() if change.name_after(field) == field}
    return {field: new_fields[name] for name, field in kept.items() if new_fields.get(name, field) != field}


def _check_names_are_free(change: FieldChange, old_fields: Mapping[str, str]) -> None:
    holders: dict[str, str] = {}
    for field in old_fields.values():
        new = change.name_after(field)
        if new and holders.setdefault(sql_name(new), field) != field:
            raise Conflict(
                f"'{holders[sql_name(new)]}' and '{field}' would both be called '{new}'; rename or drop one of them"
            )


def _reused_names(
    change: FieldChange, old_fields: Mapping[str, str], new_fields: Mapping[str, str], history: Sequence[FieldChange]
) -> dict[str, str | None]:
    """The names that go to another field, each with the new name of the field that it has meant so far."""
    meanings = {sql_name(old): field for old, field in former_names(history).items()} | dict(old_fields)
    reused: dict[str, str | None] = {}
    for name, field in new_fields.items():
        if name in meanings:
            meant = change.name_after(meanings[name])
            if meant is None or sql_name(meant) != name:
                reused[field] = meant
        elif name in dropped_names(history) and field in change.renamed.values():
            reused[field] = None
    return reused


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
    fields = _by_column(definition.schema["properties"])
    renamed = {old: new for old, new in former_names(definition.changes).items() if sql_name(old) not in fields}
    dropped = tuple(dropped_names(definition.changes) - fields.keys() - _by_column(renamed).keys())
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
