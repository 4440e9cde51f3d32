"""Pipelines, their schedules and their runs."""

import pytest

from tests.harness import eventually, schema, unique

COUNTS = schema(n="integer")


def schedule(service, name, scheduled_at, status=200, **rest):
    body = {"pipeline_name": f"{name}_pipeline", "scheduled_at": scheduled_at, **rest}
    return service.call("POST", "/spec/schedule", body, status=status)


def schedules(service, name):
    return [each for each in service.call("GET", "/spec/schedule")["schedules"] if name in each["pipeline_name"]]


def runs(service, name):
    return service.call("GET", "/ingestion/runs", pipeline_name=f"{name}_pipeline")["runs"]


@pytest.mark.parametrize(
    ("kind", "pipeline_type"),
    [("event", "ingest_to_db"), ("dimension", "dimension_to_db"), ("dataset", "dataset_to_db")],
)
def test_pipeline_loads_its_spec_until_it_is_removed(service, kind, pipeline_type):
    name, own = service.register(COUNTS, kind), unique()
    body = {"pipeline_name": own, "pipeline_type": pipeline_type, "pipeline": [{f"{kind}_name": "absent"}]}
    assert service.call("POST", "/spec/pipeline", body, status=400) == {"message": f"Cannot find {kind} name"}
    body["pipeline"] = [{f"{kind}_name": name, "transformer_name": "any.py"}]
    assert service.call("POST", "/spec/pipeline", body) == {"message": "Processor group created successfully"}
    assert service.call("POST", "/spec/pipeline", body, status=400) == {"message": "Pipeline name already exists"}

    service.send(name, [{"n": 1}, {"n": 2}], kind)
    run = service.call("POST", "/ingestion/pipeline", {"pipeline_name": own.upper()})
    assert (run["status"], run["files"], run["rows"]) == ("completed", 1, 2)
    assert service.call("GET", f"/ingestion/runs/{run['run_id']}").items() < run.items()

    service.call("DELETE", f"/spec/pipeline/{name}_pipeline", status=409)
    service.call("DELETE", f"/spec/pipeline/{own}")
    reply = service.call("POST", "/ingestion/pipeline", {"pipeline_name": own}, status=400)
    assert reply == {"message": "Pipeline name not Found"}


def test_transformer_names_what_a_spec_feeds(service):
    event, dimension = service.register(COUNTS), service.register(COUNTS, "dimension")

    def transformer(name, operation, status=200):
        body = {"ingestion_name": name, "operation": operation, "program": "p", "key_file": "k.csv"}
        return service.call("POST", "/spec/transformer", body, status=status)

    assert transformer(event, "dataset") == {"message": "Transformer created successfully", "response": []}
    dataset = service.derive(event, group_by=["n"], measures={"total": {"sum": "n"}})
    assert transformer(event, "dataset")["response"][0]["filename"] == f"{dataset}.py"
    assert transformer(dimension, "dimension")["response"][0]["filename"] == f"{dimension}.py"
    assert transformer(event, "other", 400) == {"message": "Invalid operation type"}


def test_schedule_is_listed_changed_and_removed(service):
    name = service.register(COUNTS)
    reply = schedule(service, name, "0 0 19 1 1 ? 2090", timezone="Asia/Kolkata")
    assert reply["message"] == f"{name}_pipeline has been successfully scheduled"
    assert reply["next_runs"] == ["2090-01-01T19:00:00+05:30"]
    assert "2090-01-01T13:30:00" in service.send(name, [{"n": 1}])["next"]
    schedule(service, name, "0 0 1 1 *")
    assert [(each["scheduled_at"], each["timezone"]) for each in schedules(service, name)] == [("0 0 1 1 *", "UTC")]
    service.call("DELETE", f"/spec/schedule/{name}_pipeline")
    assert schedules(service, name) == []
    service.call("DELETE", f"/spec/schedule/{name}_pipeline", status=404)


