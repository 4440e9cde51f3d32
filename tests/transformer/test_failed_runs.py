"""A run that meets a permanent error outside any one file ends, and loses nothing."""

from tests.harness import Service, schema


def test_a_run_that_cannot_go_on_fails_and_the_next_loads_its_files(tmp_path, database_url):
    with Service(tmp_path, database_url=database_url) as service:
        name = service.register(schema(["n"], n="integer"))
        pid = service.send(name, [{"n": 1}])["pid"]
        service.sql("ALTER TABLE ingestion.file_tracker ADD CONSTRAINT stuck CHECK (file_status <> 'Processing')")
        service.http.post("/ingestion/pipeline", json={"pipeline_name": f"{name}_pipeline"})
        (run,) = service.call("GET", "/ingestion/runs")["runs"]
        assert run["status"] == "failed"
        assert run["errors"] == [f"Run {run['run_id']} failed (CheckViolationError); see the service's log"]
        assert service.entry(pid)["file_status"] == "Uploaded"

        service.sql("ALTER TABLE ingestion.file_tracker DROP CONSTRAINT stuck")
        service.run(name)
        assert service.rows(name, "n") == [(1,)]
