"""Small files that wait together are loaded in one transaction: all of them or none."""

import pytest

from tests.faults.rig import Rig, misplaced
from tests.harness import schema

MARKS = schema(["id"], id="integer", score="integer")
SHARED_COMMIT = "commit transformer.runs._try"


@pytest.mark.parametrize(
    ("step", "loaded_count"),
    [(f"before {SHARED_COMMIT}", 0), (f"after {SHARED_COMMIT}", 4), ("after rename .* archived-files/", 4)],
)
def test_a_kill_loses_and_doubles_nothing(tmp_path, database_url, step, loaded_count):
    with Rig(tmp_path, database_url=database_url) as rig:
        name = rig.register(MARKS)
        total = rig.derive(name, measures={"score": {"sum": "score"}})
        pids = [rig.upload(name, f"id,score\n{number},{10**number}")["pid"] for number in range(4)]
        rig.wait_for(pids[-1], "Uploaded")
        with rig.sabotaged("kill", step):
            rig.call("POST", "/spec/schedule", {"pipeline_name": f"{name}_pipeline", "scheduled_at": "@arrival"})
            rig.await_death()
        assert rig.sql(f"SELECT count(*) FROM ingestion.{name}") == [(loaded_count,)]

        rig.start()
        for pid in pids:
            rig.wait_for(pid, "Archived")
        assert rig.rows(name, "id, _file_id") == list(enumerate(pids))
        assert rig.rows(total, "score") == [(1111,)]
        assert misplaced(rig) == set()
