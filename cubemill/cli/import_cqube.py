"""`import-cqube`: moves a cQube v5 tree over, or writes its specs for `apply`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cubemill.cli.document_files import write_documents
from cubemill.cli.options import LOCAL_SERVICE, AsJson, ServiceOptions
from cubemill.cli.output import print_json, print_lines, print_notes
from cubemill.cli.results import Exit, describe_choices, describe_counts
from cubemill.client import Client, Reply
from cubemill.core.errors import Invalid
from cubemill.core.text import pluralize

if TYPE_CHECKING:
    from cubemill.cqube.importer import Outcome
    from cubemill.cqube.translation import Translation


def import_cqube(
    folder: Path,
    /,
    *,
    output: Path | None = None,
    overwrite: bool = False,
    replace: bool = False,
    as_json: AsJson = False,
    service: ServiceOptions = LOCAL_SERVICE,
) -> Exit:
    """Register a cQube v5 tree's dimensions, events and datasets under cQube's names, and load its data files.

    Parameters
    ----------
    folder
        The folder with config.json, such as impl/c-qube/ingest/VSK.
    output
        Write the specs to this folder for apply instead. No service is needed.
    overwrite
        With --output, replace the files that an earlier run wrote there.
    replace
        Let the tree's specs and data files take the place of earlier ones that differ.
    """
    from cubemill.cqube.translation import translate  # its readers are slow to import, for other commands
    from cubemill.cqube.tree import read_tree

    translation = translate(read_tree(folder))
    if not translation.specs:
        raise Invalid("\n".join([f"{folder} has no grammar that can be read.", *map(str, translation.left_out)]))
    if output:
        summary, details = _write(translation, output, overwrite=overwrite)
    else:
        with service.connect() as client:
            summary, details = _import(client, translation, replace=replace)

    if as_json:
        print_json(details | {"notes": translation.notes, "left_out": translation.left_out})
    else:
        for title, remarks in (("Notes:", translation.notes), ("Left out:", translation.left_out)):
            if remarks:
                print_lines(title, *(f"  {line}" for remark in remarks for line in str(remark).splitlines()))
        print_lines(summary)
    return Exit.REJECTED if translation.left_out else Exit.DONE


def _write(translation: "Translation", folder: Path, *, overwrite: bool) -> tuple[str, Reply]:
    documents: list[Reply] = []
    for spec in translation.specs:
        documents.append({"kind": spec.kind, "name": spec.name, "content": spec.document})
        if spec.datasets:
            documents.append({"kind": "dataset", "name": spec.name, "content": spec.datasets})
    for pipeline in translation.pipelines():
        documents.append({"kind": "pipeline", "name": pipeline["pipeline_name"], "content": pipeline})
    written, _ = write_documents(folder, documents, "import-cqube", overwrite=overwrite)
    counts = _describe_specs([(spec.kind, len(spec.datasets)) for spec in translation.specs])
    return f"Wrote {counts} to {folder}. No data was loaded.", {"files": [str(path) for path in written]}


def _import(client: Client, translation: "Translation", *, replace: bool) -> tuple[str, Reply]:
    from cubemill.cqube.importer import Importer

    importer = Importer(client, translation, replace=replace)
    outcomes = []
    for spec in translation.specs:
        outcome = importer.register(spec)
        importer.load(outcome)
        for cause in _losses(client, outcome.file):
            translation.leave_out(spec.data_file, cause)
        outcomes.append(outcome)
        print_notes(f"[{len(outcomes)}/{len(translation.specs)}] {_describe_outcome(outcome)}")
    importer.add_pipelines(outcomes)

    counts = _describe_specs([(each.spec.kind, each.dataset_count) for each in outcomes if each.is_registered])
    loaded = [each.file for each in outcomes if each.file and each.is_file_new and not each.file["error"]]
    rows = sum(file["processed_data_count"] for file in loaded)
    summary = (
        f"The service has the tree's {counts}. Loaded {pluralize(rows, 'row')} from {pluralize(len(loaded), 'file')}."
    )
    changed = [name for outcome in outcomes for name in outcome.changed]
    return summary, {"changed": changed, "loaded_rows": rows, "files": [each.file for each in outcomes if each.file]}


def _losses(client: Client, file: Reply | None) -> Iterator[str]:
    """Why the file, or some of its rows, are not in the table."""
    if file is None or file["file_status"] == "Deleted":
        return
    if file["error"]:
        yield "\n".join([file["error"], *describe_choices(file)])
    if file["open_error_count"]:
        lines = [f"{pluralize(file['open_error_count'], 'row')} rejected; see: cubemill errors {file['pid']}"]
        for group in client.get(f"/ingestion/files/{file['pid']}/faults")["faults"]:
            example = group["examples"][0]
            column = f", {group['column']}" if group["column"] else ""
            others = f" (and {group['count'] - 1:,} more)" if group["count"] > 1 else ""
            lines.append(f"  row {example['row']}{column}: {example['value'] or 'empty'}: {group['message']}{others}")
        yield "\n".join(lines)
    if file["repeated_key_count"]:
        yield f"{pluralize(file['repeated_key_count'], 'row')} overridden by a later row with the same key."


def _describe_outcome(outcome: "Outcome") -> str:
    spec = outcome.spec
    if not outcome.is_registered:
        return f"{spec.kind} {spec.name}: left out"
    parts = ["registered" if outcome.changed else "unchanged"]
    if outcome.dataset_count:
        parts[0] += f", with {pluralize(outcome.dataset_count, 'dataset')}"
    if outcome.file and not outcome.is_file_new:
        parts.append(f"its data came before, as pid {outcome.file['pid']}")
    elif outcome.file and outcome.file["error"]:
        parts.append("its data is left out")
    elif outcome.file:
        parts.append(describe_counts(outcome.file))
    return f"{spec.kind} {spec.name}: {'; '.join(parts)}"


def _describe_specs(specs: Sequence[tuple[str, int]]) -> str:
    """`specs` has the kind of each dimension and event, and the number of its datasets."""
    kinds = [kind for kind, _ in specs]
    dimensions = pluralize(kinds.count("dimension"), "dimension")
    events = pluralize(kinds.count("event"), "event")
    return f"{dimensions}, {events} and {pluralize(sum(count for _, count in specs), 'dataset')}"
