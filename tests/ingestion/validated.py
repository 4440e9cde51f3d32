"""A file judged against a schema in this process, for tests that need no database."""

import io
from dataclasses import dataclass, field

import pytest

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json, encode_json
from cubemill.core.settings import Settings
from cubemill.ingestion.output.writer import land
from cubemill.ingestion.readers.tables import FileJudge, open_tables, options_for
from cubemill.spec.columns import columns_of
from cubemill.spec.model import Kind, Spec
from cubemill.spec.parser import parse_document
from cubemill.spec.read_options import read_options_from_form
from cubemill.store.tracker.model import Artifact, FileStats

SETTINGS = Settings()


@dataclass
class Judged:
    """`rows` are spelt as in the landed file."""

    rows: list = field(default_factory=list)
    faults: list = field(default_factory=list)
    errors_csv: bytes = b""
    notes: list = field(default_factory=list)
    failure: str | None = None

    @property
    def values(self):
        """The last cell of each row."""
        return [row[-1] for row in self.rows]

    @property
    def rejected(self):
        return sorted({fault["row"] for fault in self.faults})

    def start(self, columns):
        self.rows, self.faults, self.errors_csv = [], [], b""
        self.columns, self.stats = columns, FileStats()

    def take(self, verdicts):
        self.rows += verdicts.accepted.rows()
        self.faults += [] if verdicts.faults is None else verdicts.faults.to_dicts()
        self.errors_csv += land(1, self.columns, verdicts, self.stats).get(Artifact.REJECTS, b"")


def spec_of(record, **document):
    document = decode_json(encode_json({"event_name": "sample", "schema": record, **document}))
    definition = parse_document(Kind.EVENT, document, SETTINGS).definition
    return Spec(1, 1, "sample", definition, columns_of(definition.schema, definition.key))


def judged(record, content, *, read=None, key=(), file_name="data.csv", settings=SETTINGS, **form):
    spec = spec_of(record, read=read, key=key)
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    options = options_for(file, spec, read_options_from_form(form))
    result = Judged()
    with open_tables(file_name, file, spec.columns, options, settings) as opened:
        judge = FileJudge(spec, *opened)
        judge.judge(result)
    result.notes, result.failure = judge.notes(), judge.failure(len(result.rows), len(result.rejected))
    return result


def refusal(record, content, **options):
    """Why the whole file fails."""
    with pytest.raises(Invalid) as raised:
        judged(record, content, **options)
    return str(raised.value)
