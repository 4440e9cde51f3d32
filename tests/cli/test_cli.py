"""The commands that call a service."""

import os
import socket
import subprocess
import sys
import threading
from decimal import Decimal
from typing import NamedTuple

import polars as pl
import pytest

from cubemill.cli import main
from cubemill.core.serialization import (
    decode_json,
    decode_yaml,
)
from tests.access.callers import new_token
from tests.commands import at_a_terminal, environment
from tests.harness import TOKEN, schema, unique


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return decode_json(self.out)


@pytest.fixture
def cubemill(service, capsys, monkeypatch, tmp_path):
    """Runs a command in an empty folder, with the shared service as the local one."""
    for name in [name for name in os.environ if name.startswith("CUBEMILL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CUBEMILL_DATA_DIR", str(service.data_dir))
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: Result(main([*map(str, arguments)]), *capsys.readouterr())


@pytest.fixture
def marks(service):
    return service.register(schema(["id"], id="integer", name="string", score="number"))


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening


def url_of(listening):
    return f"http://127.0.0.1:{listening.getsockname()[1]}"


def actions(result):
    assert result.code == 0, result.err
    return [change["action"] for change in result.json["changes"]]


def test_help_and_client_commands_do_not_import_polars(service):
    script = (
        "import sys; from cubemill.cli import main; print(main(['--help']), main(['files']), 'polars' in sys.modules)"
    )
    settings = environment(CUBEMILL_DATA_DIR=str(service.data_dir))
    assert subprocess.check_output([sys.executable, "-c", script], env=settings, text=True).endswith("0 0 False\n")


def test_a_command_imports_no_progress_bar_that_it_does_not_show(service):
    script = "import sys; from cubemill.cli import main; print(main(['files']), 'rich.console' in sys.modules)"
    settings = environment(CUBEMILL_DATA_DIR=str(service.data_dir))
    assert subprocess.check_output([sys.executable, "-c", script], env=settings, text=True).endswith("0 False\n")


def test_output_is_utf_8_in_any_locale(service, marks):
    service.load(marks, "id,name\n1,शाला\n")
    settings = environment(CUBEMILL_DATA_DIR=str(service.data_dir), PYTHONIOENCODING="ascii")
    assert "शाला".encode() in subprocess.check_output([sys.executable, "-m", "cubemill", "query", marks], env=settings)


def test_a_remote_service_is_named_by_url_and_token(cubemill, service, monkeypatch):
    monkeypatch.delenv("CUBEMILL_DATA_DIR")
    assert "No service is running" in cubemill("files").err
    assert cubemill("files", "--url", service.url, "--token", TOKEN).code == 0
    assert "no service's URL" in cubemill("files", "--url", "nowhere", "--token", TOKEN).err
    monkeypatch.setenv("CUBEMILL_URL", f"{service.url}/api/")
    monkeypatch.setenv("CUBEMILL_TOKEN", TOKEN)
    assert cubemill("files").code == 0
    assert "does not know this token" in cubemill("files", "--token", "wrong").err


def test_the_local_token_goes_to_no_other_url_or_proxy(cubemill, service, listener, monkeypatch):
    monkeypatch.setenv("CUBEMILL_URL", url_of(listener))
    monkeypatch.setenv("http_proxy", url_of(listener))
    monkeypatch.setenv("no_proxy", "")

    assert "needs a token" in cubemill("files").err
    assert cubemill("files", "--data-dir", service.data_dir).code == 0
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_a_stopped_service_is_a_plain_failure(cubemill):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = cubemill("files", "--url", url_of(deaf), "--token", "any")
    assert result.code == 1
    assert "Cannot reach" in result.err


def test_apply_follows_dependencies_and_is_safe_to_repeat(cubemill, service, write):
    event, middle, top = unique(), unique(), unique()
    write("specs/1.yml", f"pipeline_name: {event}_pipeline\nscheduled_at: 0 19 * * *\ntimezone: Asia/Kolkata")
    write("specs/2.yaml", f"dataset_name: {top}\nfrom: {middle.upper()}\nmeasures: {{n: {{sum: n}}}}")
    write(
        "specs/3.json", {"dataset_name": middle, "from": event, "group_by": ["id"], "measures": {"n": {"count": "*"}}}
    )
    pipeline = {"pipeline_name": unique(), "pipeline_type": "ingest_to_db", "pipeline": [{"event_name": event}]}
    write("specs/4.json", [pipeline, {"event_name": event, "schema": schema(id="integer")}])
    write("specs/.hidden.yaml", "no: spec")

    assert actions(cubemill("apply", "specs", "--dry-run", "--json")) == ["create"] * 5
    service.call("GET", f"/spec/event/{event}", status=404)
    assert actions(cubemill("apply", "specs", "--json")) == ["create"] * 5
    assert actions(cubemill("apply", "specs", "--json")) == ["keep"] * 5
    assert service.call("GET", f"/spec/event/{event}")["schedule"] == "0 19 * * *"
    assert service.call("GET", f"/spec/dataset/{top}")["version"] == 1


def test_apply_registers_a_dimension_before_one_that_references_it(cubemill, write):
    block, school = unique(), unique()
    record = schema(block_id="integer")
    write("specs/1.json", {"dimension_name": school, "schema": record, "rules": [{"references": block}]})
    write("specs/2.json", {"dimension_name": block, "schema": record, "key": "block_id"})

    assert actions(cubemill("apply", "specs", "--dry-run", "--json")) == ["create"] * 2
    assert actions(cubemill("apply", "specs", "--json")) == ["create"] * 2
    assert actions(cubemill("apply", "specs", "--json")) == ["keep"] * 2


def test_apply_shows_a_change_and_drops_what_has_gone_from_the_file(cubemill, service, write):
    name = unique()
    spec = {"event_name": name, "schema": schema(id={"type": "number", "maximum": Decimal("0.1")})}
    cubemill("apply", write("spec.json", spec | {"schedule": "@arrival"}))
    spec["schema"]["properties"]["id"]["maximum"] = Decimal("0.30000000000000000001")
    changed = write("spec.json", spec)

    shown = cubemill("apply", changed, "--dry-run").out
    assert f"would update event {name}" in shown
    assert "+    id: {type: number, maximum: 0.30000000000000000001}" in shown
    assert "-schedule: '@arrival'" in shown
    assert actions(cubemill("apply", changed, "--json")) == ["update"]
    assert service.call("GET", f"/spec/event/{name}")["schedule"] is None
    assert actions(cubemill("apply", changed, "--dry-run", "--json")) == ["keep"]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (
            "a: b\npassword: x: y",
            "bad.yaml: Not valid YAML at line 2, column 12: mapping values are not allowed here\n",
        ),
        ("a: b", "bad.yaml: It must have event_name"),
        ("", "There is no YAML or JSON spec in "),
        ("[{event_name: a}, {event_name: A}]", "both hold the event"),
        ("[{dataset_name: a, from: b}, {dataset_name: b, from: a}]", "derived from each other"),
        ("event_name: no_schema", "bad.yaml: must have required property 'schema'"),
    ],
)
def test_apply_names_what_is_wrong(cubemill, write, content, complaint):
    result = cubemill("apply", write("specs/bad.yaml", content).parent)
    assert result.code == 1
    assert complaint in result.err


