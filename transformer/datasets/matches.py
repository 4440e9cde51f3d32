"""What each join value matches in a dimension, in a form that no join can multiply rows with.

A match has the join value (`_key_0`, `_key_1` ...), the columns that the join brings, and `_ambiguous`. The latest file
that holds a join value decides. If that file's rows disagree, the match is ambiguous and brings only NULL.

For a join as of a date that is decided day by day. A join value then has one row for each different match, with the
days on which it holds as a `datemultirange` in the column `DAYS`.
"""

from msgspec.structs import replace

from cubemill.spec.columns import Column
from cubemill.spec.datasets.model import Lookup
from cubemill.spec.datasets.scope import name_in_dimension
from cubemill.store.db.sql import quote, quote_all
from cubemill.transformer.datasets.history import DAYS, latest_rows, with_days
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.expressions import group_by_positions
from cubemill.transformer.sql.fragments import Fragment, Sql, select_list, sql
from cubemill.transformer.sql.relations import Relation


def key_columns(lookup: Lookup) -> list[Column]:
    return [replace(column, name=f"_key_{index}") for index, column in enumerate(lookup.using)]


def key_list(lookup: Lookup) -> str:
    return quote_all(column.name for column in key_columns(lookup))


def matches_query(
    lookup: Lookup, *, among: Relation | None = None, dimension_table: str | None = None, row_filter: Fragment = "true"
) -> Sql:
    """A query for the matches of every join value, or of those in `among`.

    `dimension_table` is read in place of the dimension's own table. Only its rows that meet `row_filter` can match.
    """
    candidates = _candidates(lookup, among, dimension_table or table(lookup.dimension.table), row_filter)
    selected: dict[str, Fragment] = {column.name: quote(column.name) for column in key_columns(lookup)}
    if lookup.is_by_key:
        selected |= {column.name: quote(column.name) for column in lookup.dimension.columns}
        selected["_ambiguous"] = "false"
    else:
        if lookup.as_of:
            candidates = _cut_at_every_change(lookup, candidates)
        candidates = _of_latest_file(lookup, candidates)
        for column in lookup.dimension.columns:
            selected[column.name] = f"CASE WHEN NOT _ambiguous THEN {quote(column.name)} END"
        selected["_ambiguous"] = "_ambiguous"

    if lookup.as_of:
        template = "SELECT {selected}, range_agg({days}) AS {days} FROM ({candidates}) AS candidate GROUP BY {all}"
    elif lookup.is_by_key:
        template = "SELECT {selected} FROM ({candidates}) AS candidate"
    else:
        template = "SELECT DISTINCT {selected} FROM ({candidates}) AS candidate"
    every_column = group_by_positions(len(selected))
    return sql(template, selected=select_list(selected), days=DAYS, candidates=candidates, all=every_column)


def _candidates(lookup: Lookup, among: Relation | None, dimension_table: str, row_filter: Fragment) -> Sql:
    """The dimension's rows that have a wanted join value, with their `_file_id` and, as of a date, their days."""
    using = quote_all(lookup.dimension_names)
    wanted: Fragment = f"ROW({using}) IS NOT NULL"
    if among:
        wanted = sql("({using}) IN {among}", using=using, among=among.sql)

    rows: Fragment = dimension_table
    if lookup.history:
        if among:  # a row's days depend on the other rows of its key, whatever their join values
            template = "(SELECT * FROM {rows} WHERE ({key}) IN (SELECT {key} FROM {rows} WHERE {wanted}))"
            rows = sql(template, rows=rows, key=quote_all(lookup.history.key), wanted=wanted)
        rows = with_days(rows, lookup.history) if lookup.as_of else latest_rows(rows, lookup.history)

    keys = zip(lookup.dimension_names, key_columns(lookup), strict=True)
    selected = [f"{quote(name)}::{key.type} AS {key.name}" for name, key in keys]
    selected += [f"{quote(name_in_dimension(each))} AS {quote(each.name)}" for each in lookup.dimension.columns]
    if lookup.as_of:
        selected.append(DAYS)
        wanted = sql("{wanted} AND NOT isempty({days})", wanted=wanted, days=DAYS)
    return sql(
        "SELECT {selected}, _file_id FROM {rows} AS dimension WHERE {wanted} AND ({row_filter})",
        selected=", ".join(selected),
        rows=rows,
        wanted=wanted,
        row_filter=row_filter,
    )


def _cut_at_every_change(lookup: Lookup, candidates: Sql) -> Sql:
    """Cuts the candidates' days so that, for one join value, any two ranges are either equal or apart."""
    return sql(
        """WITH uncut AS ({candidates}), cuts AS (
               SELECT DISTINCT {keys}, unnest(ARRAY[NULL, lower({days}), upper({days})]) AS day FROM uncut
           ), pieces AS (
               SELECT {keys}, daterange(day, lead(day) OVER (PARTITION BY {keys} ORDER BY day NULLS FIRST)) AS {days}
               FROM cuts
           )
           SELECT {columns}, pieces.{days}, _file_id FROM uncut JOIN pieces USING ({keys})
           WHERE uncut.{days} @> pieces.{days}""",
        candidates=candidates,
        keys=key_list(lookup),
        days=DAYS,
        columns=match_column_list(lookup),
    )


def _of_latest_file(lookup: Lookup, candidates: Sql) -> Sql:
    """The different candidates of each join value's latest file. A dry run's has no position, and is the latest."""
    rivals = key_list(lookup)
    columns = match_column_list(lookup)
    if lookup.as_of:
        rivals += f", {DAYS}"
        columns += f", {DAYS}"
    return sql(
        """SELECT *, count(*) OVER (PARTITION BY {rivals}) > 1 AS _ambiguous FROM (
               SELECT DISTINCT {columns} FROM (
                   SELECT d.*, rank() OVER (PARTITION BY {rivals} ORDER BY f.position DESC) AS _row
                   FROM ({candidates}) AS d LEFT JOIN ingestion.file_tracker AS f ON f.pid = d._file_id
               ) AS ranked WHERE _row = 1
           ) AS latest""",
        rivals=rivals,
        columns=columns,
        candidates=candidates,
    )


def match_column_list(lookup: Lookup) -> str:
    """The names of a match's join value and of the columns that it brings."""
    return quote_all(column.name for column in [*key_columns(lookup), *lookup.dimension.columns])
