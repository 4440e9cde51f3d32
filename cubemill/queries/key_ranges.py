"""Narrows a page that is sorted by the column after the date in a table's key, such as `school_id`.

The key's index begins with the date, so it holds each day's rows in that order. The first few rows of every day show
how far the page can reach, and Postgres then reads only that range of each day.
"""

from cubemill.queries.builder import Parameters, Selection
from cubemill.spec.columns import Column, Type
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, quote
from cubemill.transformer.schema.indexes import time_first
from cubemill.transformer.schema.names import index_of

SQL = named_queries(__file__)


async def page_range(
    connection: Connection, selection: Selection, condition: str, parameters: Parameters, limit: int
) -> str:
    """A condition that the first `limit` rows which meet `condition` all meet too. Its values join `parameters`."""
    date = _date_before_sort_column(selection)
    if date is None:
        return "true"
    column, is_descending = selection.order[0]
    query = SQL["range"].format(
        table=selection.tables[0],
        date=quote(date.name),
        column=quote(column.name),
        direction="DESC" if is_descending else "ASC",
        rows_of_day=selection.source(f'{condition} AND {quote(date.name)} = days."the day"'),
        limit=limit,
    )
    [(days, last)] = await connection.fetch(query, *parameters)
    if last is None:
        return "true"
    on_any_day = f"{quote(date.name)} = ANY({parameters.bind(days, 'date[]')})"
    return (
        f"{on_any_day} AND {quote(column.name)} {'>=' if is_descending else '<='} {parameters.bind(last, column.type)}"
    )


def _date_before_sort_column(selection: Selection) -> Column | None:
    """None if the index has another form, or if other tables would be read again for every day."""
    index = index_of(selection.spec)
    if not index.is_key or len(index.columns) < 2 or len(selection.tables) > 1:
        return None
    first, second, *_ = time_first(index.columns)
    if first.type is Type.DATE and second.name == selection.order[0][0].name:
        return first
    return None
