"""`cubemill demo` shows the example, touches nothing else, and leaves nothing behind."""

import re
import signal
import subprocess

import httpx2

from tests.commands import CUBEMILL, at_a_terminal, environment
from tests.harness import PATIENCE_SECONDS, sql


def test_demo_shows_rejects_and_rollups_and_leaves_the_users_database_alone(tmp_path, database_url):
    settings = {"CUBEMILL_DATABASE_URL": database_url, "CUBEMILL_DATA_DIR": str(tmp_path), "CUBEMILL_TOKEN": "other"}
    demo = subprocess.run(
        [*CUBEMILL, "demo"],
        cwd=tmp_path,
        env=environment(TMPDIR=str(tmp_path), **settings),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )

    assert demo.returncode == 0, demo.stderr
    assert "22 rows read, 18 accepted, 4 rejected" in demo.stdout
    assert re.search(r"grade +must be <= 12 +row 10: 13", demo.stdout)
    assert re.search(r"1 unmatched row .* school_id 02001", demo.stdout)
    assert re.search(r"00731 +St. Mary's High School +190 +178 +93.7", demo.stdout)
    assert re.search(r"Reedwater +2 +300 +267 +89.0", demo.stdout)
    assert list(tmp_path.iterdir()) == []
    assert sql(database_url, "SELECT nspname FROM pg_namespace WHERE nspname IN ('cubemill', 'ingestion')") == []


def test_on_a_terminal_the_demo_serves_until_interrupted(tmp_path):
    with at_a_terminal("demo", TMPDIR=str(tmp_path)) as (demo, read):
        screen = read(until="Ctrl-C")
        url = re.search(r"serving on (http://[0-9.:]+)", screen)[1]
        advice = re.search(r"^  (.*cubemill.* errors .*)\r", screen, re.MULTILINE)[1]

        assert httpx2.get(f"{url}/health", trust_env=False).status_code == 200
        assert "twenty" in subprocess.check_output(advice, shell=True, env=environment(), text=True)
        demo.send_signal(signal.SIGINT)
        assert demo.wait(PATIENCE_SECONDS) == 0
    assert list(tmp_path.iterdir()) == []
