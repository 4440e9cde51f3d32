"""One file read from end to end against a spec, whether it is to be kept or only tried."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

import polars as pl

from cubemill.core.errors import CubemillError, is_transient
from cubemill.core.settings import Settings
from cubemill.ingestion.inference.new_columns import SchemaChange, growth_for
from cubemill.ingestion.parse.format_detection import Ambiguous, Choice
from cubemill.ingestion.readers.tables import FileJudge, Sink, open_tables, options_for
from cubemill.ingestion.validate.result import Verdicts
from cubemill.spec.columns import Column
from cubemill.spec.model import Spec
from cubemill.spec.read_options import ReadOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    error: str | None  # why the file must not load
    notes: Sequence[str] = ()
    parent: int | None = None
    choices: Sequence[Choice] = ()  # options that would each settle `error`
    schema_change: SchemaChange | None = None  # the new version that the rows were judged by


class _Counting:
    """Passes verdicts on, keeping what the outcome needs of them."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink

    def start(self, columns: Sequence[Column]) -> None:
        self.accepted = self.rejected = 0
        self.first_fault: str | None = None
        self._sink.start(columns)

    def take(self, verdicts: Verdicts) -> None:
        self.accepted += verdicts.accepted.height
        self.rejected += 0 if verdicts.rejected is None else verdicts.rejected.height
        if self.first_fault is None and verdicts.faults is not None:
            self.first_fault = _sentence(verdicts.faults)
        self._sink.take(verdicts)


def examine(
    file_name: str, content: BinaryIO, spec: Spec, stated: ReadOptions, settings: Settings, sink: Sink
) -> Outcome:
    """Blocks. Only a passing fault is raised; any other is the outcome's `error`."""
    counting = _Counting(sink)
    try:
        options = options_for(content, spec, stated)
        schema_change = growth_for(file_name, content, spec, options, settings) if spec.definition.evolve else None
        spec = schema_change.spec if schema_change else spec
        with open_tables(file_name, content, spec.columns, options, settings) as opened:
            judge = FileJudge(spec, *opened)
            judge.judge(counting)
        if error := judge.failure(counting.accepted, counting.rejected):
            error += f". The first fault: {counting.first_fault}" if counting.first_fault else ""
        return Outcome(error, judge.notes(), judge.parent(), schema_change=None if error else schema_change)
    except (Exception, pl.exceptions.PanicException) as error:
        if is_transient(error):
            raise
        sink.start(())
        if isinstance(error, CubemillError):
            return Outcome(str(error), choices=error.choices if isinstance(error, Ambiguous) else ())
        log.exception("%r could not be read", file_name)
        return Outcome(f"The file could not be read ({type(error).__name__}); the service's log has the details")


def _sentence(faults: pl.DataFrame) -> str:
    row, column, value, _, message = faults.row(0)
    return f"row {row}{f', {column}' if column else ''}: {f'{value} ' if value and column else ''}{message}"
