"""Sources in `cubemill apply`, and `cubemill sources`."""

import pytest

from cubemill.cli import main
from cubemill.core.serialization import decode_json
from tests.cli.test_cli import Result, actions
from tests.harness import TOKEN, schema, unique

SECRET = "s3cret-of-the-test"


@pytest.fixture
def cubemill(puller, capsys):
    def run(*arguments):
        result = Result(main([*map(str, arguments), "--url", puller.url, "--token", TOKEN]), *capsys.readouterr())
        assert SECRET not in result.out + result.err
        return result

    return run


@pytest.fixture
def apply(cubemill, write):
    return lambda documents, *options: cubemill("apply", write("all.json", documents), *options)


def held(puller, name):
    found = puller.call("GET", "/data_sources", expand=1, size=10_000)["data_sources"]
    return next((each for each in found if each["name"] == name), None)


def spec_and_source(folder, **fields):
    spec = {"event_name": unique(), "schema": schema(["n"], n="integer"), "schedule": "@arrival"}
    source = {"name": unique(), "source_type": "folder", "source_config": {"path": str(folder), "on_change": "append"}}
    return spec, source | {"ingestion_name": spec["event_name"], **fields}


def test_sources_are_applied_in_order_and_a_repeat_pulls_nothing(puller, folder, apply, cubemill):
    (folder / "a.csv").write_text("n\n1\n")
    spec, leader = spec_and_source(folder)
    follower = leader | {"name": unique(), "after": leader["name"], "status": "PAUSED"}
    documents = [follower, leader, spec]

    assert actions(apply(documents, "--dry-run", "--json")) == ["create"] * 3
    assert held(puller, leader["name"]) is None
    changes = apply(documents, "--json").json["changes"]
    assert [each["name"] for each in changes] == [spec["event_name"], leader["name"], follower["name"]]
    source = held(puller, leader["name"])
    assert puller.outcome(source["id"], source["last_run"]["run_id"])["records"] == 1
    assert [held(puller, follower["name"])[part] for part in ("after", "status")] == [source["id"], "PAUSED"]
    assert actions(apply(documents, "--json")) == ["keep"] * 3

    leader["poll_schedule"] = "0 6 1 1 *"
    assert "+poll_schedule: 0 6 1 1 *" in apply(documents).out
    assert len(puller.metrics(source["id"], "run_summary")) == 1
    cubemill("sources", "pause", leader["name"])
    del leader["poll_schedule"]
    assert "stays so" in apply(documents).out
    assert [held(puller, leader["name"])[part] for part in ("poll_schedule", "status")] == [None, "PAUSED"]


def test_a_rotated_refresh_token_stays_until_another_is_given(puller, website, apply, cubemill, monkeypatch):
    site = website(lambda asked: [])
    config = {"url": site.url, "params": {"refresh": "{credentials.refresh_token}", "key": "{credentials.key}"}}
    source = {"name": unique(), "source_type": "rest", "source_config": config, "ingestion_name": unique()}
    source["credentials"] = {"refresh_token": {"env": "REFRESH"}, "key": {"env": "KEY"}}

    def used_after_applying(refresh, key):
        monkeypatch.setenv("REFRESH", refresh)
        monkeypatch.setenv("KEY", key)
        assert apply(source).code == 0
        assert cubemill("sources", "pull", source["name"], "--wait").code == 0
        return [site.asked[-1].query[name] for name in ("refresh", "key")]

    assert used_after_applying(SECRET, "one") == [SECRET, "one"]
    credentials = held(puller, source["name"])["data_credentials"]
    puller.call("PUT", f"/data_credentials/{credentials['id']}", {"credentials": {"refresh_token": "rotated"}})
    assert used_after_applying(SECRET, "two") == ["rotated", "two"]
    assert used_after_applying(f"{SECRET}-2", "two") == [f"{SECRET}-2", "two"]

    monkeypatch.setenv("KEY", "for another host")
    assert apply(source | {"source_config": config | {"misspelt": 1}}).code == 1
    cubemill("sources", "pull", source["name"], "--wait")
    assert site.asked[-1].query["key"] == "two"


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"credentials": {"token": {"env": "NOT_SET_ANYWHERE"}}}, "all.json: Set NOT_SET_ANYWHERE"),
        ({"credentials": {"token": SECRET}}, "credentials.token must name a variable"),
        ({"data_credentials": {"credentials": {"token": SECRET}}}, "Give either credentials"),
        ({"source_config": {"headers": {"Authorization": SECRET}}}, "Authorization holds a secret"),
        ({"name": "a", "after": "a"}, "come after each other"),
        ({"mdoe": "FULL"}, "additional properties: 'mdoe'"),
        ({"mode": "SOME"}, "mode must be"),
        ({"poll_schedule": "at six"}, "poll_schedule 'at six' is not a cron expression"),
    ],
)
def test_an_invalid_source_is_refused_before_anything_changes(puller, folder, apply, fields, complaint):
    spec, source = spec_and_source(folder, **fields)
    result = apply([spec, source])
    assert result.code == 1
    assert complaint in result.err
    puller.call("GET", f"/spec/event/{spec['event_name']}", status=404)


