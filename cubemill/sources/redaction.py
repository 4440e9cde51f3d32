"""Keeping secrets out of messages, and out of configs, which are stored and shown as they are."""

import re
from base64 import b64encode
from collections.abc import Mapping
from urllib.parse import parse_qsl, quote, quote_plus

from cubemill.core.errors import CubemillError, Invalid
from cubemill.sources.connectors.base import SECRET_REFERENCE

_SECRET_FIELDS = {
    "access_token",
    "account_key",
    "api_key",
    "apikey",
    "authorization",
    "client_secret",
    "passphrase",
    "password",
    "private_key",
    "refresh_token",
    "sas_token",
    "secret_access_key",
    "service_account_key",
    "session_token",
    "token",
    "x_api_key",
}
_PLACEHOLDER = re.compile(r"\{(cursor|last_run|now|today)\b[^{}]*\}")  # some APIs call their cursor a token
_URL = re.compile(r"https?://", re.IGNORECASE)
_URL_WITH_PASSWORD = re.compile(r"[a-z][a-z0-9+]*://[^/@:\s]*:[^/@\s]+@", re.IGNORECASE)
_SHORT = 6  # a secret of fewer characters is hidden only as a whole word, or no message could be read
_LONGEST_CAUSE = 1000


class Redactor:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._spellings: list[str] = []
        for secret in secrets.values():
            self.add(secret)
            if "username" in secrets:  # as HTTP's Basic scheme joins them
                self.add(f"{secrets['username']}:{secret}")

    def add(self, secret: str) -> None:
        encoded = b64encode(secret.encode()).decode()
        self._spellings += [secret, secret.strip(), repr(secret)[1:-1], repr(secret.encode())[2:-1], encoded]
        self._spellings += [quote(secret), quote(secret, safe=""), quote_plus(secret)]

    def message_of(self, error: BaseException) -> str:
        """The error's message, fit to be stored and shown."""
        text = str(error) if isinstance(error, CubemillError) else f"{type(error).__name__}: {error}"
        longest_first = sorted(filter(None, set(self._spellings)), key=len, reverse=True)
        patterns = (re.escape(each) if len(each) >= _SHORT else rf"\b{re.escape(each)}\b" for each in longest_first)
        hidden = re.sub("|".join(patterns), "***", text, flags=re.IGNORECASE) if longest_first else text
        return "".join(each if each.isprintable() else " " for each in hidden[:_LONGEST_CAUSE])


def refuse_secrets_in(value: object, field: str = "source_config") -> None:
    if isinstance(value, dict):
        for name, inner in value.items():
            refuse_secrets_in(inner, name)
    elif isinstance(value, list):
        for inner in value:
            refuse_secrets_in(inner, field)
    elif isinstance(value, str) and value:
        if _URL.match(value):
            for name, inner in parse_qsl(value.partition("?")[2]):
                refuse_secrets_in(inner, name)
        if SECRET_REFERENCE.search(value) or _PLACEHOLDER.fullmatch(value):
            return
        if field.lower().replace("-", "_") in _SECRET_FIELDS or _URL_WITH_PASSWORD.match(value):
            raise Invalid(
                f"{field} holds a secret, and source_config is not encrypted. Put it in data_credentials; "
                "a config value refers to one as {credentials.NAME}"
            )
