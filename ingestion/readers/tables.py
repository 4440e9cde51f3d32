"""Opening a file, and choosing which of its sheets or members to read."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import BinaryIO, Literal

from cubemill.core.errors import Choice, Code, Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.core.settings import Settings
from cubemill.core.text import caseless
from cubemill.ingestion.readers import read_tables
from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.batching import with_bounded_batches
from cubemill.ingestion.readers.headers import HeaderMatcher
from cubemill.spec.columns import Column
from cubemill.spec.names import format_list

_ALL = "*"
_MOST_CHOICES = 30


@contextmanager
def open_tables(
    file_name: str,
    content: BinaryIO,
    columns: Sequence[Column],
    options: ReadOptions,
    settings: Settings,
    *,
    may_presume_keys: bool = False,
) -> Iterator[tuple[list[Table], ReadContext]]:
    """The tables of the file that are meant: the one that fits the columns, or those that the options name."""
    with ExitStack() as closing:
        context = ReadContext(options, settings, HeaderMatcher(columns, options), closing, may_presume_keys)
        tables = read_tables(file_name, content, context)
        tables = _named(tables, "member", options.member)
        tables = _named(tables, "sheet", options.sheet)
        tables = _fitting(tables, context)
        context.check_width(max(len(table.names) for table in tables))
        yield [with_bounded_batches(table, columns) for table in tables], context


def _named(tables: list[Table], option: Literal["member", "sheet"], wanted: str | None) -> list[Table]:
    """The tables that the option names. It has no effect on a file without members, or without sheets."""
    names: list[str] = [getattr(table, option) or "" for table in tables]
    if wanted is None or wanted == _ALL or not any(names):
        return tables
    named = [table for table, name in zip(tables, names, strict=True) if caseless(name) == caseless(wanted)]
    if not named:
        offered = dict.fromkeys(name for name in names if name)
        raise Invalid(f"There is no {option} '{wanted}'; the file has {format_list(offered)}")
    return named


def _fitting(tables: list[Table], context: ReadContext) -> list[Table]:
    """The tables whose headers fit the spec, with a note of any that are left out."""
    matcher, options = context.matcher, context.options
    if not tables:
        if options.header_row:
            raise Invalid(f"The file has nothing in row {options.header_rows[-1]}, which is to be its header")
        raise Invalid("The file is empty")

    fitting = [table for table in tables if matcher.fits(table.names)]
    if not fitting:
        if len(tables) == 1 and tables[0].has_records and tables[0].names:
            return tables  # each record is rejected for the fields that it lacks
        raise matcher.mismatch_error(matcher.closest(table.names for table in tables))
    _check_only_one_fits(fitting, options)

    left_out = [table for table in tables if table not in fitting]
    if _ALL in (options.member, options.sheet):
        for table in left_out:
            if matcher.nearly_fits(table.names):
                raise Invalid(f"In {table.label}: {matcher.mismatch_error(table.names)}")
    if left_out:
        note = f"Left out, as their headers do not fit: {format_list(table.label for table in left_out)}."
        fitting[0] = replace(fitting[0], notes=[*fitting[0].notes, note])
    return fitting


def _check_only_one_fits(fitting: Sequence[Table], options: ReadOptions) -> None:
    """Several tables are read together only if the options ask for all of them."""
    member_count = len({table.member for table in fitting})
    if member_count > 1 and options.member != _ALL:
        option = "member"
    elif len(fitting) > member_count and options.sheet != _ALL:
        option = "sheet"
    else:
        return
    names = dict.fromkeys(getattr(table, option) for table in fitting)
    choices = [Choice(f"Read all {len(names)}", {option: _ALL})]
    choices += [Choice(f"Read only {name}", {option: name}) for name in list(names)[:_MOST_CHOICES]]
    raise Invalid(
        f"Several tables fit the spec: {format_list(table.label for table in fitting)}. Say which {option} is meant",
        code=Code.SEVERAL_TABLES,
        choices=choices,
    )
