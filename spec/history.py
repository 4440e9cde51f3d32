"""Checking a dimension's `history`: the date fields that say on which days each of its rows holds."""

from cubemill.core.errors import Invalid
from cubemill.spec.columns import Type, columns_of
from cubemill.spec.model import Definition, Kind, Rule
from cubemill.spec.names import format_list, format_name, sql_name


def check_history(definition: Definition) -> None:
    history = definition.history
    if history is None:
        return
    if definition.kind is not Kind.DIMENSION or definition.schema is None:
        raise Invalid("history is for a dimension")
    if not definition.key:
        raise Invalid("A dimension with history needs a key, such as school_id, to tell whose history a row is part of")
    dates = [column.name for column in columns_of(definition.schema) if column.type is Type.DATE]
    fields = [field for field in (history.start, history.end) if field is not None]
    for field in fields:
        if sql_name(field) not in dates:
            raise Invalid(
                f"history names '{format_name(field)}', which must be a field with the format date "
                f"(the dimension has {format_list(dates) or 'none'})"
            )
        if sql_name(field) in map(sql_name, definition.key):
            raise Invalid(f"Leave '{field}' out of the key: with history, a row is known by its key and its from")
    if len(set(map(sql_name, fields))) < len(fields):
        raise Invalid("history needs different fields for from and to")


def history_rules(definition: Definition) -> tuple[Rule, ...]:
    """The rule that a row does not end before it begins. Such a slip would take its key out of every later day."""
    history = definition.history
    if history is None or history.end is None:
        return ()
    start, end = sql_name(history.start), sql_name(history.end)
    return (Rule(check=f'coalesce("{end}" >= "{start}", true)', message=f"must not be before {history.start}"),)