@pytest.mark.parametrize(
    ("document", "complaint"),
    [
        ({"event_name": "e", "schema": schema(["absent"], id="integer")}, "invalid required fields"),
        ({"dataset_name": "d", "from": "sound", "measures": {"n": {"sum": "absent"}}}, "absent"),
        ({"dataset_name": "d", "from": "absent", "measures": {"n": {"sum": "id"}}}, "there is no such"),
        ({"pipeline_name": "sound_pipeline", "scheduled_at": "@arrival", "timezone": "Absent"}, "Absent"),
    ],
)
def test_a_dry_run_refuses_what_apply_would(cubemill, write, marks, document, complaint):
    on_registered = {"dataset_name": "totals", "from": marks, "measures": {"n": {"sum": "id"}}}
    write("specs/a.json", [{"event_name": "sound", "schema": schema(id="integer")}, on_registered])
    assert cubemill("apply", "specs", "--dry-run").code == 0
    write("specs/bad.json", document)
    result = cubemill("apply", "specs", "--dry-run")
    assert result.code == 1
    assert "bad.json: " in result.err
    assert complaint in result.err


def test_a_token_that_only_sends_can_wait_for_its_file_but_not_load_it(cubemill, service, write):
    name = service.register(schema(id="integer"), schedule="@arrival")
    token = new_token(service, "ingest")["token"]
    upload = ("upload", write(f"{name}.csv", "id\n1\nx\n"), "--token", token)
    assert "use --wait" in cubemill(*upload, "--run").err
    assert service.call("GET", "/ingestion/files", ingestion_name=name)["files"] == []
    result = cubemill(*upload, "--wait")
    assert result.code == 3
    assert "Archived: 2 rows read" in result.out


