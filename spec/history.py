"""A dimension's `history`: the date fields that say on which days each of its rows holds."""

from cubemill.core.errors import Invalid
from cubemill.spec.columns import Column, Type, columns_of
from cubemill.spec.datasets.model import HistoryColumns
from cubemill.spec.model import Definition, Kind, Rule, Spec
from cubemill.spec.names import format_list, format_name, sql_name
from cubemill.store.db.sql import quote, quote_all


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


def days_sql(history: HistoryColumns) -> str:
    """SQL for the `daterange` in which a row holds, which may be empty. The query must read all the rows of its key."""
    start = quote(history.start)
    end = f"lead({start}) OVER (PARTITION BY {quote_all(history.key)} ORDER BY {start} NULLS FIRST)"
    if history.end:
        end = f"least({end}, {quote(history.end)})"
    return f"CASE WHEN {end} <= {start} THEN 'empty' ELSE daterange({start}, {end}) END"


def date_candidates(spec: Spec) -> list[Column]:
    """The columns that may say which day a sent row is for: one, unless that is in doubt. A dimension has none."""
    if spec.kind is Kind.DIMENSION:
        return []
    dates = [column for column in spec.columns if column.type.is_temporal]
    expected = sql_name(spec.definition.expect.date_field or "") if spec.definition.expect else None
    preferences = [
        [column for column in dates if column.name == expected],
        [column for column in dates if column in spec.unique_columns],
        [column for column in dates if column.type is Type.DATE],
    ]
    return next((columns for columns in preferences if len(columns) == 1), dates)
