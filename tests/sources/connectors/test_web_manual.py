"""The examples of docs/sources-web.md, with a site of the tests' own in place of example.org."""

import json
import re
from pathlib import Path

import pytest

from tests.sources.websites import Reply
from tests.tools import tool

PAGE = Path(__file__).parents[3] / "docs/sources-web.md"
SITE = {
    "/attendance": {"data": [{"id": 1, "changed_at": "2025-03-07T09:30:00Z", "school": "00731", "town": "पुणे"}]},
    "/schools.csv": "school,town\n00731,पुणे\n".encode(),
    "/sign-in": "<form action=/meals method=post><input id=password><button>Sign in</button></form>",
    "/meals": "<table id=meals><tr><th>school<th>town<tr><td>00731<td>पुणे</table>",
}


@pytest.mark.parametrize("source_type", ["rest", "http", "extractor"])
def test_the_example_loads_a_row(puller, website, source_type):
    url = website(lambda asked: SITE.get(asked.path, Reply(status=404))).url
    text = PAGE.read_text().replace("https://example.org", url)
    examples = [json.loads(each) for each in re.findall(r"```json\n(.*?)```", text, re.DOTALL)]
    if source_type == "extractor":
        tool("chromium")
        puller.call("POST", "/extractors", next(each for each in examples if "steps" in each))
        puller.call("PUT", "/extractors/portal/tags/stable", {"version": 1})
        puller.call("PUT", "/extractors/portal", {"steps": [{"action": "goto", "url": url}, {"action": "table"}]})
    example = next(each for each in examples if each.get("source_type") == source_type)
    source = puller.call("POST", "/data_sources", example)["id"]

    run = puller.pull(source)
    puller.call("PUT", f"/data_sources/{source}/pause")
    assert run["error"] is None
    assert puller.rows(example["ingestion_name"], "school, town") == [("00731", "पुणे")]
