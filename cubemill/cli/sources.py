"""`sources`: lists sources, pulls, resets and pauses them, and shows their history."""

from cyclopts import App

from cubemill.cli.options import LOCAL_SERVICE, AsJson, ServiceOptions
from cubemill.cli.output import format_time, print_json, print_lines, print_page, print_table
from cubemill.cli.results import Exit, exit_code
from cubemill.client import Client, Reply
from cubemill.core.errors import Invalid, NotFound
from cubemill.core.text import pluralize

# For each view of a source's history, the table's headings and the fields that they show.
_RESULT_COLUMNS = {"status": "status", "rows": "records", "rejected": "errors"}
_HISTORY_COLUMNS = {
    "run_summary": {"pull": "run_id", "files": "files", **_RESULT_COLUMNS},
    "files_raw": {"pull": "run_id", "pid": "pid", "path": "path", **_RESULT_COLUMNS},
}

sources = App(name="sources", help="List, pull, reset and pause sources. This needs an admin's token.")


@sources.default
@sources.command(name="list")
def list_sources(*, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE) -> None:
    """List the sources, each with its last pull and any files that failed."""
    with service.connect() as client:
        found = _all_sources(client, expand=1)
    if as_json:
        print_json({"data_sources": found})
    elif found:
        print_table(("id", "name", "type", "feeds", "status", "last pull (UTC)", "outcome", "rows"), map(_row, found))
        for source in found:
            if source["last_run"] and source["last_run"]["error"]:
                print_lines(f"{source['name']}: {source['last_run']['error']}")
        print_lines(*(_describe_failures(source) for source in found if source["failed_files"]))
    else:
        print_lines("There are no sources yet; 'cubemill apply' makes them from files.")


@sources.command
def pull(name: str, /, *, wait: bool = False, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE) -> Exit:
    """Pull once, now. A source that is paused stays so.

    Parameters
    ----------
    name
        The source's name or id.
    wait
        Wait until its files are validated, and until they are loaded if its spec loads on arrival.
    """
    return _start_pull(service, name, "POST", "pull", wait=wait, as_json=as_json)


@sources.command
def activate(
    name: str, /, *, wait: bool = False, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE
) -> Exit:
    """Pull now, and from then on by the source's schedule.

    Parameters
    ----------
    name
        The source's name or id.
    wait
        Wait as `sources pull --wait` does.
    """
    return _start_pull(service, name, "PUT", "activate", wait=wait, as_json=as_json)


@sources.command
def reset(name: str, /, *, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE) -> None:
    """Have the next pull fetch everything again. What is loaded already does not count twice.

    Parameters
    ----------
    name
        The source's name or id.
    """
    with service.connect() as client:
        source = client.call("POST", f"{_source_path(client, name)}/reset")
    if as_json:
        print_json(source)
    else:
        print_lines(f"The next pull of {source['name']} starts over. To pull now: cubemill sources pull {source['id']}")


def _start_pull(service: ServiceOptions, name: str, method: str, action: str, *, wait: bool, as_json: bool) -> Exit:
    with service.connect() as client:
        path = _source_path(client, name)
        source = client.call(method, f"{path}/{action}")
        if not wait:
            if as_json:
                print_json(source)
            else:
                print_lines(f"{source['name']} is {source['status']}, and pull {source['run_id']} is under way.")
            return Exit.DONE
        run = _wait_for_pull(client, path, source["run_id"])
        files = client.get_all(f"{path}/metrics/files_raw", "metrics", run_id=run["run_id"])
    if as_json:
        print_json(run)
    else:
        _print_pull(source, run, files)
    return exit_code({"error": run["error"], "error_data_count": run["errors"]})


def _print_pull(source: Reply, run: Reply, files: list[Reply]) -> None:
    accepted = f"{pluralize(run['files'], 'file')}, {pluralize(run['records'], 'row')} accepted"
    counts = f"{accepted}, {run['errors']:,} rejected"
    print_lines(f"Pull {run['run_id']} of {source['name']} is {run['status']}: {counts}.")
    print_lines(*(f"  {file['path']} is {_why_not_loaded(file)}." for file in files if file["duplicate_of"]))
    if run["unsettled"]:
        print_lines(f"  Still being written, and left for the next pull: {pluralize(run['unsettled'], 'file')}.")
    if run["error"]:
        print_lines(f"  Error: {run['error']}")
    elif run["status"] == "IN_PROGRESS":
        commands = "; ".join(f"cubemill run {name}" for name in _specs_fed(source))
        print_lines(f"  It is not loaded yet. To load it now: {commands}")


