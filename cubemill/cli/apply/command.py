"""`apply`: bringing a service into line with a folder of specs and sources."""

from pathlib import Path

from cubemill.cli.apply.diff import Change
from cubemill.cli.apply.documents import Document, documents_in
from cubemill.cli.client import KINDS, Client, Refused, Reply, spec_path
from cubemill.cli.options import LOCAL, AsJson, Where
from cubemill.cli.output import say, say_json
from cubemill.core.errors import Invalid

# A PUT keeps these unless it states them, so one that has gone from a file is sent with its default.
_KEPT_BY_PUT = {"key": None, "read": None, "schedule": None, "evolve": False, "projects": (), "shared": False}


def apply(path: Path, /, *, dry_run: bool = False, as_json: AsJson = False, where: Where = LOCAL) -> None:
    """Register or update the specs, schedules and sources in a folder. It is safe to repeat, and deletes nothing.

    Parameters
    ----------
    path
        A folder of YAML or JSON files, or one such file.
    dry_run
        Check the files and show what would change, but change nothing.
    """
    from cubemill.cli.apply.dry_run import Vetter

    documents, reports = documents_in(path), []
    pulling = {}
    if of_sources := [each for each in documents if each.kind in ("extractor", "source")]:
        from cubemill.cli.apply.sources import wanted_in

        pulling = {(each.kind, each.name): wanted_in(each) for each in of_sources}
    with where.connect() as client:
        kinds = client.kinds()
        vetter = Vetter(kinds)
        try:
            for document in documents:
                if wanted := pulling.get((document.kind, document.name)):
                    reports.append(wanted.apply(client, dry_run=dry_run))
                else:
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


def _compare(client: Client, document: Document, kinds: dict[str, str]) -> Change:
    kind, content = document.kind, document.content
    if kind in KINDS:
        if kinds.get(document.name.lower()) != kind:
            return Change(document, None, content)
        latest = max(client.get(spec_path(kind, document.name))["versions"], key=lambda each: each["version"])
        return Change(document, _without_defaults(latest["document"]), _without_defaults(content))
    if kind == "schedule":
        after = {"scheduled_at": content["scheduled_at"], "timezone": content.get("timezone", "UTC")}
    else:
        after = {"pipeline_type": content.get("pipeline_type"), "pipeline": content["pipeline"]}
    for each in client.get(f"/spec/{kind}")[f"{kind}s"]:
        if each["pipeline_name"].lower() == document.name.lower():
            before = {part: each[part] for part in after}
            return Change(document, before, before if before == after else after)  # a step's keys have no order
    return Change(document, None, after)


def _without_defaults(content: Reply) -> Reply:
    return {key: value for key, value in content.items() if key not in _KEPT_BY_PUT or value is not _KEPT_BY_PUT[key]}


def _apply(client: Client, change: Change, *, dry_run: bool) -> Reply:
    reply = _send(client, change) if change.action != "keep" and not dry_run else {}
    if reply.get("changed") is False:
        change = Change(change.document, change.after, change.after)
    return change.report(reply.get("notes", []))


def _send(client: Client, change: Change) -> Reply:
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
