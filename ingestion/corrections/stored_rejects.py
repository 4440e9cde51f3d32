"""A file's rejected rows as they are stored, each with a label that tells it from the others.

The label is the row's number. Where rows share a number, as those of several sheets may,
the labels are `7 #1`, `7 #2` and so on.
"""

from dataclasses import dataclass

import msgspec
import polars as pl

from cubemill.core.csv_escape import unescape_formulas
from cubemill.core.read_options import ReadOptions, ResolvedOptions
from cubemill.ingestion.parse.non_data_rows import NON_DATA_KEYWORDS
from cubemill.ingestion.readers.headers import PARENT, ROW
from cubemill.spec.field_changes import changes_since, follow_keys, follow_resolved
from cubemill.spec.model import FieldChange, Spec
from cubemill.store.files import csv_format
from cubemill.store.files.local import Folders
from cubemill.store.tracker.model import Artifact, File


@dataclass(frozen=True)
class StoredRejects:
    rows: pl.DataFrame  # as `read_rejected_rows` gives them
    non_data: dict[str, str]  # by label, the keyword of each row that is a total or a repeated header
    error_cells: pl.DataFrame  # the `column` and `value` of the cells that a workbook held as errors, such as `#N/A`
    resolved: ResolvedOptions
    comma_fields: frozenset[str] = frozenset()  # whose valid numbers are stored with a decimal comma


class _FirstReleaseOptions(msgspec.Struct):
    """What the first release stored after the pid in `_parent`, where later ones use the tracker."""

    read: ReadOptions = ReadOptions()
    spelt: dict[str, str] = {}


def read_stored(folders: Folders, spec: Spec, file: File) -> StoredRejects | None:
    """Under the fields' present names. None if they are no longer kept, or there never were any."""
    stored = _read_as_written(folders, file)
    if stored is None:
        return None
    for change in changes_since(spec.definition, file.version):
        stored = _followed(stored, change)
    return stored


def _followed(stored: StoredRejects, change: FieldChange) -> StoredRejects:
    rows = pl.DataFrame(follow_keys(stored.rows.to_dict(), change))
    fields = pl.Series([name and change.name_after(name) for name in stored.error_cells["column"]], dtype=pl.String)
    error_cells = stored.error_cells.with_columns(column=fields)
    comma_fields = frozenset(filter(None, map(change.name_after, stored.comma_fields)))
    return StoredRejects(rows, stored.non_data, error_cells, follow_resolved(stored.resolved, [change]), comma_fields)


def _read_as_written(folders: Folders, file: File) -> StoredRejects | None:
    if not file.stats.rejected:
        return None
    try:
        rows = read_rejected_rows(folders, file)
        violations = _read_violations(folders, file)
    except FileNotFoundError:
        return None
    non_data = _non_data_rows(violations, rows[ROW])
    error_cells = violations.filter(keyword="error").select("column", pl.col("value").str.strip_chars()).unique()
    if file.resolved_options:
        return StoredRejects(rows, non_data, error_cells, file.resolved_options)

    suffixes = [cell.partition(" ")[2] or "{}" for cell in rows[PARENT].unique(maintain_order=True)]
    stated = [msgspec.json.decode(suffix, type=_FirstReleaseOptions) for suffix in suffixes]
    resolved = ResolvedOptions.agreed(stated[0].read, [dict(options.spelt) for options in stated])
    commas = frozenset(field for field, mark in resolved.formats.items() if mark == ",")
    return StoredRejects(rows, non_data, error_cells, resolved, commas)


def read_rejected_rows(folders: Folders, file: File) -> pl.DataFrame:
    """The columns of `errors.csv`, with no apostrophes before formulas and with the labels in `_row`."""
    with folders.open(file.name(Artifact.REJECTS)) as content:
        stored = pl.read_csv(content.read(file.stats.rejects_size), infer_schema=False)
    rows = pl.DataFrame([unescape_formulas(column) for column in stored])
    rows.columns = unescape_formulas(pl.Series(stored.columns)).to_list()
    return rows.with_columns(_labels(ROW).alias(ROW))


def row_number(labels: pl.Series) -> pl.Series:
    return labels.str.replace(" #.*", "")


def _labels(numbers: str) -> pl.Expr:
    number = pl.col(numbers)
    nth = pl.int_range(1, pl.len() + 1).over(number)
    return pl.when(number.is_unique()).then(number).otherwise(pl.format("{} #{}", number, nth))


def _read_violations(folders: Folders, file: File) -> pl.DataFrame:
    with folders.open(file.name(Artifact.VIOLATIONS)) as content:
        return pl.concat(batch.drop("message") for batch in csv_format.batches(content, file.stats.violations_size))


def _non_data_rows(violations: pl.DataFrame, labels: pl.Series) -> dict[str, str]:
    # Both files are in the same order. Neighbours share a number if one row was unpivoted into them: a keyword then
    # counts for all of them, unless they have one violation each.
    run = pl.col("row").rle_id().alias("run")
    place = {"nth": pl.int_range(pl.len()).over("run"), "count": pl.len().over("run")}
    rows = pl.DataFrame({ROW: labels, "row": row_number(labels)}).with_columns(run).with_columns(**place)
    found = violations.with_columns(run).with_columns(**place).filter(pl.col("keyword").is_in(NON_DATA_KEYWORDS))
    is_its_own = (pl.col("count") != pl.col("count_right")) | (pl.col("nth") == pl.col("nth_right"))
    return dict(rows.join(found, on="run").filter(is_its_own).select(ROW, "keyword").iter_rows())
