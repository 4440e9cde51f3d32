"""`apply`: sends a folder of documents to the service, and shows what changed."""

import difflib
import os
from collections.abc import Iterable
from pathlib import Path

from cubemill.cli.options import LOCAL_SERVICE, AsJson, ServiceOptions
from cubemill.cli.output import print_json, print_lines, yaml_lines
from cubemill.client import Reply
from cubemill.core.errors import Invalid, NotFound
from cubemill.core.serialization import decode_json, decode_yaml
from cubemill.spec.columns import as_list, value_at

_DECODERS = {".yaml": decode_yaml, ".yml": decode_yaml, ".json": decode_json}


def apply(
    path: Path,
    /,
    *,
    dry_run: bool = False,
    deduplicate: bool = False,
    as_json: AsJson = False,
    service: ServiceOptions = LOCAL_SERVICE,
) -> None:
    """Register or update a folder's specs, schedules, sources and sinks: all of them, or none. It deletes nothing.

    Parameters
    ----------
    path
        A folder of YAML or JSON files, or one such file.
    dry_run
        Give the answer that a real run would, but change nothing.
    deduplicate
        If stored rows share a spec's new key, let the later row win, and keep the others aside.
    """
    files = {str(file): _read(file) for file in document_files(path)}
    if not any(content != [] for content in files.values()):
        raise NotFound(f"There is no YAML or JSON spec in {path}")
    documents = [document for content in files.values() for document in as_list(content)]
    secrets = {name: os.environ[name] for name in secret_variables(documents) if name in os.environ}
    body = {"files": files, "secrets": secrets, "dry_run": dry_run, "deduplicate": deduplicate}
    with service.connect() as client:
        changes = client.call("POST", "/apply", body)["changes"]
    for change in changes:
        change["difference"] = _changed_lines(change.pop("before"), change.pop("after"))
    if as_json:
        print_json({"dry_run": dry_run, "changes": changes})
        return
    for change in changes:
        print_lines(f"{_verb(change['action'], dry_run=dry_run)} {change['kind']} {change['name']}")
        print_lines(*(f"  {line}" for line in (*change["difference"], *change["notes"])))


def document_files(path: Path) -> list[Path]:
    """The files that `apply` reads: those of YAML or JSON in and below a folder, except hidden ones."""
    found = [path] if path.is_file() else sorted(filter(Path.is_file, path.rglob("*")))
    visible = (file for file in found if not any(part.startswith(".") for part in file.relative_to(path).parts))
    return [file for file in visible if file.suffix.lower() in _DECODERS]


def secret_variables(documents: Iterable[object]) -> list[str]:
    """The environment variables that these documents name under `credentials`."""
    variables = []
    for document in documents:
        credentials = value_at(document, "credentials")
        if isinstance(credentials, dict):
            variables += [value_at(reference, "env") for reference in credentials.values()]
    return [variable for variable in variables if isinstance(variable, str)]


def _read(file: Path) -> object:
    try:
        return _DECODERS[file.suffix.lower()](file.read_text(encoding="utf-8-sig"))
    except (Invalid, UnicodeError) as error:
        raise Invalid(f"{file}: {error}") from None


def _changed_lines(before: Reply | None, after: Reply | None) -> list[str]:
    """The added and removed lines of YAML, without a diff's headers."""
    lines = list(difflib.unified_diff(yaml_lines(before), yaml_lines(after), n=0))
    return [line for line in lines[2:] if not line.startswith("@@")]


def _verb(action: str, *, dry_run: bool) -> str:
    if action == "keep":
        return "unchanged"
    if dry_run:
        return f"would {action}"
    return f"{action}d"
