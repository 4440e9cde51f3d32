"""Finding the folders of a cQube tree from its `config.json`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Annotated

from msgspec import Meta, Struct

from cubemill.core.errors import Invalid, NotFound
from cubemill.core.serialization import decode_json
from cubemill.spec.names import format_list
from cubemill.spec.violations import Malformed, parse_as

_CONFIG = "config.json"


class _Input(Struct, frozen=True):
    files: str


class _Dimensions(Struct, frozen=True):
    input: _Input


class _Lists(Struct, frozen=True):
    whitelisted: tuple[str, ...] = ()


class _Program(Struct, frozen=True):
    namespace: Annotated[str, Meta(min_length=1)]
    input: _Input
    dimensions: _Lists = _Lists()


class _Config(Struct, frozen=True):
    dimensions: _Dimensions
    programs: tuple[_Program, ...]


@dataclass(frozen=True)
class Program:
    namespace: str
    folder: Path
    whitelist: tuple[tuple[str, ...], ...]  # the dimensions of each compound dataset


@dataclass(frozen=True)
class Tree:
    """A folder that the config names may not exist."""

    folder: Path
    dimensions_folder: Path
    programs: tuple[Program, ...]

    def shown(self, path: Path) -> str:
        """A path as messages give it."""
        if path.is_relative_to(self.folder):
            return str(path.relative_to(self.folder))
        return str(path)


def read_tree(path: Path) -> Tree:
    """`path` is a `config.json`, or a folder that has one in it or below it."""
    file = _find_config(path).absolute()
    try:
        config = parse_as(decode_json(file.read_text(encoding="utf-8-sig")), _Config)
    except (Invalid, Malformed, UnicodeError) as error:
        raise Invalid(f"{file} is no config of cQube v5: {error}") from None

    folder = file.parent.resolve()
    inputs = [config.dimensions.input, *(program.input for program in config.programs)]
    paths = [PurePosixPath(given.files.replace("\\", "/")) for given in inputs]
    own_path = _own_path(folder, paths)
    dimensions_folder, *program_folders = (_locate(path, folder, own_path) for path in paths)
    programs = (
        Program(program.namespace, program_folder, _whitelist(program))
        for program, program_folder in zip(config.programs, program_folders, strict=True)
    )
    return Tree(folder, dimensions_folder, tuple(programs))


def _find_config(path: Path) -> Path:
    if path.is_file():
        return path
    for pattern in (_CONFIG, f"*/{_CONFIG}", f"*/*/{_CONFIG}"):
        found = sorted(path.glob(pattern))
        if len(found) > 1:
            raise Invalid(f"{path} holds several trees; name one of {format_list(str(file.parent) for file in found)}")
        if found:
            return found[0]
    raise NotFound(f"There is no {_CONFIG} in {path}; name the folder that has it, such as impl/c-qube/ingest")


def _own_path(folder: Path, paths: Sequence[PurePosixPath]) -> PurePosixPath:
    """How the config's paths spell its own folder, such as `ingest/VSK`, though it may have been moved or renamed.

    It is the beginning that, once taken off, leaves the most paths that exist in the folder.
    """

    def count_found(start: PurePosixPath) -> int:
        return sum((folder / path.relative_to(start)).is_dir() for path in paths if path.is_relative_to(start))

    starts = sorted({parent for path in paths for parent in path.parents}, key=lambda start: (len(start.parts), start))
    return max(starts, key=count_found, default=PurePosixPath())


def _locate(path: PurePosixPath, folder: Path, own_path: PurePosixPath) -> Path:
    """A path that leads out of the config's folder starts at one of the folders above it."""
    candidates = [parent / path for parent in (folder, *folder.parents)]
    if path.is_relative_to(own_path):
        candidates.insert(0, folder / path.relative_to(own_path))
    return next(filter(Path.is_dir, candidates), candidates[0])


def _whitelist(program: _Program) -> tuple[tuple[str, ...], ...]:
    entries = (tuple(name.strip() for name in entry.split(",")) for entry in program.dimensions.whitelisted)
    return tuple(dict.fromkeys(entries))
