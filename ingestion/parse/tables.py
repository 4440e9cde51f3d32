"""Parsing the batches of one table of a file, whether it holds cells or JSON records."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.core.read_options import UNKNOWN_FORMAT
from cubemill.core.threads import parallel_map
from cubemill.ingestion.parse.batch import ParsedBatch, RowViolations
from cubemill.ingestion.parse.cells import ParsedCells
from cubemill.ingestion.parse.columns import CellColumn, ColumnParser, json_parser, parser_for, trimmed
from cubemill.ingestion.parse.conventions import share_evidence
from cubemill.ingestion.parse.hints import ParseHints
from cubemill.ingestion.parse.non_data_rows import TOTAL, non_data_violations, without_empty_rows
from cubemill.ingestion.parse.record_texts import parse_record_texts, with_iso_dates
from cubemill.ingestion.parse.record_totals import total_records
from cubemill.ingestion.parse.records import ParsedRecords
from cubemill.ingestion.parse.repeated_headers import RepeatedHeaders
from cubemill.ingestion.parse.total_rows import Clues, TotalRows, labelled_rows, may_name_rows, row_names
from cubemill.ingestion.parse.unpivoted_rows import sheet_violations
from cubemill.ingestion.readers.base import Batch, Cells, ReadContext, Records, Table
from cubemill.ingestion.readers.headers import PARENT, Header
from cubemill.ingestion.readers.json_columns import RecordColumns
from cubemill.spec.columns import Column, Type, maximum_of
from cubemill.spec.model import Spec
from cubemill.spec.names import sql_name
from cubemill.spec.validator import validator_of

_VALUES_WORTH_THREADS = 50_000  # distinct values in one batch


class TableParser:
    """Parses a table, and remembers what its cells have shown about its formats for any later pass over it."""

    def __init__(
        self,
        spec: Spec,
        table: Table,
        header: Header,
        output_columns: Sequence[Column],
        context: ReadContext,
        hints: ParseHints,
    ) -> None:
        self.table = table
        self._totals = TotalRows(keep_sums=False)
        self._leading_totals: set[int] = set()  # the numbers of the rows that total those below them
        self._spec = spec
        self.header = header
        self._output_columns = output_columns
        self._names = [name.strip() for name in table.names]
        self._sent_names = list(self._names)
        for position in table.added_positions:
            self._sent_names[position] = ""
        self._repeated_headers = RepeatedHeaders(self._sent_names, header)
        self._from_the_left = sorted(header.positions, key=lambda column: header.positions[column][0])
        self._hints = hints
        self._options = context.options
        self._parsers = {column: self._column_parser(column, context) for column in header.positions}

    def parse(self, batches: Iterable[Batch], *, keep_sums: bool) -> Iterator[ParsedBatch]:
        """One pass over the table's batches. With `keep_sums`, a total is recognised however late it comes."""
        self._totals = TotalRows(keep_sums=keep_sums, leading=self._leading_totals)
        for batch in batches:
            if isinstance(batch, Records):
                yield self._parse_records(self._with_field_names(batch))
                continue
            cells = without_empty_rows(batch, self._names)
            if len(cells.rows):
                yield self._parse_cells(cells, self._totals)

    @property
    def suspected_totals(self) -> set[int]:
        """The numbers of the rows so far that look like totals, but were not proved to be."""
        return self._totals.suspected

    def resolve_formats(self) -> bool:
        """Fixes what only a whole pass can show: each column's format, and the totals that precede their rows.

        False if the pass assumed otherwise, and so must be made again.
        """
        assumed_totals, self._leading_totals = self._leading_totals, self._totals.find_leading()
        detectors = {column: parser.cell_parser.detector for column, parser in self._parsers.items()}
        share_evidence({column: detector for column, detector in detectors.items() if detector}, self._options)
        were_right = [parser.cell_parser.resolve() for parser in self._parsers.values()]
        return all(were_right) and assumed_totals == self._leading_totals

    def formats(self) -> dict[str, str]:
        """By field, the decimal mark or the order of day and month. Only in text can a mark be in doubt."""
        is_text = self.table.sheet is None and not self.table.has_records
        formats = {}
        for column, parser in self._parsers.items():
            if parser.cell_parser.format:
                formats[column.field] = parser.cell_parser.format
            elif column.type.is_numeric and is_text:
                formats[column.field] = UNKNOWN_FORMAT
        return formats

    def notes(self) -> list[str]:
        return [note for parser in self._parsers.values() for note in parser.notes()]

    def _column_parser(self, column: Column, context: ReadContext) -> ColumnParser:
        options = self._options
        if column.type is Type.JSON:
            validator = validator_of(self._spec, context.settings.max_cell_bytes)
            cell_parser = json_parser(column, validator, context.settings)
        else:
            presumed_decimal = self._hints.decimals.get(column.field, self.table.decimal)
            order = self._hints.date_orders.get(column.field)
            maximum = maximum_of(column.field, self._spec.definition.schema or {})
            cell_parser = parser_for(column, options, presumed_decimal, order, maximum=maximum)
        return ColumnParser(column, cell_parser, options, is_key=column.field in self._spec.definition.key)

    def _parse_records(self, batch: Records) -> ParsedRecords:
        if self._options.json_types == "strict":
            return ParsedRecords(
                self._spec.columns, with_iso_dates(batch, self._spec.columns, self._options.date_format)
            )
        batch, violations = parse_record_texts(batch, self._parsers)
        parsed = ParsedRecords(self._spec.columns, batch)
        parsed.violations += violations
        total_rows = total_records(parsed, self._from_the_left, self._totals, is_stream=self.table.is_stream)
        if total_rows:
            parsed.violations.append(RowViolations.at(total_rows, TOTAL))
        return parsed

    def _parse_cells(self, cells: Cells, totals: TotalRows) -> ParsedCells:
        distinct = _distinct_cells(cells)
        sent = cells.as_sent()
        header_rows = []
        is_correction = PARENT in self._names
        if not is_correction and not cells.origin:
            header_rows = self._repeated_headers.find(sent, distinct)
        columns = self._parse_columns(cells, distinct)
        self._check_duplicate_columns_agree(cells)
        if cells.origin and self._options.unpivot:
            values_to = next(column for column in columns if column.name == sql_name(self._options.unpivot.values_to))
            violations = sheet_violations(cells.origin, values_to, columns[values_to].texts, totals)
        elif is_correction:  # the rows that a total sums are gone, so the hints name it
            violations = non_data_violations(sent, self._sent_names, total_rows=[])
        else:
            total_rows = self._find_totals(cells, distinct, columns, totals)
            violations = non_data_violations(sent, self._sent_names, total_rows, header_rows)
        return ParsedCells(
            cells=cells,
            header=self.header,
            options=self._options,
            columns=columns,
            violations=violations + self._hints.violations_in(cells.rows),
            output_columns=self._output_columns,
        )

    def _parse_columns(self, cells: Cells, distinct: Sequence[pl.Series]) -> dict[Column, CellColumn]:
        def parse(column: Column) -> CellColumn:
            position = self.header.positions[column][0]
            return self._parsers[column].parse(
                cells.columns[position], distinct[position], cells.exact.get(position), cells.errors.get(position)
            )

        if sum(map(len, distinct)) > _VALUES_WORTH_THREADS:
            return dict(zip(self._parsers, parallel_map(parse, self._parsers), strict=True))
        return {column: parse(column) for column in self._parsers}

    def _check_duplicate_columns_agree(self, cells: Cells) -> None:
        for column, (first, *others) in self.header.positions.items():
            for other in others:
                ours = trimmed(cells.columns[first], self._options)
                differs = ours.ne_missing(trimmed(cells.columns[other], self._options))
                if differs.any():
                    raise _columns_disagree(column.field, cells.rows.filter(differs)[0])

    def _find_totals(
        self, cells: Cells, distinct: Sequence[pl.Series], columns: Mapping[Column, CellColumn], totals: TotalRows
    ) -> list[int]:
        # A column in which every cell is a number or a date holds no label, and need not be searched.
        unlabelled = {
            self.header.positions[column][0]
            for column, parsed in columns.items()
            if (column.type.is_numeric or column.type.is_temporal)
            and parsed.is_fully_parsed
            and not self._options.null_values
        }
        searched = [position for position in range(len(distinct)) if position not in unlabelled]
        sent = cells.as_sent()
        labelled = labelled_rows((sent.columns[position], distinct[position]) for position in searched)
        texts = {column: parsed.texts for column, parsed in columns.items()}
        distinct_texts = {column: parsed.distinct_texts for column, parsed in columns.items()}
        names = row_names(
            (texts[column], distinct_texts[column]) for column in self._from_the_left if may_name_rows(column)
        )
        for column in columns:
            added = cells.added.get(self.header.positions[column][0])
            if added is not None:
                texts[column] = texts[column].set(added, None)
        return totals.find(Clues(sent, labelled, names, texts, distinct_texts))

    def _with_field_names(self, batch: Records) -> Records:
        """The records, with each key that matches a field renamed to it."""
        renamed = {
            self.table.names[position]: column.field
            for column, positions in self.header.positions.items()
            for position in positions
        }
        aliases = {key: column.field for key, column in self.header.aliases.items()}
        if not aliases and all(key == field for key, field in renamed.items()):
            return batch
        is_one_to_one = len({renamed.get(key, key) for key in self.table.names}) == len(self.table.names)
        if isinstance(batch.values, RecordColumns) and is_one_to_one and not aliases:
            return replace(batch, values=batch.values.renamed(renamed))
        values = [
            _rename_keys(value, renamed, aliases, row) if isinstance(value, dict) else value
            for row, value in zip(batch.rows, batch.values, strict=True)
        ]
        return replace(batch, values=values)


def _distinct_cells(cells: Cells) -> list[pl.Series]:
    """Each column's distinct cells. In one frame, Polars finds them for all columns in parallel."""
    frame = pl.DataFrame({str(position): column for position, column in enumerate(cells.columns)})
    return [column[0] for column in frame.select(pl.all().unique().implode())]


def _rename_keys(
    record: dict[str, Any], renamed: Mapping[str, str], aliases: Mapping[str, str], row: int
) -> dict[str, Any]:
    """An alias stands for its field only in a record that lacks the field's closest key."""
    pairs = [(renamed.get(key, key), value) for key, value in record.items()]
    if aliases:
        present = {renamed[key] for key in record if key in renamed}
        needed = {key: field for key, field in aliases.items() if field not in present}
        pairs = [(needed.get(key, key), value) for key, value in pairs]
    result = dict(pairs)
    for field, value in pairs:
        if result[field] != value:
            raise _columns_disagree(field, row)
    return result


def _columns_disagree(field: str, row: int) -> Invalid:
    return Invalid(
        f"Two columns stand for '{field}', and they disagree in row {row}. "
        "Remove or rename one, or set it aside with the reading option columns"
    )
