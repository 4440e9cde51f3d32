"""Finding files, runs and rejected rows."""

import pytest

from tests.harness import schema, unique


@pytest.fixture(scope="module")
def sent(service):
    """A spec's name, and the pids of three files of one name: two loaded, and one that failed."""
    name = service.register(schema(n="integer"))
    return name, [service.load(name, content)["pid"] for content in ("n\n1\n", "n\n2\na\nb\nc\n", "n\nx\n")]


def pids_of(entries):
    return [entry["pid"] for entry in entries]


@pytest.mark.parametrize("parameter", ["filename", "file_name"])
def test_status_by_name_is_oldest_first_from_the_query_or_the_body(service, sent, parameter):
    name, pids = sent
    wanted = {parameter: "DATA.csv", "ingestion_type": "Event", "ingestion_name": name.upper()}
    for reply in (
        service.http.get("/ingestion/file-status", params=wanted),
        service.http.request("GET", "/ingestion/file-status", json=wanted),
        service.http.request("GET", "/ingestion/file-status", data=wanted),
    ):
        assert pids_of(reply.json()["response"]) == pids


def test_unknown_file_is_a_400_on_cqubes_route_and_a_404_on_ours(service):
    assert service.call("GET", "/ingestion/file-status", filename=unique(), status=400) == {
        "message": "No records found"
    }
    service.call("GET", "/ingestion/files/999999999", status=404)


def test_files_are_filtered_and_paged_newest_first(service, sent):
    name, pids = sent

    def listed(**filters):
        reply = service.call("GET", "/ingestion/files", ingestion_name=name, **filters)
        return pids_of(reply["files"]), reply["next_page"]

    assert listed(size=2) == ([pids[2], pids[1]], 2)
    assert listed(size=2, page=2) == ([pids[0]], None)
    assert listed(file_status="Error") == ([pids[2]], None)
    moment = service.entry(pids[1])["created_at"]
    assert listed(since=moment) == listed(since=moment.removesuffix("Z")) == ([pids[2], pids[1]], None)
    assert listed(since="2000-01-01", until=moment) == ([pids[0]], None)


def test_runs_are_paged_newest_first(service, sent):
    reply = service.call("GET", "/ingestion/runs", pipeline_name=f"{sent[0]}_pipeline", size=2)
    assert ([run["rows"] for run in reply["runs"]], reply["next_page"]) == ([0, 1], 2)


def test_rejected_rows_are_paged_and_given_as_csv(service, sent):
    clean, mixed, _ = (f"/ingestion/files/{pid}/errors" for pid in sent[1])
    pages = [service.call("GET", mixed, size=2, page=page)["errors"] for page in (1, 2, 3)]
    assert [[error["value"] for error in page] for page in pages] == [["a", "b"], ["c"], []]
    assert [len(service.http.get(f"{path}.csv").text.splitlines()) for path in (clean, mixed)] == [1, 4]
