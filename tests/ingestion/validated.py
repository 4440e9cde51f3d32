"""A file validated against a schema in this process, for tests that need no database."""

import io
from dataclasses import dataclass, field

import pytest

from cubemill.core.errors import Code, Invalid
from cubemill.core.serialization import decode_json, encode_json
from cubemill.core.settings import Settings
from cubemill.ingestion.output.writer import encode_batch
from cubemill.ingestion.validate.file import validate_file
from cubemill.spec.columns import columns_of
from cubemill.spec.model import Kind, Spec
from cubemill.spec.parser import parse_document
from cubemill.spec.read_options import read_options_from_form
from cubemill.store.tracker.model import Artifact, FileStats

SETTINGS = Settings()


@dataclass
class Validated:
    """`rows` are as the accepted file holds them."""

    rows: list = field(default_factory=list)
    errors: list = field(default_factory=list)
    errors_csv: bytes = b""
    notes: list = field(default_factory=list)
    failure: str | None = None

    @property
    def values(self):
        """The last cell of each row."""
        return [row[-1] for row in self.rows]

    @property
    def rejected(self):
        return sorted({error["row"] for error in self.errors})

    def start(self, columns):
        self.rows, self.errors, self.errors_csv = [], [], b""
        self.columns, self.stats = columns, FileStats()

    def write(self, result):
        self.rows += result.accepted.rows()
        if result.rejected:
            self.errors += result.rejected.errors.to_dicts()
        self.errors_csv += encode_batch(1, self.columns, result, self.stats).get(Artifact.REJECTS, b"")


def spec_of(record, **document):
    document = decode_json(encode_json({"event_name": "sample", "schema": record, **document}))
    definition = parse_document(Kind.EVENT, document, SETTINGS).definition
    return Spec(1, 1, "sample", definition, columns_of(definition.schema, definition.key))


def validated(record, content, *, read=None, key=(), file_name="data.csv", settings=SETTINGS, **form):
    spec = spec_of(record, read=read, key=key)
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    output = Validated()
    result = validate_file(file_name, file, spec, read_options_from_form(form), settings, [output])
    if result.failure:
        assert result.failure.code is not Code.INTERNAL, result.failure.message
        if result.failure.code not in (Code.NO_VALID_ROWS, Code.TOO_MANY_REJECTED_ROWS):
            raise Invalid(result.failure.message, code=result.failure.code, choices=result.failure.choices)
        output.failure = result.failure.message
    assert result.counts.accepted == len(output.rows)
    output.notes = list(result.notes)
    return output


def refusal(record, content, **options):
    """Why the whole file fails, then a line such as `option decimal ,` for each option that a choice offers."""
    with pytest.raises(Invalid) as raised:
        validated(record, content, **options)
    offered = [f"option {name} {value}" for choice in raised.value.choices for name, value in choice.options.items()]
    return "\n".join([str(raised.value), *offered])
