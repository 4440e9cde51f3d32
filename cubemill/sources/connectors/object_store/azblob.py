"""Blobs in Azure Storage."""

import os
from base64 import b64decode
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated

from obstore.store import AzureStore

from cubemill.core.errors import Invalid
from cubemill.sources.connectors.base import Pull
from cubemill.sources.connectors.object_store.base import Bucket, BucketConfig, Name, Transport, open_bucket
from cubemill.sources.labels import Label, Secret

if TYPE_CHECKING:
    from obstore.store import AzureCredential


class Config(BucketConfig, frozen=True, kw_only=True):
    SECRETS = (
        Secret("sas_token", "SAS token"),
        Secret("account_key", "Account key"),
    )

    account: Annotated[Name, Label("Account", example="schooldata")]
    container: Annotated[Name, Label("Container", example="exports")]


def check(config: Config, pull: Pull) -> None:
    if not config.anonymous:
        _credential(pull)
    for name in os.environ:
        if name.startswith("AZURE_") and name.upper().endswith("ENCRYPTION_KEY"):  # obstore cannot be told to ignore it
            raise Invalid(f"{name} would be sent with each request. Take it out of the service's environment")


def connect(config: Config, pull: Pull) -> AbstractContextManager[Bucket]:
    endpoint = config.endpoint or f"https://{config.account}.blob.core.windows.net"

    def make_store(transport: Transport) -> AzureStore:
        return AzureStore(
            config.container,
            account_name=config.account,
            endpoint=endpoint,
            credential_provider=lambda: _credential(pull),
            skip_signature=config.anonymous,
            use_emulator=False,
            **transport,
        )

    # Append blobs and the files of a Data Lake account are listed while they are being written.
    return open_bucket(config, pull, endpoint, make_store, may_grow=True)


def _credential(pull: Pull) -> "AzureCredential":
    token = pull.secrets.get("sas_token")
    if token:
        return {"sas_token": token, "expires_at": None}
    key = pull.secret("account_key").strip()
    try:
        b64decode(key, validate=True)
    except ValueError:
        raise Invalid("account_key must be the key alone, in Base64, and not a connection string") from None
    return {"access_key": key, "expires_at": None}
