"""Files that only the service's owner may read, such as the admin token."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from cubemill.store.files.local import sync_directory


def admin_token_path(settings: Settings) -> Path:
    return settings.private_dir / "admin-token"


def admin_token(settings: Settings) -> str:
    return settings.admin_token or _read_or_create(admin_token_path(settings), "token", "CUBEMILL_ADMIN_TOKEN")


def credentials_key_path(settings: Settings) -> Path:
    return settings.private_dir / "credentials-key"


def credentials_key(settings: Settings) -> str:
    path = credentials_key_path(settings)
    return settings.credentials_key or _read_or_create(path, "key", "CUBEMILL_CREDENTIALS_KEY")


def _read_or_create(path: Path, what: str, setting: str) -> str:
    """Returns the secret in `path`, first generating it if the file does not exist."""
    if not path.exists():
        write_private(path, secrets.token_hex(24), overwrite=False)
    secret = path.read_text().strip()
    if not secret:
        raise Invalid(f"{path} is empty; delete it to have a new {what} made, or set {setting}")
    return secret


def write_private(path: Path, text: str, *, overwrite: bool = True) -> None:
    """Writes a file with mode 0600, durably and atomically, as two services may start at once."""
    temp_file = path.with_name(f"{path.name}.{secrets.token_hex(4)}")
    with create_private(temp_file) as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    if overwrite:
        temp_file.replace(path)
    else:
        with suppress(FileExistsError):
            path.hardlink_to(temp_file)
        temp_file.unlink()
    sync_directory(path.parent)


def create_private(path: Path) -> BinaryIO:
    """Opens a new file with mode 0600 for writing. Raises if the path exists."""
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")
