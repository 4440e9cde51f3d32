"""The option `map` in a correction, where it must not translate a value that it has translated before."""

from dataclasses import replace

from msgspec.structs import replace as replace_fields

from cubemill.core.read_options import ReadOptions
from cubemill.core.serialization import as_cell
from cubemill.ingestion.corrections.restore import Restored
from cubemill.ingestion.corrections.sheet import Sheet
from cubemill.ingestion.readers.base import Cells
from cubemill.ingestion.reshape.word_map import mapped
from cubemill.spec.model import Spec
from cubemill.spec.names import sql_name


def with_words_mapped(sheet: Sheet, restored: Restored, options: ReadOptions, spec: Spec) -> Cells:
    """The words that the spec has gained since the original was read count too."""
    gained = spec.definition.read.map or {}
    known = options.map or {}
    words = {field: gained.get(field, {}) | known.get(field, {}) for field in gained | known}
    table = replace(sheet.table, batches=lambda: iter([restored.cells]))
    context = replace(sheet.context, options=replace_fields(options, map=words))
    [cells] = [batch for batch in mapped(table, context).batches() if isinstance(batch, Cells)]

    values = {sql_name(field): [as_cell(value) for value in meanings.values()] for field, meanings in words.items()}
    columns = list(cells.columns)
    for column, positions in sheet.header.positions.items():
        if column.name not in values:
            continue
        for position in positions:
            before = restored.cells.columns[position]
            was_mapped = restored.untouched[position] & before.is_in(values[column.name])
            columns[position] = before.zip_with(was_mapped, columns[position])
    return replace(cells, columns=columns)
