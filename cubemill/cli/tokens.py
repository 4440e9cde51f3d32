"""`token`: creates, lists and revokes named tokens."""

import re
from urllib.parse import quote

import msgspec
from cyclopts import App

from cubemill.cli.options import LOCAL_SERVICE, AsJson, ServiceOptions
from cubemill.cli.output import print_json, print_lines, print_notes, print_table
from cubemill.client import Reply
from cubemill.core.errors import Invalid
from cubemill.core.row_scope import RowScope
from cubemill.core.serialization import decode_yaml

_ROLES = ("admin", "editor", "ingest", "reader")

token = App(name="token", help="Create, list and revoke tokens. This needs an admin's token.")


@token.command
def create(
    name: str,
    /,
    *,
    role: list[str],
    project: list[str] | None = None,
    scope: list[str] | None = None,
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
        admin, editor, ingest or reader; or north=editor for one project. Repeat it for several.
    project
        Confine it to this project; repeat for several.
    scope
        Confine it to rows, such as school.district=Agra. Repeat it for more values or columns.
    expires
        A date or time, such as 2030-04-01. By default, never.
    """
    body = {"name": name, "role": _roles(role), "projects": project, "scope": _scope(scope), "expires_at": expires}
    with service.connect() as client:
        reply = client.call("POST", "/tokens", body)
    if as_json:
        print_json(reply)
    else:
        print_notes(f"Created the token {name}. Keep it now: it cannot be shown again.")
        print_lines(reply["token"])


@token.command(name="list")
def list_tokens(*, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE) -> None:
    """List the tokens, newest first, without their secrets."""
    with service.connect() as client:
        tokens = client.get_all("/tokens", "tokens")
    if as_json:
        print_json({"tokens": tokens})
    elif tokens:
        print_table(("id", "name", "role", "projects", "scope", "expires (UTC)", "revoked (UTC)"), map(_row, tokens))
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
    role = entry["role"]
    projects = entry["projects"] or ["(all)"]
    if isinstance(role, dict):
        projects = list(role)
        role = [f"{project}={each}" for project, roles in role.items() for each in _listed(roles)]
    scope = entry["scope"] and str(msgspec.convert(entry["scope"], RowScope))
    return [entry["id"], entry["name"], ", ".join(_listed(role)), ", ".join(projects), scope, *times]


def _roles(texts: list[str]) -> object:
    """`reader`, `ingest,reader` or `north=editor`, as the API takes them."""
    by_project: dict[str, list[str]] = {}
    for text in ",".join(texts).split(","):
        project, _, role = text.strip().rpartition("=")
        if role not in _ROLES:
            raise Invalid(f"--role takes {', '.join(_ROLES)}, or one with its project as in north=editor; not '{text}'")
        by_project.setdefault(project, []).append(role)
    if "" not in by_project:
        return {project: _one_or_list(roles) for project, roles in by_project.items()}
    if len(by_project) > 1:
        raise Invalid("Give a project with every --role, as in north=editor, or with none")
    return _one_or_list(by_project[""])


def _scope(texts: list[str] | None) -> object:
    """`school.district=Agra`, or the API's own JSON."""
    if not texts:
        return None
    if len(texts) == 1 and texts[0].lstrip().startswith("{"):
        return decode_yaml(texts[0])
    dimensions = set()
    where: dict[str, list[str]] = {}
    for text in texts:
        found = re.fullmatch(r"([^.=]+)\.([^=]+)=(.+)", text)
        if found is None:
            raise Invalid(f"--scope takes DIMENSION.COLUMN=VALUE, such as school.district=Agra, not '{text}'")
        dimension, column, value = map(str.strip, found.groups())
        dimensions.add(dimension)
        where.setdefault(column, []).append(value)
    if len(dimensions) > 1:
        raise Invalid("Every --scope must name the same dimension")
    return {"dimension": dimensions.pop(), "where": {column: _one_or_list(values) for column, values in where.items()}}


def _one_or_list(texts: list[str]) -> str | list[str]:
    return texts[0] if len(texts) == 1 else texts


def _listed(given: str | list[str]) -> list[str]:
    return [given] if isinstance(given, str) else given
