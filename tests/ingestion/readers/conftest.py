import io

import pytest

from benchmarks.formats import WRITERS
from cubemill.core.read_options import ReadOptions
from cubemill.core.settings import Settings
from cubemill.ingestion.readers.tables import open_tables


@pytest.fixture
def written(tmp_path):
    """A frame's bytes in a format."""

    def write(frame, extension):
        WRITERS[extension](frame, tmp_path / "written")
        return (tmp_path / "written").read_bytes()

    return write


@pytest.fixture
def load(service):
    """Loads a file into a new event. Gives the table's rows and the rejected row numbers, or else the file's error."""

    def load_file(record, file_name, content, **options):
        name = service.register(record)
        entry = service.load(name, content, file_name=file_name, **options)
        rejected = sorted({error["row"] for error in service.errors(entry["pid"])})
        return entry["error"] or (service.rows(name, ", ".join(record["properties"])), rejected)

    return load_file


@pytest.fixture
def batches():
    """Reads a file with no spec and no service, under the given limits."""

    def read(file_name, content, **limits):
        with open_tables(file_name, io.BytesIO(content), (), ReadOptions(), Settings(**limits)) as (tables, _):
            return [batch for table in tables for batch in table.batches()]

    return read
