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
# What fails is tried again by its caller, which meanwhile lets go of its locks.
_PATIENCE: dict[str, Any] = {
    "retry_config": {"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
    "client_options": {"read_timeout": timedelta(minutes=2), "timeout": timedelta(hours=1)},
}


class Bucket:
    def __init__(self, setting: str, url: str, options: Mapping[str, Any]) -> None:
        self._setting = setting
        if url.partition("://")[0] not in _SCHEMES:
            raise Invalid(f"{setting} must begin with s3://, az:// or gs://")
        config = dict(options)
        client = _PATIENCE["client_options"] | {key: config.pop(key) for key in {"allow_http"} & config.keys()}
        is_in_clear = any("endpoint" in key and str(config[key]).startswith("http://") for key in config)
        self._needs_http = is_in_clear and not client.get("allow_http")
        try:
            self._store = from_url(url, **config, **_PATIENCE | {"client_options": client})
        except (BaseError, ValueError) as error:
            raise Invalid(f"{setting} and CUBEMILL_BUCKET_OPTIONS name no bucket: {_gist(error)}") from None

    def probe(self) -> None:
        """Refuses a store that cannot be written to, or on which `create` would replace an object."""
        key = f".probe-{secrets.token_hex(8)}"
        self.put(key, b"")
        is_replaced = self.create(key, b"")
        self.delete(key)
        if is_replaced:
            raise Unavailable(f"The store in {self._setting} ignores If-None-Match, which Cubemill needs")

    def probe_for_operator(self) -> None:
        """Adds the store's own words, which name its address."""
        try:
            self.probe()
        except Unavailable as error:
            gist = _gist(error.__cause__ or "")
            if self._needs_http and "builder error" in gist:
                gist = 'For an http:// endpoint, add "allow_http": true to CUBEMILL_BUCKET_OPTIONS'
            raise Unavailable(f"{error}. {gist}".strip()) from None

    def put(self, key: str, content: Path | bytes) -> None:
        with self._reaching():
            self._store.put(key, content)

    def create(self, key: str, content: bytes) -> bool:
        """False if the key is taken."""
        with self._reaching(), suppress(AlreadyExistsError):
            self._store.put(key, content, mode="create")
            return True
        return False

    def size(self, key: str) -> int | None:
        with self._reaching(), suppress(FileNotFoundError):
            return self._store.head(key)["size"]
        return None

    def sizes_below(self, prefix: str) -> dict[str, int]:
        """By key."""
        with self._reaching():
            return {each["path"]: each["size"] for each in self._store.list(prefix).collect()}

    def download(self, key: str, into: BinaryIO, at: int = 0) -> int | None:
        """Gives the offset at which it ended, or None if there is no such key. Threads may share `into`."""
        with self._reaching(), suppress(FileNotFoundError):
            for chunk in self._store.get(key):
                rest = memoryview(chunk)
                while rest:
                    written = os.pwrite(into.fileno(), rest, at)
                    at, rest = at + written, rest[written:]
            return at
        return None

    def copy(self, key: str, to: str) -> bool:
        """False if there is no such key."""
        with self._reaching(), suppress(FileNotFoundError):
            self._store.copy(key, to)
            return True
        return False

    def delete(self, keys: str | Sequence[str]) -> None:
        with self._reaching(), suppress(FileNotFoundError):
            self._store.delete(keys)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        """Even a refusal passes: it is for the operator to mend, and no fault of the file in hand."""
        try:
            yield
        except (BaseError, FileNotFoundError) as error:
            raise Unavailable(f"The bucket in {self._setting} cannot be used ({type(error).__name__})") from error


def _gist(error: object) -> str:
    """The first line, without the query of any URL, where a signature may be."""
    return re.sub(r"\?\S+", "", str(error).partition("\n")[0])
