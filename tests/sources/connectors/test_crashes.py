import pytest

from tests.faults.rig import Rig
from tests.sources.connectors.conftest import NUMBERS, csv, loaded, messages
from tests.sources.pulling import PullingService


class PullingRig(Rig, PullingService):
    pass


def three_objects(request):
    s3 = request.getfixturevalue("s3")
    store = s3.store(bucket := s3.bucket())
    for first in range(0, 30, 10):
        store.put(f"{first}.csv", csv(*range(first, first + 10)))
    return {"endpoint": s3.endpoint, "bucket": bucket, "on_change": "append"}


def three_batches(request):
    kafka = request.getfixturevalue("kafka")
    kafka.send("meals", messages(range(30)), partitions=2)
    return {"brokers": [kafka.address], "tls": False, "topics": ["meals"], "messages_per_file": 11}


@pytest.mark.parametrize(("source_type", "fill"), [("s3", three_objects), ("kafka", three_batches)])
def test_kill_9_in_the_middle_of_a_pull_loses_and_repeats_nothing(request, tmp_path, database_url, source_type, fill):
    """It dies just after the first file is tracked, and again when the second is fetched but not yet tracked."""
    with PullingRig(tmp_path, database_url=database_url) as rig:
        keys = {"access_key_id": "given-id", "secret_access_key": "given-secret"}
        event = rig.register(NUMBERS)
        # With force, nothing but the source's checkpoints stands in the way of a repeat.
        source = rig.source(source_type, fill(request), event, credentials=keys, force=True)
        with rig.sabotaged("kill", r"after commit sources\.pull\.submit\.submit"):
            run_id = rig.activate(source)
            rig.await_death()
        with rig.sabotaged("kill", r"before commit sources\.pull\.submit\.submit"):
            rig.launch()
            rig.await_death()
        run = rig.start().outcome(source, run_id)

        assert (run["status"], run["files"]) == ("COMPLETE", 3)
        assert loaded(rig, event) == list(range(30))