def test_an_inferred_spec_applies_and_takes_its_file(cubemill, service, write):
    name = unique()
    file = write(f"{name}.csv", "code,1e5,no\n007,1.5,x\n")
    proposal = cubemill("infer", file, "--kind", "dimension").out

    assert decode_yaml(proposal) == cubemill("infer", file, "--kind", "dimension", "--json").json["spec"]
    assert cubemill("apply", write("spec.yaml", proposal)).code == 0
    assert cubemill("upload", file, "--run").code == 0
    assert service.rows(name, 'code, "1e5"') == [("007", Decimal("1.5"))]


@pytest.mark.parametrize(("content", "code"), [("id\n1\n", 0), ("id\n1\nx\n", 3), ("other\n1\n", 1)])
def test_the_exit_code_tells_rejected_rows_from_a_failure(cubemill, write, marks, content, code):
    file = write("data.csv", content)
    assert cubemill("check", file, "--to", marks).code == code
    assert cubemill("files", "--spec", marks, "--json").json["files"] == []
    assert cubemill("upload", file, "--to", marks, "--wait").code == code


def test_check_offers_the_options_that_resolve_an_ambiguous_date(cubemill, service, write):
    name, file = service.register(schema(day="date")), write("data.csv", "day\n01/02/2025\n")
    assert "--date-format %d/%m/%Y" in cubemill("check", file, "--to", name).out
    report = cubemill("check", file, "--to", name, "--date-format", "%d/%m/%Y", "--json").json
    assert report["rows"] == [{"day": "2025-02-01"}]


def test_wait_loads_nothing_ahead_of_its_schedule(cubemill, service, write, marks):
    file, eager = write("data.csv", "id\n1\n"), service.register(schema(id="integer"), schedule="@arrival")

    uploaded = cubemill("upload", file, "--to", marks, "--wait").out
    [waiting] = cubemill("files", "--spec", marks, "--json").json["files"]
    for printed in (uploaded, cubemill("files", str(waiting["pid"])).out):
        assert f"cubemill run {marks}" in printed
        assert "POST" not in printed
    assert service.rows(marks, "id") == []
    assert cubemill("run", marks, "--json").json["rows"] == 1
    assert cubemill("upload", file, "--to", eager, "--wait", "--json").json["files"][0]["file_status"] == "Archived"


def test_one_bad_file_does_not_hold_up_the_next(cubemill, service, write, marks):
    result = cubemill(
        "upload", "absent.csv", write("a.csv", "x\n1\n"), write("b.csv", "id\n2\n"), "--to", marks, "--run"
    )
    assert result.code == 1
    assert "There is no file absent.csv" in result.err
    assert service.rows(marks, "id") == [(2,)]
    assert "No spec is called 'b'; give --to" in cubemill("upload", "b.csv").err


def test_a_duplicate_needs_force_and_a_file_can_be_replaced_and_deleted(cubemill, service, write, marks):
    def upload(content, *options):
        return cubemill("upload", write("data.csv", content), "--to", marks, "--run", "--json", *options).json["files"][
            0
        ]

    first = upload("id\n1\n")
    assert upload("id\n1\n")["duplicate"]
    second = upload("id\n1\n", "--force")
    upload("id\n2\n", "--replaces", first["pid"])
    assert service.rows(marks, "id") == [(1,), (2,)]

    assert "Add --yes" in cubemill("delete", second["pid"]).err
    assert service.rows(marks, "id") == [(1,), (2,)]
    assert cubemill("delete", second["pid"], "--yes").code == 0
    assert service.rows(marks, "id") == [(2,)]
    assert "Deleted" in cubemill("files", second["pid"]).out


def test_numbers_keep_every_digit(cubemill, service, marks):
    score = "12345678901234567890123456789012.125"
    service.load(marks, f"id,score\n9007199254740993,{score}\n")

    assert cubemill("query", marks, "--json").json["rows"] == [
        {"id": 9007199254740993, "name": None, "score": Decimal(score)}
    ]
    assert cubemill("query", marks).out.split()[-2:] == ["9007199254740993", score]
    assert cubemill("query", marks, "--round", 2).out.split()[-1] == "12345678901234567890123456789012.13"


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        (["--where", "id>=2", "--where", "id != 4"], [2, 3]),
        (["--where", 'name in "a, b",c=d'], [1, 2]),
        (["--where", "name = made in Amberhill"], [4]),
        (["--where", "name != Jammu and Kashmir"], [1, 2, 4]),
        (["--where", "name like c=%"], [2]),
        (["--where", "name is null"], [3]),
        (["--where", "name = 'c=d' or id > 3"], [2, 4]),
        (["--where", "id > 1 and id < length(name)"], [2, 4]),
        (["--where", "name is not null", "--limit", "2"], [1, 2]),
    ],
)
def test_query_filters(cubemill, service, marks, options, ids):
    service.load(marks, 'id,name\n1,"a, b"\n2,c=d\n3,\n4,made in Amberhill\n')
    rows = cubemill("query", marks, "--columns", "id", "--sort", "id", "--json", *options).json["rows"]
    assert rows == [{"id": each} for each in ids]


