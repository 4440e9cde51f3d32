"""A folder of YAML and JSON documents, as `apply` reads it and `export` writes it."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from cubemill.cli.yaml_output import yaml_lines
from cubemill.client import Reply
from cubemill.core.errors import Conflict, Invalid, NotFound
from cubemill.core.serialization import decode_json, decode_yaml_documents
from cubemill.core.slugs import unique_slugs
from cubemill.spec.columns import as_list
from cubemill.spec.names import format_list

_EXTENSIONS = (".yaml", ".yml", ".json")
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


def read_files(paths: Iterable[Path]) -> dict[str, list[object]]:
    """The documents in these files and folders, by their file. A file that is reached twice counts once."""
    files: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise NotFound(f"There is no file or folder {path}")
        found = document_files(path)
        if not found:
            raise NotFound(f"There is no YAML or JSON spec in {path}")
        files |= {file.resolve(): file for file in found}
    documents = {str(file): _read(file) for file in files.values()}
    if not any(documents.values()):
        raise NotFound(f"There is no YAML or JSON spec in {', '.join(documents)}")
    return documents


def document_files(path: Path) -> list[Path]:
    """The YAML and JSON files in and below a folder, also through links, except hidden ones."""
    found = _visible_files(path) if path.is_dir() else [path]
    return sorted(file for file in found if file.suffix.lower() in _EXTENSIONS)


def _visible_files(top: Path) -> list[Path]:
    def fail(error: OSError) -> NoReturn:
        raise error  # or a folder that cannot be read would be left out without a word

    files = []
    visited = set()
    for folder, subfolders, names in os.walk(top, onerror=fail, followlinks=True):
        real_folder = Path(folder).resolve()
        if real_folder in visited:
            subfolders.clear()
            continue
        visited.add(real_folder)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        files += [Path(folder, name) for name in names if not name.startswith(".")]
    return files


def _read(file: Path) -> list[object]:
    """A file's documents. It may hold a list of them, several with `---` between, or none."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        if file.suffix.lower() == ".json":
            contents = [decode_json(text)]
            json.loads(text, object_pairs_hook=_refuse_repeated_keys, parse_int=str)
        else:
            contents = decode_yaml_documents(text)
    except UnicodeError:
        raise Invalid(f"{file} is not UTF-8 text; save it as that") from None
    except Invalid as error:
        raise Invalid(f"{file}: {error}") from None
    return [document for content in contents if content is not None for document in as_list(content)]


def _refuse_repeated_keys(pairs: list[tuple[str, object]]) -> None:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise Invalid(f"The key '{key}' comes twice in one object; give it once, with all that belongs to it")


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
