"""Objects in Amazon S3, or in a store that speaks its protocol."""

import os
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated

from obstore.store import S3Store

from cubemill.core.errors import Invalid
from cubemill.sources.connectors.base import Pull
from cubemill.sources.connectors.object_store.base import Bucket, BucketConfig, Name, Transport, open_bucket
from cubemill.sources.labels import Label, Secret

if TYPE_CHECKING:
    from obstore.store import S3Config, S3Credential


class Config(BucketConfig, frozen=True, kw_only=True):
    SECRETS = (
        Secret("access_key_id", "Access key id"),
        Secret("secret_access_key", "Secret access key"),
        Secret("session_token", "Session token"),
    )

    bucket: Annotated[Name, Label("Bucket", example="school-exports")]
    region: Name = "us-east-1"


def check(config: Config, pull: Pull) -> None:
    if not config.anonymous:
        _credential(pull)
    for name in os.environ:
        if pull.writes and name.startswith("AWS_") and name.upper().endswith("SERVER_SIDE_ENCRYPTION"):
            raise Invalid(f"{name} would apply to what a sink writes. Take it out of the service's environment")


def connect(config: Config, pull: Pull) -> AbstractContextManager[Bucket]:
    endpoint = config.endpoint or f"https://s3.{config.region}.amazonaws.com"
    encryption: S3Config = {}  # what is written gets the bucket's default
    if not pull.writes:
        encryption["server_side_encryption"] = "AES256"  # which sends nothing on a read, where sse-c would send a key

    def make_store(transport: Transport) -> S3Store:
        return S3Store(
            config.bucket,
            region=config.region,
            aws_endpoint_url_s3=endpoint,
            credential_provider=lambda: _credential(pull),
            skip_signature=config.anonymous,
            virtual_hosted_style_request=False,
            s3_express=False,
            request_payer=False,
            config=encryption,
            **transport,
        )

    return open_bucket(config, pull, endpoint, make_store)


def _credential(pull: Pull) -> "S3Credential":
    return {
        "access_key_id": pull.secret("access_key_id"),
        "secret_access_key": pull.secret("secret_access_key"),
        "token": pull.secrets.get("session_token"),
        "expires_at": None,
    }
