"""Making, checking, probing and measuring sources."""

import sys

import pytest

from cubemill.core.errors import Invalid
from cubemill.sources.connectors import connector_for
from tests.api.test_openapi import OPERATIONS, example_bodies, validate
from tests.harness import unique
from tests.sources.pull.test_new_files import MARKS, csv, fed


def test_a_source_is_made_from_a_name_and_finished_later(puller, folder):
    made = puller.call("POST", "/data_sources", {"name": unique()})
    at = f"/data_sources/{made['id']}"
    assert (made["status"], made["owner"], made["mode"]) == ("INIT", "admin", "INCREMENTAL")
    assert "source_type must be given" in puller.call("PUT", f"{at}/activate", status=400)["message"]

    finished = {"source_type": "folder", "source_config": {"path": str(folder)}, "ingestion_name": unique()}
    finished |= {"on_change": "append"}
    puller.call("PUT", at, made | finished | {"poll_schedule": "0 0 6 * * ?", "timezone": "Asia/Kolkata"})
    assert puller.call("PUT", f"{at}/activate")["next_runs"][0].endswith("T06:00:00+05:30")
    assert puller.call("PUT", at, {"poll_schedule": "0 7 * * *"})["name"] == made["name"]
    assert puller.sql("SELECT scheduled_at FROM cubemill.polls WHERE name = $1", str(made["id"])) == [("0 7 * * *",)]
    puller.call("PUT", at, {"source_config": {}}, status=400)
    assert "is active" in puller.call("DELETE", at, status=409)["message"]

    assert puller.call("PUT", f"{at}/pause")["status"] == "PAUSED"
    puller.call("DELETE", at)
    puller.call("GET", at, status=404)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"source_type": "gopher"}, "there are rest, http"),
        ({"poll_schedule": "@arrival"}, "must be a cron expression"),
        ({"poll_schedule": "often"}, "poll_schedule"),
        ({"mode": "ALL"}, "allowed values"),
        ({"pol_schedule": "0 7 * * *"}, "pol_schedule"),
        ({"after": "nobody"}, "No sources are called"),
        ({"source_config": {"auth": {"password": "in the clear"}}}, "Put it in data_credentials"),
        ({"source_config": {"url": "ftp://me:clear@127.0.0.1/"}}, "Put it in data_credentials"),
    ],
)
def test_a_wrong_source_is_refused_with_what_to_change(puller, fields, said):
    assert said in str(puller.call("POST", "/data_sources", {"name": "wrong", **fields}, status=400))


def test_a_missing_extra_is_named_with_its_install_command(monkeypatch):
    monkeypatch.delitem(sys.modules, "cubemill.sources.connectors.sftp", raising=False)
    monkeypatch.setitem(sys.modules, "asyncssh", None)
    with pytest.raises(Invalid, match=r'pip install "\.\[sftp\]"'):
        connector_for("sftp")


def test_sources_follow_each_other_in_no_cycle(puller):
    leader = puller.call("POST", "/data_sources", {"name": unique()})
    follower = puller.call("POST", "/data_sources", {"name": unique(), "after": leader["name"]})
    puller.call("PUT", f"/data_sources/{leader['id']}", {"after": follower["id"]}, status=400)
    assert follower["name"] in puller.call("DELETE", f"/data_sources/{leader['id']}", status=409)["message"]


def test_validation_puts_each_error_beside_its_field(puller, folder):
    _, source = fed(puller, folder, on_change="append", config={"settle_seconds": 0.5})

    def errors(body):
        reply = puller.call("POST", f"/data_sources/{source}/config/validate", body)
        assert reply["valid"] == (not any(each["errors"] for each in reply["output"]))
        return {each["name"]: " ".join(each["errors"]) for each in reply["output"]}

    assert errors(None) == {"path": "", "settle_seconds": ""}
    found = errors({"glob": 3, "depth": 1})
    assert found.keys() == {"glob", "depth", "path"}
    assert all(name in message for name, message in found.items())
    assert "ALLOWED_PATHS" in errors({"source_config": {"path": "/"}})["path"]
    assert "'root' is missing" in errors({"path": "{credentials.root}"})["path"]


