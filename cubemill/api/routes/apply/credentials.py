"""Applying and exporting credentials. A document names each secret's variable, and never holds its value."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from msgspec import Struct

from cubemill.api.routes.apply.documents import Change, Content, Document
from cubemill.api.routes.apply.transaction import Transaction
from cubemill.api.routes.sources.credentials import AUDIT_CREATE, AUDIT_UPDATE
from cubemill.core.errors import Conflict, Invalid
from cubemill.core.slugs import unique_slugs
from cubemill.sources import credentials
from cubemill.sources.credentials import Credentials, CredentialsInput
from cubemill.sources.model import Name
from cubemill.spec.names import format_list
from cubemill.spec.violations import parse_as
from cubemill.store.db.connection import Connection

_REFRESH_TOKEN = "refresh_token"
_FINGERPRINT_PREFIX = "Set by cubemill apply; refresh_token began as sha256:"


class _SharedDocument(Struct, frozen=True, forbid_unknown_fields=True):
    name: Name
    credentials: Any


@dataclass(frozen=True)
class Attached:
    """The credentials that a source or a sink is to have, and what has happened to their secrets."""

    data_credentials: int | Content | None = field(repr=False)  # as its route takes it: an id, or new credentials
    notes: tuple[str, ...] = ()
    has_changed: bool = False

    def added_to(self, change: Change) -> Change:
        """A change to secrets is an update, although no document shows it."""
        action = change.action
        if self.has_changed and action == "keep":
            action = "update"
        return replace(change, action=action, notes=self.notes + change.notes)


async def apply(transaction: Transaction, document: Document) -> Change:
    """Applies credentials that have a document of their own, so that several sources and sinks can share them."""
    given = parse_as(document.content, _SharedDocument)
    secrets = _read_secrets(given.credentials, transaction.secrets)
    stored = await _named(transaction.connection, given.name)
    if stored:
        updated = await _update(transaction, stored, secrets)
        return updated.added_to(Change(document, "keep"))
    context = transaction.context
    new = CredentialsInput(given.name, _description(secrets), secrets)
    await context.service.puller.config_loader.vault.add(transaction.connection, new, context.caller.name)
    await transaction.audit(AUDIT_CREATE, document.content)
    return Change(document, "create", notes=_listed("From the environment", secrets))


async def attach(transaction: Transaction, content: Content, current_id: int | None) -> Attached:
    """Applies what the document of a source or sink says of credentials. If it says nothing, `current_id` stays."""
    connection = transaction.connection
    reference = content.get("data_credentials", current_id)
    if isinstance(reference, dict) or {"credentials", "data_credentials"} <= content.keys():
        raise Invalid("Give either credentials, as in token: {env: SCHOOLS_TOKEN}, or a name as data_credentials")
    if isinstance(reference, str):
        shared = await _named(connection, reference)
        if shared is None:
            raise Invalid(f"No credentials are called '{reference}'")
        return Attached(shared.id)
    if "credentials" not in content:
        return Attached(reference)

    secrets = _read_secrets(content["credentials"], transaction.secrets)
    if current_id is None:
        new = {"description": _description(secrets), "credentials": secrets}
        return Attached(new, _listed("From the environment", secrets))
    users = await _users(connection, current_id)
    if len(users) > 1:
        raise Invalid(
            f"The {' and the '.join(users)} share their secrets, so one file cannot set them; "
            f"put data_credentials: {current_id} in place of credentials"
        )
    return await _update(transaction, await credentials.get(connection, current_id), secrets)


async def _update(transaction: Transaction, stored: Credentials, secrets: dict[str, str]) -> Attached:
    """Makes the stored secrets these.

    The service may have rotated its refresh token, so that is left alone unless the fingerprint in the description
    shows that a different one is now given.
    """
    vault = transaction.context.service.puller.config_loader.vault
    current: Mapping[str, str] = {}
    with suppress(Conflict):  # they were saved under another key, so all are set again
        current = await vault.open(transaction.connection, stored.id)
    description = stored.description
    if _REFRESH_TOKEN in secrets:
        description = _description(secrets)
    is_new_token = (stored.description or "").startswith(_FINGERPRINT_PREFIX) and stored.description != description

    wanted = dict(secrets)
    notes: tuple[str, ...] = ()
    if _REFRESH_TOKEN in current and not is_new_token:
        wanted[_REFRESH_TOKEN] = current[_REFRESH_TOKEN]
        notes = (f"{_REFRESH_TOKEN} may have rotated, and is left as the service has it.",)
    changed = {name: value for name, value in wanted.items() if current.get(name) != value}
    removed = {name: None for name in stored.secret_names if name not in wanted}
    if changed or removed or description != stored.description:
        revised = CredentialsInput(stored.name, description, changed | removed)
        await vault.revise(transaction.connection, stored.id, revised)
        await transaction.audit(AUDIT_UPDATE, {"id": stored.id})
    notes += _listed("From the environment", changed) + _listed("Secrets removed", removed)
    return Attached(stored.id, notes, has_changed=bool(changed or removed))


def _read_secrets(given: object, values: Mapping[str, str]) -> dict[str, str]:
    """The values of the variables that `given` names. No error quotes `given`, which may hold a secret by mistake."""
    if not isinstance(given, dict):
        raise Invalid("credentials must name each secret's variable, as in token: {env: SCHOOLS_TOKEN}")
    variables = {name: _variable(name, reference) for name, reference in given.items()}
    missing = [variable for variable in variables.values() if not values.get(variable)]
    if missing:
        raise Invalid(f"Set {', '.join(missing)} in the environment; a secret cannot be missing or empty")
    return {name: values[variable] for name, variable in variables.items()}


def _variable(name: str, reference: object) -> str:
    match reference:
        case {"env": str(variable), **others} if variable.isidentifier() and not others:
            return variable
    raise Invalid(f"credentials.{name} must name a variable, as in {{env: MY_SECRET}}; no file should hold a secret")


def _description(secrets: Mapping[str, str]) -> str:
    """Holds a fingerprint of the refresh token. No other secret is hashed, as a password could be guessed from it."""
    if _REFRESH_TOKEN not in secrets:
        return "Set by cubemill apply"
    return _FINGERPRINT_PREFIX + hashlib.sha256(secrets[_REFRESH_TOKEN].encode()).hexdigest()[:16]


def _listed(heading: str, secrets: Mapping[str, object]) -> tuple[str, ...]:
    if not secrets:
        return ()
    return (f"{heading}: {', '.join(sorted(secrets))}.",)


async def _users(connection: Connection, credentials_id: int) -> list[str]:
    """The sources and sinks that use these credentials, as in `source 'schools api'`."""
    sources = await credentials.users_of(connection, credentials_id)
    sinks = await credentials.sinks_using(connection, credentials_id)
    return [*(f"source '{name}'" for name in sources.values()), *(f"sink '{name}'" for name in sinks.values())]


async def _named(connection: Connection, name: str) -> Credentials | None:
    found = [each for each in await credentials.newest(connection) if each.name.lower() == name.lower()]
    if len(found) > 1:
        ids = format_list(str(each.id) for each in found)
        raise Conflict(f"The credentials {ids} are all called '{name}'; give each a name of its own")
    return next(iter(found), None)


@dataclass(frozen=True)
class References:
    """How exported documents refer to credentials: shared ones by their name, and any others by their variables."""

    shared: dict[int, Credentials]
    variables: dict[int, Content]  # by the id of the credentials, the value of a document's `credentials`

    @classmethod
    async def load(cls, connection: Connection) -> Self:
        shared = {}
        labels = {}  # by the id of the credentials and the name of a secret, what its variable is named after
        for stored in await credentials.newest(connection):
            users = await _users(connection, stored.id)
            if len(users) > 1:
                await _named(connection, stored.name)  # raises if the name would not tell them from others
                shared[stored.id] = stored
                users = [f"credentials '{stored.name}'"]
            if users:
                labels[stored.id] = {name: f"{users[0]} {name}" for name in stored.secret_names}

        slugs = unique_slugs(label for by_name in labels.values() for label in by_name.values())
        variables = {
            credentials_id: {name: {"env": slugs[label].upper()} for name, label in by_name.items()}
            for credentials_id, by_name in labels.items()
        }
        return cls(shared, variables)

    def fields(self, credentials_id: int | None) -> Content:
        """What stands for these credentials in the document of a source or sink."""
        if credentials_id is None:
            return {}
        if credentials_id in self.shared:
            return {"data_credentials": self.shared[credentials_id].name}
        return {"credentials": self.variables[credentials_id]}

    def shared_documents(self) -> list[Document]:
        return [
            Document("credentials", each.name, {"name": each.name, "credentials": self.variables[each.id]})
            for each in self.shared.values()
        ]
