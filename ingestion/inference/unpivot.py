"""Proposing `unpivot` for a sheet with a column for each day."""

from typing import BinaryIO

from msgspec.structs import replace

from cubemill.core.read_options import ReadOptions, Unpivot
from cubemill.core.settings import Settings
from cubemill.ingestion.readers.tables import open_tables
from cubemill.ingestion.reshape.header_values import header_values
from cubemill.spec.names import loose_name


def with_proposed_unpivot(file_name: str, content: BinaryIO, options: ReadOptions, settings: Settings) -> ReadOptions:
    """The options, with `unpivot` added if several headers are dates, and not merely a row of data."""
    if options.unpivot or options.header_row == 0:
        return options
    with open_tables(file_name, content, (), options, settings) as (tables, context):
        names = tables[0].names
        days = header_values(names, context.matcher.unknown_positions(names), None, options)
    others = [name for position, name in enumerate(names) if position not in days and name.strip()]
    if len(days) < 2 or any(name.strip()[0].isdigit() for name in others):
        return options
    taken = {loose_name(name) for name in others}
    names_to = "column_date" if "date" in taken else "date"
    values_to = "cell_value" if "value" in taken else "value"
    return replace(options, unpivot=Unpivot(names_to, values_to))
