"""The examples of docs/sources-web.md, with a site of the tests' own in place of example.org."""

import json
import re
from pathlib import Path

import pytest

from tests.cubemill.tools import tool

PAGE = Path(__file__).parents[2] / "docs/sources-web.md"
SITE = {
    "/attendance": {"data": [{"id": 1, "changed_at": "2025-03-07T09:30:00Z", "present": 31}]},
    "/schools.csv": b"school,town\n00731,Pune\n",
    "/sign-in": "<form action=/meals method=post><input id=password><button>Sign in</button></form>",
    "/meals": "<table id=meals><tr><th>school<th>served<tr><td>00731<td>212</table>",
}


@pytest.mark.parametrize("source_type", ["rest", "http", "extractor"])
def test_the_example_loads_a_row(puller, website, source_type):
    text = PAGE.read_text().replace("https://example.org", website(lambda asked: SITE.get(asked.path, "")).url)
    examples = [json.loads(each) for each in re.findall(r"```json\n(.*?)```", text, re.DOTALL)]
    if source_type == "extractor":
        tool("chromium")
        puller.call("POST", "/extractors", next(each for each in examples if "steps" in each))
    example = next(each for each in examples if each.get("source_type") == source_type)
    source = puller.call("POST", "/data_sources", example)["id"]

    run = puller.pull(source)
    puller.call("PUT", f"/data_sources/{source}/pause")
    assert (run["error"], run["records"]) == (None, 1)
