"""A small programme, with names of its own, for tests to load and change."""

from types import SimpleNamespace

import pytest

from tests.harness import schema


@pytest.fixture
def programme(service):
    """Attendance by school, and its totals by district."""
    schools = service.register(schema(school="string", district="string"), "dimension")
    marks = service.register(schema(school="string", present="integer"), append_only=True)
    definition = {
        "join": [{"dimension": schools, "using": "school"}],
        "group_by": ["district"],
        "measures": {"present": {"sum": "present"}},
    }
    totals = service.derive(marks, **definition)
    service.load(schools, "school,district\na,north\nb,south\n", "dimension")
    return SimpleNamespace(
        schools=schools,
        marks=marks,
        totals=totals,
        definition=definition,
        figures=lambda: dict(service.rows(totals, "district, present")),
    )
