"""What validation gives: a `BatchResult` for each batch of rows, and a `FileResult` for a whole file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl
from msgspec import Struct
from msgspec.structs import replace as replace_fields

from cubemill.core.errors import Failure
from cubemill.core.read_options import ResolvedOptions
from cubemill.ingestion.inference.new_columns import SchemaChange
from cubemill.ingestion.readers.headers import ROW
from cubemill.spec.violations import Violation

_CELL_BYTES = 16

VIOLATION_COLUMNS = pl.Schema(
    {
        "row": pl.Int64(),
        "column": pl.String(),
        "value": pl.String(),
        "keyword": pl.String(),
        "message": pl.String(),
    }
)


class RowCounts(Struct, frozen=True):
    """Every row that is read is either accepted or rejected."""

    accepted: int = 0
    rejected: int = 0

    @property
    def total(self) -> int:
        return self.accepted + self.rejected

    def __add__(self, other: "RowCounts") -> "RowCounts":
        return RowCounts(self.accepted + other.accepted, self.rejected + other.rejected)


@dataclass(frozen=True)
class Rejected:
    """The rejected rows of a batch, and why each was rejected."""

    rows: pl.DataFrame  # by column name, with `_row` and `_surplus`
    errors: pl.DataFrame  # `VIOLATION_COLUMNS`, in the order of the rows
    violations: Sequence[Violation]
    places: pl.DataFrame  # for each of `errors`, its row's `index` in the batch and its position in `violations`


@dataclass(frozen=True)
class BatchResult:
    accepted: pl.DataFrame  # by column name, as the accepted file holds them
    rejected: Rejected | None = None
    row_numbers: Sequence[int] | pl.Series = ()  # in the file, of the accepted and the rejected rows together
    warnings: pl.DataFrame | None = None  # `VIOLATION_COLUMNS`, about accepted rows

    @property
    def counts(self) -> RowCounts:
        if self.rejected is None:
            return RowCounts(self.accepted.height)
        return RowCounts(self.accepted.height, self.rejected.rows.height)

    def estimated_size(self) -> int:
        """The bytes of memory that it holds. Polars counts only the text of a cell."""
        frames = [self.accepted]
        if self.rejected:
            frames += [self.rejected.rows, self.rejected.errors, self.rejected.places]
        if self.warnings is not None:
            frames.append(self.warnings)
        return sum(int(frame.estimated_size()) + _CELL_BYTES * frame.height * frame.width for frame in frames)

    def of_slice(self, start: int, length: int, max_listed: int, first_index: int) -> tuple[RowCounts, list[Violation]]:
        """The counts and first violations of some rows. Each path starts with an index, counted from `first_index`."""
        if self.rejected is None:
            return RowCounts(length), []
        first, last = self.rejected.places["index"].search_sorted(pl.Series([start, start + length]), side="left")
        places = self.rejected.places.slice(first, last - first)
        rejected = places["index"].n_unique()
        violations = []
        for index, position in places.head(max_listed).iter_rows():
            violation = self.rejected.violations[position]
            violations.append(replace_fields(violation, path=(index - start + first_index, *violation.path)))
        return RowCounts(length - rejected, rejected), violations

    def renumbered(self, rows_before: int) -> "BatchResult":
        """The same result, for a batch that follows so many other rows of its file."""
        warnings = self.warnings
        if warnings is not None:
            warnings = warnings.with_columns(pl.col("row") + rows_before)
        if self.rejected is None:
            return replace(self, warnings=warnings)
        rows = self.rejected.rows.with_columns(pl.col(ROW) + rows_before)
        errors = self.rejected.errors.with_columns(pl.col("row") + rows_before)
        return BatchResult(self.accepted, replace(self.rejected, rows=rows, errors=errors), warnings=warnings)


@dataclass(frozen=True)
class FileResult:
    counts: RowCounts = RowCounts()  # noqa: RUF009
    failure: Failure | None = None  # why the file must not load
    notes: Sequence[str] = ()
    original_pid: int | None = None  # of the file whose rejected rows this one corrects
    schema_change: SchemaChange | None = None  # the new version of the spec that the rows were validated against
    resolved_options: ResolvedOptions | None = None
    ledger_rows: pl.DataFrame | None = None  # of a correction; see `ledger.ROWS`
    passed_over: int = 0  # rows of a correction that earlier ones accepted, which are not among `counts`
