"""`upload`: sending files and following them."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from cubemill.cli.client import Client, Reply
from cubemill.cli.options import AS_THE_SPEC_SAYS, LOCAL, AsJson, Reading, Where
from cubemill.cli.output import complain, say, say_json
from cubemill.cli.results import (
    Exit,
    counts,
    finished_run,
    polled,
    say_details,
    say_fault_groups,
    say_run,
    verdict,
    worst,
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
    replaces: int | None = None,
    all_requests: bool = False,
    as_json: AsJson = False,
    reading: Reading = AS_THE_SPEC_SAYS,
    where: Where = LOCAL,
) -> Exit:
    """Send files to be checked and loaded.

    Parameters
    ----------
    files
        They are sent in this order.
    to
        The spec that they are for. By default, each file's name without its extension.
    wait
        Wait until each is checked, and until it is loaded if its spec loads on arrival.
    run
        Load them now, with all else that waits for their spec, and wait for that.
    force
        Load a file even if it repeats an earlier one.
    replaces
        The pid of a file that this one takes the place of.
    all_requests
        Allow --replaces to name a file that holds several JSON requests.
    """
    if replaces is not None and len(files) > 1:
        raise Invalid("--replaces swaps one file for one file; send the others on their own")
    fields = {**reading.fields(), "force": force, "replaces": replaces, "all_requests": all_requests}
    with where.connect() as client:
        if run and client.get("/me")["role"] == "ingest":  # said first, so that a failure means nothing was sent
            raise Invalid("This token can send files but not load them; use --wait instead of --run")
        kinds = client.kinds()
        forms = [(file, fields | target(file, to, kinds)) for file in files]
        sent = [_send(client, file, form) for file, form in forms]
        accepted = [each for each in sent if "pid" in each]
        names = dict.fromkeys(each["ingestion_name"] for each in accepted)
        runs = [finished_run(client, f"{name}_pipeline") for name in names] if run else []
        if wait or run:
            _follow(client, accepted)
        if as_json:
            say_json({"files": sent, "runs": runs})
        else:
            for each in accepted:
                _say_file(client, each)
            for each in runs:
                say_run(each)
    return worst([*map(verdict, sent), *(Exit.FAILED for each in runs if each["errors"])])


def target(file: Path, to: str | None, kinds: Mapping[str, str]) -> dict[str, str]:
    """The form's fields that say which spec a file is for."""
    name = (to or file.name.partition(".")[0]).lower()
    if name not in kinds:
        advice = (
            f"give --to with one of {format_list(sorted(kinds))}" if kinds else "register one with 'cubemill apply'"
        )
        raise NotFound(f"No spec is called '{name}'; {advice}")
    return {"ingestion_type": kinds[name], "ingestion_name": name}


def _send(client: Client, file: Path, fields: Mapping[str, object]) -> Reply:
    """A file that cannot be sent does not hold up the next."""
    known = {"file_name": file.name, "ingestion_name": fields["ingestion_name"]}
    try:
        return known | client.send_file("/ingestion/csv", file, fields)
    except (CubemillError, OSError) as error:
        complain(f"{file}: {error}")
        return known | {"error": str(error)}


def _follow(client: Client, files: list[Reply]) -> None:
    """Brings each reply up to date with the file's entry, once nothing more is about to happen to it."""
    for file in files:
        file |= polled(client, f"/ingestion/files/{file['pid']}", is_settled)


def is_settled(entry: Reply) -> bool:
    return entry["file_status"] not in _UNDER_WAY and entry["loads"] != "on_arrival"


def _say_file(client: Client, file: Reply) -> None:
    pid, status = file["pid"], file.get("file_status")
    if file["duplicate"]:
        say(f"{file['file_name']} came before, as file {pid}, and is not loaded twice; --force would load it.")
    if status is None:
        say(f"{file['file_name']} is file {pid}. To see what became of it: cubemill files {pid}")
        return
    say(f"{file['file_name']} is file {pid}, {status}: {counts(file)}.")
    say_details(file)
    if file["error_data_count"]:
        say_fault_groups(client.get(f"/ingestion/files/{pid}/faults")["faults"])
    if status == "Uploaded":
        say(f"  It is not loaded yet. To load it now: cubemill run {shlex.quote(file['ingestion_name'])}")
