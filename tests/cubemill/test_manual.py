"""The README and the manual keep step with the service."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from store.settings import Settings
from tests.harness import TOKEN

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_readmes_curl_commands_do_the_job(start_service):
    service = start_service()
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    script = "".join(block for block in blocks if "api /" in block)
    script = script.replace("http://127.0.0.1:3000", service.url).replace("$(cat .cubemill/admin-token)", TOKEN)
    script = script.replace("curl ", "curl --fail --noproxy 127.0.0.1 ")

    ran = subprocess.run(["sh", "-ec", script], cwd=ROOT, capture_output=True, text=True)

    assert ran.returncode == 0, ran.stdout + ran.stderr
    *_, summary, rejected, schedule = map(json.loads, ran.stdout.splitlines())
    assert summary["rows"] and rejected["errors"] and schedule["next_runs"]


def test_the_settings_page_lists_every_setting():
    listed = re.findall(r"^\| `CUBEMILL_(\w+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert {name.lower() for name in listed} == Settings.model_fields.keys()
