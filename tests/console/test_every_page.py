"""What holds for every page of the console, on a service that has something to show on each."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.browsing import check_page, long
from tests.harness import eventually, schema, unique

API_WORDS = re.compile(
    r"\b(GET|POST|PUT|DELETE) /|\bpid\b|Bearer|\w=\w|\b(null|undefined|NaN|INIT|ACTIVE|COMPLETE)\b|\[object"
    r"|\b(ingestion|source|sink|file|error|poll|data)_(name|type|config|status|code|schedule|credentials)\b"
)
# Marks each control that can be seen, so that those which Tab has not reached are known.
WATCH_CONTROLS = """() => {
    const controls = document.querySelectorAll("a[href], button, input, select, textarea, summary, .scroller");
    window.unreached = new Set([...controls].filter((each) => each.checkVisibility() && !each.disabled));
    addEventListener("focusin", ({ target }) => window.unreached.delete(target));
    document.querySelector(".skip").focus();
    window.unreached.delete(document.activeElement);
}"""
UNREACHED = "() => [...window.unreached].filter((each) => each.isConnected).map((each) => each.outerHTML)"


@pytest.fixture
def busy_service(start_service, tmp_path):
    """A service with one of everything, and the addresses of all its pages."""
    (folder := tmp_path / "exports").mkdir()
    (folder / "march.csv").write_text("school,present\n00731,1\n")
    service = start_service(source_allowed_paths=folder, inbox_settle_seconds=0.1)
    schools = service.register(schema(["school"], school="string", district="string"), kind="dimension", key=["school"])
    service.load(schools, "school,district\n00731,Agra\n", kind="dimension")
    event = service.register(schema(["school"], school="string", present="integer"), schedule="0 19 * * *")
    join = [{"dimension": schools, "using": "school"}]
    dataset = service.derive(event, join=join, group_by=["district"], measures={"present": {"sum": "present"}})
    loaded = service.load(event, "school,present\n00731,2\n00999,3\n00731,x\n", file_name=f"{'long' * 30}.csv")
    failed = service.wait_for(service.upload(event, "school,present\n,x\n")["pid"], "Error")
    place = {"path": str(folder)}
    source = {"name": "exports", "source_type": "folder", "source_config": place, "ingestion_name": event}
    source |= {"on_change": "append", "data_credentials": {"credentials": {"pin": "4711"}}}
    source_id = service.call("POST", "/data_sources", source)["id"]
    service.call("PUT", f"/data_sources/{source_id}/activate")
    eventually(lambda: service.call("GET", f"/data_sources/{source_id}/metrics/files")["metrics"])
    sink = {"name": "published", "sink_type": "folder", "sink_config": place, "query": {"name": dataset}}
    sink_id = service.call("POST", "/data_sinks", sink)["id"]
    service.call("POST", "/tokens", {"name": unique(), "role": "reader"})
    return service, [
        *("overview", "upload", "schedules", "credentials", "audit", "nowhere"),
        *("files", f"files/{loaded['pid']}", f"files/{failed['pid']}", "files/999"),
        *("data", f"data/{event}", f"data/{dataset}", "specs", f"specs/{event}", f"specs/{dataset}"),
        *("sources", "sources/new", f"sources/{source_id}", f"sources/{source_id}?edit", "sources/999"),
        *("sinks", "sinks/new", f"sinks/{sink_id}", "tokens", "tokens/new"),
    ]


def visit(page, address):
    page.goto(f"/#/{address}")
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    expect(page.locator("[aria-busy]")).to_have_count(0)


@long
@pytest.mark.parametrize("color_scheme", ["light", "dark"])
def test_every_page_is_accessible_fits_a_phone_and_has_no_word_of_the_api(busy_service, open_console, color_scheme):
    service, addresses = busy_service
    page = open_console(service, color_scheme=color_scheme)
    for address in addresses:
        visit(page, address)
        assert not API_WORDS.search(page.locator("main").inner_text()), address
        check_page(page)


@long
def test_tab_reaches_every_control_of_every_page(busy_service, open_console):
    service, addresses = busy_service
    page = open_console(service)
    for address in addresses:
        visit(page, address)
        page.evaluate(WATCH_CONTROLS)
        for _ in range(page.evaluate("() => window.unreached.size") + 12):  # a box for a date has several stops
            page.keyboard.press("Tab")
        assert page.evaluate(UNREACHED) == [], address
