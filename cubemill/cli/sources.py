"""`sources`: seeing how sources stand, pulling and pausing them."""

from cyclopts import App

from cubemill.cli.client import Client, Reply
from cubemill.cli.files import say_page, to_the_second
from cubemill.cli.options import LOCAL, AsJson, Where
from cubemill.cli.output import counted, say, say_json, say_table
from cubemill.cli.results import Exit, polled, verdict
from cubemill.cli.upload import is_settled
from cubemill.core.errors import Invalid, NotFound

sources = App(name="sources", help="List, pull and pause sources. This needs an admin's token.")


@sources.default
@sources.command(name="list")
def list_sources(*, as_json: AsJson = False, where: Where = LOCAL) -> None:
    """List the sources, each with its last pull and any files that failed."""
    with where.connect() as client:
        found = all_sources(client, expand=1)
    if as_json:
        say_json({"data_sources": found})
    elif found:
        say_table(("id", "name", "type", "feeds", "status", "last pull (UTC)", "outcome", "rows"), map(_row, found))
        say(*(f"{each['name']}: {error}" for each in found if (error := (each["last_run"] or {}).get("error"))))
        say(*(_failures(each) for each in found if each["failed_files"]))
    else:
        say("There are no sources yet; 'cubemill apply' makes them from files.")


@sources.command(alias="activate")
def pull(name: str, /, *, wait: bool = False, as_json: AsJson = False, where: Where = LOCAL) -> Exit:
    """Pull now, and from then on by the source's schedule.

    Parameters
    ----------
    name
        The source's name or id.
    wait
        Wait until its files are checked, and until they are loaded if its spec loads on arrival.
    """
    with where.connect() as client:
        path = _path(client, name)
        source = client.call("PUT", f"{path}/activate")
        run = _ended(client, path, source["run_id"]) if wait else None
        files = client.get_all(f"{path}/metrics/files_raw", "metrics", run_id=run["run_id"]) if run else []
    if as_json:
        say_json(run or source)
    elif run is None:
        say(f"{source['name']} is active, and pull {source['run_id']} is under way.")
    else:
        brought = f"{counted(run['files'], 'file')}, {counted(run['records'], 'row')} accepted"
        say(f"Pull {run['run_id']} of {source['name']} is {run['status']}: {brought}, {run['errors']:,} rejected.")
        say(*(f"  {file['path']} is {_why_unloaded(file)}." for file in files if file["duplicate_of"]))
        if run["unsettled"]:
            say(f"  Still being written, and left for the next pull: {counted(run['unsettled'], 'file')}.")
        if run["error"]:
            say(f"  Error: {run['error']}")
        elif run["status"] == "IN_PROGRESS":
            say(f"  It is not loaded yet. To load it now: cubemill run {source['ingestion_name']}")
    return verdict({"error": run["error"], "error_data_count": run["errors"]}) if run else Exit.DONE


@sources.command
def pause(name: str, /, *, as_json: AsJson = False, where: Where = LOCAL) -> None:
    """Stop a source's schedule, and any pull under way.

    Parameters
    ----------
    name
        The source's name or id.
    """
    with where.connect() as client:
        source = client.call("PUT", f"{_path(client, name)}/pause")
    if as_json:
        say_json(source)
    else:
        say(f"{source['name']} is paused.")


@sources.command
def history(
    name: str, /, *, files: bool = False, page: int = 1, size: int = 50, as_json: AsJson = False, where: Where = LOCAL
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
    view, own = ("files_raw", {"pid": "pid", "path": "path"}) if files else ("run_summary", {"files": "files"})
    columns = {"pull": "run_id", **own, "status": "status", "rows": "records", "rejected": "errors"}
    with where.connect() as client:
        reply = client.get(f"{_path(client, name)}/metrics/{view}", page=page, size=size)
    if as_json:
        say_json(reply)
    else:
        rows = [
            [to_the_second(each["created_at"]), *map(each.get, columns.values()), each["error"] or _why_unloaded(each)]
            for each in reply["metrics"]
        ]
        say_page(["time (UTC)", *columns, "remark"], rows, reply, "Nothing has been pulled yet.")


def all_sources(client: Client, **query: object) -> list[Reply]:
    return client.get_all("/data_sources", "data_sources", **query)


def find_source(known: list[Reply], name: str) -> Reply | None:
    """Letter case counts only between sources that differ in nothing else."""
    alike = [source for source in known if source["name"].lower() == name.lower()]
    found = [source for source in alike if source["name"] == name] or alike
    if len(found) > 1:
        ids = ", ".join(str(source["id"]) for source in found)
        raise Invalid(f"The sources {ids} are all called '{name}'; give each a name of its own")
    return found[0] if found else None


def _path(client: Client, name: str) -> str:
    known = all_sources(client)
    source = find_source(known, name) or next((each for each in known if str(each["id"]) == name), None)
    if source is None:
        raise NotFound(f"No source is called '{name}'; 'cubemill sources' lists them")
    return f"/data_sources/{source['id']}"


def _ended(client: Client, path: str, run_id: int) -> Reply:
    summary = f"{path}/metrics/run_summary"
    runs = polled(client, summary, lambda reply: all(run["finished_at"] for run in reply["metrics"]), run_id=run_id)
    if not runs["metrics"]:
        raise NotFound(f"The source was paused before pull {run_id} began")
    if runs["metrics"][0]["status"] != "ERROR":
        # Those of earlier pulls too: this one may have found nothing only because the one before it just took it all.
        for status in ("IN_PROGRESS", "NOT_STARTED", "IN_PROGRESS"):  # checked, waiting, loading: so none slips past
            for file in client.get_all(f"{path}/metrics/files_raw", "metrics", status=status):
                polled(client, f"/ingestion/files/{file['pid']}", is_settled)
    run: Reply = client.get(summary, run_id=run_id)["metrics"][0]
    return run


def _why_unloaded(file: Reply) -> str | None:
    """For a file that is COMPLETE, but has no rows in the table."""
    if file.get("duplicate_of"):
        return f"a copy of file {file['duplicate_of']}, so not loaded"
    return "since undone or replaced" if file.get("file_status") == "Deleted" else None


def _failures(source: Reply) -> str:
    failed = counted(source["failed_files"], "file")
    return f"{source['name']}: {failed} failed; see 'cubemill sources history {source['id']} --files'"


def _row(source: Reply) -> list[object]:
    run = source["last_run"]
    last = [to_the_second(run["created_at"]), run["status"], run["records"]] if run else ["never", None, None]
    return [*(source[name] for name in ("id", "name", "source_type", "ingestion_name", "status")), *last]
