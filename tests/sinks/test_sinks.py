"""Sinks: what they send, when, and where they may not."""

import io
import json
import os
import re
import threading
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import polars as pl
import pytest

from cubemill.core.settings import Settings
from cubemill.sinks.destination import _is_in_data_folders
from cubemill.sources.connectors.object_store import s3
from tests import emulators
from tests.access.callers import holding, new_token
from tests.cli.test_cli import actions
from tests.harness import PATIENCE_SECONDS, eventually, schema, unique
from tests.sources.connectors.listeners import answering
from tests.sources.pulling import PullingService
from tests.sources.test_command_line import SECRET

MARKS = schema(["id"], id="string", score="number")
KEYS = {"access_key_id": "given-id", "secret_access_key": SECRET}
long = pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="set LONG_TESTS=1")


@pytest.fixture
def marks(puller):
    name = puller.register(MARKS)
    puller.load(name, "id,score\n007,0.10\n")
    return name


def in_folder(spec, path, **fields):
    body = {"name": unique(), "query": {"name": spec, "sort": [{"column": "id"}]}}
    return body | {"sink_type": "folder", "sink_config": {"path": str(path)}, **fields}


def in_s3(spec, endpoint, bucket="out", **fields):
    config = {"endpoint": endpoint, "bucket": bucket, "prefix": "a/b"}
    return in_folder(spec, "", sink_type="s3", sink_config=config, data_credentials={"credentials": KEYS}) | fields


def make(service, body):
    return f"/data_sinks/{service.call('POST', '/data_sinks', body)['id']}"


def runs(service, sink, **filters):
    return service.call("GET", f"{sink}/metrics/run_summary", **filters)["metrics"]


def settled(service, sink):
    """The sink's sends, once they have all ended."""
    eventually(lambda: all(run["finished_at"] for run in runs(service, sink)))
    return runs(service, sink)


def send(service, sink):
    service.call("POST", f"{sink}/send")
    return settled(service, sink)[0]


@contextmanager
def recording_server():
    """Takes every PUT and POST, and keeps its path and body. It answers only while `is_open` is set."""
    heard, is_open = [], threading.Event()
    is_open.set()

    class Handler(BaseHTTPRequestHandler):
        def do_PUT(self):
            heard.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            is_open.wait(PATIENCE_SECONDS)
            self.send_response(200)
            self.send_header("ETag", '"1"')
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_POST = do_PUT

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", heard, is_open
        finally:
            is_open.set()
            server.shutdown()


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_the_file_is_what_a_download_of_the_query_gives(puller, marks, folder, format):
    body = in_folder(marks, folder, format=format)

    run = send(puller, make(puller, body))

    download = puller.http.post(f"/query?format={format}", json=body["query"]).content
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == {f"{marks}.{format}": download}
    assert (run["status"], run["records"], run["size"]) == ("COMPLETE", 1, len(download))


def test_a_dataset_is_sent_after_each_load_and_undo_unless_its_sink_is_paused(puller, marks, folder):
    totals = puller.derive(marks, group_by=["id"], measures={"total": {"sum": "score"}})
    sink = make(puller, in_folder(totals, folder, after_load=True, file_name="totals.csv"))
    puller.load(puller.register(MARKS), "id,score\nother,1\n")
    assert runs(puller, sink) == []

    pid = puller.load(marks, "id,score\n008,2\n")["pid"]
    assert [run["trigger"] for run in settled(puller, sink)] == ["load"]
    assert (folder / "totals.csv").read_text() == "id,total\n007,0.10\n008,2\n"

    puller.call("DELETE", f"/ingestion/files/{pid}")
    assert len(settled(puller, sink)) == 2
    assert (folder / "totals.csv").read_text() == "id,total\n007,0.10\n"

    puller.call("PUT", sink, puller.call("GET", sink) | {"paused": True})
    puller.load(marks, "id,score\n009,3\n")
    assert len(runs(puller, sink)) == 2


