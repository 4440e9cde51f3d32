"""A whole file against a spec: choosing its tables, and judging them until every spelling is settled."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import BinaryIO, Protocol

from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from cubemill.ingestion.output.rejects import is_errors_csv
from cubemill.ingestion.readers import read_tables
from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.headers import Header, HeaderMatcher
from cubemill.ingestion.validate.cells import TableJudge
from cubemill.ingestion.validate.result import Verdicts
from cubemill.ingestion.validate.total_rows import Totals, TotalsNeeded
from cubemill.spec.columns import Column
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list
from cubemill.spec.read_options import ReadOptions
from cubemill.spec.validator import validator_of


class Sink(Protocol):
    def start(self, columns: Sequence[Column]) -> None:
        """Called before each pass over the file; whatever an earlier pass gave is void."""

    def take(self, verdicts: Verdicts) -> None: ...


def options_for(content: BinaryIO, spec: Spec, stated: ReadOptions) -> ReadOptions:
    """The spec's `read` describes its senders' files, and `errors.csv` is laid out as we wrote it."""
    usual = spec.definition.read
    if is_errors_csv(content):
        usual = ReadOptions(date_format=usual.date_format, timezone=usual.timezone, null_values=usual.null_values)
    return stated.with_defaults(usual)


@contextmanager
def open_tables(
    file_name: str, content: BinaryIO, columns: Sequence[Column], options: ReadOptions, settings: Settings
) -> Iterator[tuple[list[Table], ReadContext]]:
    """The tables of the file that are meant: the one that fits the columns, or those that the options name."""
    with ExitStack() as closing:
        context = ReadContext(options, settings, HeaderMatcher(columns, options), closing)
        tables = _chosen(read_tables(file_name, content, context), context)
        context.check_width(max(len(table.names) for table in tables))
        yield tables, context


class FileJudge:
    def __init__(self, spec: Spec, tables: Sequence[Table], context: ReadContext) -> None:
        rules = validator_of(spec, context.settings.max_cell_bytes)
        self._tables, self._options = tables, context.options
        self._headers = [context.matcher.match(table.names, complete=not table.has_records) for table in tables]
        self._judges = [
            TableJudge(spec, table, header, rules, context) for table, header in zip(tables, self._headers, strict=True)
        ]
        present = {column for header in self._headers for column in header.positions}
        self._columns = [column for column in spec.columns if column in present or any(t.has_records for t in tables)]
        if spec.definition.key:
            _check_same_columns(tables, self._headers, present)
        self._absent = [column.field for column in spec.columns if column not in present]

    def judge(self, sink: Sink) -> None:
        """One pass is enough, unless late rows show that earlier ones were read too hastily."""
        keep_sums = False
        while True:
            sink.start(self._columns)
            try:
                for judge in self._judges:
                    judge.judge(self._columns, Totals(from_the_start=keep_sums), sink.take)
            except TotalsNeeded:
                keep_sums = True
                continue
            if all([reader.typing.resolve() for judge in self._judges for reader in judge.readers.values()]):  # noqa: C419
                return

    def failure(self, accepted: int, rejected: int) -> str | None:
        """Why a file with these counts must not load."""
        if not accepted:
            return (
                f"No row is valid: all {rejected:,} were rejected"
                if rejected
                else "The file has no rows below its header"
            )
        allowed = self._options.max_invalid
        if allowed is not None and rejected > (allowed if allowed >= 1 else allowed * (accepted + rejected)):
            return (
                f"{rejected:,} of {accepted + rejected:,} rows were rejected, more than max_invalid={allowed:g} allows"
            )
        return None

    def notes(self) -> list[str]:
        notes = [f"Read from {format_list(table.label for table in self._tables)}."] if self._tables[0].label else []
        notes += [note for table in self._tables for note in table.notes]
        if ignored := dict.fromkeys(name for header in self._headers for name in header.ignored):
            notes.append(f"These columns were ignored: {format_list(ignored)}.")
        if self._absent:
            notes.append(f"The file has no column for {format_list(self._absent)}.")
        notes += [note for judge in self._judges for note in judge.notes()]
        return list(dict.fromkeys(notes))

    def parent(self) -> int | None:
        """The pid of the file whose `errors.csv` this is."""
        parents = {pid for judge in self._judges for pid in judge.parents}
        if len(parents) > 1 or not all(pid.isascii() and pid.isdigit() and len(pid) < 18 for pid in parents):
            raise Invalid(
                f"_parent holds {format_list(sorted(parents))}; leave it as it was, and send each errors.csv by itself"
            )
        return int(parents.pop()) if parents else None


def _check_same_columns(tables: Sequence[Table], headers: Sequence[Header], present: set[Column]) -> None:
    """The tables land as one file, in which the load could not tell an absent column from blank cells."""
    for table, header in zip(tables, headers, strict=True):
        if not table.has_records and (lacking := sorted(column.field for column in present - header.positions.keys())):
            raise Invalid(
                f"{table.label} has no column for {format_list(lacking)}, which the other tables have, "
                "so its rows could blank stored values. Add the column, or send each table by itself"
            )


def _chosen(tables: list[Table], context: ReadContext) -> list[Table]:
    matcher, options = context.matcher, context.options
    for option in ("member", "sheet"):
        wanted, offered = (
            getattr(options, option),
            [name for table in tables if (name := getattr(table, option))],
        )
        if offered and wanted not in (None, "*"):
            tables = [table for table in tables if (getattr(table, option) or "").lower() == wanted.lower()]
            if not tables:
                raise Invalid(f"There is no {option} '{wanted}'; the file has {format_list(dict.fromkeys(offered))}")
    if not tables:
        raise Invalid(
            "The file is empty"
            if not options.header_row
            else f"The file has nothing in header_row {options.header_row}"
        )

    fitting = [table for table in tables if matcher.fits(table.names)]
    if not fitting:
        if len(tables) == 1 and tables[0].has_records and tables[0].names:
            return tables
        raise matcher.mismatch_error(matcher.closest(table.names for table in tables))
    members = {table.member for table in fitting}
    for option, several in (("member", len(members) > 1), ("sheet", len(fitting) > len(members))):
        if several and getattr(options, option) != "*":
            raise Invalid(
                f"Several tables fit the spec: {format_list(table.label for table in fitting)}. "
                f"Name one with the option {option}, or give {option}=* to take them all"
            )
    left_out = [table for table in tables if table not in fitting]
    if "*" in (options.member, options.sheet) and (near := [t for t in left_out if matcher.nearly_fits(t.names)]):
        raise Invalid(f"In {near[0].label}: {matcher.mismatch_error(near[0].names)}")
    if left_out:
        note = f"Left out, as their headers do not fit: {format_list(table.label for table in left_out)}."
        fitting[0] = replace(fitting[0], notes=[*fitting[0].notes, note])
    return fitting
