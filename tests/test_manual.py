"""The README and the manual keep step with the service."""

import json
import os
import re
import shutil

import pytest

from cubemill.core.settings import Settings
from tests import databases
from tests.commands import ROOT, follow

README = (ROOT / "README.md").read_text()
QUICKSTART = README[README.index("## Quickstart") : README.index("## By curl")]
DOCS = ROOT / "docs"

long = pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="set LONG_TESTS=1")


def follow_after_the_quickstart(text, folder, settings=""):
    """Saves each YAML block that names its file in its first line, and then runs the commands."""
    for block, name in re.findall(r"^```yaml\n(# (\S+\.yaml)\n.*?)^```", text, re.MULTILINE | re.DOTALL):
        (folder / name).write_text(block)
    quickstart = QUICKSTART.replace("\ncubemill serve\n", f"\nenv {settings} cubemill serve\n")
    return follow(quickstart + text, folder)


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_readme_works_as_written(tmp_path):
    printed = follow(README[README.index("## Quickstart") : README.index("## Speed")], tmp_path)

    summary, schedule = map(json.loads, printed[-2:])
    assert summary["rows"] == [{"school_id": "00731", "total": 212 + 198}]
    assert schedule["next_runs"]


@pytest.mark.parametrize("page", ["tutorial.md", "how-to/build-a-states-reports.md"])
def test_a_page_that_starts_its_own_service_works_as_written(page, tmp_path):
    follow((DOCS / page).read_text(), tmp_path)


@long
@pytest.mark.parametrize(
    "page",
    [
        "change-a-spec.md",
        "correct-rejected-rows.md",
        "give-a-district-a-token.md",
        "load-a-workbook.md",
        "load-files-automatically.md",
        "replace-or-undo-a-file.md",
    ],
)
def test_a_how_to_works_as_written(page, tmp_path):
    follow_after_the_quickstart((DOCS / "how-to" / page).read_text(), tmp_path)


@long
def test_figures_are_published_as_written(tmp_path, tmp_path_factory):
    published = tmp_path_factory.mktemp("published")
    text = (DOCS / "how-to/publish-figures.md").read_text().replace("/srv/published", str(published))
    follow_after_the_quickstart(text, tmp_path, f"CUBEMILL_SOURCE_ALLOWED_PATHS={published}")


@long
def test_a_database_is_pulled_as_written(tmp_path):
    with databases.postgres() as server:
        server.execute(
            "CREATE TABLE attendance AS SELECT 1 AS id, now() AS changed_at, date '2025-03-17' AS date,"
            " '00731' AS school_id, 9 AS grade, 40 AS enrolled, 37 AS present",
            "GRANT SELECT ON attendance TO clerk",
        )
        text = (DOCS / "how-to/pull-from-a-database.md").read_text().replace("=secret", f'="{databases.PASSWORD}"')
        for field, value in server.config.items():
            text = re.sub(rf"(?m)^  {field}: .*", f"  {field}: {value}", text)
        printed = follow_after_the_quickstart(text, tmp_path, "CUBEMILL_SOURCE_ALLOWED_HOSTS=127.0.0.1")
    assert "1 row loaded from 1 file" in printed[-2]


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[[^]]+]\(docs/([^)]+)\)", README, re.MULTILINE)
    assert sorted(listed) == sorted(str(page.relative_to(DOCS)) for page in DOCS.rglob("*.md"))


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = [
        f"{page.name}: {path}#{anchor}"
        for page in [*ROOT.glob("*.md"), *DOCS.rglob("*.md")]
        for path, anchor in re.findall(r"]\(([\w./-]*)#?([\w-]*)\)", page.read_text())
        if not (target := page.parent / (path or page.name)).exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_settings_page_lists_every_setting():
    listed = re.findall(r"^\| `CUBEMILL_(\w+)`", (DOCS / "settings.md").read_text(), re.MULTILINE)
    assert {name.lower() for name in listed} == Settings.model_fields.keys()
