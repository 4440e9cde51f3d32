"""How `apply` saves a source or a sink together with its credentials."""

from cubemill.cli.apply.secrets import Secrets
from cubemill.cli.client import Client, Reply
from cubemill.core.errors import Invalid


def read_secrets(content: Reply) -> Secrets | None:
    """The secrets that a document names, if it has `credentials`."""
    if isinstance(content.get("data_credentials"), dict) or {"credentials", "data_credentials"} <= content.keys():
        raise Invalid("Give either credentials, as in token: {env: SCHOOLS_TOKEN}, or an id as data_credentials")
    if "credentials" not in content:
        return None
    return Secrets.from_environment(content["credentials"])


def credentials_of(client: Client, existing: Reply | None) -> Reply | None:
    if existing is None or not existing["data_credentials"]:
        return None
    return client.get(f"/data_credentials/{existing['data_credentials']}")


def refuse_shared(client: Client, credentials_id: int) -> None:
    credentials = client.get(f"/data_credentials/{credentials_id}", expand=1)
    users = [user["name"] for user in (*credentials["data_sources"], *credentials["data_sinks"])]
    if len(users) > 1:
        raise Invalid(
            f"{', '.join(users)} share their secrets, so one file cannot set them; "
            f"put data_credentials: {credentials_id} in place of credentials"
        )


def save(
    client: Client,
    route: str,
    existing: Reply | None,
    fields: Reply,
    secrets: Secrets | None,
    credentials: Reply | None,
    *,
    is_changed: bool,
) -> int:
    """Creates or updates a source or a sink, and returns its id. `credentials` are those that it has now."""
    if secrets and not credentials:
        fields = fields | {"data_credentials": {"description": secrets.description, "credentials": secrets.values}}
    if existing is None:
        return int(client.call("POST", route, fields)["id"])
    # A new config may need new secrets, but if it is refused, the old one must go on with the old ones.
    if secrets and credentials:
        secrets.add_missing(client, credentials)
    if is_changed or (secrets and not credentials):
        client.call("PUT", f"{route}/{existing['id']}", fields)
    if secrets and credentials:
        secrets.update_existing(client, credentials)
    return int(existing["id"])


def describe_secrets(secrets: Secrets | None, credentials: Reply | None) -> tuple[Reply, Reply, list[str]]:
    """The secrets' names before and after, and notes on what happens to their values."""
    if secrets is None:
        return {}, {}, []
    existing = credentials or {"secret_names": [], "description": None}
    changes = secrets.changes_to(existing)
    left = sorted({*existing["secret_names"]} - changes.keys())
    given = sorted(name for name, value in changes.items() if value is not None)
    notes = []
    if given:
        notes.append(f"From the environment: {', '.join(given)}.")
    notes += [f"{name} may have rotated, and is left as the service has it." for name in left]
    return {"credentials": sorted(existing["secret_names"])}, {"credentials": sorted(given + left)}, notes
