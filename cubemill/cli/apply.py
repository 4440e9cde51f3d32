"""`apply`: sends a folder of documents to the service, and shows what changed."""

import difflib
import os
from collections.abc import Iterable
from pathlib import Path

from cubemill.cli.document_files import read_files
from cubemill.cli.options import LOCAL_SERVICE, AsJson, ServiceOptions
from cubemill.cli.output import print_json, print_lines, print_notes
from cubemill.cli.yaml_output import yaml_lines
from cubemill.client import Reply
from cubemill.spec.columns import value_at


def apply(
    paths: list[Path],
    /,
    *,
    dry_run: bool = False,
    deduplicate: bool = False,
    restore_replaced: bool = False,
    as_json: AsJson = False,
    service: ServiceOptions = LOCAL_SERVICE,
) -> None:
    """Register or update a folder's specs, schedules, sources and sinks: all of them, or none. It deletes nothing.

    Parameters
    ----------
    paths
        Folders of YAML or JSON files, or such files.
    dry_run
        Give the answer that a real run would, but change nothing.
    deduplicate
        If stored rows share a spec's new key, let the later row win, and keep the others aside.
    restore_replaced
        If replaced rows no longer share a spec's new key with a later row, count them again.
    """
    files = read_files(paths)
    documents = [document for content in files.values() for document in content]
    secrets = {name: os.environ[name] for name in secret_variables(documents) if name in os.environ}
    answers = {"deduplicate": deduplicate, "restore_replaced": restore_replaced}
    body = {"files": files, "secrets": secrets, "dry_run": dry_run, **answers}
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
    if dry_run:
        print_notes("This was a dry run: nothing has changed.")


def secret_variables(documents: Iterable[object]) -> list[str]:
    """The environment variables that these documents name under `credentials`."""
    variables = []
    for document in documents:
        credentials = value_at(document, "credentials")
        if isinstance(credentials, dict):
            variables += [value_at(reference, "env") for reference in credentials.values()]
    return [variable for variable in variables if isinstance(variable, str)]


def _changed_lines(before: Reply | None, after: Reply | None) -> list[str]:
    """The removed and added lines of YAML, below the unchanged lines that say where they belong."""
    old, new = yaml_lines(before), yaml_lines(after)
    lines = []
    shown_until = 0
    for action, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        if action == "equal":
            continue
        removed, added = old[old_start:old_end], new[new_start:new_end]
        lines += [f" {line}" for line in _parents(old[shown_until:old_start], [*removed, *added][0])]
        lines += [f"-{line}" for line in removed]
        lines += [f"+{line}" for line in added]
        shown_until = old_end
    return lines


def _parents(lines_above: list[str], line: str) -> list[str]:
    """Those of the lines above a line of YAML that it is nested in."""
    parents: list[str] = []
    for above in reversed(lines_above):
        if _depth(above) < _depth(line):
            parents.insert(0, above)
            line = above
    return parents


def _depth(line: str) -> int:
    """A list's dash is not indented from its key, so it counts as one more space."""
    text = line.lstrip(" ")
    return len(line) - len(text) + text.startswith("- ")


def _verb(action: str, *, dry_run: bool) -> str:
    if action == "keep":
        return "unchanged"
    if dry_run:
        return f"would {action}"
    return f"{action}d"
