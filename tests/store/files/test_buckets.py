"""Services whose files are in a bucket: all of them, or those that a schedule has moved there."""

from tests.faults.fleet import replicas
from tests.harness import eventually, schema

COUNTS = schema(["n"], n="integer")
EACH_SECOND = "* * * * * ?"


def folders_of(bucket):
    return sorted(key.partition("/")[0] for key in bucket.sizes())


def test_any_replica_answers_for_any_file_spec_or_tick(tmp_path, database_url, bucket):
    bucket.store.put("input-files/lost_99_abcdef.csv", b"n\n6\n")
    with replicas(2, tmp_path, bucket, database_url=database_url, inbox_settle_seconds=0.1) as (one, other):
        name = one.register(COUNTS, schedule=EACH_SECOND)
        assert other.send(name, [{"n": 1}, {"n": 2}])["valid_record_count"] == 2
        stricter = schema(["n"], n={"type": "integer", "maximum": 4})
        one.call("PUT", f"/spec/event/{name}", {"event_name": name, "schema": stricter})
        sent = other.send(name, [{"n": 3}, {"n": 5}])["pid"]
        assert [error["value"] for error in one.errors(sent)] == ["5"]

        (one.data_dir / "inbox" / name).mkdir(parents=True)
        (one.data_dir / "inbox" / name / "dropped.csv").write_text("n\n4\nseven\n")
        [dropped] = eventually(lambda: other.call("GET", "/ingestion/files", sender="inbox")["files"])
        other.wait_for(dropped["pid"], "Archived")
        assert "seven" in other.http.get(f"/ingestion/files/{dropped['pid']}/errors.csv").text
        one.wait_for(other.call("POST", f"/ingestion/files/{dropped['pid']}/reingest")["pid"], "Archived")
        one.call("DELETE", f"/ingestion/files/{sent}")
        assert one.rows(name, "n") == [(1,), (2,), (4,)]

        kept = ["archived-files"] * 4 + ["deleted-files"] * 8 + ["error-files"] * 2 + ["untracked-files"]
        eventually(lambda: folders_of(bucket) == kept)
        [(runs, ticks)] = one.sql(
            "SELECT count(*), count(DISTINCT date_trunc('second', started_at)) FROM cubemill.runs"
        )
        assert 1 < runs <= ticks + 1  # a tick that is held up may start in the second of the next
        assert "already" in one.call("POST", "/spec/s3", offload_schedule("Archive"), status=400)["message"]

        other.settings["retention_days"] = 1e-9
        other.restart()
        eventually(lambda: folders_of(bucket) == ["untracked-files"])
        assert "retention" in one.call("POST", "/ingestion/files/1/reingest", status=409)["message"]


def offload_schedule(scheduled_type, scheduled_at=EACH_SECOND):
    return {"scheduled_type": scheduled_type, "scheduled_at": scheduled_at}


def test_offloaded_files_leave_the_disk_and_are_still_found(start_service, bucket):
    def on_disk():
        return sorted(path.parent.name for path in service.data_dir.glob(f"*-files/{name}*"))

    service = start_service(**bucket.settings("archive"))
    name = service.register(COUNTS)
    loaded, failed = (service.load(name, content)["pid"] for content in ("n\n1\nx\n", "n\ny\n"))
    service.send(name, [{"n": 2}, {}])
    waiting = ["error-files", "error-files", "input-files", "received-files"]

    assert len(service.call("POST", "/spec/s3", offload_schedule("Archive"))["next_runs"]) == 5
    eventually(lambda: on_disk() == ["error-files"] * 5 + waiting)
    assert folders_of(bucket) == ["archived-files"] * 2
    service.call("POST", "/spec/s3", offload_schedule("error"))
    eventually(lambda: on_disk() == waiting)
    for scheduled_type in ("Archive", "Error"):
        service.call("DELETE", f"/spec/s3/{scheduled_type}")
    assert service.sql("TABLE cubemill.shipping_schedules") == []

    assert [error["value"] for pid in (loaded, failed) for error in service.errors(pid)] == ["x", "y"]
    service.call("DELETE", f"/ingestion/files/{loaded}")
    assert folders_of(bucket) == ["deleted-files"] * 4 + ["error-files"] * 3
    assert service.rows(name, "n") == []
    again = service.call("POST", f"/ingestion/files/{failed}/reingest")["pid"]
    assert "row 2, n: y" in service.wait_for(again, "Error")["error"]


def test_offloading_says_what_is_missing(service):
    for body, message in [
        (offload_schedule("Archive"), "CUBEMILL_ARCHIVE_URL"),
        (offload_schedule("Input"), "Archive or Error"),
        (offload_schedule("Error", "nightly"), "nightly"),
    ]:
        assert message in service.call("POST", "/spec/s3", body, status=400)["message"]
