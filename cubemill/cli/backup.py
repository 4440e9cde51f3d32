"""`backup` and `restore`, which work on a service's data folder and database, with its settings."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING

from cubemill.cli.output import print_lines, print_notes
from cubemill.cli.progress import showing_stages
from cubemill.cli.serve import read_settings
from cubemill.core.text import pluralize
from cubemill.spec.names import format_list

if TYPE_CHECKING:
    from cubemill.runtime.backup.archive import Manifest


def backup(file: Path, /, *, data_dir: Path | None = None, pg_bin: Path | None = None) -> None:
    """Save the database, the files and the key to the secrets in one archive. The service may be running.

    Parameters
    ----------
    file
        The archive to make. Only its owner can read it.
    data_dir
        The service's data folder. [default: .]
    pg_bin
        A folder with pg_dump, in place of the bundled one. A server that requires TLS needs this.
    """
    from cubemill.runtime.backup.save import back_up

    _clean_up_if_terminated()
    with showing_stages() as progress:
        manifest = back_up(read_settings(data_dir=data_dir), file, pg_bin, progress)
    _note_missing(manifest)
    print_lines(f"Saved {_contents(manifest)}, in {file}.")


def restore(file: Path, /, *, data_dir: Path | None = None, pg_bin: Path | None = None) -> None:
    """Bring a backup back into an empty folder, and into the empty database of CUBEMILL_DATABASE_URL if that is set.

    Parameters
    ----------
    file
        An archive made by backup.
    data_dir
        A folder that is empty or does not exist. [default: .]
    pg_bin
        A folder with psql, in place of the bundled one. A server that requires TLS needs this.
    """
    from cubemill.runtime.backup import restore

    _clean_up_if_terminated()
    settings = read_settings(data_dir=data_dir)
    with showing_stages() as progress:
        manifest, notes = restore.restore(settings, file, pg_bin, progress)
    _note_missing(manifest)
    print_notes(*notes)
    print_lines(f"Restored {_contents(manifest)}. Now run: cubemill serve --data-dir {settings.data_dir}")


def _clean_up_if_terminated() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _contents(manifest: "Manifest") -> str:
    return f"the database as of {manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC, and {pluralize(len(manifest.files), 'file')}"


def _note_missing(manifest: "Manifest") -> None:
    if manifest.missing:
        names = format_list(manifest.missing, most=10)
        print_notes(f"The backup lacks {pluralize(len(manifest.missing), 'file')} that had been removed: {names}")
