"""What Prometheus is told."""

import re

from prometheus_client.parser import text_string_to_metric_families

from tests.harness import eventually, schema, unique

MARKS = schema(["mark"], mark="integer")


def scrape(client, **labels):
    """Each sample with these labels, by its name and then the values of its other labels."""
    reply = client.get("/metrics")
    assert reply.status_code == 200, reply.text
    found = {}
    for family in text_string_to_metric_families(reply.text):
        for sample in family.samples:
            if labels.items() <= sample.labels.items():
                others = [value for label, value in sorted(sample.labels.items()) if label not in labels]
                found[" ".join([sample.name.removeprefix("cubemill_"), *others])] = sample.value
    return found


def counters(service, name):
    return {metric: value for metric, value in scrape(service.http, spec=name).items() if metric.endswith("_total")}


def test_rows_are_counted_as_they_wait_and_load(service):
    name = service.register(MARKS)
    assert set(scrape(service.http, spec=name).values()) == {0}

    service.wait_for(service.upload(name, "mark\n1\n2\nx\n")["pid"], "Uploaded")
    service.send(name, [{"mark": 3}])
    waiting = scrape(service.http, spec=name)
    service.run(name)
    loaded = scrape(service.http, spec=name)

    assert (waiting["rows_accepted_total"], waiting["rows_rejected_total"], waiting["rows_loaded_total"]) == (3, 1, 0)
    assert (waiting["backlog_files"], waiting["backlog_rows"], waiting["files Uploaded"]) == (2, 3, 2)
    assert waiting["oldest_waiting_seconds"] > 0
    assert (loaded["rows_loaded_total"], loaded["files Archived"], loaded["files Uploaded"]) == (3, 2, 0)
    assert (loaded["backlog_files"], loaded["backlog_rows"], loaded["oldest_waiting_seconds"]) == (0, 0, 0)


def test_a_request_that_joins_an_open_file_is_new_data(service):
    name = service.register(MARKS)
    first = service.send(name, [{"mark": 1}])
    before = scrape(service.http, spec=name)["last_data_timestamp_seconds"]
    assert service.send(name, [{"mark": 2}])["pid"] == first["pid"]
    after = scrape(service.http, spec=name)["last_data_timestamp_seconds"]
    service.run(name)

    assert 0 < before < after == scrape(service.http, spec=name)["last_data_timestamp_seconds"]


def test_deleting_files_lowers_no_counter(service):
    name = service.register(MARKS)
    loaded = service.load(name, "mark\n1\n2\nx\n")
    refused = service.load(name, "mark\n3\nx\ny\n", max_invalid=1)
    waiting = service.wait_for(service.upload(name, "mark\n4\n")["pid"], "Uploaded")
    expected = {"rows_accepted_total": 3, "rows_rejected_total": 3, "rows_loaded_total": 2, "files_failed_total": 1}
    assert counters(service, name) == expected

    for file in (loaded, refused, waiting):
        service.call("DELETE", f"/ingestion/files/{file['pid']}")

    assert counters(service, name) == expected


def test_runs_are_still_counted_once_forgotten(service):
    name = service.register(MARKS)
    service.run(name)
    service.run(name)
    pipeline = f"{name}_pipeline"
    [(seconds,)] = service.sql(
        "WITH gone AS (DELETE FROM cubemill.runs WHERE pipeline_name = $1 RETURNING *)"
        " SELECT extract(epoch FROM sum(finished_at - started_at))::float8 FROM gone",
        pipeline,
    )

    runs = scrape(service.http, pipeline=pipeline)

    assert (runs["runs_total completed"], runs["runs_total failed"]) == (2, 0)
    assert runs["run_seconds_count"] == runs["run_seconds_bucket 1024.0"] == 2
    assert abs(runs["run_seconds_sum"] - seconds) < 0.002


def test_requests_are_counted_by_route_and_clients_cannot_invent_labels(service):
    def missing_files():
        found = scrape(service.http, route="/ingestion/files/{pid}", method="GET", status="404")
        return found.get("http_request_seconds_count", 0)

    before = missing_files()
    service.http.get("/ingestion/files/987654321")
    service.http.get("/api/ingestion/files/987654322")
    service.http.request("PROPFIND", "/invented")

    eventually(lambda: missing_files() == before + 2)
    assert "http_request_seconds_count other 404" in scrape(service.http, route="unknown")
    assert "invented" not in service.http.get("/metrics").text


def test_metrics_need_a_token(service):
    with service.client(None) as stranger:
        assert stranger.get("/metrics").status_code == 401


def test_a_confined_token_sees_only_its_own_specs(service):
    project = unique("project")
    own, other = service.register(MARKS, projects=[project]), service.register(MARKS)
    for name in (own, other):
        service.load(name, "mark\n1\n")
    token = service.call("POST", "/tokens", {"name": unique(), "role": "reader", "projects": [project]})["token"]

    with service.client(token) as confined:
        text = confined.get("/metrics").text

    assert set(re.findall(r'(?:spec|pipeline|route)="(.*?)"', text)) == {own, f"{own}_pipeline"}
