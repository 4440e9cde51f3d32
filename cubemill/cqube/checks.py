"""Checking a grammar, and a data file against it, with nothing registered or stored."""

from collections.abc import Sequence
from typing import BinaryIO

from msgspec import Struct

from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from cubemill.cqube.data_files import readable_data
from cubemill.cqube.documents import Document, dimension_document, event_document
from cubemill.cqube.grammar import parse_dimension_grammar, parse_event_grammar
from cubemill.ingestion.validate.file import validate_file
from cubemill.ingestion.validate.result import BatchResult
from cubemill.spec.catalog import Catalog, Stored
from cubemill.spec.columns import Column
from cubemill.spec.model import Kind
from cubemill.spec.parser import parse_document
from cubemill.spec.read_options import parse_read_options

_MOST_ERRORS = 1000


class Problem(Struct, frozen=True):
    """One error, with cQube's names for its parts. One that concerns a whole file has no row or column."""

    error: str
    row: int | None = None
    col: str | None = None
    data: str | None = None


class Findings(Struct):
    errors: list[Problem] = []
    notes: list[str] = []
    total_data_count: int = 0
    error_data_count: int = 0


def check_files(kind: Kind, grammar: bytes, data: tuple[str, BinaryIO] | None, settings: Settings) -> Findings:
    """`data` is a file's name and its content. It blocks."""
    try:
        document, notes = _translate(kind, grammar)
        definition = parse_document(kind, document, settings).definition
    except Invalid as error:
        return Findings([Problem(str(error))])
    if data is None:
        return Findings(notes=list(notes))

    [spec] = Catalog([Stored(0, 1, definition)], (), ()).specs.values()
    file_name, content = data
    first_errors = _FirstErrors()
    with readable_data(content) as (readable, options):
        result = validate_file(file_name, readable, spec, parse_read_options(options), settings, [first_errors])
    errors = first_errors.problems
    if result.failure:
        errors.insert(0, Problem(result.failure.message))
    return Findings(errors, [*notes, *result.notes], result.counts.total, result.counts.rejected)


def _translate(kind: Kind, content: bytes) -> tuple[Document, Sequence[str]]:
    if kind is Kind.DIMENSION:
        dimension = parse_dimension_grammar(content)
        return dimension_document("grammar", dimension), dimension.notes
    event = parse_event_grammar(content)
    return event_document("grammar", event), event.notes


class _FirstErrors:
    """An `Output` that keeps only the first errors."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def start(self, columns: Sequence[Column]) -> None:
        self.problems = []

    def write(self, result: BatchResult) -> None:
        if result.rejected:
            errors = result.rejected.errors.head(_MOST_ERRORS - len(self.problems))
            self.problems += [Problem(*row) for row in errors.select("message", "row", "column", "value").iter_rows()]
