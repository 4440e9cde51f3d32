"""A written document registers the same spec elsewhere."""

from msgspec.structs import replace

from cubemill.spec.columns import Type, columns_of
from cubemill.spec.model import Kind, Spec
from cubemill.spec.parser import parse_document
from cubemill.spec.writer import write_document
from tests.harness import schema
from tests.ingestion.validated import SETTINGS, spec_of


def test_a_text_named_date_stays_text_beside_a_keyword_that_does_nothing():
    spec = spec_of(schema(date="string"))
    stored = schema(date="string", count={"type": "integer", "pattern": "^1"})  # as an earlier release allowed
    spec = Spec(1, 1, "sample", replace(spec.definition, schema=stored), columns_of(stored))
    document = write_document(spec, [{"event_name": "sample", "schema": stored}])
    registered = parse_document(Kind.EVENT, document, SETTINGS).definition
    assert [column.type for column in columns_of(registered.schema)] == [Type.TEXT, Type.INTEGER]