def test_an_extractor_gets_a_version_and_its_tags_only_when_it_changes(puller, apply):
    steps = [{"url": puller.url, "action": "goto"}, {"action": "wait", "seconds": 1}]
    extractor = {"name": unique(), "steps": [*steps, {"action": "table", "selector": "table"}], "tags": ["stable"]}
    source = {"name": unique(), "source_type": "extractor", "status": "PAUSED"}
    documents = [source | {"source_config": {"extractor": extractor["name"], "tag": "stable"}}, extractor]

    assert [each["kind"] for each in apply(documents, "--json").json["changes"]] == ["extractor", "source"]
    assert actions(apply(documents, "--json")) == ["keep", "keep"]
    extractor["steps"][-1]["selector"] = "#meals"
    assert actions(apply(documents, "--json")) == ["update", "keep"]
    assert puller.call("GET", f"/extractors/{extractor['name']}", version="stable")["version"] == 2


def test_a_source_is_pulled_listed_and_paused(folder, apply, cubemill):
    (folder / "a.csv").write_text("n\n1\nx\n")
    spec, source = spec_and_source(folder, status="PAUSED")
    name = source["name"]
    apply([spec, source])

    pulled = cubemill("sources", "pull", name, "--wait")
    assert pulled.code == 3
    assert "PARTIAL: 1 file, 1 row accepted, 1 rejected" in pulled.out
    [line] = [line for line in cubemill("sources").out.splitlines() if name in line]
    assert {"folder", "PAUSED", "PARTIAL"} <= {*line.split()}
    assert "a.csv" in cubemill("sources", "history", name, "--files").out
    assert "starts over" in cubemill("sources", "reset", name).out
    assert "a.csv is a copy of file" in cubemill("sources", "pull", name, "--wait").out

    folder.rename(folder.with_name(unique()))
    failed = cubemill("sources", "activate", name, "--wait")
    assert failed.code == 1
    assert cubemill("sources", "history", name, "--json").json["metrics"][-1]["records"] == 1
    assert decode_json(cubemill("sources", "pause", name, "--json").out)["status"] == "PAUSED"
    assert "No source is called" in cubemill("sources", "pause", "nothing").err


def test_waiting_goes_on_past_a_file_that_fails_and_names_a_copy(puller, folder, apply, cubemill):
    (folder / "a.csv").write_text("n\nx\n")
    (folder / "b.csv").write_text(many := "n\n" + "".join(f"{n}\n" for n in range(200_000)))
    (folder / "c.csv").write_text(many)
    spec, source = spec_and_source(folder, status="PAUSED")
    apply([spec, source])

    pulled = cubemill("sources", "pull", source["name"], "--wait")
    assert pulled.code == 1
    assert "PARTIAL: 2 files, 200,000 rows accepted" in pulled.out
    assert "c.csv is a copy of file" in pulled.out
    assert "a copy of file" in cubemill("sources", "history", source["name"], "--files").out


def test_waiting_covers_the_pull_that_apply_began(puller, folder, apply, cubemill):
    (folder / "a.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(500_000)))
    spec, source = spec_and_source(folder)
    apply([spec, source])

    assert cubemill("sources", "pull", source["name"], "--wait").code == 0
    assert [each["status"] for each in puller.metrics(held(puller, source["name"])["id"], "files")] == ["COMPLETE"]


def test_a_source_that_cannot_start_is_named_and_is_corrected_in_any_letter_case(puller, folder, apply):
    spec, source = spec_and_source(folder)
    refused = apply([spec, source | {"source_config": {"on_change": "append"}}])
    assert f"The source '{source['name']}' in " in refused.err
    assert "all.json: path must be given" in refused.err
    assert held(puller, source["name"]) is None

    apply([spec, source | {"status": "INIT"}])
    saved = held(puller, source["name"])
    assert actions(apply(source | {"name": source["name"].upper()}, "--json")) == ["update"]
    assert [held(puller, source["name"].upper())[part] for part in ("id", "status")] == [saved["id"], "ACTIVE"]


def test_the_list_counts_failed_files_past_an_empty_pull_until_they_are_dealt_with(puller, folder, apply, cubemill):
    for name in "abc":
        (folder / f"{name}.csv").write_text(f"{name}\n1\n")
    spec, source = spec_and_source(folder, status="PAUSED")
    apply([spec, source])
    source_id = held(puller, name := source["name"])["id"]
    assert [puller.pull(source_id)["status"] for _ in range(2)] == ["ERROR", "COMPLETE"]
    assert f"{name}: 3 files failed" in cubemill("sources").out

    pids = {each["path"]: each["pid"] for each in puller.metrics(source_id, "files")}
    puller.call("DELETE", f"/ingestion/files/{pids['a.csv']}")
    (folder / "b.csv").write_text("n\n22\n")
    puller.pull(source_id)
    assert f"{name}: 1 file failed" in cubemill("sources").out
    puller.call("POST", f"/ingestion/files/{pids['c.csv']}/reingest", {"columns": {"c": "n"}})
    assert f"{name}:" not in cubemill("sources").out


def test_the_list_forgets_a_failed_file_of_an_earlier_full_pull(puller, folder, apply):
    (folder / "a.csv").write_text("n\nx\n")
    spec, source = spec_and_source(folder, status="PAUSED", mode="FULL")
    apply([spec, source])
    puller.pull(source_id := held(puller, source["name"])["id"])
    assert held(puller, source["name"])["failed_files"] == 1

    (folder / "a.csv").rename(folder / "b.csv").write_text("n\n1\n")
    puller.pull(source_id)
    assert held(puller, source["name"])["failed_files"] == 0
