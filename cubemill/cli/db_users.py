"""`db-user`: creates, lists and deletes read-only Postgres logins."""

from urllib.parse import quote

from cyclopts import App

from cubemill.cli.options import LOCAL_SERVICE, AsJson, ServiceOptions
from cubemill.cli.output import format_time, print_json, print_lines, print_notes, print_table
from cubemill.client import Reply
from cubemill.core.text import pluralize

db_user = App(name="db-user", help="Create, list and delete read-only Postgres logins. This needs an admin's token.")


@db_user.command
def create(
    name: str, /, *, project: list[str] | None = None, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE
) -> None:
    """Make a login that reads the views of specs, now and later, and print its URL, this once.

    Parameters
    ----------
    name
        The Postgres role's name.
    project
        Confine it to this project; repeat for several. By default, it reads every spec.
    """
    with service.connect() as client:
        reply = client.call("POST", "/db_users", {"name": name, "projects": project})
    if as_json:
        print_json(reply)
        return
    readable = pluralize(len(reply["views"]), "view")
    print_notes(f"Created the login {name}, which reads {readable}. Keep its URL now: it cannot be shown again.")
    print_notes(*reply["notes"])
    print_lines(reply["url"])


@db_user.command(name="list")
def list_users(*, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE) -> None:
    """List the logins, without their passwords."""
    with service.connect() as client:
        reply = client.get("/db_users")
    users = reply["db_users"]
    if as_json:
        print_json(reply)
    elif users:
        print_table(("name", "projects", "views", "created (UTC)"), map(_row, users))
        lost = [user["name"] for user in users if not user["has_role"]]
        print_lines(*(f"{name} is no longer a role in Postgres; create it again, or delete it." for name in lost))
    else:
        print_lines("There are no database users yet; 'cubemill db-user create' makes one.")


@db_user.command
def delete(name: str, /, *, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE) -> None:
    """End a login for good.

    Parameters
    ----------
    name
        Its name.
    """
    with service.connect() as client:
        reply = client.call("DELETE", f"/db_users/{quote(name, safe='')}")
    if as_json:
        print_json(reply)
    else:
        print_lines(f"Deleted the login {name}.", *reply["notes"])


def _row(user: Reply) -> list[object]:
    return [user["name"], ", ".join(user["projects"] or ["(all)"]), len(user["views"]), format_time(user["created_at"])]
