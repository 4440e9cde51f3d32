"""A bucket on S3, Azure or GCS, with obstore's errors put in our terms. Every method blocks."""

import os
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO

from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import from_url

from cubemill.core.errors import Invalid, Unavailable

_SCHEMES = ("s3", "az", "gs")
# Retries here are few, as the caller retries too, and releases its locks while it waits.
_TIMEOUTS: dict[str, Any] = {
    "retry_config": {"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
    "client_options": {"read_timeout": timedelta(minutes=2), "timeout": timedelta(hours=1)},
}


class Bucket:
    def __init__(self, setting: str, url: str, options: Mapping[str, Any]) -> None:
        self._setting = setting
        if url.partition("://")[0] not in _SCHEMES:
            raise Invalid(f"{setting} must begin with s3://, az:// or gs://")
        config = dict(options)
        client = _TIMEOUTS["client_options"].copy()
        if "allow_http" in config:
            client["allow_http"] = config.pop("allow_http")
        is_plain_http = any("endpoint" in key and str(config[key]).startswith("http://") for key in config)
        self._needs_http = is_plain_http and not client.get("allow_http")
        try:
            self._store = from_url(url, **config, **_TIMEOUTS | {"client_options": client})
        except (BaseError, ValueError) as error:
            raise Invalid(f"{setting} and CUBEMILL_BUCKET_OPTIONS name no bucket: {_summary(error)}") from None

    def probe(self) -> None:
        """Refuses a store that cannot be written to, or on which `create` would replace an object."""
        key = f".probe-{secrets.token_hex(8)}"
        self.put(key, b"")
        is_replaced = self.create(key, b"")
        self.delete(key)
        if is_replaced:
            raise Unavailable(f"The store in {self._setting} ignores If-None-Match, which Cubemill needs")

    def probe_for_operator(self) -> None:
        """Like `probe`, but the error includes the store's own message, which may name its address."""
        try:
            self.probe()
        except Unavailable as error:
            detail = _summary(error.__cause__ or "")
            if self._needs_http and "builder error" in detail:
                detail = 'For an http:// endpoint, add "allow_http": true to CUBEMILL_BUCKET_OPTIONS'
            raise Unavailable(f"{error}. {detail}".strip()) from None

    def put(self, key: str, content: Path | bytes) -> None:
        with self._translating_errors():
            self._store.put(key, content)

    def create(self, key: str, content: bytes) -> bool:
        """Writes an object only if its key is free, and says whether it was."""
        with self._translating_errors(), suppress(AlreadyExistsError):
            self._store.put(key, content, mode="create")
            return True
        return False

    def size(self, key: str) -> int | None:
        with self._translating_errors(), suppress(FileNotFoundError):
            return self._store.head(key)["size"]
        return None

    def sizes_below(self, prefix: str) -> dict[str, int]:
        """The size of each object under a prefix, by its key."""
        with self._translating_errors():
            return {entry["path"]: entry["size"] for entry in self._store.list(prefix).collect()}

    def download(self, key: str, into: BinaryIO, offset: int = 0) -> int | None:
        """Writes an object at `offset`. Returns where it ended, or None if there is none. Threads may share `into`."""
        with self._translating_errors(), suppress(FileNotFoundError):
            for chunk in self._store.get(key):
                rest = memoryview(chunk)
                while rest:
                    written = os.pwrite(into.fileno(), rest, offset)
                    offset += written
                    rest = rest[written:]
            return offset
        return None

    def copy(self, key: str, to: str) -> None:
        """Asks the store to copy an object, if it exists. The copy may not be whole when this returns."""
        with self._translating_errors(), suppress(FileNotFoundError):
            self._store.copy(key, to)

    def delete(self, keys: str | Sequence[str]) -> None:
        with self._translating_errors(), suppress(FileNotFoundError):
            self._store.delete(keys)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Makes every error transient. Even a denial is for the operator to fix, and must not fail the user's file."""
        try:
            yield
        except (BaseError, FileNotFoundError) as error:
            raise Unavailable(f"The bucket in {self._setting} cannot be used ({type(error).__name__})") from error


def _summary(error: object) -> str:
    """An error's first line, without the query of any URL, where a signature may be."""
    return re.sub(r"\?\S+", "", str(error).partition("\n")[0])
