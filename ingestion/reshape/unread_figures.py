"""Asking about a file whose figures stand in columns that name no field, so that its rows would load empty."""

import re
from collections.abc import Sequence

from cubemill.core.errors import Choice, Code, Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.core.serialization import encode_json_text
from cubemill.ingestion.readers.base import Cells, ReadContext, Table
from cubemill.ingestion.readers.headers import Header, HeaderMatcher
from cubemill.ingestion.reshape.header_values import header_values
from cubemill.spec.columns import Column
from cubemill.spec.model import Kind, Spec
from cubemill.spec.names import format_list, sql_name

_NUMBER = r"\A\s*-?[0-9][0-9., ]*\s*\z"
_NOT_A_FIGURE = re.compile(r"(?:^|_)(?:id|code|no|sno|serial|number|index|unnamed.*|phone|mobile|pin|pincode|year)_?$")
_ROWS_SAMPLED = 200
_MOST_CHOICES = 6


def check_figures_are_read(spec: Spec, table: Table, header: Header, context: ReadContext) -> None:
    """Raises a question if no column matches a field for figures, while columns that match no field hold some."""
    if table.has_records or not header.unknown or context.options.unpivot:
        return
    question = offer_unpivot(table.names, spec.columns, context.options)
    if question:
        raise question
    figures = [column for column in spec.columns if _is_for_figures(column) and column.field not in spec.definition.key]
    if spec.kind is Kind.DIMENSION or not figures or any(column in header.positions for column in figures):
        return
    unread = _columns_of_figures(table, header)
    if not unread:
        return
    matcher = context.matcher
    choices = []
    if len(unread) > 1:
        absent = [column for column in spec.columns if column not in header.positions]
        choices += _unpivot_choices([column for column in absent if column not in figures], figures)
    for name in unread[:_MOST_CHOICES]:
        choices += [matcher.mapping_choice(f"'{name}' is {column.field}", {name: column.field}) for column in figures]
    raise _question(unread, figures, choices, matcher)


def offer_unpivot(names: Sequence[str], columns: Sequence[Column], options: ReadOptions) -> Invalid | None:
    """The question for a header that has a column for each day, and none for the date; None for any other."""
    matcher = HeaderMatcher(columns, options)
    present = matcher.column_positions(names)
    absent = [column for column in columns if column not in present]
    dates = [column for column in absent if column.type.is_temporal]
    others = [column for column in absent if not column.type.is_temporal]
    if options.unpivot or not dates or not others:
        return None
    days = header_values(names, matcher.unknown_positions(names), None, options)
    if not days or (len(days) == 1 and not present):  # that may be a row of data, in a file with no header
        return None
    likeliest = sorted(others, key=lambda column: (not _is_for_figures(column), not column.required))
    unread = [names[position].strip() for position in days]
    return _question(unread, likeliest, _unpivot_choices(dates, likeliest), matcher if matcher.fits(names) else None)


def _is_for_figures(column: Column) -> bool:
    return column.type.is_numeric and not column.is_computed and not _NOT_A_FIGURE.search(column.name)


def _columns_of_figures(table: Table, header: Header) -> list[str]:
    """The unknown headers under which the first rows hold mostly numbers, other than codes and serial numbers."""
    batch = next(table.batches(), None)
    if not isinstance(batch, Cells):
        return []
    names = []
    for name, position in header.unknown.items():
        cells = batch.columns[position].head(_ROWS_SAMPLED).drop_nulls().str.strip_chars()
        cells = cells.filter(cells != "")
        is_serial = len(cells) > 1 and cells.to_list() == [str(number + 1) for number in range(len(cells))]
        is_mostly_numbers = cells.str.contains(_NUMBER).sum() > len(cells) / 2
        if is_mostly_numbers and not is_serial and not _NOT_A_FIGURE.search(sql_name(name)):
            names.append(name)
    return names


def _unpivot_choices(for_names: Sequence[Column], for_values: Sequence[Column]) -> list[Choice]:
    return [
        Choice(
            f"Each of these columns is a {names_to.field}, and its cells are {values_to.field}",
            {"unpivot": encode_json_text({"names_to": names_to.field, "values_to": values_to.field})},
        )
        for names_to in for_names
        for values_to in for_values
    ]


def _question(
    unread: Sequence[str], fields: Sequence[Column], choices: Sequence[Choice], matcher: HeaderMatcher | None
) -> Invalid:
    """`matcher` is given if the file would load without the unread columns."""
    choices = list(choices[:_MOST_CHOICES])
    if matcher:
        choices.append(matcher.mapping_choice("Leave them out, and load the rows without them", dict.fromkeys(unread)))
    return Invalid(
        f"The file has no column for {format_list(column.field for column in fields)}, and its figures under "
        f"{format_list(unread, most=4)} would be left out. Say what they are",
        code=Code.UNKNOWN_COLUMNS,
        choices=choices,
    )
