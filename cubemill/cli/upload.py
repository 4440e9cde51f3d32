"""`upload` and `reingest`: they send files, and follow them until they are validated or loaded."""

from collections.abc import Mapping
from pathlib import Path

from cubemill.cli.options import LOCAL_SERVICE, NO_READ_FLAGS, AsJson, ReadFlags, ServiceOptions
from cubemill.cli.output import print_error, print_json, print_lines
from cubemill.cli.progress import open_with_progress
from cubemill.cli.results import (
    Exit,
    describe_counts,
    describe_how_to_load,
    exit_code,
    print_choices,
    print_details,
    print_error_summary,
    print_run,
    worst_exit_code,
)
from cubemill.client import Client, Reply
from cubemill.client.uploads import spec_fields
from cubemill.core.errors import CubemillError, Invalid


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
    idempotency_key: str | None = None,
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
        Answers a question that a replacement or a correction asked, by its code. Separate several with commas.
    replaces
        The pid of a file that this one takes the place of. Separate several with commas.
    all_requests
        Allow --replaces to name a file that holds several JSON requests.
    idempotency_key
        Text of your own that names this upload, so that running the command again adds nothing.
    """
    if replaces is not None and len(files) > 1:
        raise Invalid("--replaces takes one new file; send the others on their own")
    if idempotency_key is not None and len(files) > 1:
        raise Invalid("--idempotency-key names one upload; send each file with a key of its own")
    fields = {**read_flags.fields(), "force": force, "replaces": replaces, "all_requests": all_requests}
    fields["confirm"] = confirm
    with service.connect() as client:
        if run:
            _check_may_run(client)
        kinds = client.spec_kinds()
        forms = [(file, fields | target_fields(file, to, kinds)) for file in files]
        sent = [_send(client, file, form, idempotency_key) for file, form in forms]
        return _follow(client, sent, wait=wait, run=run, as_json=as_json)


def reingest(
    pid: int,
    /,
    *,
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
    """Read a stored file again: to answer its question, after its spec has changed, or to take back a deletion.

    Parameters
    ----------
    pid
        The file. Reading options that are not given stay as they were.
    wait
        As for upload.
    run
        As for upload.
    force
        As for upload.
    confirm
        As for upload.
    replaces
        The pids of other files that it takes the place of, separated by commas.
    all_requests
        Allow it for a file that holds several JSON requests.
    """
    fields = {**read_flags.fields(), "force": force, "replaces": replaces, "all_requests": all_requests}
    fields["confirm"] = confirm
    with service.connect() as client:
        if run:
            _check_may_run(client)
        entry = client.get(f"/ingestion/files/{pid}")
        reply = client.send_reingest(pid, fields)
        known = {"file_name": entry["file_name"], "ingestion_name": entry["ingestion_name"]}
        return _follow(client, [known | reply], wait=wait, run=run, as_json=as_json)


def _check_may_run(client: Client) -> None:
    """Called first, so that a failure means that nothing was sent."""
    role = client.get("/me")["role"]
    held = list(role.values()) if isinstance(role, dict) else [role]
    if not any("admin" in roles or "editor" in roles for roles in held):
        raise Invalid("This token can send files but not load them; use --wait instead of --run")


def _follow(client: Client, sent: list[Reply], *, wait: bool, run: bool, as_json: bool) -> Exit:
    """Loads or waits for the files that were accepted, as asked, and prints what became of them."""
    accepted = [reply for reply in sent if "pid" in reply]
    runs = []
    if run:
        spec_names = dict.fromkeys(reply["ingestion_name"] for reply in accepted)
        runs = [client.run(f"{name}_pipeline") for name in spec_names]
    if wait or run:
        for reply in accepted:
            reply |= client.wait_for_upload(reply) or {}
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
    return spec_fields(to or file.name.partition(".")[0], kinds, "--to")


def _send(client: Client, file: Path, fields: Mapping[str, object], idempotency_key: str | None) -> Reply:
    """Sends one file. A failure is printed and returned, not raised, so that the next file is still sent."""
    known = {"file_name": file.name, "ingestion_name": fields["ingestion_name"]}
    try:
        with open_with_progress(file) as content:
            return known | client.send_upload(file.name, content, fields, idempotency_key)
    except (CubemillError, OSError) as error:
        print_error(f"{file}: {error}")
        print_choices(error)
        return known | {"error": str(error)}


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
        print_lines(f"  It is not loaded yet. {describe_how_to_load(file)}")
