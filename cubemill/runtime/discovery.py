"""How the command line finds a service that is running from a data folder.

A service holds a lock on the file that gives its URL and token. The lock ends with the process, so the
token is never sent to another program that has taken a stopped service's port.
"""

import fcntl
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def announce_service(private_dir: Path, url: str, token: str) -> Iterator[None]:
    """Publishes the service's URL and token during the `with` block. Leave the block before closing the port."""
    for path, service in _announcements(private_dir):
        if service is None:
            path.unlink(missing_ok=True)
    temp_file = private_dir / f"serving-{secrets.token_hex(4)}"
    with os.fdopen(os.open(temp_file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        json.dump({"url": url, "token": token}, file)
        file.flush()
        path = temp_file.rename(temp_file.with_suffix(".json"))
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def running_services(private_dir: Path) -> dict[str, str]:
    """The admin token of each service that runs from this data folder, by the service's URL."""
    return {service["url"]: service["token"] for _, service in _announcements(private_dir) if service}


def _announcements(private_dir: Path) -> Iterator[tuple[Path, dict[str, str] | None]]:
    """Yields each announcement file with its content, or with None if its service has stopped."""
    for path in sorted(private_dir.glob("serving-*.json")):
        with suppress(FileNotFoundError), path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                yield path, json.load(file)
            else:
                yield path, None
