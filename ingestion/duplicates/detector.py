"""Finding the earlier files that a new file repeats, and asking its sender what was meant."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from cubemill.core.errors import Choice, Code, Conflict
from cubemill.core.read_options import ReadOptions
from cubemill.core.time_zones import time_zone
from cubemill.ingestion.duplicates import value_ranges
from cubemill.ingestion.duplicates.matching import RowMatcher, columns_to_compare
from cubemill.ingestion.duplicates.stored_rows import StoredRows
from cubemill.ingestion.duplicates.value_ranges import RangeFinder, Ranges
from cubemill.ingestion.validate.submission import Submission
from cubemill.spec import registry
from cubemill.spec.catalog import Catalog
from cubemill.spec.columns import Column
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.sql import named_queries
from cubemill.store.files.local import Folders
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File

SQL = named_queries(__file__)

ADD_ANYWAY = Choice("These are new rows: add them", {"force": "true"})
_FILES_NAMED = 5
_OPTIONS_FOR_VALUES = ("date_format", "mixed_dates", "decimal", "percent", "timezone", "encoding", "null_values")


@dataclass(frozen=True)
class Repeat:
    """An earlier file whose rows a new one repeats."""

    file: File
    rows: int
    changed_rows: int = 0  # those of them that have other figures in the new file


def may_be_duplicated(spec: Spec) -> bool:
    """Whether sending a row to this spec twice would count it twice, and its owner has not said that this is meant."""
    return not spec.unique_columns and not spec.definition.append_only


async def find_copy(
    connection: Connection, spec: Spec, digest: bytes, options: ReadOptions, is_excluded: Callable[[File], bool]
) -> File | None:
    """The earliest waiting or loaded file with the same bytes and options, other than those excluded."""
    files = tracker.files_of(await connection.fetch(SQL["same_bytes"], spec.id, digest))
    # The rows that a correction passed over may have been opened again since, so its copy has to be validated.
    files = [file for file in files if not file.stats.passed_over]
    return next((file for file in files if file.options == options and not is_excluded(file)), None)


def copy_error(earlier: File, *, may_name: bool, timezone: str) -> Conflict:
    what = _describe(earlier, may_name=may_name, timezone=timezone)
    return Conflict(
        f"This is an exact copy of {what}, so it is not loaded again.",
        code=Code.DUPLICATE_FILE,
        pids=[earlier.pid],
        choices=[ADD_ANYWAY],
    )


async def check_for_repeats(connection: Connection, folders: Folders, catalog: Catalog, new: Submission) -> None:
    """Raises a question if the new file repeats the rows of earlier ones that it does not replace."""
    repeated = await repeated_files(connection, folders, catalog, new)
    if repeated:
        raise _question(new, repeated)


async def repeated_files(connection: Connection, folders: Folders, catalog: Catalog, new: Submission) -> list[Repeat]:
    """The waiting and loaded files that the new one repeats."""
    repeated = await _same_bytes_read_otherwise(connection, new)
    return repeated or await _matching_rows(connection, folders, new, _figures(catalog, new))


def _figures(catalog: Catalog, new: Submission) -> set[str]:
    """The columns that datasets sum or average. Until one does, those of a dated file whose numbers vary."""
    summed = catalog.figures_of(new.spec.id)
    filled = [column for column in new.spec.columns if column.name in new.ranges]
    if summed or not any(column.type.is_temporal for column in filled):
        return summed
    return {column.name for column in filled if column.type.is_numeric and len(set(new.ranges[column.name])) > 1}


async def _same_bytes_read_otherwise(connection: Connection, new: Submission) -> list[Repeat]:
    """Read with another order of day and month, the same file may share no row with its first reading."""

    def layout(options: ReadOptions) -> ReadOptions:
        return replace(options, **dict.fromkeys(_OPTIONS_FOR_VALUES))

    files = tracker.files_of(await connection.fetch(SQL["same_bytes"], new.spec.id, new.digest))
    files = [file for file in files if file.scope == new.scope]  # under another scope, other rows were accepted
    return [
        Repeat(file, min(file.stats.accepted, new.row_count))
        for file in files
        if file.stats.accepted and new.is_compared_with(file) and layout(file.options) == layout(new.options)
    ]


async def _matching_rows(
    connection: Connection, folders: Folders, new: Submission, figures: Collection[str]
) -> list[Repeat]:
    """The earlier files whose rows the new one repeats."""
    by_columns: defaultdict[tuple[Column, ...], list[File]] = defaultdict(list)
    for file, known_ranges in await value_ranges.overlapping(connection, new.spec, new.ranges, figures):
        if new.is_compared_with(file):
            ranges = known_ranges or await find_ranges(connection, folders, new.spec, file)
            by_columns[columns_to_compare(new.spec.columns, figures, new.ranges, ranges)].append(file)
    by_columns.pop((), None)

    repeated = []
    for columns, files in by_columns.items():
        with StoredRows() as stored:
            await stored.add(connection, folders, new.spec, files)
            repeated += await asyncio.to_thread(_compare, new, stored, files, columns, figures)
    return sorted(repeated, key=lambda repeat: repeat.file.pid)


def _compare(
    new: Submission, stored: StoredRows, files: Sequence[File], columns: Sequence[Column], figures: Collection[str]
) -> list[Repeat]:
    """Compares whole rows; and, if the other fields tell the new file's rows apart, rows without their figures."""
    whole_rows = RowMatcher(columns, new.accepted_rows())
    matchers = [whole_rows]
    subject = [column for column in columns if column.name not in figures]
    if 0 < len(subject) < len(columns):
        by_subject = RowMatcher(subject, new.accepted_rows())
        if by_subject.tells_rows_apart:
            matchers.append(by_subject)

    has_rows = False
    for rows in stored.batches():
        has_rows = True
        for matcher in matchers:
            matcher.add(rows)
    if not has_rows:
        return []

    row_counts = {file.pid: file.stats.accepted for file in files}
    repeated: dict[int, int] = {}
    for matcher in matchers:
        for pid, count in matcher.repeated(row_counts).items():
            repeated[pid] = max(count, repeated.get(pid, 0))
    if not repeated:
        return []

    unchanged = whole_rows.matching()
    return [
        Repeat(file, repeated[file.pid], max(0, repeated[file.pid] - unchanged.get(file.pid, 0)))
        for file in files
        if file.pid in repeated
    ]


