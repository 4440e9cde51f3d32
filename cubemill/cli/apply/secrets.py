"""A source's secrets, on their way from the environment to a service that never gives them back."""

import hashlib
import os
from dataclasses import dataclass, field
from typing import Self

from cubemill.cli.client import Client, Reply
from cubemill.core.errors import Invalid

_ROTATING = "refresh_token"
_MARK = "Set by cubemill apply; refresh_token began as sha256:"


@dataclass(frozen=True)
class Secrets:
    values: dict[str, str] = field(repr=False)

    @classmethod
    def from_environment(cls, stated: object) -> Self:
        """No complaint quotes what was stated, which may be a secret that was written by mistake."""
        if not isinstance(stated, dict):
            raise Invalid("credentials must name each secret's variable, as in token: {env: SCHOOLS_TOKEN}")
        variables = {name: _variable(name, reference) for name, reference in stated.items()}
        if missing := [variable for variable in variables.values() if not os.environ.get(variable)]:
            raise Invalid(f"Set {', '.join(missing)} in the environment; a secret cannot be missing or empty")
        return cls({name: os.environ[variable] for name, variable in variables.items()})

    @property
    def description(self) -> str:
        """Marks the refresh token that was given. Only this secret is hashed: a password's hash could be guessed at."""
        if _ROTATING not in self.values:
            return "Set by cubemill apply"
        return _MARK + hashlib.sha256(os.fsencode(self.values[_ROTATING])).hexdigest()[:16]

    def changes_to(self, held: Reply) -> dict[str, str | None]:
        """None removes a secret. A refresh token is left to rotate, unless it is known that another is now given."""
        names, began_as = held["secret_names"], held["description"] or ""
        changes: dict[str, str | None] = dict.fromkeys(names) | self.values
        if _ROTATING in names and (began_as == self.description or not began_as.startswith(_MARK)):
            del changes[_ROTATING]
        return changes

    def send(self, client: Client, held: Reply, *, new: bool) -> None:
        """Either those that the service lacks, or all the other changes."""
        part = {name: value for name, value in self.changes_to(held).items() if new != (name in held["secret_names"])}
        if part or not new:
            described = {} if new else {"description": self.description}
            client.call("PUT", f"/data_credentials/{held['id']}", {"credentials": part, **described})


def _variable(name: str, reference: object) -> str:
    match reference:
        case {"env": str(variable), **others} if variable.isidentifier() and not others:
            return variable
    raise Invalid(f"credentials.{name} must name a variable, as in {{env: MY_SECRET}}; no file should hold a secret")
