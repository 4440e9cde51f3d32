from collections import Counter

import pytest

from cubemill.transformer.load.copy import is_quicker_as_binary
from tests.harness import schema

VALUES = {
    "n": [0, -1, 2**63 - 1, -(2**63), 9007199254740993, None, 7],
    "t": ["", " ", 'a "b", c', "x\r\ny\r", "\\.", "\\N", None, "शाला 🙂", "\ufeffz", "#", "007"],
    "d": ["0001-01-01", "1999-12-31", "2000-01-01", "9999-12-31", None],
    "b": [True, False, None],
}
TYPES = {"n": "integer", "t": "string", "d": "date", "b": "boolean"}


@pytest.mark.parametrize("fields", ["ntdb", "t", "d"])
def test_a_file_large_enough_for_binary_copy_keeps_every_value(service, fields):
    name = service.register(schema(**{field: TYPES[field] for field in fields}))
    rows = [[VALUES[field][index % len(VALUES[field])] for field in fields] for index in range(70_000)]
    records = [{field: value for field, value in zip(fields, row, strict=True) if value is not None} for row in rows]
    pid = service.send(name, records)["pid"]
    service.run(name)

    ((accepted_size,),) = service.sql(
        "SELECT tally['landed_size']::int FROM ingestion.file_tracker WHERE pid = $1", pid
    )
    assert is_quicker_as_binary(accepted_size, len(rows), len(fields))
    columns = ", ".join("d::text" if field == "d" else field for field in fields)
    assert Counter(service.sql(f"SELECT {columns} FROM ingestion.{name}")) == Counter(map(tuple, rows))