async def find_ranges(connection: Connection, folders: Folders, spec: Spec, file: File) -> Ranges:
    """The ranges of a file that was stored without them, as JSON requests are. They are saved unless it may grow."""
    finder = RangeFinder()
    finder.start(spec.columns)

    def read() -> None:
        for rows in stored.batches():
            finder.add(rows)

    with StoredRows() as stored:
        await stored.add(connection, folders, spec, [file])
        await asyncio.to_thread(read)
    if not file.open:
        async with connection.transaction():
            await locks.take(connection, Lock.INTAKE, [spec.id])
            if await registry.is_current(connection, spec):  # or else its columns may have other names by now
                await value_ranges.save(connection, spec, file.pid, finder.ranges)
    return finder.ranges


def _question(new: Submission, repeated: Sequence[Repeat]) -> Conflict:
    files = [repeat.file for repeat in repeated]
    matched = sum(repeat.rows for repeat in repeated)
    shown = min(matched, new.row_count)
    if shown == new.row_count == 1:
        finding = "This row is"
    elif shown == 1:
        finding = f"1 of these {new.row_count:,} rows is"
    else:
        finding = f"{shown:,} of these {new.row_count:,} rows are"

    if len(files) == 1:
        where = _describe(files[0], may_name=new.may_change(files[0]), timezone=new.timezone)
    else:
        names = (_name(file, may_name=new.may_change(file)) for file in files)
        where = f"{len(files):,} earlier files: {format_list(names, most=_FILES_NAMED)}"
    message = f"{finding} already in {where}{_changes(repeated, new.row_count)}."

    choices = [ADD_ANYWAY]
    if all(new.may_change(file) for file in files):
        other_rows = sum(file.stats.accepted for file in files) - matched
        replacement = _replacement(new, files, other_rows if other_rows >= matched else 0)
        # A corrected copy is by far the likeliest; but part of a file, put in its place, would lose the rest.
        choices.insert(0 if other_rows < matched else 1, replacement)
    else:
        message += " Only whoever sent those rows, or an editor, can replace them."
    return Conflict(message, code=Code.REPEATS_EARLIER_FILE, pids=[file.pid for file in files], choices=choices)


def _changes(repeated: Sequence[Repeat], row_count: int) -> str:
    """The end of the sentence, if the repeated rows do not all have the same figures as before."""
    changed = sum(repeat.changed_rows for repeat in repeated)
    matched = sum(repeat.rows for repeat in repeated)
    if not changed:
        return ""
    if changed == matched:
        return ", but with other figures"
    if matched > row_count:  # several earlier files have the same row, so it has been counted more than once
        return ", but not all with the same figures"
    return f", but {changed:,} of them with other figures"


def _replacement(new: Submission, files: Sequence[File], rows_lost: int) -> Choice:
    """The choice to replace these files, as well as any that the new file was sent to replace."""
    label = f"Replace {files[0].uploaded_file_name}" if len(files) == 1 else f"Replace those {len(files):,} files"
    if rows_lost:
        label += f", and lose the {rows_lost:,} of {'its' if len(files) == 1 else 'their'} rows that this file lacks"
    pids = {file.pid for file in files}
    roots = {file.pid for file in files if file.parent not in pids}  # a correction goes with its original
    options = {"replaces": ",".join(map(str, sorted(roots.union(new.replaces))))}
    if any(file.stats.requests > 1 for file in files):
        options["all_requests"] = "true"
    return Choice(label, options)


def _name(file: File, *, may_name: bool) -> str:
    return file.uploaded_file_name if may_name else f"someone else's file {file.pid}"


def _describe(file: File, *, may_name: bool, timezone: str) -> str:
    sent = file.created_at.astimezone(time_zone(timezone))
    return f"{_name(file, may_name=may_name)}, sent on {sent.day} {sent:%B}"
