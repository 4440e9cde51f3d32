"""Judging the batches of one table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.core.threads import parallel_map, prefetch
from cubemill.ingestion.output.resolved_options import UNPROVED, Heritage, bequest
from cubemill.ingestion.parse.columns import ColumnReader, TypedColumn, trimmed
from cubemill.ingestion.readers.base import Batch, Cells, ReadContext, Records, Table
from cubemill.ingestion.readers.headers import PARENT, ROW, SURPLUS, Header
from cubemill.ingestion.validate.non_data_rows import faults_of_whole_rows, tidied
from cubemill.ingestion.validate.records import judge_records, verdicts_on
from cubemill.ingestion.validate.repeated_headers import LaterHeaders
from cubemill.ingestion.validate.result import VIOLATION_COLUMNS, Verdicts, alike, field_of, placed
from cubemill.ingestion.validate.total_rows import Totals, labelled_rows
from cubemill.spec import row_size
from cubemill.spec.columns import Column
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list
from cubemill.spec.validator import RecordValidator

_WORTH_THREADS = 50_000  # distinct values in a batch


class TableJudge:
    def __init__(self, spec: Spec, table: Table, header: Header, rules: RecordValidator, context: ReadContext) -> None:
        self._spec = spec
        self._table, self._header, self._rules = table, header, rules
        heritage = Heritage.of(table)
        self._options = heritage.options(context.options, spec.definition.read)
        self._names = [name.strip() for name in table.names]
        self.readers = {
            column: ColumnReader(
                column,
                rules,
                heritage.options_of(column.field, self._options),
                context.settings.max_nesting,
                None if heritage.spelt.get(column.field) == UNPROVED else table.decimal,
                order=heritage.order_of(column.field),
                is_key=column.field in (spec.definition.key or ()),
            )
            for column in header.positions
        }
        self._spanned = rules.cross_field_inputs([*(column.field for column in header.positions), *header.unknown])
        self.parents: set[str] = set()  # the files that these rows were once rejected from
        self._later_headers = LaterHeaders(self._names, header)
        self._loaded_totals: list[int] = []

    def notes(self) -> list[str]:
        notes = [note for reader in self.readers.values() for note in reader.notes()]
        if rows := format_list(map(str, self._loaded_totals), most=10):
            where = f"{self._table.label}, row" if self._table.label else "row"
            notes.append(
                f"Labelled as a total but loaded as data, as it is not the sum of the rows above: {where} {rows}. "
                "If it is a total, delete it and send the file again with replaces."
            )
        return notes

    def judge(self, columns: Sequence[Column], totals: Totals, take: Callable[[Verdicts], None]) -> None:
        """Reading, judging and taking overlap. `columns` are those to land, which may be more than this table has."""
        self._loaded_totals = []
        with prefetch(self._table.batches()) as batches, prefetch(self._verdicts(batches, columns, totals)) as judged:
            for verdicts in judged:
                take(verdicts)

    def _verdicts(self, batches: Iterator[Batch], columns: Sequence[Column], totals: Totals) -> Iterator[Verdicts]:
        for batch in batches:
            if isinstance(batch, Records):
                judged = judge_records(self._spec, self._rules, self._with_field_names(batch), batch.errors)
                yield verdicts_on(self._spec.columns, [judged], batch.rows)
            elif len((cells := tidied(batch, self._names)).rows):
                if PARENT in self._names:
                    parents = cells.columns[self._names.index(PARENT)].unique()
                    self.parents.update(cell.split()[0] for cell in parents.drop_nulls() if cell.strip())
                yield self._judge(cells, columns, totals)

    def _with_field_names(self, batch: Records) -> list[Any]:
        renamed = {
            self._table.names[at]: column.field for column, each in self._header.positions.items() for at in each
        }
        aliases = {key: column.field for key, column in self._header.aliases.items()}
        if not aliases and all(key == field for key, field in renamed.items()):
            return batch.values
        records = []
        for row, record in zip(batch.rows, batch.values, strict=True):
            if isinstance(record, dict):
                pairs: list[tuple[str, Any]] = [(renamed.get(key) or key, value) for key, value in record.items()]
                if aliases:
                    present = {renamed[key] for key in record if key in renamed}
                    lacking = {key: field for key, field in aliases.items() if field not in present}
                    pairs = [(lacking.get(key, key), value) for key, value in pairs]
                record = dict(pairs)
                if clash := next((field for field, value in pairs if record[field] != value), None):
                    raise _disagreement(clash, row)
            records.append(record)
        return records

    def _judge(self, cells: Cells, columns: Sequence[Column], totals: Totals) -> Verdicts:
        distinct = pl.DataFrame([each.alias(str(at)) for at, each in enumerate(cells.columns)]).select(
            pl.all().unique().implode()
        )
        distinct_at = [each[0] for each in distinct]
        headers = [] if PARENT in self._names else self._later_headers.repeats(cells, distinct_at)

        def read(column: Column) -> TypedColumn:
            at = self._header.positions[column][0]
            return self.readers[column].read(cells.columns[at], distinct_at[at], cells.exact.get(at))

        is_heavy = sum(map(len, distinct_at)) > _WORTH_THREADS
        typed = dict(zip(self.readers, (parallel_map if is_heavy else map)(read, self.readers), strict=True))
        for column, (at, *twins) in self._header.positions.items():
            if at in cells.errors:
                typed[column] = self._with_broken(typed[column], cells.columns[at], cells.errors[at])
            for twin in twins:
                differs = trimmed(cells.columns[at], self._options).ne_missing(
                    trimmed(cells.columns[twin], self._options)
                )
                if differs.any():
                    raise _disagreement(column.field, cells.rows.filter(differs)[0])

        wordless = {self._header.positions[column][0] for column in typed if self._is_wordless(column, typed[column])}
        labelled = labelled_rows((cells.columns[at], each) for at, each in enumerate(distinct_at) if at not in wordless)
        total_rows = totals.among(labelled, {column: each.texts for column, each in typed.items()})
        whole_rows = faults_of_whole_rows(cells, self._names, total_rows, headers)
        faults = [
            placed(each.faults, column.field, cells.columns[self._header.positions[column][0]])
            for column, each in typed.items()
            if each.faults is not None
        ]
        if whole_rows:  # of such a row, what its cells lack is beside the point
            settled = pl.concat(each["index"] for each in whole_rows).implode()
            faults = [*whole_rows, *(each.filter(~pl.col("index").is_in(settled)) for each in faults)]
        if self._spanned is not None:
            faults += self._faults_across_fields(cells, typed, faults)

        blank = pl.repeat(None, len(cells.rows), dtype=pl.String, eager=True)
        rows = pl.DataFrame(
            [typed[column].texts if column in typed else blank.alias(column.name) for column in columns]
        )
        if row_size.is_wide(self._spec) and len(too_wide := row_size.too_wide(self._spec, rows)):
            faults.append(placed(alike(too_wide, "storable", row_size.TOO_WIDE), None, None))
        if plain := {row for row, is_plain in labelled.items() if is_plain}:
            loaded = plain.difference(*(each["index"] for each in faults))
            self._loaded_totals += cells.rows.gather(sorted(loaded)).to_list()
        if not faults:
            return Verdicts(rows)
        found = pl.concat(faults).sort("index", maintain_order=True)
        bad = found["index"].unique(maintain_order=True)
        surplus = blank if cells.surplus is None else cells.surplus
        return Verdicts(
            rows.filter(pl.repeat(True, rows.height, eager=True).scatter(bad, False)),
            self._to_mend(rows[bad], cells, bad, typed).with_columns(
                cells.rows.gather(bad).alias(ROW), surplus.gather(bad).alias(SURPLUS)
            ),
            found.with_columns(row=cells.rows.gather(found["index"])).select(VIOLATION_COLUMNS.names()),
        )

    def _is_wordless(self, column: Column, typed: TypedColumn) -> bool:
        """Whether every cell has been read as a number or a time, so that none can be a label."""
        is_of_figures = column.type.is_numeric or column.type.is_temporal
        return is_of_figures and typed.faults is None and not self._options.null_values

    def _to_mend(
        self, rows: pl.DataFrame, cells: Cells, bad: pl.Series, typed: Mapping[Column, TypedColumn]
    ) -> pl.DataFrame:
        """Rejected rows will be read as this table was, so their good cells must be spelt in its way."""
        spelt, inexact = {}, pl.repeat(False, len(bad), eager=True)
        for column, (at, *_) in self._header.positions.items():
            spelling, has_faults = self.readers[column].typing.format, typed[column].faults is not None
            exact = cells.exact[at].gather(bad).fill_null(False) if at in cells.exact else inexact
            if column.type.is_temporal:
                if spelling and has_faults:
                    spelt[column.field] = spelling
            elif spelling == ",":
                spelt[column.field] = spelling
                as_typed = trimmed(cells.columns[at].gather(bad), self._options).alias(column.name)
                rows = rows.with_columns(as_typed.str.replace(".", ",", literal=True).zip_with(exact, as_typed))
            elif column.type.is_numeric:
                points = rows[column.name].str.contains(".", literal=True)
                if self._table.label and (points if spelling else points & exact).any():
                    spelt[column.field] = "."  # another table of the file may have commas
                elif has_faults and not spelling and not (points & exact).any():
                    spelt[column.field] = UNPROVED
        return rows.with_columns(bequest(self._options, spelt))

    def _with_broken(self, typed: TypedColumn, cells: pl.Series, broken: pl.Series) -> TypedColumn:
        """Even a text column refuses such cells, unless `null_values` names them."""
        places = (broken & trimmed(cells, self._options).is_not_null()).arg_true()
        if places.is_empty():
            return typed
        others = [] if typed.faults is None else [typed.faults.filter(~pl.col("index").is_in(places.implode()))]
        return replace(typed, faults=pl.concat([alike(places, "error", "is an error, not a value"), *others]))

    def _faults_across_fields(
        self, cells: Cells, typed: Mapping[Column, TypedColumn], known: Sequence[pl.DataFrame]
    ) -> list[pl.DataFrame]:
        """Of the rows that are alike in all that such rules can see, one is judged for all."""
        raw = {column.field: cells.columns[at[0]] for column, at in self._header.positions.items()}
        raw |= {name: cells.columns[at] for name, at in self._header.unknown.items()}
        undeclared = {name: trimmed(raw[name], self._options) for name in self._header.unknown}
        texts = {column.field: each.texts for column, each in typed.items()} | undeclared
        seen = [each if name in (self._spanned or ()) else each.is_null() for name, each in texts.items()]
        rows = pl.DataFrame({str(at): each for at, each in enumerate(seen)}).with_row_index()
        if known:
            rows = rows.filter(~pl.col("index").is_in(pl.concat(each["index"] for each in known).implode()))
        rows = rows.select("index", judged=pl.col("index").first().over(rows.columns[1:]))
        judged = rows["judged"].unique(maintain_order=True)

        found = self._rules.validate_records(_records(judged, typed, undeclared))
        faults = []
        for field in dict.fromkeys(map(field_of, found)):
            own = [each for each in found if field_of(each) == field]
            frame = pl.DataFrame(
                {
                    "judged": judged.gather([int(each.path[0]) for each in own]),
                    "keyword": [each.keyword for each in own],
                    "message": [each.message_at(2) for each in own],
                }
            )
            spread = rows.join(frame, on="judged", maintain_order="left_right").drop("judged")
            faults.append(placed(spread, field, raw.get(field or "")))
        return faults


def _records(
    indexes: pl.Series, typed: Mapping[Column, TypedColumn], undeclared: Mapping[str, pl.Series]
) -> list[dict[str, Any]]:
    """An empty cell is an absent property, or null where the field is required and allows that."""
    values = {column.field: each.values_at(indexes) for column, each in typed.items()}
    values |= {name: cells.gather(indexes).to_list() for name, cells in undeclared.items()}
    records = list(map(dict, map(zip, repeat(list(values)), zip(*values.values(), strict=True))))
    kept_as_null = {column.field for column in typed if column.required and column.should_not_null is False}
    for name in values.keys() - kept_as_null:
        for index in [index for index, value in enumerate(values[name]) if value is None]:
            del records[index][name]
    return records


def _disagreement(field: str, row: int) -> Invalid:
    return Invalid(
        f"Two columns stand for '{field}', and they disagree in row {row}. "
        "Remove or rename one, or set it aside with the option columns"
    )
