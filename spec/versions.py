"""What a new version of a spec may change, and the change to its table that follows."""

from msgspec import Struct

from cubemill.core.errors import Conflict
from cubemill.spec.columns import Column, Type
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list

# The types that a column of each type may change to.
_WIDER = {
    Type.INTEGER: {Type.NUMBER, Type.TEXT},
    Type.NUMBER: {Type.TEXT},
    Type.BOOLEAN: {Type.TEXT},
    Type.DATE: {Type.TEXT},
}


class Alteration(Struct, frozen=True):
    """How the columns of a table change from one version to the next."""

    added: tuple[Column, ...]
    retyped: tuple[Column, ...]
    dropped: tuple[Column, ...]


def alteration(before: tuple[Column, ...], after: tuple[Column, ...]) -> Alteration:
    old = {column.name: column for column in before}
    new = {column.name for column in after}
    return Alteration(
        added=tuple(column for column in after if column.name not in old),
        retyped=tuple(column for column in after if column.name in old and old[column.name].type is not column.type),
        dropped=tuple(column for column in before if column.name not in new),
    )


def check_keeps_data(before: Spec, after: Spec) -> None:
    """Refuses a version under which the rows that were sent would be lost or mean something else."""
    change = alteration(before.columns, after.columns)
    key_columns = _key_columns(after)
    if after.history and any(column.name == after.history.start for column in change.added):
        key_columns.remove(after.history.start)  # it is blank in every stored row, which then holds since always
    if _key_columns(before) != key_columns:
        old_key = format_list(sorted(_key_columns(before))) or "none"
        new_key = format_list(sorted(key_columns)) or "none"
        raise Conflict(
            f"The key cannot change from {old_key} to {new_key}: it decides which stored rows count. "
            "Register a new spec for it"
        )
    if change.dropped:
        raise Conflict(
            f"Removing {format_list(column.field for column in change.dropped)} would lose stored values; "
            "keep the field, and take it out of 'required'"
        )
    old_types = {column.name: column.type for column in before.columns}
    for column in change.retyped:
        if column.type not in _WIDER.get(old_types[column.name], ()):
            raise Conflict(
                f"'{column.field}' cannot change from {old_types[column.name]} to {column.type}: "
                "stored values might not fit. Add a field of the new type"
            )
        if old_types[column.name] is Type.NUMBER and column in after.unique_columns:
            raise Conflict(
                f"'{column.field}' cannot change from numeric to text: it tells stored rows apart, "
                "and as text 1.0 is no longer 1. Add a field of the new type"
            )


def check_keeps_meaning(revised: Spec, before: Spec, after: Spec) -> None:
    """Refuses a new field of `revised` that would shadow a column which a dataset takes from a joined dimension.

    `before` and `after` are that dataset, as planned without and with the new version.
    """
    if not before.plan or not after.plan:
        return
    joined_now = after.plan.joined_columns
    for (source_id, name), dimension in before.plan.joined_columns.items():
        brought_by = joined_now.get((source_id, name))
        is_revised = any(column.name == name for column in revised.columns)
        if is_revised and (brought_by is None or brought_by.id != dimension.id):
            raise Conflict(
                f"The {before} takes '{name}' from the dimension '{dimension.table}'. A new field of that "
                "name would take its place, blank in every stored row; give the field another name",
                spec_ids=[before.id, dimension.id],
            )


def _key_columns(spec: Spec) -> set[str]:
    if not spec.definition.key:
        return set()
    return {column.name for column in spec.unique_columns}
