"""Takes a source's secrets from the environment and sends them to the service, which never returns them."""

import hashlib
import os
from dataclasses import dataclass, field
from typing import Self

from cubemill.cli.client import Client, Reply
from cubemill.core.errors import Invalid

_REFRESH_TOKEN = "refresh_token"
_FINGERPRINT_PREFIX = "Set by cubemill apply; refresh_token began as sha256:"


@dataclass(frozen=True)
class Secrets:
    values: dict[str, str] = field(repr=False)

    @classmethod
    def from_environment(cls, given: object) -> Self:
        """Reads the variables that `given` names. No error quotes `given`, which may hold a secret by mistake."""
        if not isinstance(given, dict):
            raise Invalid("credentials must name each secret's variable, as in token: {env: SCHOOLS_TOKEN}")
        variables = {name: _variable(name, reference) for name, reference in given.items()}
        missing = [variable for variable in variables.values() if not os.environ.get(variable)]
        if missing:
            raise Invalid(f"Set {', '.join(missing)} in the environment; a secret cannot be missing or empty")
        return cls({name: os.environ[variable] for name, variable in variables.items()})

    @property
    def description(self) -> str:
        """The credentials' description, with a fingerprint of the refresh token that was given.

        No other secret is hashed, since a password could be guessed from its hash.
        """
        if _REFRESH_TOKEN not in self.values:
            return "Set by cubemill apply"
        return _FINGERPRINT_PREFIX + hashlib.sha256(os.fsencode(self.values[_REFRESH_TOKEN])).hexdigest()[:16]

    def changes_to(self, existing: Reply) -> dict[str, str | None]:
        """The secrets to set, with None for those to remove.

        The service may have rotated its refresh token, so that is left alone unless the fingerprint shows that a
        different one is now given.
        """
        names = existing["secret_names"]
        stored_description = existing["description"] or ""
        changes: dict[str, str | None] = dict.fromkeys(names) | self.values
        is_new_token = stored_description.startswith(_FINGERPRINT_PREFIX) and stored_description != self.description
        if _REFRESH_TOKEN in names and not is_new_token:
            del changes[_REFRESH_TOKEN]
        return changes

    def add_missing(self, client: Client, existing: Reply) -> None:
        """Sends the secrets that the service does not have yet."""
        changes = self.changes_to(existing)
        missing = {name: value for name, value in changes.items() if name not in existing["secret_names"]}
        if missing:
            client.call("PUT", f"/data_credentials/{existing['id']}", {"credentials": missing})

    def update_existing(self, client: Client, existing: Reply) -> None:
        """Replaces or removes the secrets that the service already has."""
        changes = self.changes_to(existing)
        updates = {name: value for name, value in changes.items() if name in existing["secret_names"]}
        body = {"credentials": updates, "description": self.description}
        client.call("PUT", f"/data_credentials/{existing['id']}", body)


def _variable(name: str, reference: object) -> str:
    match reference:
        case {"env": str(variable), **others} if variable.isidentifier() and not others:
            return variable
    raise Invalid(f"credentials.{name} must name a variable, as in {{env: MY_SECRET}}; no file should hold a secret")
