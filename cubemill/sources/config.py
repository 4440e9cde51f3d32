"""Turns a source's `source_config` into its connector's typed config, and collects the errors of each field."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import msgspec

from cubemill.core.errors import CubemillError, Invalid, InvalidFields
from cubemill.sources.config_fields import errors_in
from cubemill.sources.connectors import Connector, connector_for, source_type_of
from cubemill.sources.connectors.base import BaseConfig, FilesConfig, InvalidField, Pull
from cubemill.sources.credentials import Vault
from cubemill.sources.live_secrets import LiveSecrets
from cubemill.sources.model import Definition
from cubemill.sources.redaction import Redactor
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Kind
from cubemill.spec.names import format_list
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection

_WHOLE_CONFIG = "source_config"  # the name for errors that concern no single field


class ConfigCheck:
    """The errors in a source's definition, by field. If there are none, `connector` and `config` are ready to use."""

    connector: Connector
    config: BaseConfig

    def __init__(self, definition: Definition, pull: Pull, redactor: Redactor) -> None:
        self.definition = definition
        self.pull = pull
        self.redactor = redactor
        self.errors: dict[str, list[str]] = defaultdict(list)

    async def check_config(self, connection: Connection) -> None:
        """Parses the config, then runs the connector's optional `resolve` and `check`. The source is not contacted."""
        await asyncio.to_thread(self._parse)
        if self.errors:
            return
        resolve = getattr(self.connector, "resolve", None)
        if resolve:
            with self._collecting(_WHOLE_CONFIG, CubemillError):
                self.config = await resolve(connection, self.config)
        check = getattr(self.connector, "check", None)
        if check and not self.errors:
            with self._collecting(_WHOLE_CONFIG):
                await asyncio.to_thread(check, self.config, self.pull)

    def check_target(self, catalog: Catalog) -> None:
        """Checks that the source and its routes name specs which can take rows, or which do not exist yet."""
        if self.definition.routes and not self.errors and not isinstance(self.config, FilesConfig):
            self.errors["routes"].append("routes share out files by their names, and this source has records")
        for definition in self.definition.for_each_spec():
            self._check_spec(catalog, definition)

    def _check_spec(self, catalog: Catalog, definition: Definition) -> None:
        if definition.ingestion_name is None:
            self.errors["ingestion_name"].append("ingestion_name must name the spec that the source feeds")
            return
        spec = catalog.named(definition.ingestion_name)
        if spec is None:
            return
        if spec.kind is not definition.ingestion_type:
            self.errors["ingestion_type"].append(f"ingestion_type must be {spec.kind}, to feed the {spec}")
            return
        with self._collecting("ingestion_name"):
            catalog.target_spec(spec.kind, spec.name)

    def check_on_change(self, catalog: Catalog) -> None:
        """Checks that `on_change` is given where it is needed, and is `replace` only where that can have an effect."""
        definition = self.definition
        if definition.source_type is None or definition.is_full:
            return
        files_change = source_type_of(definition.source_type).files_change
        if files_change and definition.on_change is None:
            for routed in definition.for_each_spec():
                self._require_key(catalog, routed)
        if self.errors or definition.on_change != "replace":
            return
        if not isinstance(self.config, FilesConfig):
            self.errors["on_change"].append("on_change is for files; for each pull to replace the last, set mode FULL")
        elif not files_change:
            self.errors["on_change"].append(
                f"Each file of a {definition.source_type} source is new, also under a name that came before, so none "
                "would be replaced. Leave on_change out; for corrections, give the spec a key"
            )

    def raise_errors(self) -> None:
        """Raises one error with all the errors, if there are any."""
        if self.errors:
            raise InvalidFields(self.errors)

    def _require_key(self, catalog: Catalog, definition: Definition) -> None:
        """Without a key or `on_change`, an event cannot tell whether a changed file corrects its rows or adds more."""
        name = definition.ingestion_name
        spec = catalog.named(name or "")
        if spec and spec.kind is Kind.EVENT and not spec.unique_columns:
            self.errors["on_change"].append(on_change_required(f"The {spec} has no key"))
        elif not spec and name and definition.ingestion_type is Kind.EVENT:
            self.errors["on_change"].append(on_change_required(f"The event '{name}' will be inferred with no key"))

    def _parse(self) -> None:
        with self._collecting("source_type"):
            if self.definition.source_type is None:
                raise Invalid("source_type must be given")
            self.connector = connector_for(self.definition.source_type)
        if self.errors:
            return
        values = self._check_fields()
        if self.errors:
            return
        with self._collecting(_WHOLE_CONFIG):
            self.config = _convert(values, self.connector.Config)

    def _check_fields(self) -> dict[str, object]:
        """Checks each field alone, so that all errors are found. Returns the values with their secrets filled in."""
        given = self.definition.source_config
        fields = {field.encode_name: field for field in msgspec.structs.fields(self.connector.Config)}
        values = {}
        for name, field in fields.items():
            with self._collecting(name):
                if name in given:
                    values[name] = _fill_secrets(given[name], self.pull)
                    for message in errors_in(values[name], field):
                        self.errors[name].append(self.redactor.message_of(Invalid(message)))
                elif field.required:
                    raise Invalid(f"{name} must be given")
        for name in given.keys() - fields.keys():
            self.errors[name].append(f"source_config has no field '{name}'; there are {format_list(fields)}")
        return values

    @contextmanager
    def _collecting(self, name: str, error_type: type[Exception] = Exception) -> Iterator[None]:
        """Records an error in the block under the field `name`, or under the config field that the error concerns."""
        try:
            yield
        except error_type as error:
            if isinstance(error, InvalidField) and error.field in self.connector.Config.__struct_encode_fields__:
                name = error.field
            self.errors[name].append(self.redactor.message_of(error))