def test_loads_that_commit_during_a_send_share_the_next_one(puller, marks):
    with recording_server() as (url, heard, is_open):
        sink = make(puller, in_s3(marks, url, after_load=True))
        is_open.clear()
        puller.call("POST", f"{sink}/send")
        eventually(lambda: heard)
        puller.load(marks, "id,score\n008,2\n")
        puller.load(marks, "id,score\n009,3\n")
        is_open.set()

        assert [run["records"] for run in settled(puller, sink)] == [3, 1]
    assert heard[-1] == (f"/out/a/b/{marks}.csv", b"id,score\n007,0.10\n008,2\n009,3\n")


def test_a_schedule_writes_a_file_for_each_send_until_the_sink_is_deleted(puller, marks, folder):
    sink = make(puller, in_folder(marks, folder, schedule="* * * * * ?", file_name="{date}_{time}_{run_id}.csv"))
    eventually(lambda: len(list(folder.glob("2*.csv"))) >= 2)
    first = runs(puller, sink)[-1]
    puller.call("DELETE", sink)

    assert first["trigger"] == "schedule"
    assert first["path"].startswith(first["started_at"][:10])
    assert first["path"].endswith(f"Z_{first['run_id']}.csv")
    assert puller.sql("SELECT FROM cubemill.sink_schedules WHERE name = $1", sink.rpartition("/")[2]) == []


def test_an_object_in_s3_is_replaced_and_its_credentials_cannot_be_deleted(puller, marks, s3_emulator):
    bucket = s3_emulator.bucket()
    store = s3_emulator.store(bucket)
    store.put("a/b/marks.parquet", b"old")
    sink = make(puller, in_s3(marks, s3_emulator.endpoint, bucket, format="parquet", file_name="marks.parquet"))

    assert send(puller, sink)["error"] is None

    content = io.BytesIO(store.get("a/b/marks.parquet").bytes())
    assert pl.read_parquet(content).rows() == [("007", Decimal("0.10"))]
    credentials = puller.call("GET", sink)["data_credentials"]
    assert "these sinks use them" in puller.call("DELETE", f"/data_credentials/{credentials}", status=409)["message"]


def test_a_write_to_gcs_asks_for_the_right_to_write_and_one_to_s3_keeps_the_buckets_encryption(
    puller, marks, google_key
):
    google = {"sink_type": "gcs", "data_credentials": {"credentials": {"service_account_key": google_key}}}
    with answering("403 Forbidden") as (url, heard):
        errors = [send(puller, make(puller, in_s3(marks, url, **fields)))["error"] for fields in (google, {})]

    assert all("403" in error for error in errors)
    token = re.search(r"Bearer (\S+)", heard[0])[1]
    assert jwt.decode(token, options={"verify_signature": False})["scope"].endswith("devstorage.read_write")
    assert heard[-1].startswith(f"PUT /out/a/b/{marks}.csv ")
    assert "encryption" not in heard[-1]


def test_a_failed_send_leaves_no_partial_file_and_shows_in_the_metrics(puller, marks, folder):
    body = in_folder(marks, folder, file_name="marks.csv")
    sink = make(puller, body)
    gauge = f'cubemill_transfer_failing{{id="{sink.rpartition("/")[2]}",kind="send",name="{body["name"]}"}}'
    (folder / "marks.csv").mkdir()

    assert send(puller, sink)["status"] == "ERROR"
    assert [path.name for path in folder.iterdir()] == ["marks.csv"]
    assert f"{gauge} 1.0" in puller.http.get("/metrics").text

    (folder / "marks.csv").rmdir()
    assert send(puller, sink)["status"] == "COMPLETE"
    assert f"{gauge} 0.0" in puller.http.get("/metrics").text


def retry_now(service):
    service.sql("UPDATE cubemill.sends SET retry_at = now() WHERE retry_at IS NOT NULL")
    service.sql("NOTIFY cubemill, 'sends'")


