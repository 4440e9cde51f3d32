"""Finding the source rows whose match in a dimension has changed, such as the rows of a school that has moved."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from cubemill.spec.datasets.model import Source
from cubemill.spec.expressions.tree import Field
from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote
from cubemill.transformer import thresholds
from cubemill.transformer.datasets.history import DAYS
from cubemill.transformer.datasets.joins import LookupChange, LookupTables, join_condition
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.fragments import Fragment, Sql, all_of, join, sql
from cubemill.transformer.sql.planner_hints import Hint
from cubemill.transformer.sql.relations import Delta, Relation
from cubemill.transformer.sql.temp_tables import TempTables

ROW_ID = quote("row id")  # tells the affected rows of one source apart, whichever search found them


class AffectedRows:
    """Searches for one change to a spec, whose rows are now `new_table`. `delta` is None if it is not known.

    A search may read the whole source, so datasets that ask the same share its result.
    """

    def __init__(self, temp: TempTables, spec: Spec, new_table: str, delta: Delta | None) -> None:
        self._temp = temp
        self.spec = spec
        self.new_table = new_table
        self._delta = delta
        self._changes: dict[tuple[int, int], list[LookupChange]] = {}
        self._found: dict[int, dict[Hashable, Relation | None]] = defaultdict(dict)  # by the source's id

    async def changes(self, dataset: Spec, source: Source) -> list[LookupChange]:
        """How the lookup tables of this source must change."""
        key = (dataset.id, source.index)
        if key not in self._changes:
            lookups = LookupTables(dataset, source)
            self._changes[key] = await lookups.find_changes(self._temp, self.spec, self.new_table, self._delta)
        return self._changes[key]

    async def find(self, dataset: Spec, source: Source) -> Relation | None:
        """The source rows that have a changed match in any join. The changes must not have been applied yet."""
        changes = await self.changes(dataset, source)
        if not changes:
            return None
        key = await self._cache_key(dataset, source, changes)
        found = self._found[source.id]
        if key not in found:
            is_recent = await self._reaches_only_recent_days(source, changes)
            hint = Hint.BLOCK_RANGES if is_recent or _has_few_values(source, changes) else Hint.HASH
            found[key] = await self._temp.materialize(_affected_rows_query(dataset, source, changes, is_recent), hint)
        return found[key]

    def forget(self, source_id: int) -> None:
        """Drops what was found in a source whose rows have changed since."""
        self._found.pop(source_id, None)

    async def _cache_key(self, dataset: Spec, source: Source, changes: Sequence[LookupChange]) -> Hashable:
        key: list[Hashable] = []
        for change in changes:
            digest_query = "SELECT sha256(textsend(array_agg(v ORDER BY v)::text)) FROM {values} AS v"
            ((digest,),) = await self._temp.fetch(sql(digest_query, values=change.join_values.sql))
            key += [change.lookup.using, change.lookup.as_of, digest]
            if not _joins_source_directly(source, change):
                key.append(dataset.id)  # the result depends on this dataset's earlier joins
        return tuple(key)

    async def _reaches_only_recent_days(self, source: Source, changes: Sequence[LookupChange]) -> bool:
        """Whether there is one change, as of a date column of the source, and no match has changed since always."""
        change, *others = changes
        if others or not isinstance(change.lookup.as_of, Field) or not _joins_source_directly(source, change):
            return False
        query = sql("SELECT FROM {values} WHERE lower_inf({days})", values=change.join_values.sql, days=DAYS)
        return not await self._temp.has_rows(query)


def _affected_rows_query(dataset: Spec, source: Source, changes: Sequence[LookupChange], is_recent: bool) -> Sql:
    joins: list[Fragment] = []
    if not all(_joins_source_directly(source, change) for change in changes):
        joins.append(LookupTables(dataset, source).joins(keep_all=True))
    for change in changes:
        alias = f"changed_{change.index}"
        matches = join_condition(change.lookup, alias, if_undated="true")
        template = "LEFT JOIN {values} AS {alias} ON {matches}"
        joins.append(sql(template, values=change.join_values.sql, alias=alias, matches=matches))

    tests: list[Fragment] = [" OR ".join(f"changed_{change.index}._key_0 IS NOT NULL" for change in changes)]
    if _has_few_values(source, changes):
        tests.append(join(" OR ", (_first_key_is_listed(change) for change in changes)))
    rows: Fragment = f"(SELECT *, ctid AS {ROW_ID} FROM {table(source.table)})"
    if is_recent:
        rows = _rows_of_changed_days(rows, changes[0])
    return sql(
        "SELECT source.* FROM {rows} AS source {joins} WHERE {where}",
        rows=rows,
        joins=join(" ", joins),
        where=all_of(sql("({test})", test=test) for test in tests),
    )


def _has_few_values(source: Source, changes: Sequence[LookupChange]) -> bool:
    """Whether the changed join values are the source's own, and so few that each can be looked for by index."""
    is_direct = all(_joins_source_directly(source, change) for change in changes)
    return is_direct and sum(change.join_values.count for change in changes) <= thresholds.FEW_JOIN_VALUES


def _joins_source_directly(source: Source, change: LookupChange) -> bool:
    """Whether the changed join uses only the source's own columns, and none that an earlier join brings."""
    lookup = change.lookup
    if lookup.as_of and not source.can_evaluate(lookup.as_of):
        return False
    return {column.name for column in lookup.using} <= {column.name for column in source.columns}


def _first_key_is_listed(change: LookupChange) -> Sql:
    """A filter that, unlike a join to a temporary table, can use the source's indexes."""
    return sql(
        "source.{column} = ANY(ARRAY(SELECT _key_0 FROM {values}))",
        column=quote(change.lookup.using[0].name),
        values=change.join_values.sql,
    )


def _rows_of_changed_days(rows: Fragment, change: LookupChange) -> Sql:
    """The rows from the first changed day to the last, and those with no date. An index by date can find both."""
    return sql(
        """(SELECT * FROM {rows} AS dated
            WHERE {day} >= (SELECT min(lower({days})) FROM {values})
              AND {day} < (SELECT max(coalesce(upper({days}), 'infinity')) FROM {values})
            UNION ALL SELECT * FROM {rows} AS undated WHERE {day} IS NULL)""",
        rows=rows,
        day=to_sql(change.lookup.as_of) if change.lookup.as_of else "NULL",
        days=DAYS,
        values=change.join_values.sql,
    )
