"""The days on which a row of a dimension with history holds: from its `from` until its `to` or its key's next row."""

from cubemill.spec.datasets.model import HistoryColumns
from cubemill.spec.history import days_sql
from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote, quote_all
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.fragments import Fragment, Sql, sql

DAYS = quote("valid days")  # no spec's column has a space in its name


def rows_with_days(dimension: Spec) -> Sql:
    """A subquery for the dimension's rows, with the `daterange` of each in the column `DAYS`."""
    rows = table(dimension.table)
    if dimension.history is None:
        return sql("(SELECT *, daterange(NULL, NULL) AS {days} FROM {rows})", days=DAYS, rows=rows)
    return with_days(rows, dimension.history)


def with_days(rows: Fragment, history: HistoryColumns) -> Sql:
    """Adds the column `DAYS` to rows, which must include all those of their keys. Its range may be empty."""
    return sql("(SELECT *, {range} AS {days} FROM {rows} AS dimension)", range=days_sql(history), days=DAYS, rows=rows)


def latest_rows(rows: Fragment, history: HistoryColumns) -> Sql:
    """The row of each key with the latest `from`, whether or not it has ended."""
    return sql(
        "(SELECT DISTINCT ON ({key}) * FROM {rows} AS dimension ORDER BY {key}, {start} DESC NULLS LAST)",
        key=quote_all(history.key),
        rows=rows,
        start=quote(history.start),
    )