def test_a_failed_send_is_retried_ever_later_until_it_works_or_its_sink_is_paused(puller, marks, folder):
    sink = make(puller, in_folder(marks, folder, file_name="marks.csv"))
    (folder / "marks.csv").mkdir()

    def delay(run):
        return (datetime.fromisoformat(run["retry_at"]) - datetime.fromisoformat(run["finished_at"])).seconds

    def retried():
        count = len(runs(puller, sink))
        retry_now(puller)
        eventually(lambda: len(runs(puller, sink)) > count)
        return settled(puller, sink)[0]

    assert [delay(send(puller, sink)), delay(retried()), delay(retried())] == [10, 20, 40]
    puller.call("PUT", sink, {"paused": True})
    send(puller, sink)
    assert not any(run["retry_at"] for run in runs(puller, sink))

    puller.call("PUT", sink, {"paused": False})
    send(puller, sink)
    (folder / "marks.csv").rmdir()
    run = retried()
    assert (run["trigger"], run["status"], run["records"]) == ("retry", "COMPLETE", 1)
    assert not any(run["retry_at"] for run in runs(puller, sink))


def test_a_rebuild_and_a_new_definition_are_sent_like_a_load(puller, marks, folder):
    totals = puller.derive(marks, group_by=["id"], measures={"total": {"sum": "score"}})
    sink = make(puller, in_folder(totals, folder, after_load=True, file_name="totals.csv"))

    puller.call("POST", f"/spec/dataset/{totals}/rebuild")
    assert [run["status"] for run in settled(puller, sink)] == ["COMPLETE"]
    doubled = {"from": marks, "group_by": ["id"], "measures": {"total": {"sum": "score * 2"}}}
    puller.call("PUT", f"/spec/dataset/{totals}", doubled)
    settled(puller, sink)
    assert (folder / "totals.csv").read_text(encoding="utf-8-sig").split() == ["id,total", "007,0.20"]


@pytest.mark.parametrize("ending", ["revoked_at", "expires_at"])
def test_a_sink_sends_nothing_once_its_owners_token_has_ended_until_it_is_taken_over(puller, marks, folder, ending):
    token, body = new_token(puller, "admin"), in_folder(marks, folder)
    with holding(puller, token["token"]) as maker:
        sink = make(maker, body)
    puller.sql(f"UPDATE cubemill.tokens SET {ending} = now() WHERE id = $1", token["id"])

    run = send(puller, sink)
    assert f"owner, {token['name']}, has ended" in run["error"]
    assert (run["retry_at"], list(folder.iterdir())) == (None, [])

    [change] = puller.call("POST", "/apply", {"files": {"sink": body}})["changes"]
    assert change["action"] == "update"
    assert send(puller, sink)["status"] == "COMPLETE"


def test_a_link_is_replaced_and_not_followed(puller, marks, folder, tmp_path):
    (tmp_path / "outside").write_text("kept")
    (folder / "marks.csv").symlink_to(tmp_path / "outside")
    (folder / ".marks.csv.0123.part").write_text("left by a crash")

    send(puller, make(puller, in_folder(marks, folder, file_name="marks.csv")))

    assert (tmp_path / "outside").read_text() == "kept"
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"marks.csv": "id,score\n007,0.10\n"}


