"""The keys for which a dataset finds no match, among the rows that the caller may see."""

from cubemill.access.visibility import Visibility
from cubemill.queries.builder import time_limit
from cubemill.spec.datasets.model import Input
from cubemill.spec.model import Spec
from cubemill.store.context import Store
from cubemill.transformer.datasets.left_out import UnmatchedKey, unmatched_keys
from cubemill.transformer.row_scope import in_scope
from cubemill.transformer.sql.fragments import Fragment


async def unmatched(
    store: Store, visibility: Visibility, dataset: Spec, limit: int, offset: int
) -> tuple[int, list[UnmatchedKey]]:
    """How many rows there are in all, and some of their join values, commonest first."""

    def in_callers_scope(source: Input) -> Fragment:
        return in_scope(visibility.scope_plan(visibility.catalog.specs[source.id], store.settings))

    row_filter = in_callers_scope if visibility.caller.scope else None
    async with (
        store.limits.queries.slot(visibility.caller.identity),
        store.database.connection() as connection,
        time_limit(store.settings),
    ):
        return await unmatched_keys(connection, visibility.catalog, dataset, limit, offset, row_filter)
