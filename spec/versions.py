"""What a new version of a spec may change, and the change to its table that follows."""

from msgspec import Struct

from cubemill.core.errors import Conflict
from cubemill.spec.columns import Column, Type
from cubemill.spec.model import FieldChange, Spec
from cubemill.spec.names import format_list, sql_name

# The types that hold every value of each type.
_WIDER = {
    Type.INTEGER: {Type.NUMBER, Type.TEXT},
    Type.NUMBER: {Type.TEXT},
    Type.BOOLEAN: {Type.TEXT},
    Type.DATE: {Type.TEXT},
}
# The types that the values of each type are converted to, by reading them as the cells of a file are read.
_NARROWER = {
    Type.JSON: set(Type) - {Type.JSON},
    Type.TEXT: set(Type) - {Type.JSON, Type.TEXT},
    Type.NUMBER: {Type.INTEGER},
    Type.INTEGER: {Type.BOOLEAN},
    Type.TIMESTAMP: {Type.DATE},
    Type.DATE: {Type.TIMESTAMP},
}


class Alteration(Struct, frozen=True):
    """How the columns of a table change from one version to the next."""

    added: tuple[Column, ...]
    retyped: dict[Column, Type]  # each with the type that it had
    dropped: tuple[Column, ...]  # under their old names
    renamed: dict[str, str]  # by a column's old name, its new one

    @property
    def narrowed(self) -> dict[Column, Type]:
        return {column: old for column, old in self.retyped.items() if column.type in _NARROWER.get(old, ())}


def alteration(before: tuple[Column, ...], after: tuple[Column, ...], change: FieldChange) -> Alteration:
    new = {column.name: column for column in after}
    kept: dict[str, Column] = {}  # by its new name, the old column
    for column in before:
        name = sql_name(change.name_after(column.name) or "")
        if name in new and (name != column.name or name not in kept):
            kept[name] = column
    return Alteration(
        added=tuple(column for column in after if column.name not in kept),
        retyped={new[name]: column.type for name, column in kept.items() if column.type is not new[name].type},
        dropped=tuple(column for column in before if column not in kept.values()),
        renamed={column.name: name for name, column in kept.items() if column.name != name},
    )


def has_new_key(before: Spec, after: Spec, change: FieldChange) -> bool:
    """Whether rows that were told apart may no longer be, or the other way round."""
    altered = alteration(before.columns, after.columns, change)
    if not altered.narrowed.keys().isdisjoint(after.unique_columns):
        return True
    old = {sql_name(change.name_after(column.name) or "") for column in before.unique_columns}
    new = {column.name for column in after.unique_columns}
    # A new column is blank in every row. It may be a history's `from`, or belong to a dimension with no key.
    new -= {column.name for column in altered.added if column.field not in after.definition.key}
    return old != new or bool(before.definition.key) != bool(after.definition.key)


def check_keeps_data(before: Spec, after: Spec, change: FieldChange) -> None:
    """Refuses a version under which the rows that were sent would be lost unasked, or mean something else."""
    altered = alteration(before.columns, after.columns, change)
    missing = [column.field for column in altered.dropped if change.name_after(column.name)]
    if missing:
        example = altered.added[0].field if altered.added else "its_new_name"
        raise Conflict(
            f"Removing {format_list(missing)} would lose stored values. If that is meant, state "
            f"dropped: [{format_list(missing)}]; to keep the values, state renamed: {{{missing[0]}: {example}}}"
        )
    for column, old_type in altered.retyped.items():
        if column not in altered.narrowed and column.type not in _WIDER.get(old_type, ()):
            raise Conflict(
                f"'{column.field}' cannot change from {old_type} to {column.type}. Add a field of the new type, "
                "and give the old one under dropped once it is no longer needed"
            )
        if (old_type, column.type) == (Type.NUMBER, Type.TEXT) and column in after.unique_columns:
            raise Conflict(
                f"'{column.field}' cannot change from numeric to text: it tells stored rows apart, and as text 1.0 is "
                "no longer 1. If its values are whole, make it an integer first"
            )


def check_keeps_meaning(added: tuple[Column, ...], before: Spec, after: Spec) -> None:
    """Refuses a new field that would shadow a column which a dataset takes from a joined dimension.

    `before` and `after` are that dataset, as planned without and with the new version.
    """
    if not before.plan or not after.plan:
        return
    joined_now = after.plan.joined_columns
    read_now = {column.name for source in after.plan.sources for column in source.columns}
    read_now.update(name for _, name in joined_now)
    for (source_id, name), dimension in before.plan.joined_columns.items():
        brought_by = joined_now.get((source_id, name))
        is_added = name in read_now and any(column.name == name for column in added)
        if is_added and (brought_by is None or brought_by.id != dimension.id):
            raise Conflict(
                f"The {before} takes '{name}' from the dimension '{dimension.table}'. A new field of that "
                "name would take its place, blank in every stored row; give the field another name",
                spec_ids=[before.id, dimension.id],
            )
