"""Working out which of the renames and drops that a spec's document states have yet to be done."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from cubemill.core.errors import Conflict, Invalid
from cubemill.spec.field_changes import by_column_name, current_name, dropped_names, former_names
from cubemill.spec.model import Definition, FieldChange
from cubemill.spec.names import format_name, nearest_hint, sql_name


def stated_change(
    renamed: Mapping[str, str], dropped: Sequence[str], fields: Collection[str], earlier: Definition | None
) -> FieldChange | None:
    """What is new in a document's `renamed` and `dropped`. `fields` are those of its schema.

    A document may go on stating what has been done. A first version may state it too, as when it comes from another
    service: files can then use the old names.
    """
    new_fields = by_column_name(fields)
    if earlier is None or earlier.schema is None:
        renames = {old: _target(old, renamed, new_fields, dropped) for old in renamed}
        done = {old: new for old, new in renames.items() if new}
        change = FieldChange(renamed=done, dropped=tuple(dropped))
    else:
        old_fields = by_column_name(earlier.schema["properties"])
        renames_to_do = _pending_renames(renamed, dropped, old_fields, new_fields, earlier.changes)
        drops_to_do = _pending_drops(dropped, renames_to_do, old_fields, new_fields, earlier.changes)
        change = FieldChange(renamed=renames_to_do, dropped=drops_to_do)
        change = replace(change, renamed=renames_to_do | _implied_renames(change, old_fields, new_fields))
        _check_names_are_free(change, old_fields)
        change = replace(change, reused=_reused_names(change, old_fields, new_fields, earlier.changes))
    if change == FieldChange():
        return None
    return change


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
    raise Invalid(f"renamed gives the new name '{format_name(name)}', which is no field of the schema{hint}")


def _pending_renames(
    renamed: Mapping[str, str],
    dropped: Sequence[str],
    old_fields: Mapping[str, str],
    new_fields: Mapping[str, str],
    history: Sequence[FieldChange],
) -> dict[str, str]:
    if len(by_column_name(renamed)) < len(renamed):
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
    for name, given in by_column_name(dropped).items():
        if name in map(sql_name, renames):
            raise Invalid(f"'{format_name(given)}' is both renamed and dropped")
        if name in old_fields and (name in taken or name not in new_fields):
            pending.append(old_fields[name])
        elif name in done:
            continue
        elif name in new_fields:
            raise Invalid(f"'{new_fields[name]}' is dropped, but the schema still has it; take it out of properties")
        else:  # it may have come and gone in the service that the document is exported from
            hint = nearest_hint(given, old_fields.values())
            if hint:
                raise Invalid(f"dropped names '{format_name(given)}', which is no field of the present version{hint}")
            pending.append(given)
    return tuple(pending)


def _implied_renames(
    change: FieldChange, old_fields: Mapping[str, str], new_fields: Mapping[str, str]
) -> dict[str, str]:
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
