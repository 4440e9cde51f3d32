"""`files`, `errors`, `run` and `delete`: looking after what has been sent."""

import sys
from pathlib import Path

from cubemill.cli.client import Reply
from cubemill.cli.options import LOCAL, AsJson, Where
from cubemill.cli.output import counted, harmless, remark, say, say_json, say_table
from cubemill.cli.results import Exit, counts, finished_run, say_datasets, say_details, say_run
from cubemill.cli.saving import save
from cubemill.core.errors import Invalid

_FILE_COLUMNS = {
    "pid": "pid",
    "file": "file_name",
    "spec": "ingestion_name",
    "status": "file_status",
    "accepted": "processed_data_count",
    "rejected": "error_data_count",
}
_FAULT_COLUMNS = {"row": "row", "column": "column", "value": "value", "reason": "message"}


def files(
    pid: int | None = None,
    /,
    *,
    spec: str | None = None,
    status: str | None = None,
    page: int = 1,
    size: int = 50,
    as_json: AsJson = False,
    where: Where = LOCAL,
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
    with where.connect() as client:
        if pid is None:
            reply = client.get("/ingestion/files", ingestion_name=spec, file_status=status, page=page, size=size)
        else:
            reply = client.get(f"/ingestion/files/{pid}")
    if as_json:
        say_json(reply)
    elif pid is None:
        rows = [[*map(file.get, _FILE_COLUMNS.values()), to_the_second(file["created_at"])] for file in reply["files"]]
        say_page([*_FILE_COLUMNS, "received (UTC)"], rows, reply, "No files.")
    else:
        say(
            f"{reply['file_name']} is file {pid} of {reply['ingestion_name']}, {reply['file_status']}: {counts(reply)}."
        )
        say_details(reply)
        say(*(f"  {to_the_second(step['at'])} UTC  {step['status']}" for step in reply["history"]))


def errors(
    pid: int,
    /,
    *,
    csv: bool = False,
    output: Path | None = None,
    page: int = 1,
    size: int = 100,
    as_json: AsJson = False,
    where: Where = LOCAL,
) -> None:
    """Show why a file's rows were rejected.

    Parameters
    ----------
    pid
        The file.
    csv
        Print all the rejected rows as CSV, ready to mend and upload.
    output
        Write that CSV to this file.
    page
        Which page of the faults.
    size
        How many faults a page has.
    """
    if as_json and (csv or output):
        raise Invalid("Choose either --json or CSV")
    with where.connect() as client:
        if csv or output:
            with client.reply("GET", f"/ingestion/files/{pid}/errors.csv") as response:
                return save(response, output)
        reply = client.get(f"/ingestion/files/{pid}/errors", page=page, size=size)
        if as_json:
            return say_json(reply)
        if failure := client.get(f"/ingestion/files/{pid}")["error"]:
            say(f"The whole file failed: {failure}")
    rows = [[*map(fault.get, _FAULT_COLUMNS.values())] for fault in reply["errors"]]
    return say_page([*_FAULT_COLUMNS], rows, reply, "No rejected rows.")


def run(name: str, /, *, as_json: AsJson = False, where: Where = LOCAL) -> Exit:
    """Load the waiting files now, and bring their datasets up to date.

    Parameters
    ----------
    name
        A spec or a pipeline.
    """
    with where.connect() as client:
        finished = finished_run(client, f"{name}_pipeline" if name.lower() in client.kinds() else name)
    (say_json if as_json else say_run)(finished)
    return Exit.DONE if finished["status"] == "completed" else Exit.FAILED


def delete(
    pid: int, /, *, yes: bool = False, all_requests: bool = False, as_json: AsJson = False, where: Where = LOCAL
) -> None:
    """Undo a file, leaving every table as if it had never been sent.

    Parameters
    ----------
    pid
        The file.
    yes
        Do not ask first. Needed where there is no terminal to ask at.
    all_requests
        Allow it for a file that holds several JSON requests.
    """
    with where.connect() as client:
        if not yes:
            _confirm(client.get(f"/ingestion/files/{pid}"))
        reply = client.call("DELETE", f"/ingestion/files/{pid}", all_requests=all_requests)
    if as_json:
        say_json(reply)
    else:
        say(f"File {pid} is deleted, with its {counted(reply['rows'], 'loaded row')}.")
        say_datasets(reply["datasets"])


def _confirm(file: Reply) -> None:
    what = f"{file['file_name']} ({counted(file['processed_data_count'], 'row')} of {file['ingestion_name']})"
    if not sys.stdin.isatty():
        raise Invalid(f"Add --yes to delete {what}")
    print(harmless(f"Delete {what}? [y/N] "), end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise Invalid("Nothing was deleted")


def say_page(headings: list[str], rows: list[list[object]], page: Reply, if_empty: str) -> None:
    if rows:
        say_table(headings, rows)
    else:
        say(if_empty if page["page"] == 1 else "The list ends before this page.")
    if page["next_page"]:
        remark(f"There are more: --page {page['next_page']}")


def to_the_second(moment: str) -> str:
    return moment[:19].replace("T", " ")
