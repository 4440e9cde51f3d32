"""`upload`: sends files, and follows them until they are validated or loaded."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from cubemill.cli.client import Client, Reply
from cubemill.cli.options import LOCAL_SERVICE, NO_READ_FLAGS, AsJson, ReadFlags, ServiceOptions
from cubemill.cli.output import print_error, print_json, print_lines
from cubemill.cli.results import (
    Exit,
    describe_counts,
    exit_code,
    poll,
    print_details,
    print_error_summary,
    print_run,
    run_and_wait,
    worst_exit_code,
)
from cubemill.core.errors import CubemillError, Invalid, NotFound
from cubemill.spec.names import format_list

_UNDER_WAY = {"Upload_in_progress", "Ready_to_archive"}


def upload(
    files: list[Path],
    /,
    *,
    to: str | None = None,
    wait: bool = False,
    run: bool = False,
    force: bool = False,
    confirm: str | None = None,
    replaces: str | None = None,
    all_requests: bool = False,
    as_json: AsJson = False,
    read_flags: ReadFlags = NO_READ_FLAGS,
    service: ServiceOptions = LOCAL_SERVICE,
) -> Exit:
    """Send files to be validated and loaded.

    Parameters
    ----------
    files
        They are sent in this order.
    to
        The spec that they are for. By default, each file's name without its extension.
    wait
        Wait until each is validated, and until it is loaded if its spec loads on arrival.
    run
        Load them now, with all else that waits for their spec, and wait for that.
    force
        Load a file even if it duplicates an earlier one, or blanks stored values.
    confirm
        Answers a question that a replacement asked, by its code. Separate several with commas.
    replaces
        The pid of a file that this one takes the place of.
    all_requests
        Allow --replaces to name a file that holds several JSON requests.
    """
    if replaces is not None and len(files) > 1:
        raise Invalid("--replaces swaps one file for one file; send the others on their own")
    fields = {**read_flags.fields(), "force": force, "replaces": replaces, "all_requests": all_requests}
    fields["confirm"] = confirm
    with service.connect() as client:
        if run and client.get("/me")["role"] == "ingest":  # tested first, so that a failure means nothing was sent
            raise Invalid("This token can send files but not load them; use --wait instead of --run")
        kinds = client.spec_kinds()
        forms = [(file, fields | target_fields(file, to, kinds)) for file in files]
        sent = [_send(client, file, form) for file, form in forms]
        accepted = [reply for reply in sent if "pid" in reply]
        runs = []
        if run:
            spec_names = dict.fromkeys(reply["ingestion_name"] for reply in accepted)
            runs = [run_and_wait(client, f"{name}_pipeline") for name in spec_names]
        if wait or run:
            _wait_for_files(client, accepted)
        if as_json:
            print_json({"files": sent, "runs": runs})
        else:
            for reply in accepted:
                _print_file(client, reply)
            for finished in runs:
                print_run(finished)
    if any(finished["errors"] for finished in runs):
        return Exit.FAILED
    return worst_exit_code([exit_code(reply) for reply in sent])


def target_fields(file: Path, to: str | None, kinds: Mapping[str, str]) -> dict[str, str]:
    """The form's fields that say which spec a file is for."""
    name = (to or file.name.partition(".")[0]).lower()
    if name not in kinds:
        advice = "register one with 'cubemill apply'"
        if kinds:
            advice = f"give --to with one of {format_list(sorted(kinds))}"
        raise NotFound(f"No spec is called '{name}'; {advice}")
    return {"ingestion_type": kinds[name], "ingestion_name": name}


def _send(client: Client, file: Path, fields: Mapping[str, object]) -> Reply:
    """Sends one file. A failure is printed and returned, not raised, so that the next file is still sent."""
    known = {"file_name": file.name, "ingestion_name": fields["ingestion_name"]}
    try:
        return known | client.send_file("/ingestion/csv", file, fields)
    except (CubemillError, OSError) as error:
        print_error(f"{file}: {error}")
        return known | {"error": str(error)}


def _wait_for_files(client: Client, files: list[Reply]) -> None:
    """Brings each reply up to date with the file's entry, once nothing more is about to happen to it."""
    for file in files:
        file |= poll(client, f"/ingestion/files/{file['pid']}", is_finished)


def is_finished(entry: Reply) -> bool:
    """Whether nothing more will happen to the file until a schedule or a request loads it."""
    return entry["file_status"] not in _UNDER_WAY and entry["loads"] != "on_arrival"


def _print_file(client: Client, file: Reply) -> None:
    pid = file["pid"]
    status = file.get("file_status")
    if file["duplicate"]:
        print_lines(f"{file['file_name']} came before, as file {pid}, and is not loaded twice; --force would load it.")
    if status is None:
        print_lines(f"{file['file_name']} is file {pid}. To see what became of it: cubemill files {pid}")
        return
    print_lines(f"{file['file_name']} is file {pid}, {status}: {describe_counts(file)}.")
    print_details(file)
    if file["error_data_count"]:
        print_error_summary(client.get(f"/ingestion/files/{pid}/faults")["faults"])
    if status == "Uploaded":
        print_lines(f"  It is not loaded yet. To load it now: cubemill run {shlex.quote(file['ingestion_name'])}")