def _specs_fed(source: Reply) -> list[str]:
    names = [each["ingestion_name"] for each in (*source["routes"], source)]
    return [name for name in dict.fromkeys(names) if name]


@sources.command
def pause(name: str, /, *, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE) -> None:
    """Stop a source's schedule, and any pull under way.

    Parameters
    ----------
    name
        The source's name or id.
    """
    with service.connect() as client:
        source = client.call("PUT", f"{_source_path(client, name)}/pause")
    if as_json:
        print_json(source)
    else:
        print_lines(f"{source['name']} is paused.")


@sources.command
def history(
    name: str,
    /,
    *,
    files: bool = False,
    page: int = 1,
    size: int = 50,
    as_json: AsJson = False,
    service: ServiceOptions = LOCAL_SERVICE,
) -> None:
    """List a source's pulls, newest first.

    Parameters
    ----------
    name
        The source's name or id.
    files
        List the files that the pulls fetched instead.
    page
        Which page of the list.
    size
        How many lines a page has.
    """
    view = "files_raw" if files else "run_summary"
    columns = _HISTORY_COLUMNS[view]
    with service.connect() as client:
        reply = client.get(f"{_source_path(client, name)}/metrics/{view}", page=page, size=size)
    if as_json:
        print_json(reply)
    else:
        rows = [
            [
                format_time(entry["created_at"]),
                *map(entry.get, columns.values()),
                entry["error"] or _why_not_loaded(entry),
            ]
            for entry in reply["metrics"]
        ]
        print_page(["time (UTC)", *columns, "remark"], rows, reply, "Nothing has been pulled yet.")


def _all_sources(client: Client, **query: object) -> list[Reply]:
    return client.get_all("/data_sources", "data_sources", **query)


def _find_source(known: list[Reply], name: str) -> Reply | None:
    """The source with this name, in any letter case. An exact match wins if several differ only in case."""
    any_case = [source for source in known if source["name"].lower() == name.lower()]
    found = [source for source in any_case if source["name"] == name] or any_case
    if len(found) > 1:
        ids = ", ".join(str(source["id"]) for source in found)
        raise Invalid(f"The sources {ids} are all called '{name}'; give each a name of its own")
    return found[0] if found else None


def _source_path(client: Client, name: str) -> str:
    known = _all_sources(client)
    by_id = {str(source["id"]): source for source in known}
    source = _find_source(known, name) or by_id.get(name)
    if source is None:
        raise NotFound(f"No source is called '{name}'; 'cubemill sources' lists them")
    return f"/data_sources/{source['id']}"


def _wait_for_pull(client: Client, path: str, run_id: int) -> Reply:
    """Waits until the pull has ended and its files have gone as far as they will, and returns its summary."""
    summary = f"{path}/metrics/run_summary"
    runs = client.poll(summary, lambda reply: all(run["finished_at"] for run in reply["metrics"]), run_id=run_id)
    if not runs["metrics"]:
        raise NotFound(f"The source was paused before pull {run_id} began")
    if runs["metrics"][0]["status"] != "ERROR":
        # Wait for earlier pulls' files too: this pull may be empty only because the one before has just taken them.
        # The statuses follow a file's life (validating, waiting, loading), so a file that moves on is not missed.
        for status in ("IN_PROGRESS", "NOT_STARTED", "IN_PROGRESS"):
            for file in client.get_all(f"{path}/metrics/files_raw", "metrics", status=status):
                client.wait_for_file(file["pid"])
    run: Reply = client.get(summary, run_id=run_id)["metrics"][0]
    return run


def _why_not_loaded(file: Reply) -> str | None:
    """Why a file that is COMPLETE has no rows in the table, if it has none."""
    if file.get("duplicate_of"):
        return f"a copy of file {file['duplicate_of']}, so not loaded"
    if file.get("file_status") == "Deleted":
        return "since undone or replaced"
    return None


def _describe_failures(source: Reply) -> str:
    failed = pluralize(source["failed_files"], "file")
    return f"{source['name']}: {failed} failed; see 'cubemill sources history {source['id']} --files'"


def _row(source: Reply) -> list[object]:
    run = source["last_run"]
    last = ["never", None, None]
    if run:
        last = [format_time(run["created_at"]), run["status"], run["records"]]
    return [source["id"], source["name"], source["source_type"], ", ".join(_specs_fed(source)), source["status"], *last]
