"""The README and the manual keep step with the service."""

import json
import re
import shutil

import pytest

from cubemill.core.settings import Settings
from tests.commands import ROOT, follow

README = (ROOT / "README.md").read_text()


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_readme_works_as_written(tmp_path):
    printed = follow(README[README.index("## Quickstart") : README.index("## Speed")], tmp_path)

    summary, schedule = map(json.loads, printed[-2:])
    assert summary["rows"] == [{"school_id": "00731", "total": 212 + 198}]
    assert schedule["next_runs"]


@pytest.mark.parametrize("page", ["tutorial.md", "state-reports.md"])
def test_the_how_tos_work_as_written(page, tmp_path):
    follow((ROOT / "docs" / page).read_text(), tmp_path)


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[[^]]+]\(docs/([^)]+)\)", README, re.MULTILINE)
    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = [
        f"{page.name}: {path}#{anchor}"
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for path, anchor in re.findall(r"]\(([\w./-]*)#?([\w-]*)\)", page.read_text())
        if not (target := page.parent / (path or page.name)).exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_settings_page_lists_every_setting():
    listed = re.findall(r"^\| `CUBEMILL_(\w+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert {name.lower() for name in listed} == Settings.model_fields.keys()
