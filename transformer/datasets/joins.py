"""A dataset's joins. Each reads a lookup: a table with one row for each join value, so none multiplies rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from cubemill.spec.columns import Column
from cubemill.spec.datasets.model import Lookup
from cubemill.spec.model import Spec
from cubemill.store.db.pool import quote, quote_all
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.schema.names import column_list, table, working_table
from cubemill.transformer.sql.temp_tables import Change, Join, Rows, Workspace, all_of, union

_HANDFUL = 8


@dataclass(frozen=True)
class Revision:
    """The join values whose match has changed in one lookup, and their new rows."""

    index: int
    values: Rows
    rows: Rows | None


class Lookups:
    def __init__(self, spec: Spec) -> None:
        self._lookups = plan_of(spec).lookups
        self._in_source = {column.name for column in plan_of(spec).source.columns}
        self._tables = [working_table(spec, f"lookup_{index}") for index in range(len(self._lookups))]

    def create_statements(self) -> list[str]:
        statements = []
        for lookup, name in zip(self._lookups, self._tables, strict=True):
            columns = column_list([*_keys(lookup), *lookup.dimension.columns])
            statements.append(f"CREATE TABLE {name} ({columns}, _ambiguous boolean)")
            if len(lookup.using) == 1:  # a hash index takes values of any length, but only one column
                statements.append(f"CREATE INDEX ON {name} USING hash ({_key_list(lookup)})")
        return statements

    def join_for(self, rows: Rows) -> Join:
        """Few rows may be looked up one by one, if every lookup has an index."""
        return rows.join if all(len(lookup.using) == 1 for lookup in self._lookups) else "hash"

    def joins(self, *, keep_unmatched: bool = False, from_scratch: bool = False) -> str:
        """The `JOIN` clauses. The lookups are called `lookup_0` and so on."""
        tables = [f"({_matches(each)})" for each in self._lookups] if from_scratch else self._tables
        kind, decided = ("LEFT JOIN", "true") if keep_unmatched else ("JOIN", "NOT {}._ambiguous")
        return " ".join(
            f"{kind} {name} AS lookup_{index} "
            f"ON {_on(lookup, f'lookup_{index}')} AND {decided.format(f'lookup_{index}')}"
            for index, (lookup, name) in enumerate(zip(self._lookups, tables, strict=True))
        )

    async def fill(self, work: Workspace) -> None:
        for lookup, name in zip(self._lookups, self._tables, strict=True):
            await work.execute(f"DELETE FROM {name}")
            await work.execute(f"INSERT INTO {name} {_matches(lookup)}")

    async def revisions(self, work: Workspace, changes: Mapping[int, Change]) -> list[Revision]:
        """What the changes to dimensions mean for the lookups, which are not yet touched."""
        revisions = []
        for index, (lookup, name) in enumerate(zip(self._lookups, self._tables, strict=True)):
            if not (sides := changes.get(lookup.dimension.id, Change()).sides):
                continue
            keys, touched = _key_list(lookup), union((column.name for column in lookup.using), sides)
            new = await work.keep(_matches(lookup, touched))
            old_rows = f"SELECT * FROM {name} WHERE ({keys}) IN {touched.sql}"
            new_rows = f"SELECT * FROM {new.sql}" if new else f"SELECT * FROM {name} LIMIT 0"
            differing = f"(({old_rows}) EXCEPT ({new_rows})) UNION (({new_rows}) EXCEPT ({old_rows}))"
            if values := await work.keep(f"SELECT DISTINCT {keys} FROM ({differing}) AS differing"):
                revisions.append(Revision(index, values, new))
        return revisions

    def rows_reached(self, source: str, revisions: Sequence[Revision]) -> str:
        """A query for the source rows whose match, in any join, the revisions change."""
        revised = " ".join(
            f"LEFT JOIN {each.values.sql} AS revised_{each.index} "
            f"ON {_on(self._lookups[each.index], f'revised_{each.index}')}"
            for each in revisions
        )
        tests = [" OR ".join(f"revised_{each.index}._key_0 IS NOT NULL" for each in revisions)]
        are_direct = all(self.is_direct(each) for each in revisions)
        if are_direct and sum(each.values.count for each in revisions) <= _HANDFUL:
            tests.append(" OR ".join(map(self._first_key_listed, revisions)))
        joins = "" if are_direct else self.joins(keep_unmatched=True)
        return f"SELECT source.* FROM {source} AS source {joins} {revised} WHERE ({') AND ('.join(tests)})"

    def is_direct(self, revision: Revision) -> bool:
        """Whether its join uses the source's own columns, and none that an earlier join brings."""
        return {column.name for column in self._lookups[revision.index].using} <= self._in_source

    def _first_key_listed(self, revision: Revision) -> str:
        """Unlike a join to a scratch table, this test can be made by parallel workers, or by a user's index."""
        column = quote(self._lookups[revision.index].using[0].name)
        return f"source.{column} = ANY(ARRAY(SELECT _key_0 FROM {revision.values.sql}))"

    async def revise(self, work: Workspace, revisions: Sequence[Revision]) -> None:
        for revision in revisions:
            name = self._tables[revision.index]
            revised = f"({_key_list(self._lookups[revision.index])}) IN (TABLE {revision.values.sql})"
            await work.execute(f"DELETE FROM {name} WHERE {revised}")
            if revision.rows:
                await work.execute(f"INSERT INTO {name} SELECT * FROM {revision.rows.sql} WHERE {revised}")


def _keys(lookup: Lookup) -> list[Column]:
    return [replace(column, name=f"_key_{index}") for index, column in enumerate(lookup.using)]


def _key_list(lookup: Lookup) -> str:
    return quote_all(key.name for key in _keys(lookup))


def _on(lookup: Lookup, alias: str) -> str:
    return all_of(f"{alias}._key_{index} = {quote(column.name)}" for index, column in enumerate(lookup.using))


def _matches(lookup: Lookup, among: Rows | None = None) -> str:
    """The latest file that holds a join value decides it; if that file's rows disagree, it is ambiguous."""
    keys = _key_list(lookup)
    using = ", ".join(f"d.{quote(column.name)}" for column in lookup.using)
    kept = quote_all(column.name for column in (*_keys(lookup), *lookup.dimension.columns))
    selected = [f"d.{quote(column.name)}::{column.type} AS _key_{index}" for index, column in enumerate(lookup.using)]
    selected += [f"d.{quote(column.name)}" for column in lookup.dimension.columns]
    return f"""
        SELECT DISTINCT ON ({keys}) {kept}, count(*) OVER (PARTITION BY {keys}) > 1 AS _ambiguous
        FROM (
            SELECT DISTINCT {kept}
            FROM (
                SELECT {", ".join(selected)}, rank() OVER (PARTITION BY {using} ORDER BY f.position DESC) AS _row
                FROM {table(lookup.dimension.table)} AS d JOIN ingestion.file_tracker AS f ON f.pid = d._file_id
                WHERE {f"({using}) IN {among.sql}" if among else f"ROW({using}) IS NOT NULL"}
            ) AS ranked
            WHERE _row = 1
        ) AS latest
        ORDER BY {kept}"""
