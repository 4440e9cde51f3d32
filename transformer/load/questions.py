"""What a load asks before it loses stored rows or values. A dry run asks through the same functions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from cubemill.core.errors import Choice, Code, Conflict
from cubemill.core.text import pluralize
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Kind, Spec
from cubemill.spec.names import format_list
from cubemill.store.tracker.history import first_original
from cubemill.store.tracker.model import File
from cubemill.transformer.load.dropped_matches import Loss, find_losses
from cubemill.transformer.load.late_corrections import find_overwritten
from cubemill.transformer.load.merge import KeyedOutcome
from cubemill.transformer.sql.temp_tables import TempTables

# A FULL pull may lose this share of its source's rows, or this many, without a question.
_SHARE_LOST_UNASKED = 1 / 5
_ROWS_LOST_UNASKED = 10


@dataclass(frozen=True, kw_only=True)
class Incoming:
    """What the questions need to know of a file that is being loaded or tried."""

    pid: int = 0  # 0 in a dry run
    name: str
    source_path: str | None = None
    is_of_full_pull: bool = False
    original_pid: int | None = None  # of the file whose rejected rows it corrects
    accepted: int
    rejected: int
    force: bool
    confirmed: Sequence[Code]

    @classmethod
    def of(cls, file: File) -> Self:
        return cls(
            pid=file.pid,
            name=file.uploaded_file_name,
            source_path=file.source_path,
            is_of_full_pull=file.full_refresh_id is not None,
            original_pid=file.parent,
            accepted=file.stats.accepted,
            rejected=file.stats.rejected,
            force=file.force,
            confirmed=file.confirmed,
        )

    def choice(self, label: str, *codes: Code, **options: str) -> Choice:
        """A choice that keeps the confirmations given so far, so that no question is asked twice."""
        confirmed = [*self.confirmed, *codes]
        if confirmed:
            options["confirm"] = ",".join(confirmed)
        return Choice(label, options)


async def ask_before_losing(
    temp: TempTables,
    catalog: Catalog,
    spec: Spec,
    incoming: Mapping[int, Incoming],
    replaced: Sequence[File],
    outcomes: Mapping[int, KeyedOutcome],
    new_table: str,
    superseded_table: str,
) -> None:
    """Raises the first question that is not answered yet. Call it between the merge and the refresh.

    `incoming` and `outcomes` are by pid, and the two tables hold the spec's rows as the merge has left them.
    """
    for new in incoming.values():
        _check_rejected_share(new, replaced)
    for pid, outcome in outcomes.items():
        if outcome.counts.replaced:
            await _check_late_correction(temp, spec, pid, incoming[pid], new_table, superseded_table)
        _check_blanked_values(incoming[pid], outcome.blanked_fields)
    if any(file.is_loaded for file in replaced):
        first, *_ = incoming.values()  # it answers for all the files of a FULL pull
        _check_shrinking(first, sum(new.accepted for new in incoming.values()), replaced)
        await _check_dropped_matches(temp, first, spec, new_table, catalog.derived_from(spec.id))


def ask_before_restating(spec: Spec, new: Incoming, column_names: Sequence[str], restated_count: int) -> None:
    """Asks if a file that moves loaded rows has no `from` column, as this year's register may have been meant."""
    history = spec.history
    if history is None or history.start in column_names or not restated_count:
        return
    if Code.RESTATES_HISTORY in new.confirmed:
        return
    raise Conflict(
        f"{new.name} has no column for {history.start}, so its entries would count as having always been so, and "
        "past figures would change. If they hold from a certain day, give that day in such a column and send it again.",
        code=Code.RESTATES_HISTORY,
        pids=[new.pid],
        choices=[new.choice("They have always been so: correct the past", Code.RESTATES_HISTORY)],
    )


def _check_rejected_share(new: Incoming, replaced: Sequence[File]) -> None:
    """Asks if most of a file's rows were rejected, and fewer are left than it would take out."""
    if new.rejected <= new.accepted or Code.MOST_ROWS_REJECTED in new.confirmed:
        return
    with_rows = [file for file in replaced if file.failure is None]
    # In a FULL pull of several files, each stands for the one that came from its path before.
    from_same_path = [file for file in with_rows if new.source_path and file.source_path == new.source_path]
    old_count = sum(file.stats.accepted for file in from_same_path or with_rows)
    if new.accepted >= old_count:
        return
    raise Conflict(
        f"{new.rejected:,} of the {new.accepted + new.rejected:,} rows of {new.name} were rejected, so only "
        f"{new.accepted:,} would take the place of {pluralize(old_count, 'row')}. The old rows stay; "
        "correct the file and send it again.",
        code=Code.MOST_ROWS_REJECTED,
        pids=[new.pid],
        choices=[
            new.choice(f"Replace them with {pluralize(new.accepted, 'row')} all the same", Code.MOST_ROWS_REJECTED)
        ],
    )


