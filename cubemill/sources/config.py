"""From a source's stated `source_config` to its connector's typed one, or to what is wrong with each field."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from cubemill.core.errors import CubemillError, Invalid
from cubemill.sources.connectors import Connector, connector_for, source_type_of
from cubemill.sources.connectors.base import BaseConfig, FilesConfig, Pull
from cubemill.sources.model import Definition
from cubemill.sources.redaction import Concealer
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Kind
from cubemill.spec.names import format_list
from cubemill.store.db.pool import Connection

_WHOLE = "source_config"


class Review:
    """Once `read` has found no fault, `connector` and `config` are ready for use."""

    connector: Connector
    config: BaseConfig

    def __init__(self, definition: Definition, pull: Pull, concealer: Concealer) -> None:
        self.definition, self.pull, self.concealer = definition, pull, concealer
        self.faults: dict[str, list[str]] = defaultdict(list)

    async def read(self, connection: Connection) -> None:
        """Nothing is connected to."""
        await asyncio.to_thread(self._convert)
        if not self.faults and (resolve := getattr(self.connector, "resolve", None)):
            with self._noting(_WHOLE, CubemillError):
                self.config = await resolve(connection, self.config)
        if not self.faults and (check := getattr(self.connector, "check", None)):
            with self._noting(_WHOLE):
                await asyncio.to_thread(check, self.config, self.pull)

    def check_target(self, catalog: Catalog) -> None:
        stated = self.definition
        spec = catalog.named(stated.ingestion_name or "")
        if stated.ingestion_name is None:
            self.faults["ingestion_name"].append("ingestion_name must name the spec that the source feeds")
        elif spec and spec.kind is not stated.ingestion_type:
            self.faults["ingestion_type"].append(f"ingestion_type must be {spec.kind}, to feed the {spec}")
        elif spec:
            with self._noting("ingestion_name"):
                catalog.target_spec(spec.kind, spec.name)

    def check_on_change(self, catalog: Catalog) -> None:
        stated, spec = self.definition, catalog.named(self.definition.ingestion_name or "")
        if stated.source_type is None or stated.is_full:
            return
        may_change = source_type_of(stated.source_type).files_change
        if may_change and stated.on_change is None:
            if spec and spec.kind is Kind.EVENT and not spec.unique_columns:
                self.faults["on_change"].append(must_say_on_change(f"The {spec} has no key"))
            elif not spec and stated.ingestion_name and stated.ingestion_type is Kind.EVENT:
                reason = f"The event '{stated.ingestion_name}' will be inferred with no key"
                self.faults["on_change"].append(must_say_on_change(reason))
        if not self.faults and stated.on_change == "replace" and not isinstance(self.config, FilesConfig):
            self.faults["on_change"].append("on_change is for files; for each pull to replace the last, set mode FULL")
        if not self.faults and stated.on_change == "replace" and not may_change:
            self.faults["on_change"].append(
                f"Each file of a {stated.source_type} source is new, also under a name that came before, so none "
                "would be replaced. Leave on_change out; for corrections, give the spec a key"
            )

    def require(self) -> None:
        if self.faults:
            raise Invalid("; ".join(fault for faults in self.faults.values() for fault in faults))

    def _convert(self) -> None:
        with self._noting("source_type"):
            if self.definition.source_type is None:
                raise Invalid("source_type must be given")
            self.connector = connector_for(self.definition.source_type)
        if self.faults:
            return
        stated, filled = self.definition.source_config, {}
        fields = {field.encode_name: field for field in msgspec.structs.fields(self.connector.Config)}
        for name, field in fields.items():
            with self._noting(name):
                if name in stated:
                    filled[name] = _filled(stated[name], self.pull)
                    _converted(filled[name], field.type, name)
                elif field.required:
                    raise Invalid(f"source_config must have {name}")
        for name in stated.keys() - fields.keys():
            self.faults[name].append(f"source_config has no field '{name}'; there are {format_list(fields)}")
        if not self.faults:
            with self._noting(_WHOLE):
                self.config = _converted(filled, self.connector.Config)

    @contextmanager
    def _noting(self, name: str, faults: type[Exception] = Exception) -> Iterator[None]:
        """A fault of the whole config is put down to the first field that it mentions."""
        try:
            yield
        except faults as error:
            cause = self.concealer.cause(error)
            mentioned = (word for word in re.findall(r"\w+", cause) if word in self.definition.source_config)
            self.faults[next(mentioned, name) if name == _WHOLE else name].append(cause)


def must_say_on_change(reason: str) -> str:
    return (
        f"{reason}, so on_change must say what a file that changes under one name is: "
        "replace (a correction) or append (further data)"
    )


def _filled(value: object, pull: Pull) -> object:
    if isinstance(value, dict):
        return {name: _filled(inner, pull) for name, inner in value.items()}
    if isinstance(value, list):
        return [_filled(inner, pull) for inner in value]
    return pull.filled(value) if isinstance(value, str) else value


def _converted(value: object, shape: Any, name: str | None = None) -> Any:
    """Lax, so that a number may come from a secret or be quoted."""
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        fault, _, place = str(error).partition(" - at `$")
        raise Invalid(f"{name}{place.rstrip('`')}: {fault}" if name else fault) from None
