"""`export`: writes what the service holds as a folder that `apply` reads."""

from collections import defaultdict
from pathlib import Path

from cubemill.cli.apply import secret_variables
from cubemill.cli.document_files import document_files
from cubemill.cli.options import LOCAL_SERVICE, AsJson, ServiceOptions
from cubemill.cli.output import pluralize, print_json, print_lines, yaml_lines
from cubemill.client import Reply
from cubemill.core.errors import Conflict, Invalid
from cubemill.core.slugs import unique_slugs
from cubemill.spec.names import format_list

_FIRST_LINE = "# Written by cubemill {}."
_FOLDERS = {
    "dimension": "dimensions",
    "event": "events",
    "dataset": "datasets",
    "pipeline": "pipelines",
    "schedule": "schedules",
    "credentials": "credentials",
    "extractor": "extractors",
    "source": "sources",
    "sink": "sinks",
}


def export(
    folder: Path, /, *, overwrite: bool = False, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE
) -> None:
    """Write the specs, schedules, sources and sinks as files for apply. No secret is written.

    Parameters
    ----------
    folder
        It is made if it does not exist.
    overwrite
        Replace the files of an earlier export, and remove those of things that the service no longer has.
    """
    with service.connect() as client:
        reply = client.get("/export")
    written, removed = write_documents(folder, reply["documents"], "export", overwrite=overwrite)
    variables = secret_variables(document["content"] for document in reply["documents"])
    if as_json:
        paths = {"files": [str(path) for path in written], "removed": [str(path) for path in removed]}
        print_json(paths | {"variables": variables, "notes": reply["notes"]})
        return
    print_lines(*(f"removed {path}" for path in removed))
    print_lines(f"Exported {pluralize(len(written), 'file')} to {folder}.", *reply["notes"])
    if variables:
        print_lines("To apply them, set these variables to the secrets:", *(f"  {name}" for name in variables))


def write_documents(
    folder: Path, documents: list[Reply], command: str, *, overwrite: bool
) -> tuple[list[Path], list[Path]]:
    """Writes each document's `content` by its `kind` and `name`. Gives the files, and the earlier ones that went.

    Only files that the same `command` wrote are ever replaced or removed.
    """
    if folder.exists() and not folder.is_dir():
        raise Invalid(f"{folder} is a file; name a folder")
    texts = _texts_by_path(folder, documents, command)
    outdated = _outdated_files(folder, texts, command, overwrite=overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    for path in outdated:
        path.unlink()
    for path, text in texts.items():
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(text)
    return list(texts), [path for path in outdated if path not in texts]


def _texts_by_path(folder: Path, documents: list[Reply], command: str) -> dict[Path, bytes]:
    """A file for each document, in a folder for its kind."""
    by_kind: dict[str, dict[str, Reply]] = defaultdict(dict)
    for document in documents:
        by_kind[document["kind"]][document["name"]] = document["content"]
    texts = {}
    for kind, contents in by_kind.items():
        for name, slug in unique_slugs(contents, ascii_only=False).items():
            lines = [_FIRST_LINE.format(command), *yaml_lines(contents[name]), ""]
            texts[folder / _FOLDERS[kind] / f"{slug}.yaml"] = "\n".join(lines).encode()
    return texts


def _outdated_files(folder: Path, texts: dict[Path, bytes], command: str, *, overwrite: bool) -> list[Path]:
    """The files of an earlier export that differ from this one. Raises if they, or any others, are in its way."""
    existing = {path: path.read_bytes() for path in document_files(folder)}
    outdated = [path for path, text in existing.items() if text != texts.get(path)]
    linked = [str(path) for path in outdated if not path.parent.resolve().is_relative_to(folder.resolve())]
    if linked:
        raise Conflict(f"apply would also read {format_list(linked)}, through a link; name another folder")
    foreign = [str(path) for path in outdated if not existing[path].startswith(_FIRST_LINE.format(command).encode())]
    if foreign:
        raise Conflict(
            f"apply would also read {format_list(foreign)}, which no {command} wrote; "
            "move those files, or name another folder"
        )
    if outdated and not overwrite:
        raise Conflict(
            f"These files of an earlier {command} differ from this one: {format_list(map(str, outdated))}. "
            "Give --overwrite to replace or remove them"
        )
    return outdated
