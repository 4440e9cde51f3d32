"""Finding the source rows whose match in a dimension has changed, such as the rows of a school that has moved."""

from collections.abc import Hashable, Sequence

from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote
from cubemill.transformer import thresholds
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.datasets.joins import LookupChange, LookupTables, join_condition
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.fragments import Fragment, Sql, join, sql
from cubemill.transformer.sql.relations import Relation
from cubemill.transformer.sql.temp_tables import TempTables


class AffectedRows:
    """Searches for one refresh. A search reads the whole source, so datasets that ask the same share its result."""

    def __init__(self, temp: TempTables) -> None:
        self._temp = temp
        self._cache: dict[Hashable, Relation | None] = {}

    async def find(self, dataset: Spec, changes: Sequence[LookupChange]) -> Relation | None:
        """The source rows that have a changed join value in any join. The changes must not have been applied yet."""
        key = await self._cache_key(dataset, changes)
        if key not in self._cache:
            self._cache[key] = await self._temp.materialize(_affected_rows_query(dataset, changes))
        return self._cache[key]

    async def _cache_key(self, dataset: Spec, changes: Sequence[LookupChange]) -> Hashable:
        key: list[Hashable] = [plan_of(dataset).source.id]
        for change in changes:
            digest_query = "SELECT sha256(textsend(array_agg(v ORDER BY v)::text)) FROM {values} AS v"
            ((digest,),) = await self._temp.fetch(sql(digest_query, values=change.join_values.sql))
            key += [change.lookup.using, digest]
            if not _joins_source_directly(dataset, change):
                key.append(dataset.id)  # the result depends on this dataset's earlier joins
        return tuple(key)


def _affected_rows_query(dataset: Spec, changes: Sequence[LookupChange]) -> Sql:
    joins: list[Fragment] = []
    all_direct = all(_joins_source_directly(dataset, change) for change in changes)
    if not all_direct:
        joins.append(LookupTables(dataset).left_joins())
    for change in changes:
        alias = f"changed_{change.index}"
        matches = join_condition(change.lookup, alias)
        template = "LEFT JOIN {values} AS {alias} ON {matches}"
        joins.append(sql(template, values=change.join_values.sql, alias=alias, matches=matches))

    where: Fragment = " OR ".join(f"changed_{change.index}._key_0 IS NOT NULL" for change in changes)
    if all_direct and sum(change.join_values.count for change in changes) <= thresholds.FEW_JOIN_VALUES:
        listed = join(" OR ", (_first_key_is_listed(change) for change in changes))
        where = sql("({joined}) AND ({listed})", joined=where, listed=listed)
    return sql(
        "SELECT source.* FROM {source} AS source {joins} WHERE {where}",
        source=table(plan_of(dataset).source.table),
        joins=join(" ", joins),
        where=where,
    )


def _joins_source_directly(dataset: Spec, change: LookupChange) -> bool:
    """Whether the changed join uses only the source's own columns, and none that an earlier join brings."""
    source_columns = {column.name for column in plan_of(dataset).source.columns}
    return all(column.name in source_columns for column in change.lookup.using)


def _first_key_is_listed(change: LookupChange) -> Sql:
    """A filter that, unlike a join to a temporary table, can be run by parallel workers or use a user's index."""
    return sql(
        "source.{column} = ANY(ARRAY(SELECT _key_0 FROM {values}))",
        column=quote(change.lookup.using[0].name),
        values=change.join_values.sql,
    )