def test_a_wrong_sink_is_refused_with_what_to_change(puller, marks, folder, tmp_path):
    taken = puller.call("POST", "/data_sinks", in_folder(marks, folder))["name"]
    for fields, status, said in [
        ({"sink_config": {"path": str(tmp_path)}}, 400, "CUBEMILL_SOURCE_ALLOWED_PATHS"),
        ({"sink_config": {}}, 400, "path must be given"),
        ({"sink_config": {"path": str(folder), "glob": "*"}}, 400, "glob is for a source"),
        ({"sink_config": {"secret_access_key": "clear"}}, 400, "Put it in data_credentials"),
        ({"sink_type": "ftp"}, 400, "allowed values"),
        ({"file_name": "../a.csv"}, 400, "no folder"),
        ({"file_name": "{month}.csv"}, 400, "may hold {date}"),
        ({"file_name": "a.parquet"}, 400, "must end in .csv"),
        ({"schedule": "@arrival"}, 400, "must be a cron expression"),
        ({"query": {"name": marks, "columns": ["age"]}}, 400, "has no column 'age'"),
        ({"query": {"name": "tokens"}}, 404, "No event, dimension or dataset"),
        ({"data_credentials": 10**9}, 404, "No credentials"),
        ({"name": taken.upper()}, 409, "exists"),
    ]:
        assert said in str(puller.call("POST", "/data_sinks", in_folder(marks, folder) | fields, status=status))


def test_a_sink_reaches_neither_the_data_folders_nor_an_unlisted_host_and_its_failure_is_posted(
    start_service, tmp_path
):
    with recording_server() as (url, heard, _):
        service = start_service(source_allowed_paths=tmp_path, webhook_url=f"{url}/alerts")
        marks = service.register(MARKS)
        (tmp_path / "link").symlink_to(service.data_dir / "input-files")
        for path in ("data/archived-files", f"data/inbox/{marks}", "data/.cubemill", "link"):
            refusal = service.call("POST", "/data_sinks", in_folder(marks, tmp_path / path), status=400)
            assert "own data folders" in refusal["message"]

        run = send(service, make(service, in_s3(marks, url)))

        assert "CUBEMILL_SOURCE_ALLOWED_HOSTS" in run["error"]
        [(path, body)] = eventually(lambda: heard)
    assert (path, json.loads(body)["event"], json.loads(body)["run_id"]) == ("/alerts", "send_failed", run["run_id"])


@pytest.mark.parametrize(
    ("own_url", "config", "is_refused"),
    [
        ("s3://own", {"bucket": "own", "prefix": "input-files"}, True),
        ("s3://own/prod/", {"bucket": "own", "prefix": "/prod/archived-files/x/"}, True),
        ("s3://own", {"bucket": "error-files", "endpoint": "http://127.0.0.1/own"}, True),
        ("s3://own", {"bucket": "own", "prefix": "published"}, False),
        ("s3://own", {"bucket": "other", "prefix": "input-files"}, False),
    ],
)
def test_the_data_folders_are_known_in_a_bucket_too(own_url, config, is_refused):
    for setting in ("files_url", "archive_url"):
        assert _is_in_data_folders(s3.Config(**config), Settings(**{setting: own_url})) is is_refused


def test_apply_makes_and_changes_a_sink_and_the_command_sends_it(
    puller, marks, apply, cubemill, s3_emulator, monkeypatch
):
    monkeypatch.setenv("SINK_SECRET", SECRET)
    bucket = s3_emulator.bucket()
    document = in_s3(marks, s3_emulator.endpoint, bucket, credentials={key: {"env": "SINK_SECRET"} for key in KEYS})
    del document["data_credentials"]
    name = document["name"]

    assert actions(apply([document], "--dry-run", "--json")) == ["create"]
    assert name not in cubemill("sinks").out
    assert [actions(apply([document], "--json")) for _ in range(2)] == [["create"], ["keep"]]
    assert actions(apply([document | {"format": "jsonl"}], "--json")) == ["update"]

    assert f"wrote 1 row to {marks}.jsonl" in cubemill("sinks", "send", name, "--wait").out
    assert s3_emulator.store(bucket).get(f"a/b/{marks}.jsonl").bytes() == b'{"id":"007","score":0.10}\n'
    assert "COMPLETE" in cubemill("sinks", "history", name).out

    apply([document | {"sink_config": document["sink_config"] | {"bucket": "absent"}}])
    assert cubemill("sinks", "send", name, "--wait").code == 1
    assert f"{name}: " in cubemill("sinks").out


