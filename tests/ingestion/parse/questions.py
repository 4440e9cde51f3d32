"""A file's question, and what each of its answers loads."""

import io

from cubemill.ingestion.validate.file import validate_file
from cubemill.spec.read_options import read_options_from_form
from tests.ingestion.validated import SETTINGS, spec_of, validated


def answers(record, text, code, **form):
    """Asserts that the file asks this question, and returns the result of each choice in turn."""
    content = io.BytesIO(text.encode())
    failure = validate_file("data.csv", content, spec_of(record), read_options_from_form(form), SETTINGS, []).failure
    assert failure is not None
    assert failure.code == code, failure.message
    return [validated(record, text, **(form | choice.options)) for choice in failure.choices]
