"""Bringing the tables that an earlier version filled to one Unicode form and to local days, as the service starts.

Its datasets also get what it did not keep: counts of unmatched rows, daily extremes, and indexes on their sources.

A migration lists the outdated specs. It cannot do this work itself, which needs their columns and plans.
"""

import logging
from collections.abc import Sequence

from msgspec.structs import replace

from cubemill.core.text import is_normalized, normalized
from cubemill.spec import registry
from cubemill.spec.catalog import Catalog
from cubemill.spec.columns import Type
from cubemill.spec.datasets.model import Plan
from cubemill.spec.expressions.tree import fields_of
from cubemill.spec.model import FieldChange, Spec
from cubemill.spec.names import format_list
from cubemill.spec.registry import CatalogCache
from cubemill.spec.text import normalized_schema
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.sql import named_queries
from cubemill.store.tracker import repository as tracker
from cubemill.transformer.datasets.aggregate_state import daily_extremes_tables
from cubemill.transformer.datasets.refresh import Refresh
from cubemill.transformer.schema import search_indexes, tables
from cubemill.transformer.schema.stored_text import normalize_stored_text
from cubemill.transformer.sql.temp_tables import TempTables

log = logging.getLogger(__name__)
SQL = named_queries(__file__)

_CLASH_NOTE = (
    "A row of this file has the same key as another stored row, written in another Unicode form. Both are kept, but "
    "only the other is joined, found and replaced. Check which is right; replace or re-ingest this file to merge them."
)


async def upgrade_tables(connection: Connection, catalogs: CatalogCache) -> None:
    """Does it in the caller's transaction. A spec whose keys clash stays outdated, and is reported at every start."""
    if not await connection.fetch(SQL["outdated"]):
        return
    await locks.take(connection, Lock.SPECS)
    catalog = await catalogs.current(connection)
    await locks.take(connection, Lock.SCHEMA, catalog.specs)
    outdated = [catalog.specs[row["spec_id"]] for row in await connection.fetch(SQL["outdated"])]

    changed_ids = set()
    clashing_ids = []
    for spec in outdated:
        await _amend_definition(connection, spec)
        if spec.plan:
            if daily_extremes_tables(spec):
                await tables.alter(connection, spec, spec, FieldChange())  # creates them
                changed_ids.add(spec.id)
            if _has_new_meaning(spec, spec.plan):
                changed_ids.add(spec.id)
            continue
        result = await normalize_stored_text(connection, spec)
        if result.has_changed:
            changed_ids.add(spec.id)
        if result.clashing_pids:
            clashing_ids.append(spec.id)
            await _report_clashes(connection, spec, result.clashing_pids)
    await _rebuild(connection, catalog, changed_ids)
    temp = TempTables(connection)
    await Refresh(temp, [spec for spec in outdated if spec.plan]).recount_unmatched()
    await temp.clear()
    await search_indexes.sync(connection, catalog)
    await connection.execute(SQL["keep_outdated"], clashing_ids)


async def _amend_definition(connection: Connection, spec: Spec) -> None:
    """Normalises the schema. A dataset that never counted days in UTC need not fall back on it."""
    definition = spec.definition
    amended = replace(
        definition, schema=normalized_schema(definition.schema), key=tuple(map(normalized, definition.key))
    )
    if not (spec.plan and spec.plan.timezone):
        amended = replace(amended, default_timezone=None)
    if amended != definition:
        await registry.amend(connection, spec, amended)


def _has_new_meaning(dataset: Spec, plan: Plan) -> bool:
    """Whether its days have left UTC, or it tests for a whole day or for text that is now in NFC."""
    if plan.timezone not in (None, "UTC") or not is_normalized(dataset.definition.derivation):
        return True
    conditions = [test for source in plan.sources for test in source.where]
    conditions += [test for measure in plan.aggregates for test in measure.where]
    tested_types = {field.type for test in conditions for field in fields_of(test)}
    return plan.timezone is not None and Type.TIMESTAMP in tested_types


async def _report_clashes(connection: Connection, spec: Spec, pids: Sequence[int]) -> None:
    log.warning(
        "The %s has keys that differ only in their Unicode form; see the notes of its files %s",
        str(spec),
        format_list(map(str, pids)),
    )
    await tracker.add_note(connection, pids, _CLASH_NOTE)


async def _rebuild(connection: Connection, catalog: Catalog, changed_ids: set[int]) -> None:
    """Computes again the datasets among these specs, and all that is derived from any of them."""
    stale_ids = changed_ids | {dataset.id for spec_id in changed_ids for dataset in catalog.derived_from(spec_id)}
    for spec in catalog.specs.values():
        if spec.plan and spec.id in stale_ids:
            log.info("Computing the %s again for the upgrade", str(spec))
            temp = TempTables(connection)
            await Refresh(temp, [spec]).rebuild()
            await temp.clear()
