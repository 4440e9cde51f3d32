"""`token`: creates, lists and revokes named tokens."""

from typing import Literal
from urllib.parse import quote

from cyclopts import App

from cubemill.cli.options import LOCAL_SERVICE, AsJson, ServiceOptions
from cubemill.cli.output import print_json, print_lines, print_notes, print_table
from cubemill.client import Reply

token = App(name="token", help="Create, list and revoke tokens. This needs an admin's token.")


@token.command
def create(
    name: str,
    /,
    *,
    role: Literal["admin", "editor", "ingest", "reader"],
    project: list[str] | None = None,
    expires: str | None = None,
    as_json: AsJson = False,
    service: ServiceOptions = LOCAL_SERVICE,
) -> None:
    """Make a token and print it, this once.

    Parameters
    ----------
    name
        Who or what will use it.
    role
        What it may do.
    project
        Confine it to this project; repeat for several.
    expires
        A date or time, such as 2030-04-01. By default, never.
    """
    with service.connect() as client:
        reply = client.call("POST", "/tokens", {"name": name, "role": role, "projects": project, "expires_at": expires})
    if as_json:
        print_json(reply)
    else:
        print_notes(f"Created the {role} token {name}. Keep it now: it cannot be shown again.")
        print_lines(reply["token"])


@token.command(name="list")
def list_tokens(*, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE) -> None:
    """List the tokens, newest first, without their secrets."""
    with service.connect() as client:
        tokens = client.get_all("/tokens", "tokens")
    if as_json:
        print_json({"tokens": tokens})
    elif tokens:
        print_table(("id", "name", "role", "projects", "expires (UTC)", "revoked (UTC)"), map(_row, tokens))
    else:
        print_lines("There are no named tokens yet; 'cubemill token create' makes one.")


@token.command
def revoke(name: str, /, *, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE) -> None:
    """End a token for good.

    Parameters
    ----------
    name
        Its name or id.
    """
    with service.connect() as client:
        reply = client.call("DELETE", f"/tokens/{quote(name, safe='')}")
    if as_json:
        print_json(reply)
    else:
        print_lines(f"Revoked {reply['name']}.")


def _row(entry: Reply) -> list[object]:
    times = [(entry[name] or "")[:16].replace("T", " ") for name in ("expires_at", "revoked_at")]
    return [entry["id"], entry["name"], entry["role"], ", ".join(entry["projects"] or ["(all)"]), *times]