def test_query_exports_all_rows_and_a_table_says_when_there_are_more(cubemill, service, marks, tmp_path):
    service.load(marks, "id\n" + "".join(f"{number}\n" for number in range(150)))

    assert "more than the 100 rows shown" in cubemill("query", marks).err
    assert "In where, " in cubemill("query", marks, "--where", "id => 1").err
    assert "no column 'Agra'" in cubemill("query", marks, "--where", "name != Agra and id > 5").err
    assert len(cubemill("query", marks, "--format", "jsonl").out.splitlines()) == 150
    assert cubemill("query", marks, "--sort", "id:desc", "--output", "all.parquet").code == 0
    assert pl.read_parquet(tmp_path / "all.parquet")["id"].to_list() == list(range(149, -1, -1))


def test_an_export_that_breaks_off_leaves_the_earlier_file(cubemill, listener, write, tmp_path):
    def answer_in_part():
        with listener.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nid\n\r\n")

    earlier, answering = write("rows.csv", "earlier"), threading.Thread(target=answer_in_part)
    answering.start()
    result = cubemill("errors", 1, "--output", earlier, "--url", url_of(listener), "--token", "any")
    answering.join()

    assert result.code == 1
    assert "broke off" in result.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_data_reaches_the_terminal_only_as_text(cubemill, service, write, marks):
    text = "[red]x[/] :smile: \x1b[2J\x9b\u202ey"
    shown = r"[red]x[/] :smile: \u001b[2J\u009b\u202ey"
    file = write("[bold]marks.csv", f"id,name\n1,{text}\n{text},b\n")
    with at_a_terminal("upload", file, "--to", marks, "--run", "--data-dir", service.data_dir, TERM="xterm") as (
        _,
        read,
    ):
        screen = read()
    pid = cubemill("files", "--spec", marks, "--json").json["files"][0]["pid"]
    with at_a_terminal("errors", pid, "--csv", "--data-dir", service.data_dir) as (_, read):
        export = read()

    assert "bytes" in screen  # the progress bar
    for output in (screen, export, cubemill("query", marks).out, cubemill("errors", pid).out):
        assert shown in output
    assert shown in (as_json := cubemill("query", marks, "--json")).out
    assert as_json.json["rows"][0]["name"] == text
    assert text in cubemill("errors", pid, "--csv").out


def test_check_and_upload_show_the_counts_by_key_and_answer_a_loads_question(cubemill, service, tmp_path):
    name = service.register(schema(["id"], id="integer", score="number"), key=["id"])
    (tmp_path / "a.csv").write_text("id,score\n1,1\n2,2\n1,3\n")
    by_key = "By key: 2 new, 0 replacing stored rows, 1 overridden"
    checked = cubemill("check", "a.csv", "--to", name).out
    assert by_key in checked
    assert "Rows 2, 4 have one key, and the last wins: id 1" in checked
    [file] = cubemill("upload", "a.csv", "--to", name, "--run", "--json").json["files"]
    assert by_key in cubemill("files", file["pid"]).out

    (tmp_path / "a.csv").write_text("id,score\n1,x\n2,x\n3,3\n")
    replacement = ["a.csv", "--to", name, "--replaces", file["pid"]]
    assert "add --confirm most_rows_rejected" in cubemill("check", *replacement).out
    assert cubemill("upload", *replacement, "--run").code == 1
    assert cubemill("upload", *replacement, "--run", "--confirm", "most_rows_rejected").code == 3
    assert service.rows(name, "id") == [(3,)]


def test_unmatched_lists_what_an_upload_left_out(cubemill, service):
    schools = service.register(schema(school="string", district="string"), "dimension")
    event = service.register(schema(school="string"))
    join = [{"dimension": schools, "using": "school"}]
    dataset = service.derive(event, join=join, group_by=["district"], measures={"rows": {"count": "*"}})
    assert cubemill("unmatched", dataset).out == "Every row has its match.\n"
    pid = service.load(event, "school\n00731\n00731\n")["pid"]
    assert "no match in its dimension for 2 rows" in cubemill("files", pid).out
    *_, listed, total = cubemill("unmatched", dataset).out.splitlines()
    assert (listed.split(), total) == ([schools, "school", "00731", "2", "unmatched"], "2 rows in all.")
