"""`apply`: bringing a service into line with a folder of specs."""

import difflib
from dataclasses import dataclass
from pathlib import Path

from cubemill.cli.client import KINDS, Client, Refused, Reply, spec_path
from cubemill.cli.documents import Document, documents_in
from cubemill.cli.options import LOCAL, AsJson, Where
from cubemill.cli.screen import say, say_json, yaml_lines
from store import jsontext
from store.errors import Invalid

# A PUT keeps these unless it states them, so one that has gone from a file is sent with its default.
_KEPT_BY_PUT = {"key": None, "read": None, "schedule": None, "evolve": False, "projects": (), "shared": False}


@dataclass(frozen=True)
class _Change:
    document: Document
    before: Reply | None
    after: Reply

    @property
    def action(self) -> str:
        if self.before is None:
            return "create"
        return "keep" if jsontext.encode(self.before) == jsontext.encode(self.after) else "update"

    def difference(self) -> list[str]:
        lines = difflib.unified_diff(yaml_lines(self.before), yaml_lines(self.after), n=0) if self.before else ()
        return [line for line in list(lines)[2:] if not line.startswith("@@")]


def apply(path: Path, /, *, dry_run: bool = False, as_json: AsJson = False, where: Where = LOCAL) -> None:
    """Register or update the specs and schedules in a folder. It is safe to repeat, and deletes nothing.

    Parameters
    ----------
    path
        A folder of YAML or JSON files, or one such file.
    dry_run
        Check the files and show what would change, but change nothing.
    """
    from cubemill.cli.vetting import Vetter  # brings the schema validator, which other commands start without

    documents, reports = documents_in(path), []
    with where.connect() as client:
        kinds = client.kinds()
        vetter = Vetter(kinds)
        try:
            for document in documents:
                if dry_run:
                    vetter.vet(document)
                reports.append(_apply(client, _compare(client, document, kinds), dry_run=dry_run))
                if not as_json:
                    _say_report(reports[-1], dry_run=dry_run)
        except (Invalid, Refused) as error:
            raise Refused(f"{document.path}: {error}") from None
        finally:
            if as_json:
                say_json({"dry_run": dry_run, "changes": reports})


def _compare(client: Client, document: Document, kinds: dict[str, str]) -> _Change:
    kind, content = document.kind, document.content
    if kind in KINDS:
        if kinds.get(document.name.lower()) != kind:
            return _Change(document, None, content)
        latest = max(client.get(spec_path(kind, document.name))["versions"], key=lambda each: each["version"])
        return _Change(document, _without_defaults(latest["document"]), _without_defaults(content))
    if kind == "schedule":
        after = {"scheduled_at": content["scheduled_at"], "timezone": content.get("timezone", "UTC")}
    else:
        after = {"pipeline_type": content.get("pipeline_type"), "pipeline": content["pipeline"]}
    for each in client.get(f"/spec/{kind}")[f"{kind}s"]:
        if each["pipeline_name"].lower() == document.name.lower():
            before = {part: each[part] for part in after}
            return _Change(document, before, before if before == after else after)  # a step's keys have no order
    return _Change(document, None, after)


def _without_defaults(content: Reply) -> Reply:
    return {key: value for key, value in content.items() if key not in _KEPT_BY_PUT or value is not _KEPT_BY_PUT[key]}


def _apply(client: Client, change: _Change, *, dry_run: bool) -> Reply:
    document, reply = change.document, {}
    if change.action != "keep" and not dry_run:
        reply = _send(client, change)
    is_kept = change.action == "keep" or reply.get("changed") is False
    return {
        "file": str(document.path),
        "kind": document.kind,
        "name": document.name,
        "action": "keep" if is_kept else change.action,
        "difference": [] if is_kept else change.difference(),
        "notes": reply.get("notes", []),
    }


def _send(client: Client, change: _Change) -> Reply:
    document = change.document
    if change.before is None or document.kind not in KINDS:
        return client.call("POST", f"/spec/{document.kind}", document.content)
    gone = {key: default for key, default in _KEPT_BY_PUT.items() if key in change.before.keys() - change.after.keys()}
    return client.call("PUT", spec_path(document.kind, document.name), document.content | gone)


def _say_report(report: Reply, *, dry_run: bool) -> None:
    action = report["action"]
    verb = "unchanged" if action == "keep" else f"would {action}" if dry_run else f"{action}d"
    say(f"{verb} {report['kind']} {report['name']}")
    say(*(f"  {line}" for line in (*report["difference"], *report["notes"])))