@dataclass(frozen=True)
class ConfigLoader:
    """Gathers what a connector needs: its config, its secrets and the fields of the spec that it feeds."""

    store: Store
    catalogs: CatalogCache
    vault: Vault

    async def load_config(
        self, connection: Connection, definition: Definition, pull: Pull | None = None
    ) -> ConfigCheck:
        """Adds the source's secrets to `pull`, and parses and checks its config."""
        secrets = await self.vault.open(connection, definition.data_credentials)
        redactor = Redactor(secrets)
        live = LiveSecrets(self.store.database, self.vault, definition.data_credentials or 0, secrets, redactor)
        pull = replace(
            pull or Pull(self.store.settings),
            secrets=secrets,
            save_secret=live.save,
            lock_secrets=live.locked,
            redact=redactor.add,
            fields=await self._spec_fields(connection, definition),
        )
        check = ConfigCheck(definition, pull, redactor)
        await check.check_config(connection)
        return check

    async def _spec_fields(self, connection: Connection, definition: Definition) -> tuple[str, ...] | None:
        catalog = await self.catalogs.current(connection)
        spec = catalog.named(definition.ingestion_name or "")
        if spec is None:
            return None
        return tuple(column.field for column in spec.columns)


def on_change_required(reason: str) -> str:
    """The message that asks for `on_change`."""
    return (
        f"{reason}, so on_change must say what a file that changes under one name is: "
        "replace (a correction) or append (further data)"
    )


def _fill_secrets(value: object, pull: Pull) -> object:
    """A JSON value with the secret in place of each `{credentials.NAME}`."""
    if isinstance(value, dict):
        return {name: _fill_secrets(inner, pull) for name, inner in value.items()}
    if isinstance(value, list):
        return [_fill_secrets(inner, pull) for inner in value]
    if isinstance(value, str):
        return pull.fill_secrets(value)
    return value


def _convert(values: dict[str, object], config: type[BaseConfig]) -> BaseConfig:
    """Makes a config of fields that are each valid. Not strictly, since a number may be quoted or be a secret."""
    try:
        return msgspec.convert(values, config, strict=False)
    except msgspec.ValidationError as error:
        if isinstance(error.__cause__, InvalidField):  # msgspec wraps what `__post_init__` raises
            raise error.__cause__ from None
        raise Invalid(str(error)) from None
