"""The service's settings, each also `CUBEMILL_<NAME>` in the environment."""

import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import ByteSize, Field, HttpUrl, PositiveInt, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from cubemill.core.errors import Invalid
from cubemill.core.time_zones import time_zone

MIB = 1024 * 1024
TAKEOVER_SECONDS = 15


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CUBEMILL_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default=Path(), validate_default=True)
    host: str = "127.0.0.1"
    port: int = Field(default=3000, ge=0, le=65535)
    workers: int = Field(default=1, ge=1, le=64)
    database_url: str | None = Field(default=None, repr=False)
    embedded_host: str = "127.0.0.1"
    embedded_port: int | None = Field(default=None, ge=1, le=65535)
    admin_token: str | None = Field(default=None, repr=False)
    credentials_key: str | None = Field(default=None, min_length=32, repr=False)
    timezone: str | None = None

    files_url: str | None = Field(default=None, repr=False)
    archive_url: str | None = Field(default=None, repr=False)
    bucket_options: Annotated[dict[str, str | bool], NoDecode] = Field(default={}, repr=False)
    dask_scheduler: str | None = None
    takeover_seconds: float = Field(default=TAKEOVER_SECONDS, ge=1, le=3600)

    jwt_issuer: str | None = None
    jwt_audience: str | None = None
    jwt_jwks_url: str | None = None
    jwt_public_key: Path | None = None
    jwt_role_claim: str = "role"
    jwt_projects_claim: str = "projects"
    jwt_scope_claim: str = "scope"

    max_json_bytes: ByteSize = ByteSize(128 * MIB)
    max_upload_bytes: ByteSize = ByteSize(10 * 1024 * MIB)
    max_cell_bytes: ByteSize = ByteSize(MIB)
    max_columns: PositiveInt = 1000
    max_sheet_cells: PositiveInt = 5_000_000
    max_nesting: PositiveInt = 64
    max_unchecked_files: PositiveInt = 1000

    open_file_bytes: ByteSize = ByteSize(64 * MIB)
    open_file_seconds: PositiveInt = 3600
    inbox_settle_seconds: float = Field(default=2, gt=0)
    query_seconds: PositiveInt = 30
    spec_change_seconds: float = Field(default=20, gt=0)
    stall_seconds: float = Field(default=60, gt=0)
    drain_seconds: float = Field(default=20, ge=0)
    retention_days: float | None = Field(default=None, gt=0)

    source_allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    source_allowed_paths: Annotated[tuple[Path, ...], NoDecode] = ()
    source_pull_seconds: float = Field(default=3600, gt=0)
    source_timeout_seconds: float = Field(default=30, gt=0)
    chromium: str | None = None

    log_level: Literal["info", "warning", "error"] = "info"
    webhook_url: HttpUrl | None = Field(default=None, repr=False)
    webhook_seconds: float = Field(default=10, gt=0)
    silence_seconds: float | None = Field(default=None, ge=1)

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            return time_zone(name).key
        except Invalid as error:
            raise ValueError(str(error)) from None

    @field_validator("source_allowed_hosts", "source_allowed_paths", mode="before")
    @classmethod
    def _split_at_commas(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        return [item.strip() for item in value.split(",") if item.strip()]

    @field_validator("bucket_options", mode="before")
    @classmethod
    def _from_json(cls, value: object) -> object:
        if isinstance(value, str):
            return json.loads(value)
        return value

    @property
    def private_dir(self) -> Path:
        """The folder for what only the service's owner may read: the token and the embedded database."""
        return self.data_dir / ".cubemill"

    @property
    def timezone_or_utc(self) -> str:
        return self.timezone or "UTC"

    def limit_message(self, name: str, what: str) -> str:
        """The sentence that refuses `what` for being past the limit `name`."""
        return f"{what} is past the limit of {getattr(self, name):,} (CUBEMILL_{name.upper()})"
