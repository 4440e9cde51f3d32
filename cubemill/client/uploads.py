"""Turns the arguments of an upload into the file and the fields of its form."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

from cubemill.core.errors import NotFound
from cubemill.core.read_options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

Data: TypeAlias = "pl.DataFrame | pl.LazyFrame | pd.DataFrame | str | os.PathLike[str]"

_UPLOAD_OPTIONS = {"force", "confirm", "replaces", "all_requests", *ReadOptions.__struct_fields__}


@contextmanager
def open_data(data: Data, file_name: str | None, spec_name: str) -> Iterator[tuple[str, BinaryIO]]:
    """The name and the bytes that stand for a path or a frame. The service knows a format by the name's extension."""
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        with path.open("rb") as content:
            yield file_name or path.name, content
        return
    from cubemill.client.frames import write_parquet

    with tempfile.TemporaryFile() as content:
        write_parquet(data, content)
        content.flush()
        yield f"{(file_name or spec_name).removesuffix('.parquet')}.parquet", content


def option_fields(options: Mapping[str, object]) -> dict[str, object]:
    """The options as fields. A misspelt one is refused here, as the service ignores fields that it does not know."""
    fields = dict(options)
    for name, value in options.items():
        if name not in _UPLOAD_OPTIONS:
            raise TypeError(f"An upload has no option '{name}'; it has {', '.join(sorted(_UPLOAD_OPTIONS))}")
        if name in ("replaces", "confirm") and isinstance(value, list | tuple):
            fields[name] = ",".join(map(str, value))
    return fields


def spec_fields(name: str, kinds: Mapping[str, str], argument: str) -> dict[str, str]:
    """The fields that say which spec a file is for. `argument` is how the caller names a spec, for the error."""
    name = name.lower()
    if not kinds:
        raise NotFound(f"No spec is called '{name}'; register one with 'cubemill apply'")
    if name not in kinds:
        raise NotFound(f"No spec is called '{name}'; give {argument} with one of {', '.join(sorted(kinds))}")
    return {"ingestion_type": kinds[name], "ingestion_name": name}
