"""The `apply` command: compares each document with what the service has, and sends what differs."""

from pathlib import Path
from typing import TYPE_CHECKING

from cubemill.cli.apply.diff import Change
from cubemill.cli.apply.documents import Document, read_documents
from cubemill.cli.client import KINDS, Client, ErrorResponse, Reply, spec_path
from cubemill.cli.options import LOCAL_SERVICE, AsJson, ServiceOptions
from cubemill.cli.output import print_json, print_lines
from cubemill.core.errors import Invalid

if TYPE_CHECKING:
    from cubemill.cli.apply.sources import Desired

# A PUT keeps these unless it gives them, so one that was removed from a file is sent with its default.
_KEPT_BY_PUT: dict[str, object] = {
    "key": None,
    "read": None,
    "schedule": None,
    "timezone": None,
    "evolve": False,
    "append_only": False,
    "rules": (),
    "computed": {},
    "projects": (),
    "shared": False,
}


def apply(
    path: Path, /, *, dry_run: bool = False, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE
) -> None:
    """Register or update a folder's specs, schedules, sources and sinks. It is safe to repeat, and deletes nothing.

    Parameters
    ----------
    path
        A folder of YAML or JSON files, or one such file.
    dry_run
        Validate the files and show what would change, but change nothing.
    """
    from cubemill.cli.apply.dry_run import LocalValidator

    documents = read_documents(path)
    sources = _parse_sources(documents)
    reports = []
    with service.connect() as client:
        kinds = client.spec_kinds()
        validator = LocalValidator(kinds)
        try:
            for document in documents:
                desired = sources.get((document.kind, document.name))
                if desired:
                    report = desired.apply(client, dry_run=dry_run)
                else:
                    if dry_run:
                        validator.validate(document)
                    report = _apply(client, _compare(client, document, kinds), dry_run=dry_run)
                reports.append(report)
                if not as_json:
                    _print_report(report, dry_run=dry_run)
        except (Invalid, ErrorResponse) as error:
            raise ErrorResponse(f"{document.path}: {error}") from None
        finally:
            if as_json:
                print_json({"dry_run": dry_run, "changes": reports})


def _parse_sources(documents: list[Document]) -> dict[tuple[str, str], "Desired"]:
    """Parses sources, extractors and sinks before anything is sent. Their code is imported only if there are any."""
    wanted = [document for document in documents if document.kind in ("extractor", "source", "sink")]
    if not wanted:
        return {}
    from cubemill.cli.apply.sources import parse_desired

    return {(document.kind, document.name): parse_desired(document) for document in wanted}


def _compare(client: Client, document: Document, kinds: dict[str, str]) -> Change:
    if document.kind in KINDS:
        return _compare_spec(client, document, kinds)
    return _compare_pipeline_or_schedule(client, document)


def _compare_spec(client: Client, document: Document, kinds: dict[str, str]) -> Change:
    if kinds.get(document.name.lower()) != document.kind:
        return Change(document, None, document.content)
    versions = client.get(spec_path(document.kind, document.name))["versions"]
    latest = max(versions, key=lambda version: version["version"])
    return Change(document, _without_defaults(latest["document"]), _without_defaults(document.content))


def _compare_pipeline_or_schedule(client: Client, document: Document) -> Change:
    content = document.content
    listed = client.get(f"/spec/{document.kind}")
    if document.kind == "schedule":
        after = {
            "scheduled_at": content["scheduled_at"],
            "timezone": content.get("timezone") or listed["default_timezone"],
        }
    else:
        after = {"pipeline_type": content.get("pipeline_type"), "pipeline": content["pipeline"]}
    for existing in listed[f"{document.kind}s"]:
        if existing["pipeline_name"].lower() == document.name.lower():
            before = {field: existing[field] for field in after}
            if before == after:  # a step's keys may be in another order, which must not show as a change
                return Change(document, before, before)
            return Change(document, before, after)
    return Change(document, None, after)


def _without_defaults(content: Reply) -> Reply:
    return {key: value for key, value in content.items() if key not in _KEPT_BY_PUT or value is not _KEPT_BY_PUT[key]}


def _apply(client: Client, change: Change, *, dry_run: bool) -> Reply:
    if dry_run or change.action == "keep":
        return change.report()
    reply = _send(client, change)
    if reply.get("changed") is False:
        change = Change(change.document, change.after, change.after)
    return change.report(reply.get("notes", []))


def _send(client: Client, change: Change) -> Reply:
    document = change.document
    if change.before is None or document.kind not in KINDS:
        return client.call("POST", f"/spec/{document.kind}", document.content)
    removed = change.before.keys() - change.after.keys()
    defaults = {key: default for key, default in _KEPT_BY_PUT.items() if key in removed}
    return client.call("PUT", spec_path(document.kind, document.name), document.content | defaults)


def _print_report(report: Reply, *, dry_run: bool) -> None:
    action = report["action"]
    if action == "keep":
        verb = "unchanged"
    elif dry_run:
        verb = f"would {action}"
    else:
        verb = f"{action}d"
    print_lines(f"{verb} {report['kind']} {report['name']}")
    print_lines(*(f"  {line}" for line in (*report["difference"], *report["notes"])))