@long
def test_a_send_that_a_crash_broke_off_is_made_again_under_the_same_name(database_url, tmp_path):
    with recording_server() as (url, heard, is_open), PullingService(tmp_path, database_url=database_url) as service:
        sink = make(service, in_s3(service.register(MARKS), url, file_name="{time}.csv"))
        is_open.clear()
        service.call("POST", f"{sink}/send")
        eventually(lambda: heard)
        service.stop(kill=True)
        is_open.set()
        service.start()

        [run] = settled(service, sink)
    assert heard == [(f"/out/a/b/{run['path']}", b"id,score\n")] * 2


@long
def test_a_result_of_several_parts_reaches_s3_and_azure_whole(puller, s3_emulator):
    marks = puller.register(MARKS)
    content = "id,score\n" + "".join(f"s{n:0200},{n}\n" for n in range(60_000))
    puller.load(marks, content)
    with emulators.azurite() as azure:
        bucket, container = s3_emulator.bucket(), azure.container()
        config = {"endpoint": azure.endpoint, "account": azure.account_name, "container": container, "prefix": "a/b"}
        secrets = {"credentials": {"account_key": azure.account_key}}
        for store, body in [
            (s3_emulator.store(bucket), in_s3(marks, s3_emulator.endpoint, bucket)),
            (
                azure.store(container),
                in_folder(marks, "", sink_type="azblob", sink_config=config, data_credentials=secrets),
            ),
        ]:
            run = send(puller, make(puller, body))
            assert (run["error"], run["records"]) == (None, 60_000)
            assert bytes(store.get(f"a/b/{marks}.csv").bytes()) == content.encode()


def test_a_sink_follows_a_renamed_field_and_keeps_one_from_being_dropped(puller, marks, folder):
    query = {
        "name": marks,
        "columns": ["score"],
        "where": ["id <> 'id'", {"column": "score", "operator": ">", "value": 0}],
    }
    sink = make(puller, in_folder(marks, folder, query=query | {"sort": [{"column": "id"}]}))
    renaming = {"schema": schema(code="string", id="number"), "renamed": {"id": "code", "score": "id"}}
    puller.call("PUT", f"/spec/event/{marks}", renaming)
    send(puller, sink)
    assert (folder / f"{marks}.csv").read_text(encoding="utf-8-sig").split() == ["id", "0.10"]
    dropping = {"schema": schema(id="number"), "dropped": ["code"]}
    assert "sink" in puller.call("PUT", f"/spec/event/{marks}", dropping, status=409)["message"]


def test_sinks_of_summaries_and_of_coverage_follow_a_renamed_field(puller, folder):
    schools = puller.register(schema(school="string", block="string"), "dimension", key=["school"])
    puller.load(schools, "school,block\na,north east\nb,south\n", "dimension")
    expect = {"from": schools, "since": "2024-01-01", "until": "2024-01-01"}
    event = puller.register(schema(school="string", day="date"), expect=expect)
    puller.load(event, "school,day\na,2024-01-01\nb,2024-01-01\n")
    queries = {
        "summary": {
            "name": event,
            "join": [{"dimension": schools}],
            "group_by": ["block"],
            "where": {"block": "south"},
        },
        "coverage": {"name": f"{event}_coverage", "columns": ["school"], "where": ["block=north east"]},
    }
    sinks = [
        make(puller, in_folder(event, folder, query=query | {"sort": [{"column": "block"}]}, file_name=f"{name}.csv"))
        for name, query in queries.items()
    ]
    record = schema(code="string", area="string")
    puller.call("PUT", f"/spec/dimension/{schools}", {"schema": record, "renamed": {"school": "code", "block": "area"}})
    for sink in sinks:
        send(puller, sink)
    sent = {name: (folder / f"{name}.csv").read_text(encoding="utf-8-sig").split() for name in queries}
    assert sent == {"summary": ["area,rows", "south,1"], "coverage": ["code", "a"]}
