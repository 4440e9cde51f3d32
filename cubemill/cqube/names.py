"""The names that cQube gives to its tables, and that Cubemill gives to a programme's events."""

import base64
from collections.abc import Sequence

from cubemill.spec.names import MAX_NAME_BYTES, sql_name

_CODE_BYTES = 15


def event_name(program: str, name: str) -> str:
    """An event's name is unique only in its programme, so the programme's folder goes before it."""
    return sql_name(f"{program}_{name}")


def stem_of(file_name: str) -> str:
    """A file's name up to its first point or hyphen."""
    return file_name.partition(".")[0].partition("-")[0]


def single_table(namespace: str, metric: str, grain: str | None, dimension: str) -> str:
    """The table of a dataset that is grouped by one dimension."""
    return table_name(_joined(namespace, metric, grain, dimension))


def compound_table(namespace: str, stem: str, grain: str | None, dimensions: Sequence[str]) -> str:
    """The table of a dataset that is grouped by a whitelisted list of dimensions."""
    full_name = _joined(namespace, stem, grain, "0".join(dimensions))
    return table_name(_joined(namespace, stem, name_code(full_name)))


def own_table(event: str, grain: str | None, columns: Sequence[str], taken: set[str]) -> str:
    """A free name for a dataset whose name in cQube belongs to another."""
    full_name = _joined(event, grain, *columns)
    name = table_name(full_name)
    number = 1
    while name in taken:
        number += 1
        suffix = f"_{number}"
        name = table_name(full_name, MAX_NAME_BYTES - len(suffix)) + suffix
    return name


def name_code(name: str) -> str:
    """cQube's hash of a name: its bytes folded into 15 with XOR, in base64."""
    folded = bytearray(_CODE_BYTES)
    for index, byte in enumerate(name.encode()):
        folded[index % _CODE_BYTES] ^= byte
    return base64.b64encode(folded).decode().replace("+", "__").replace("/", "_")


def table_name(name: str, most_bytes: int = MAX_NAME_BYTES) -> str:
    """The name as Postgres takes it without quotes: in lower case, and cut to length."""
    return sql_name(name).encode()[:most_bytes].decode(errors="ignore")


def _joined(*parts: str | None) -> str:
    return "_".join(part for part in parts if part)
