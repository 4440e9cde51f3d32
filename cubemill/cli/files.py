"""`files`, `errors`, `run` and `delete`: the commands for files that have been sent."""

import sys
from pathlib import Path

from cubemill.cli.downloads import save_download
from cubemill.cli.options import LOCAL_SERVICE, AsJson, ServiceOptions
from cubemill.cli.output import escape_controls, format_time, print_json, print_lines, print_page
from cubemill.cli.results import Exit, describe_counts, describe_how_to_load, print_datasets, print_details, print_run
from cubemill.client import Reply
from cubemill.core.errors import Invalid
from cubemill.core.text import pluralize

_FILE_COLUMNS = {
    "pid": "pid",
    "file": "file_name",
    "spec": "ingestion_name",
    "status": "file_status",
    "accepted": "processed_data_count",
    "rejected": "error_data_count",
}
_ERROR_COLUMNS = {"row": "row", "column": "column", "value": "value", "reason": "message"}


def files(
    pid: int | None = None,
    /,
    *,
    spec: str | None = None,
    status: str | None = None,
    page: int = 1,
    size: int = 50,
    as_json: AsJson = False,
    service: ServiceOptions = LOCAL_SERVICE,
) -> None:
    """List files, newest first, or show one.

    Parameters
    ----------
    pid
        The file to show, with its notes and history.
    spec
        Only this spec's files.
    status
        Only files in this state, such as Uploaded, Archived or Error.
    page
        Which page of the list.
    size
        How many files a page has.
    """
    with service.connect() as client:
        if pid is None:
            reply = client.get("/ingestion/files", ingestion_name=spec, file_status=status, page=page, size=size)
        else:
            reply = client.get(f"/ingestion/files/{pid}")
    if as_json:
        print_json(reply)
    elif pid is None:
        rows = [_file_row(file) for file in reply["files"]]
        print_page([*_FILE_COLUMNS, "received (UTC)"], rows, reply, "No files.")
    else:
        _print_file(reply)


def _file_row(file: Reply) -> list[object]:
    return [*(file[field] for field in _FILE_COLUMNS.values()), format_time(file["created_at"])]


def _print_file(file: Reply) -> None:
    identity = f"{file['file_name']} is file {file['pid']} of {file['ingestion_name']}"
    print_lines(f"{identity}, {file['file_status']}: {describe_counts(file)}.")
    print_details(file)
    if file["loads"] == "on_request":
        print_lines(f"  It is not loaded yet. {describe_how_to_load(file)}")
    if file["replaced_files"]:
        print_lines(f"  It replaces {_name_files(file['replaced_files'])}.")
    if file["replaced_by"]:
        print_lines(f"  It was replaced by file {file['replaced_by']}.")
    if file["corrections"]:
        print_lines(f"  Its rejected rows are corrected in {_name_files(file['corrections'])}.")
    for step in file["history"]:
        print_lines(f"  {format_time(step['at'])} UTC  {step['status']}")


def errors(
    pid: int,
    /,
    *,
    csv: bool = False,
    output: Path | None = None,
    page: int = 1,
    size: int = 100,
    as_json: AsJson = False,
    service: ServiceOptions = LOCAL_SERVICE,
) -> None:
    """Show why a file's rows were rejected.

    Parameters
    ----------
    pid
        The file.
    csv
        Print the rejected rows that are still open as CSV, ready to correct and upload.
    output
        Write them to this file: as a workbook if its name ends in .xlsx, and otherwise as CSV.
    page
        Which page of the errors.
    size
        How many errors a page has.
    """
    if as_json and (csv or output):
        raise Invalid("Choose either --json or CSV")
    with service.connect() as client:
        if csv or output:
            extension = "xlsx" if output and output.suffix.lower() == ".xlsx" else "csv"
            with client.stream("GET", f"/ingestion/files/{pid}/errors.{extension}") as response:
                save_download(response, output)
            return
        reply = client.get(f"/ingestion/files/{pid}/errors", page=page, size=size)
        if as_json:
            print_json(reply)
            return
        failure = client.get(f"/ingestion/files/{pid}")["error"]
        if failure:
            print_lines(f"The whole file failed: {failure}")
    rows = [[error.get(field) for field in _ERROR_COLUMNS.values()] for error in reply["errors"]]
    print_page([*_ERROR_COLUMNS], rows, reply, "No rejected rows.")


def run(name: str, /, *, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE) -> Exit:
    """Load the waiting files now, and bring their datasets up to date.

    Parameters
    ----------
    name
        A spec or a pipeline.
    """
    with service.connect() as client:
        if name.lower() in client.spec_kinds():
            name = f"{name}_pipeline"
        finished = client.run(name)
    if as_json:
        print_json(finished)
    else:
        print_run(finished)
    return Exit.DONE if finished["status"] == "completed" else Exit.FAILED


def delete(
    pid: int,
    /,
    *,
    yes: bool = False,
    all_requests: bool = False,
    purge: bool = False,
    skip_restore: bool = False,
    force: bool = False,
    as_json: AsJson = False,
    service: ServiceOptions = LOCAL_SERVICE,
) -> None:
    """Undo a file, as if it had never been sent: its corrections go too, and what it replaced comes back.

    Parameters
    ----------
    pid
        The file.
    yes
        Do not ask first. Needed where there is no terminal to ask at.
    all_requests
        Allow it for a file that holds several JSON requests.
    purge
        Also remove its bytes for good, so that it cannot be re-ingested.
    skip_restore
        Leave out the files that it replaced.
    force
        Bring those back even if their rows have been sent again since.
    """
    with service.connect() as client:
        if not yes:
            _confirm(client.get(f"/ingestion/files/{pid}"), purge=purge)
        options = {"all_requests": all_requests, "purge": purge, "skip_restore": skip_restore, "force": force}
        reply = client.call("DELETE", f"/ingestion/files/{pid}", **options)
    if as_json:
        print_json(reply)
    else:
        print_lines(f"File {pid} is deleted, with its {pluralize(reply['rows'], 'loaded row')}.")
        if reply["corrections"]:
            print_lines(f"  That includes its corrections: {_name_files(reply['corrections'])}.")
        if reply["restored"]:
            rows = pluralize(reply["restored_rows"], "row")
            print_lines(f"  What it replaced is back, with {rows}: {_name_files(reply['restored'])}.")
        print_datasets(reply["datasets"])


def _name_files(pids: list[int]) -> str:
    return ", ".join(f"file {pid}" for pid in pids)


def _confirm(file: Reply, *, purge: bool) -> None:
    what = f"{file['file_name']} ({pluralize(file['processed_data_count'], 'row')} of {file['ingestion_name']})"
    if file["corrections"]:
        what += " and its corrections"
    if purge:
        what += " for good"
    if not sys.stdin.isatty():
        raise Invalid(f"Add --yes to delete {what}")
    print(escape_controls(f"Delete {what}? [y/N] "), end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise Invalid("Nothing was deleted")
