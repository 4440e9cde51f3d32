"""Registering a translated tree with a service and loading its data files. What is there already is left alone."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from io import BufferedIOBase
from typing import cast

from cubemill.client import Client, ErrorResponse, Reply
from cubemill.core.errors import Invalid
from cubemill.cqube.data_files import readable_data
from cubemill.cqube.documents import Document, pipeline_document
from cubemill.cqube.translation import Translated, Translation
from cubemill.spec.model import Kind
from cubemill.spec.names import format_list

_REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.CONFLICT, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


@dataclass
class Outcome:
    """What became of one grammar and its data file."""

    spec: Translated
    is_registered: bool = False
    dataset_count: int = 0
    changed: list[str] = field(default_factory=list)  # the specs that were created or updated
    file: Reply | None = None  # its data file's entry
    is_file_new: bool = False


class Importer:
    """Adds what it must leave out to the translation's own list."""

    def __init__(self, client: Client, translation: Translation, *, replace: bool) -> None:
        self._client = client
        self._translation = translation
        self._replace = replace
        self._stored = set(client.spec_kinds())

    def register(self, spec: Translated) -> Outcome:
        """Registers a dimension, or an event with its datasets. A dataset that is refused stops no other."""
        outcome = Outcome(spec)
        outcome.is_registered = self._apply([spec.document], outcome) == 1
        if outcome.is_registered and spec.datasets:
            outcome.dataset_count = self._apply(spec.datasets, outcome)
        return outcome

    def add_pipelines(self, outcomes: Sequence[Outcome]) -> None:
        """Gives each programme a pipeline of its events. One that exists keeps its steps and its schedule."""
        registered = {outcome.spec.name for outcome in outcomes if outcome.is_registered}
        stored = {each["pipeline_name"].lower(): each for each in self._client.get("/spec/pipeline")["pipelines"]}
        for namespace, events in self._translation.events_by_namespace.items():
            document = pipeline_document(namespace, [event for event in events if event in registered])
            steps = stored.get(namespace.lower(), {}).get("pipeline", [])
            new_steps = [step for step in document["pipeline"] if step not in steps]
            if not new_steps:
                continue
            try:
                self._post([document | {"pipeline": [*steps, *new_steps]}], "config.json")
            except Invalid as error:
                self._translation.leave_out(self._translation.tree.folder / "config.json", error)

    def load(self, outcome: Outcome) -> None:
        """Loads the grammar's data file, if it has one that is not loaded yet."""
        spec = outcome.spec
        if not spec.data_file.exists():
            return
        if not outcome.is_registered:
            self._translation.leave_out(spec.data_file, "Its grammar is left out.")
            return
        try:
            pid, outcome.is_file_new = self._send(spec)
        except (Invalid, OSError) as error:
            self._translation.leave_out(spec.data_file, error)
            return
        except ErrorResponse as error:
            if error.status not in _REFUSALS:
                raise
            self._translation.leave_out(spec.data_file, error)
            return
        outcome.file = self._client.wait_for_file(pid)
        if outcome.file["file_status"] in ("Uploaded", "Processing"):
            run = self._client.run(f"{spec.name}_pipeline")
            self._note_unmatched(spec, run["datasets"])
            outcome.file = self._client.wait_for_file(pid)

    def _apply(self, documents: list[Document], outcome: Outcome) -> int:
        """Applies the documents together or, if that is refused, one by one. Gives how many the service now has."""
        grammar_file = outcome.spec.grammar_file
        try:
            return self._apply_together(documents, outcome)
        except Invalid as error:
            if len(documents) > 1:
                return sum(self._apply([document], outcome) for document in documents)
            self._translation.leave_out(grammar_file, error)
            return 0

    def _apply_together(self, documents: list[Document], outcome: Outcome) -> int:
        file_name = outcome.spec.grammar_file.name
        stored = [document for document in documents if _name_of(document) in self._stored]
        wanted = documents
        if stored and not self._replace:
            changes = self._post(stored, file_name, dry_run=True)
            differing = [change["name"] for change in changes if change["action"] != "keep"]
            if differing:
                raise Invalid(f"The service has another definition of {format_list(differing)}; --replace changes it.")
            wanted = [document for document in documents if document not in stored]
        if wanted:
            outcome.changed += [
                change["name"] for change in self._post(wanted, file_name) if change["action"] != "keep"
            ]
        return len(documents)

    def _post(self, documents: list[Document], file_name: str, *, dry_run: bool = False) -> list[Reply]:
        """Raises `Invalid` if the service refuses these documents, and `ErrorResponse` if it would refuse any."""
        try:
            reply = self._client.call("POST", "/apply", {"files": {file_name: documents}, "dry_run": dry_run})
        except ErrorResponse as error:
            if error.status in _REFUSALS:
                raise Invalid(str(error)) from None
            raise
        return list(reply["changes"])

    def _send(self, spec: Translated) -> tuple[int, bool]:
        """The pid of the data file, and whether it had to be sent."""
        target = {"ingestion_type": spec.kind.value, "ingestion_name": spec.name}
        earlier = self._client.get_all("/ingestion/files", "files", file_name=spec.data_file.name, **target)
        with spec.data_file.open("rb") as file, readable_data(file) as (content, options):
            digest = hashlib.file_digest(cast(BufferedIOBase, content), "sha256").hexdigest()
            copy = next((entry for entry in earlier if entry["sha256"] == digest), None)
            loaded = [entry["pid"] for entry in earlier if entry["file_status"] not in ("Error", "Deleted")]
            if copy and self._is_dealt_with(copy, loaded, spec):
                return copy["pid"], False
            if loaded and self._replace:
                options["replaces"] = str(loaded[0])
            elif loaded and spec.kind is Kind.EVENT:
                raise Invalid(
                    f"It has changed since it was loaded as pid {loaded[0]}. If it corrects that file, give --replace. "
                    f"If it holds new rows, send it with: cubemill upload {spec.data_file} --to {spec.name} --run"
                )
            content.seek(0)
            reply = self._client.send_upload(spec.data_file.name, content, target | options)
        return reply["pid"], not reply["duplicate"]

    def _is_dealt_with(self, copy: Reply, loaded: Sequence[int], spec: Translated) -> bool:
        """Whether a file with the same bytes makes an upload needless. `loaded` are those of its name, newest first."""
        if copy["file_status"] == "Deleted":  # if someone has replaced it with a file of their own, that stands
            return copy["replaced_by"] is not None and not loaded
        if copy["file_status"] == "Error":
            version = self._client.get(f"/spec/{spec.kind}/{spec.name}")["version"]
            return copy["version"] == version and not self._replace
        return spec.kind is Kind.EVENT or copy["pid"] == loaded[0]  # a later file may have changed a dimension's rows

    def _note_unmatched(self, spec: Translated, reports: Sequence[Reply]) -> None:
        """Names the values that are in no dimension, from the reports of the datasets that have only one."""
        single = {dataset["dataset_name"] for dataset in spec.datasets if len(dataset["join"]) == 1}
        values = {
            f"{column} {'(blank)' if value is None else value}": None
            for report in reports
            if report["dataset"] in single
            for key in report["unmatched_keys"]
            for column, value in key.items()
        }
        if values:
            self._translation.note(
                spec.data_file,
                f"No dimension has {format_list(values, most=10)}. As in cQube, such rows are missing from the "
                "datasets by that column. They enter them once the dimension has the value.",
            )


def _name_of(document: Document) -> str:
    return next(str(document[f"{kind}_name"]) for kind in Kind if f"{kind}_name" in document)