@pytest.mark.parametrize(
    ("source_type", "config", "field"),
    [
        ("folder", {"path": "exports"}, "path"),
        ("rest", {"url": "http://127.0.0.1", "timezone": "url"}, "timezone"),
        ("rest", {"url": "http://127.0.0.1", "body": {}}, "body"),
        ("rest", {"url": "http://127.0.0.1", "params": {"day": "{today:url}"}}, "source_config"),
        ("http", {"url": "127.0.0.1"}, "url"),
        ("extractor", {"extractor": "absent"}, "extractor"),
    ],
)
def test_an_error_goes_beside_the_field_that_it_concerns_whatever_it_quotes(puller, source_type, config, field):
    source = puller.source(source_type, config, unique(), on_change="append")
    output = puller.call("POST", f"/data_sources/{source}/config/validate")["output"]
    assert [entry["name"] for entry in output if entry["errors"]] == [field]


@pytest.mark.parametrize("poll_schedule", ["scheduled_at", "0 0 0 1 1 ? 2001"])
def test_a_wrong_poll_schedule_is_quoted_as_it_was_given(puller, poll_schedule):
    refusal = puller.call("POST", "/data_sources", {"name": "wrong", "poll_schedule": poll_schedule}, status=400)
    assert refusal["message"].startswith(f"poll_schedule '{poll_schedule}' ")
    assert "@arrival" not in refusal["message"]


def test_probes_show_the_tree_and_first_records_and_take_nothing(puller, folder):
    (folder / "x/y").mkdir(parents=True)
    (folder / "x/y/deep.json").write_text('[{"n": 9007199254740993}]')
    (folder / "x/a.csv").write_text(csv(*(f"007{n},{n}" for n in range(50))))
    _, source = fed(puller, folder, config={"glob": "*.csv"})

    def probe(what, status=200, **body):
        return puller.call("POST", f"/data_sources/{source}/probe/{what}", body, status=status).get("output")

    (top,) = probe("tree", depth=2)
    file, below = top["children"]
    assert (file["path"], file["matches"], below["path"], below["children"]) == ("x/a.csv", True, "x/y", None)
    sample = probe("files")
    assert (sample["format"], len(sample["records"])) == ("csv", 20)
    assert sample["records"][0] == {"school": "0070", "marks": "0"}
    assert probe("files", path="x/y/deep.json")["records"] == [{"n": 9007199254740993}]
    probe("files", path="../x/a.csv", status=404)
    assert puller.metrics(source, "files") == []


def test_replies_of_a_source_at_work_are_as_documented(puller, folder):
    (folder / "march.csv").write_text(csv("a,1"))
    _, source = fed(puller, folder, on_change="replace")
    routes = [("PUT", "/activate"), *(("POST", each) for each in ("/probe/tree", "/probe/files", "/file/ingest"))]
    routes += [("GET", f"/metrics{view}") for view in ("", "/run_summary", "/files_cron", "/files", "/files_raw")]
    for method, rest in routes:
        path = "/data_sources/{id}" + rest
        reply = puller.http.request(method, path.format(id=source), **next(example_bodies(OPERATIONS[method, path])))
        assert reply.status_code == 200, reply.text
        validate(reply.json(), OPERATIONS[method, path]["responses"]["200"]["content"]["application/json"]["schema"])


def test_metrics_follow_the_tracker(puller, folder):
    name = puller.register(MARKS)
    source = puller.source("folder", {"path": str(folder)}, name, on_change="replace")
    texts = {"whole.csv": csv("a,1", "b,2"), "partly.csv": csv("c,3", "d,x"), "bad.csv": csv("e,x")}
    for path, text in texts.items():
        (folder / path).write_text(text)
    run = puller.pull(source)
    totals = {"records": 3, "errors": 2, "size": sum(map(len, texts.values()))}

    assert run.items() >= {"status": "PARTIAL", "files": 3, **totals}.items()
    assert puller.call("GET", f"/data_sources/{source}/metrics") == totals
    assert [
        day["records"] for day in puller.call("GET", f"/data_sources/{source}/metrics", aggregate=1)["metrics"]
    ] == [3]
    assert puller.call("GET", f"/data_sources/{source}", expand=1)["last_run"] == run

    (folder / "bad.csv").write_text(csv("e,5"))
    puller.pull(source)
    counts = puller.metrics(source, "files_stats")
    assert counts == {"NOT_STARTED": 0, "IN_PROGRESS": 0, "COMPLETE": 2, "PARTIAL": 1, "ERROR": 0}
    assert [each["path"] for each in puller.metrics(source, "files_raw", status="ERROR")] == ["bad.csv"]
    assert [poll["files"] for poll in puller.metrics(source, "files_cron", size=1, page=2)] == [3]
    assert puller.metrics(source, "files", to="2020-01-01") == []
    assert (
        len(
            puller.metrics(
                source, "files", **{"from": "2020-01-01", "to": puller.metrics(source, "files")[0]["created_at"][:10]}
            )
        )
        == 3
    )
