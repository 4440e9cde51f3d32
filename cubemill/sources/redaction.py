"""Keeps secrets out of error messages, and out of configs, which are stored and shown as they are."""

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
_MIN_SUBSTRING_LENGTH = 6  # a shorter secret is redacted only as a whole word, or no message could be read
_MAX_MESSAGE_LENGTH = 1000


class Redactor:
    """Replaces secrets with `***`, in each encoding that a library may quote them in."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._encodings: list[str] = []
        for secret in secrets.values():
            self.add(secret)
            if "username" in secrets:  # as HTTP's Basic scheme joins them
                self.add(f"{secrets['username']}:{secret}")

    def add(self, secret: str) -> None:
        encoded = b64encode(secret.encode()).decode()
        self._encodings += [secret, secret.strip(), repr(secret)[1:-1], repr(secret.encode())[2:-1], encoded]
        self._encodings += [quote(secret), quote(secret, safe=""), quote_plus(secret)]

    def message_of(self, error: BaseException) -> str:
        """The error's message, redacted and shortened so that it can be stored and shown."""
        message = str(error)
        if not isinstance(error, CubemillError):
            message = f"{type(error).__name__}: {message}"
        message = self._redact(message)[:_MAX_MESSAGE_LENGTH]
        return "".join(char if char.isprintable() else " " for char in message)

    def _redact(self, text: str) -> str:
        longest_first = sorted(set(self._encodings) - {""}, key=len, reverse=True)
        if not longest_first:
            return text
        pattern = "|".join(_pattern_for(secret) for secret in longest_first)
        return re.sub(pattern, "***", text, flags=re.IGNORECASE)


def _pattern_for(secret: str) -> str:
    if len(secret) < _MIN_SUBSTRING_LENGTH:
        return rf"\b{re.escape(secret)}\b"
    return re.escape(secret)


def refuse_secrets_in(value: object, field: str = "source_config") -> None:
    """Raises if a config holds a secret in plain text: under a name such as `password`, or in a URL."""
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
