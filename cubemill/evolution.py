"""Saving the version that a file has brought about: ingestion proposes it, and the transformer alters the table."""

from functools import partial

from ingestion.checking import Checker
from ingestion.evolving import Growth
from spec.documents import Parsed
from spec.names import listed
from spec.registry import Catalogs
from store import locks
from store.context import Store
from store.database import Connection
from store.errors import Conflict, Invalid
from store.files import File
from store.locks import Lock
from transformer.specs import Specs


def evolving_checker(store: Store, catalogs: Catalogs) -> Checker:
    return Checker(store, catalogs, partial(evolve, Specs(store, catalogs), catalogs))


async def evolve(specs: Specs, catalogs: Catalogs, connection: Connection, growth: Growth, file: File) -> bool:
    """Works in the caller's transaction. False if the spec has changed since the file was read."""
    await locks.take(connection, Lock.SPECS)
    catalog, definition = await catalogs.current(connection), growth.spec.definition
    before = catalog.specs.get(growth.spec.id)
    if before is None or before.version + 1 != growth.spec.version:
        return False
    comment = f"Added {listed(growth.fields)}, which came in {file}"
    document = {f"{before.kind}_name": before.name, "schema": definition.schema}
    # In the locks' order, and before the spec's open files are closed, whose writers hold `INTAKE`.
    await locks.take(connection, Lock.LAYOUT)
    await locks.take(connection, Lock.INTAKE, [before.id])
    try:
        await specs.revise(connection, catalog, before, Parsed(definition, comment, []), document)
    except (Conflict, Invalid) as refusal:
        raise Conflict(
            f"The {before} cannot gain {listed(growth.fields)}: {refusal}. "
            "To ignore a column, map it to null with the option columns"
        ) from None
    return True
