"""The one transaction in which a set of documents is applied."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cubemill.access.audit import Audit
from cubemill.access.visibility import Visibility
from cubemill.api.request import RequestContext
from cubemill.spec.catalog import Catalog
from cubemill.store.db.connection import Connection
from cubemill.transformer.schema.rekey import KeyAnswers


@dataclass(frozen=True)
class Transaction:
    """It holds the `SOURCES` and `SPECS` locks. Whatever is read through it includes its changes so far."""

    context: RequestContext
    connection: Connection
    initial: Catalog  # as it was before any change
    secrets: Mapping[str, str] = field(repr=False)  # by the variable that a document names
    key_answers: KeyAnswers

    @property
    def default_timezone(self) -> str:
        return self.context.service.store.settings.timezone_or_utc

    async def visibility(self) -> Visibility:
        return Visibility(self.context.caller, await self.context.service.catalogs.current(self.connection))

    async def audit(self, audit: Audit, given: Mapping[str, object]) -> None:
        """Records a change as its own route would. The entry is rolled back if the change is."""
        await audit.write(self.connection, self.context.caller.identity, given, "done")
