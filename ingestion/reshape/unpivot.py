"""The option `unpivot`: each column that names no field becomes rows.

school  01/07/2025  02/07/2025           school  date        present
00731   38          41            ->     00731   01/07/2025  38
                                         00731   02/07/2025  41
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import Cells, ReadContext, Table, Unpivoted
from cubemill.ingestion.reshape.columns import is_filled, named_width, positions_of, with_batches
from cubemill.ingestion.reshape.header_values import header_values, is_total_header, mistyped_dates
from cubemill.ingestion.reshape.side_columns import is_serial_header, is_sum_column, without_unnamed_total
from cubemill.spec.columns import Column, Type
from cubemill.spec.names import format_list, sql_name


def unpivoted(table: Table, context: ReadContext) -> Table:
    """The table with a row for each filled cell. One that has a column for both fields is left as it is."""
    option = context.options.unpivot
    if option is None or all(positions_of(field, table, context) for field in (option.names_to, option.values_to)):
        return table
    # The upper of two header rows may call all these columns by the name of their field.
    unknown = sorted({*context.matcher.unknown_positions(table.names), *positions_of(option.values_to, table, context)})
    names_to = next((column for column in context.matcher.columns if column.name == sql_name(option.names_to)), None)
    values = header_values(table.names, unknown, names_to, context.options)
    if names_to and _takes_any_header(names_to):
        values = _without_side_columns(table, values)
    if not values:
        names = format_list(table.names[position] for position in unknown) or "none"
        raise Invalid(f"No column's header is a {option.names_to}; the headers that name no field are {names}")
    if names_to and names_to.type.is_temporal:
        # These are kept, so that their rows are rejected and not quietly left out.
        mistyped = mistyped_dates(table.names, unknown, names_to, context.options)
        values = dict(sorted((mistyped | values).items()))

    table = without_unnamed_total(table, list(values))

    # A column that is named like one of the two fields, as a month's total may be, must not stand for it.
    replaced = {*positions_of(option.names_to, table, context), *positions_of(option.values_to, table, context)}
    others = [position for position in unknown if position not in values]
    if names_to is None:  # a spec is being inferred, whose other fields these will be
        others = [position for position in others if is_total_header(table.names[position])]
    left_out = sorted(replaced.union(others).difference(values))
    kept = [position for position in range(len(table.names)) if position not in values and position not in left_out]
    notes = list(table.notes)
    if left_out:
        names = format_list(table.names[position] for position in left_out)
        notes.append(f"Left out, as their headers are no {option.names_to}: {names}.")
    width = named_width(table)
    before = [position for position in kept if position < width]
    after = [position for position in kept if position >= width]  # these hold surplus cells

    def melt(batches: Iterable[Cells]) -> Iterator[Cells]:
        for cells in batches:
            yield _melted(cells, table.names, values, before, after)

    names_before = [table.names[position] for position in before]
    new_names = [*names_before, option.names_to, option.values_to, *[""] * len(after)]
    return replace(with_batches(table, melt), names=new_names, notes=notes)


def _takes_any_header(names_to: Column) -> bool:
    return names_to.type in (Type.TEXT, Type.JSON) and not names_to.enum


def _without_side_columns(table: Table, values: Mapping[int, str]) -> dict[int, str]:
    """The headers, less those of serial numbers, and of a first or last column that is the total of the rest."""
    positions = [position for position in values if not is_serial_header(table.names[position])]
    for end in (*positions[-1:], *positions[:1]):
        others = [position for position in positions if position != end]
        if is_sum_column(table, end, others):
            return {position: values[position] for position in others}
    return {position: values[position] for position in positions}


def _melted(
    wide: Cells, names: Sequence[str], values: Mapping[int, str], before: Sequence[int], after: Sequence[int]
) -> Cells:
    """The rows made from a batch, in the order in which the sheet is read: along each row, then down."""
    height = len(wide.rows)
    positions = list(values)
    stacked = pl.concat([wide.columns[position] for position in positions])
    filled = is_filled(stacked).arg_true()
    places = filled.gather((filled % height).to_frame("row").with_row_index().sort("row", "index")["index"])
    indexes = places % height
    which = places // height

    def stacked_mask(masks: Mapping[int, pl.Series]) -> pl.Series:
        unset = pl.repeat(False, height, eager=True)
        return pl.concat([masks.get(position, unset) for position in positions]).gather(places)

    repeated = wide.select([*before, None, None, *after]).gather(indexes)
    columns = list(repeated.columns)
    value_position = len(before) + 1
    columns[value_position - 1] = pl.Series(list(values.values()), dtype=pl.String).gather(which)
    columns[value_position] = stacked.gather(places)
    exact = dict(repeated.exact)
    errors = dict(repeated.errors)
    if wide.exact:
        exact[value_position] = stacked_mask(wide.exact)
    if wide.errors:
        errors[value_position] = stacked_mask(wide.errors)
    origin = Unpivoted(wide, names, positions, indexes, pl.Series(positions, dtype=pl.UInt32).gather(which))
    return replace(repeated, columns=columns, exact=exact, errors=errors, origin=origin)
