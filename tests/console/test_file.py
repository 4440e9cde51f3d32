"""A file's page in the console."""

from tests.console.browsing import expect_state, press
from tests.harness import schema


def test_a_question_is_answered_on_the_files_page(service, page):
    name = service.register(schema(["day"], day="date"), schedule="@arrival")
    asked = service.wait_for(service.upload(name, "day\n03/04/2025\n")["pid"], "Error")
    page.goto(f"/#/files/{asked['pid']}")
    press(page, "4 March 2025")
    expect_state(page, "Archived")
    assert service.call("POST", "/query", {"name": name})["rows"] == [{"day": "2025-03-04"}]
