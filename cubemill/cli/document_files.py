"""Finds and reads the YAML and JSON files that `apply` sends."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from cubemill.core.errors import Invalid, NotFound
from cubemill.core.serialization import decode_json, decode_yaml_documents
from cubemill.spec.columns import as_list

_EXTENSIONS = (".yaml", ".yml", ".json")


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
