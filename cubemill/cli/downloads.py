"""Saves a download to a file or to standard output."""

import secrets
import sys
from pathlib import Path

import httpx2

from cubemill.cli.output import print_lines
from cubemill.core.errors import Invalid


def save_download(response: httpx2.Response, output: Path | None) -> None:
    """Streams a response to the file `output`, or else to standard output."""
    if output:
        _save_atomically(response, output.resolve())
    elif sys.stdout.isatty():
        for line in response.iter_lines():
            print_lines(line)
    else:
        sys.stdout.buffer.writelines(response.iter_bytes())


def _save_atomically(response: httpx2.Response, output: Path) -> None:
    """Writes through a temporary file, so that a broken download cannot pass for a whole one."""
    if not output.parent.is_dir() or (output.exists() and not output.is_file()):
        raise Invalid(f"Cannot write {output}; name a file in a folder that exists")
    temp_file = output.with_name(f".{secrets.token_hex(4)}.part")
    try:
        with temp_file.open("xb") as file:
            if output.exists():
                temp_file.chmod(output.stat().st_mode)
            file.writelines(response.iter_bytes())
        temp_file.replace(output)
    finally:
        temp_file.unlink(missing_ok=True)
