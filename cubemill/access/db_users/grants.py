"""Keeps each database user's grants on Cubemill's views equal to what a reader's token for its projects sees."""

from collections.abc import Iterable

from cubemill.access.db_users import public_rights
from cubemill.access.db_users.model import User, all_users
from cubemill.access.roles import Role, new_caller
from cubemill.access.visibility import Visibility
from cubemill.spec.catalog import Catalog
from cubemill.spec.expectations import expectation_of
from cubemill.spec.model import Spec
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.sql import named_queries, quote
from cubemill.transformer.schema import views

SQL = named_queries(__file__)

_View = tuple[str, str]  # its schema and its name
_COVERAGE_SCHEMA = "ingestion"


async def update_grants(connection: Connection, catalog: Catalog) -> None:
    """Call it at the end of each transaction that changes specs, with the `SPECS` lock held."""
    for user in await all_users(connection):
        if user.has_role:
            await _set_grants(connection, catalog, user.name, _visible_views(catalog, user))


async def update_grants_at_start(store: Store, catalogs: CatalogCache) -> None:
    """Grants the views that have just been made or restored, and revokes what a restored database gives to all."""
    async with store.database.transaction() as connection:
        names = [user.name for user in await all_users(connection) if user.has_role]
        if not names:  # then the start need not wait for another replica's spec change
            return
        await locks.take(connection, Lock.SPECS)
        await update_grants(connection, await catalogs.current(connection))
        await public_rights.revoke_defaults(connection, names[0], is_embedded=not store.settings.database_url)


async def revoke_all(connection: Connection, catalog: Catalog, name: str) -> None:
    await _set_grants(connection, catalog, name, [])
    for (statement,) in await connection.fetch(SQL["revoke_schemas_and_database"], name):
        await connection.execute(statement)


async def readable_views(connection: Connection, catalog: Catalog, user: User) -> list[str]:
    """The names of the views that the user can read now."""
    if not user.has_role:
        return []
    granted = await _granted(connection, user.name)
    return sorted(".".join(view) for view in _views(catalog) if view in granted)


def _visible_views(catalog: Catalog, user: User) -> Iterable[_View]:
    reader = new_caller(user.name, user.name, Role.READER, user.projects, scope=None)
    return _views(Visibility(reader, catalog).readable)


def _views(catalog: Catalog) -> dict[_View, Spec]:
    """Each spec's view and each coverage view, with the spec that it belongs to."""
    found = {}
    for spec in catalog.specs.values():
        found[views.schema_of(spec), spec.table] = spec
        expectation = expectation_of(spec, catalog)
        if expectation:
            found[_COVERAGE_SCHEMA, expectation.view.table] = spec
    return found


async def _granted(connection: Connection, name: str) -> set[_View]:
    return {(schema, view) for schema, view in await connection.fetch(SQL["granted"], name)}


async def _set_grants(connection: Connection, catalog: Catalog, name: str, wanted: Iterable[_View]) -> None:
    """Grants and revokes the difference. What Cubemill did not make is left as it is, even under a view's name."""
    granted = await _granted(connection, name)
    differing = granted.symmetric_difference(wanted)
    for view, spec in _views(catalog).items():
        if view not in differing:
            continue
        schema, _ = view
        if schema != _COVERAGE_SCHEMA and not await views.has_view(connection, spec):
            continue
        if view in granted:
            await connection.execute(f"REVOKE SELECT ON {quote(*view)} FROM {quote(name)}")
        else:
            await connection.execute(f"GRANT USAGE ON SCHEMA {quote(schema)} TO {quote(name)}")
            await connection.execute(f"GRANT SELECT ON {quote(*view)} TO {quote(name)}")
