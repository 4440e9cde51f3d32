"""`check`: validates a file against its spec, and stores nothing."""

from pathlib import Path

from cubemill.cli.options import LOCAL_SERVICE, NO_READ_FLAGS, AsJson, ReadFlags, ServiceOptions
from cubemill.cli.output import print_json, print_lines
from cubemill.cli.progress import open_with_progress
from cubemill.cli.results import Exit, describe_counts, exit_code, print_details, print_error_summary
from cubemill.cli.upload import target_fields


def check(
    file: Path,
    /,
    *,
    to: str | None = None,
    force: bool = False,
    confirm: str | None = None,
    replaces: str | None = None,
    all_requests: bool = False,
    as_json: AsJson = False,
    read_flags: ReadFlags = NO_READ_FLAGS,
    service: ServiceOptions = LOCAL_SERVICE,
) -> Exit:
    """Show what an upload would accept and reject, and store nothing.

    Parameters
    ----------
    file
        All of its rows are validated.
    to
        The spec that it is for. By default, the file's name without its extension.
    force
        As for upload.
    confirm
        As for upload.
    replaces
        As for upload.
    all_requests
        As for upload.
    """
    with service.connect() as client, open_with_progress(file) as content:
        fields = {**read_flags.fields(), **target_fields(file, to, client.spec_kinds())}
        fields |= {"force": force, "confirm": confirm, "replaces": replaces, "all_requests": all_requests}
        report = client.send_dry_run("/ingestion/validate", file.name, content, fields)
    if as_json:
        print_json(report)
    else:
        print_lines(f"{file.name}: {describe_counts(report)}. Nothing was stored.")
        print_details(report)
        print_error_summary(report["faults"])
    return exit_code(report)