def test_wrong_schedule_says_what_to_change(service):
    name = service.register(COUNTS)
    assert schedule(service, "absent", "@arrival", 400) == {"message": "Pipeline name not Found"}
    assert "Write Quartz cron" in schedule(service, name, "every day", 400)["message"]
    assert "no time in the future" in schedule(service, name, "0 0 30 2 *", 400)["message"]
    assert "timezone 'India'" in schedule(service, name, "@arrival", 400, timezone="India")["message"]


@pytest.mark.parametrize(("scheduled_at", "trigger"), [("@arrival", "arrival"), ("* * * * * ?", "schedule")])
def test_schedule_loads_files_except_while_paused(service, scheduled_at, trigger):
    name, witness = service.register(COUNTS), service.register(COUNTS, schedule=scheduled_at)
    schedule(service, name, scheduled_at)
    service.wait_for(service.upload(name, "n\n1\n")["pid"], "Archived")
    service.call("PUT", f"/spec/schedule/{name}_pipeline/pause")
    pid = service.send(name, [{"n": 2}])["pid"]
    service.wait_for(service.send(witness, [{"n": 2}])["pid"], "Archived")
    assert service.entry(pid)["file_status"] == "Uploaded"
    service.call("PUT", f"/spec/schedule/{name}_pipeline/resume")
    service.wait_for(pid, "Archived")
    assert {run["trigger"] for run in runs(service, name)} == {trigger}
    for each in (name, witness):
        service.call("DELETE", f"/spec/schedule/{each}_pipeline")


def test_missed_ticks_are_made_up_by_one_run_among_two_services(start_service):
    first = start_service()
    name = first.register(COUNTS, schedule="0 0 1 1 *")
    pid = first.send(name, [{"n": 1}])["pid"]
    first.stop()
    miss = "UPDATE cubemill.schedules SET next_run = now() - interval '3 years'"
    first.sql(miss)
    first.start().wait_for(pid, "Archived")
    second = start_service()
    for _ in range(4):
        first.sql(miss)
        eventually(lambda: first.sql("SELECT FROM cubemill.schedules WHERE next_run > now()"))
        eventually(lambda: runs(second, name)[0]["status"] == "completed")
    assert [run["rows"] for run in runs(second, name)] == [0, 0, 0, 0, 1]


def test_damaged_file_fails_whole_and_the_next_still_loads(service):
    name = service.register(COUNTS)
    entry = service.wait_for(service.upload(name, "n\n1\n2\n")["pid"], "Uploaded")
    (service.data_dir / "input-files" / entry["system_file_name"]).write_text("n\n1\n3\n")
    (service.data_dir / "input-files" / f"{name}.csv").write_text("n\n666\n")
    service.upload(name, "n\n4\n")
    run = service.run(name)
    assert (run["status"], run["files"], len(run["errors"])) == ("failed", 1, 1)
    assert "changed or damaged" in service.entry(entry["pid"])["error"]
    assert service.rows(name, "n") == [(4,)]


def test_a_changed_schedule_stays_paused_and_a_stale_change_is_refused(service):
    pipeline = f"{service.register(schema(n='integer'))}_pipeline"
    at_seven = {"pipeline_name": pipeline, "scheduled_at": "0 7 * * *"}
    first = service.call("POST", "/spec/schedule", at_seven, version="none")
    service.call("POST", "/spec/schedule", at_seven, version="none", status=400)
    service.call("PUT", f"/spec/schedule/{pipeline}/pause")
    service.call("POST", "/spec/schedule", at_seven | {"scheduled_at": "soon"}, status=400)
    second = service.call("POST", "/spec/schedule", at_seven | {"timezone": "Asia/Kolkata"}, version=first["version"])
    assert second["paused"]
    service.call("DELETE", f"/spec/schedule/{pipeline}", version=first["version"], status=409)
    service.call("DELETE", f"/spec/schedule/{pipeline}", version=second["version"])


def test_runs_that_found_nothing_can_be_left_out_of_the_list(service):
    name = service.register(schema(n="integer"))
    service.load(name, "n\n1\n")
    service.run(name)
    for idle, files in ((False, [1]), (True, [0])):
        runs = service.call("GET", "/ingestion/runs", pipeline_name=f"{name}_pipeline", idle=idle)["runs"]
        assert [run["files"] for run in runs] == files
