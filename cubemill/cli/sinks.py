"""`sinks`: lists sinks, starts a send, and shows their history."""

from cyclopts import App

from cubemill.cli.options import LOCAL_SERVICE, AsJson, ServiceOptions
from cubemill.cli.output import format_time, print_json, print_lines, print_page, print_table
from cubemill.cli.results import Exit
from cubemill.client import Client, Reply
from cubemill.core.errors import NotFound
from cubemill.core.text import pluralize

_HISTORY_COLUMNS = {"send": "run_id", "status": "status", "rows": "records", "file": "path", "error": "error"}

sinks = App(name="sinks", help="List sinks, and send their results now. This needs an admin's token.")


@sinks.default
@sinks.command(name="list")
def list_sinks(*, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE) -> None:
    """List the sinks, each with its last send."""
    with service.connect() as client:
        found = _all_sinks(client)
    if as_json:
        print_json({"data_sinks": found})
    elif found:
        print_table(("id", "name", "type", "reads", "when", "last send (UTC)", "outcome", "rows"), map(_row, found))
        for sink in found:
            if sink["last_run"] and sink["last_run"]["error"]:
                print_lines(f"{sink['name']}: {sink['last_run']['error']}")
            if sink["last_run"] and sink["last_run"]["retry_at"]:
                print_lines(f"  It will be retried at {format_time(sink['last_run']['retry_at'])} UTC.")
    else:
        print_lines("There are no sinks yet; 'cubemill apply' makes them from files.")


@sinks.command
def send(name: str, /, *, wait: bool = False, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE) -> Exit:
    """Send a sink's result now.

    Parameters
    ----------
    name
        The sink's name or id.
    wait
        Wait until the file is in place.
    """
    with service.connect() as client:
        path = _sink_path(client, name)
        sink = client.call("POST", f"{path}/send")
        reply = client.poll(
            f"{path}/metrics/run_summary",
            lambda reply: not wait or reply["metrics"][0]["finished_at"],
            run_id=sink["run_id"],
        )
    [run] = reply["metrics"]
    if as_json:
        print_json(run)
    else:
        print_lines(f"Send {run['run_id']} of {sink['name']} {_describe(run)}")
    return Exit.FAILED if run["error"] else Exit.DONE


@sinks.command
def history(
    name: str, /, *, page: int = 1, size: int = 50, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE
) -> None:
    """List a sink's sends, newest first.

    Parameters
    ----------
    name
        The sink's name or id.
    page
        Which page of the list.
    size
        How many lines a page has.
    """
    with service.connect() as client:
        reply = client.get(f"{_sink_path(client, name)}/metrics/run_summary", page=page, size=size)
    if as_json:
        print_json(reply)
    else:
        rows = [[format_time(run["created_at"]), *map(run.get, _HISTORY_COLUMNS.values())] for run in reply["metrics"]]
        print_page(["time (UTC)", *_HISTORY_COLUMNS], rows, reply, "Nothing has been sent yet.")


def _all_sinks(client: Client) -> list[Reply]:
    return client.get_all("/data_sinks", "data_sinks")


def _sink_path(client: Client, name: str) -> str:
    known = _all_sinks(client)
    by_id = {str(sink["id"]): sink for sink in known}
    by_name = {sink["name"].lower(): sink for sink in known}
    sink = by_name.get(name.lower()) or by_id.get(name)
    if sink is None:
        raise NotFound(f"No sink is called '{name}'; 'cubemill sinks' lists them")
    return f"/data_sinks/{sink['id']}"


def _describe(run: Reply) -> str:
    if run["error"]:
        return f"failed: {run['error']}"
    if run["finished_at"]:
        return f"wrote {pluralize(run['records'], 'row')} to {run['path']}."
    return "is under way."


def _when(sink: Reply) -> str:
    if sink["paused"]:
        return "paused"
    triggers = []
    if sink["schedule"]:
        triggers.append(sink["schedule"])
    if sink["after_load"]:
        triggers.append("after loads")
    return " and ".join(triggers) or "on request"


def _row(sink: Reply) -> list[object]:
    run = sink["last_run"]
    last = ["never", None, None]
    if run:
        last = [format_time(run["created_at"]), run["status"], run["records"]]
    return [sink["id"], sink["name"], sink["sink_type"], sink["query"]["name"], _when(sink), *last]