def _check_shrinking(first: Incoming, new_count: int, replaced: Sequence[File]) -> None:
    """Asks if a FULL pull has far fewer rows than it replaces, as when a listing or a page was cut short."""
    if not first.is_of_full_pull or Code.SOURCE_SHRINKS in first.confirmed:
        return
    old_count = sum(file.stats.accepted for file in replaced if file.is_loaded)
    lost = old_count - new_count
    if lost <= max(_ROWS_LOST_UNASKED, _SHARE_LOST_UNASKED * old_count):
        return
    raise Conflict(
        f"The source now has {pluralize(new_count, 'row')} where it had {old_count:,}, so {lost:,} would be removed. "
        "The old rows stay; if the source was incomplete, pull it again.",
        code=Code.SOURCE_SHRINKS,
        pids=[first.pid],
        choices=[first.choice(f"Those {lost:,} rows are gone: remove them", Code.SOURCE_SHRINKS)],
    )


async def _check_late_correction(
    temp: TempTables, spec: Spec, pid: int, new: Incoming, new_table: str, superseded_table: str
) -> None:
    """Asks if corrected rows would take the place of values that may have been sent to supersede them."""
    if new.original_pid is None or new.force or Code.OVERWRITES_LATER_ROWS in new.confirmed:
        return
    original = await first_original(temp.connection, new.original_pid)
    found = await find_overwritten(temp, spec, pid, original.position, new_table, superseded_table)
    if found is None:
        return
    keys = [format_list(f"{field} {value}" for field, value in key.items()) for key in found.first_keys]
    if found.count > len(keys):
        keys.append(f"and {found.count - len(keys):,} more")
    raise Conflict(
        f"{pluralize(found.count, 'row')} of {new.name} would overwrite other values that were sent with or after "
        f"the rejected rows: {'; '.join(keys)}. "
        "To keep the stored values, delete those rows from the sheet and send it again.",
        code=Code.OVERWRITES_LATER_ROWS,
        pids=[new.pid],
        choices=[new.choice("The corrected rows are right: overwrite those values", Code.OVERWRITES_LATER_ROWS)],
    )


def _check_blanked_values(new: Incoming, blanked_fields: Sequence[str]) -> None:
    """Asks if the file lacks fields in which the rows that it supersedes have values."""
    if not blanked_fields or new.force:
        return
    raise Conflict(
        f"{new.name} has no column for {format_list(blanked_fields)}, so its rows would blank the values stored "
        "under the same key. To keep them, add the column and send the file again.",
        code=Code.BLANKS_STORED_VALUES,
        pids=[new.pid],
        choices=[new.choice("Load it, and blank those values", force="true")],
    )


async def _check_dropped_matches(
    temp: TempTables, new: Incoming, spec: Spec, new_table: str, datasets: Sequence[Spec]
) -> None:
    """Asks if loaded rows would leave `datasets` once a replacement has made a dimension's rows `new_table`."""
    if spec.kind is not Kind.DIMENSION or Code.DROPS_USED_ROWS in new.confirmed:
        return
    losses = await find_losses(temp, spec, new_table, datasets)
    if not losses:
        return
    raise Conflict(
        f"This replacement drops or changes entries of {spec.name} that loaded rows use, so {_describe(losses)}. "
        "To keep them, put those entries back and send it again.",
        code=Code.DROPS_USED_ROWS,
        pids=[new.pid],
        spec_ids={spec_id for loss in losses for spec_id in loss.spec_ids},
        choices=[new.choice("Replace it, and leave those rows out of the datasets", Code.DROPS_USED_ROWS)],
    )


def _describe(losses: Sequence[Loss]) -> str:
    names_by_count: dict[int, list[str]] = {}
    for loss in losses:
        names_by_count.setdefault(loss.row_count, []).append(loss.dataset.name)
    return ", and ".join(
        f"{pluralize(count, 'past row')} would leave {format_list(names)}" for count, names in names_by_count.items()
    )
