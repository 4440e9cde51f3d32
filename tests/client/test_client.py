"""Uploading, answering questions and querying through `cubemill.Client`."""

import re
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

import cubemill
from cubemill.cli import main
from tests.access.callers import new_token
from tests.commands import ROOT
from tests.harness import TOKEN, schema


def test_importing_the_package_imports_nothing_else_and_the_client_no_frames():
    script = (
        "import sys, cubemill; print([name for name in sys.modules if name.startswith(('cubemill.', 'httpx'))]);"
        "cubemill.Client; print({'polars', 'pandas', 'pyarrow', 'numpy', 'asyncpg'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\nset()\n"


def test_an_upload_is_loaded_and_says_why_rows_were_rejected(client, marks):
    result = client.upload(pl.DataFrame({"id": [1, 2, 3], "score": [10, 101, None]}), to=marks.upper())

    assert (result.accepted, result.rejected, result.loaded, result.duplicate) == (2, 1, True, False)
    [error] = result.errors
    assert (error.row, error.column, error.value, error.keyword) == (3, "score", "101", "maximum")
    assert client.errors(result.pid) == result.errors
    assert client.query(marks, columns=["id", "score"], sort="id").rows() == [(1, 10), (3, None)]


def test_a_path_takes_reading_options_and_a_correction_loads(client, marks, write):
    first = client.upload(str(write("a.csv", "id;score\n1;1,5\n2;500\n")), to=marks, decimal=",")
    with client.stream("GET", f"/ingestion/files/{first.pid}/errors.csv") as response:
        rejected = pl.read_csv(response.read(), infer_schema=False)

    client.upload(rejected.with_columns(score=pl.lit("50")), to=marks)

    assert client.query(marks, columns="score", sort="id")["score"].to_list() == [Decimal("1.5"), 50]
    assert client.wait_for_file(first.pid)["open_error_count"] == 0


def test_the_same_frame_again_adds_nothing_and_another_can_replace_it(client, marks):
    first = client.upload(pd.DataFrame({"id": [1, 2]}), to=marks)
    again = client.upload(pd.DataFrame({"id": [1, 2]}), to=marks)
    assert (again.pid, again.duplicate) == (first.pid, True)

    client.upload(pl.LazyFrame({"id": [3]}), to=marks, replaces=[first.pid])
    assert client.query(marks)["id"].to_list() == [3]


def test_a_question_holds_its_choices_and_is_answered(client, service):
    days = service.register(schema(day="date"))
    with pytest.raises(cubemill.Question) as asked:
        client.upload(pl.DataFrame({"day": ["03/04/2024"]}), to=days)
    question = asked.value
    assert question.code == "ambiguous_date"
    assert client.query(days).is_empty()
    with pytest.raises(cubemill.CubemillError, match="own choices"):
        question.answer(0)

    [day_first] = [choice for choice in question.choices if choice.options["date_format"].startswith("%d")]
    assert question.answer(day_first).loaded
    assert client.query(days).rows() == [(date(2024, 4, 3),)]


def test_a_refused_request_is_a_question_too(client, service, marks):
    pid = service.send(marks, [{"id": 1}])["pid"]
    service.send(marks, [{"id": 2}])
    with pytest.raises(cubemill.Question) as asked:
        client.upload(pl.DataFrame({"id": [3]}), to=marks, replaces=pid)
    assert (asked.value.code, asked.value.pid) == ("several_requests", None)

    asked.value.answer(asked.value.choices[0])
    assert client.query(marks)["id"].to_list() == [3]


def test_a_file_of_which_nothing_loads_raises_with_its_errors(client, marks):
    with pytest.raises(cubemill.FileFailed) as failed:
        client.upload(pl.DataFrame({"id": ["x"]}), to=marks)
    assert failed.value.code == "no_valid_rows"
    assert [error.value for error in failed.value.result.errors] == ["x"]


def test_a_sender_waits_for_a_load_on_arrival_and_otherwise_for_validation(service, client, marks):
    arriving = service.register(schema(id="integer"), schedule="@arrival")
    frame = pl.DataFrame({"id": [1]})
    with cubemill.Client(service.url, new_token(service, "ingest")["token"]) as sender:
        assert sender.upload(frame, to=arriving).loaded
        waiting = sender.upload(frame, to=marks)
        with pytest.raises(cubemill.ErrorResponse) as refused:
            sender.query(marks)
    assert (waiting.accepted, waiting.loaded, refused.value.status) == (1, False, 403)
    assert not client.upload(pl.DataFrame({"id": [2]}), to=marks, run=False).loaded


def test_a_copy_of_a_file_that_the_sender_cannot_see_is_a_question(service, client, marks, write):
    path = write("a.csv", "id\n1\n")
    client.upload(path, to=marks)
    token = new_token(service, "ingest")["token"]
    assert main(["upload", str(path), "--to", marks, "--wait", "--url", service.url, "--token", token]) == 0
    with cubemill.Client(service.url, token) as sender:
        with pytest.raises(cubemill.Question, match="Someone else") as asked:
            sender.upload(path, to=marks)
        assert asked.value.answer(asked.value.choices[0]).accepted == 1


def test_an_editor_elsewhere_may_still_send(service):
    name = service.register(schema(id="integer"), projects=["south"])
    token = new_token(service, {"north": "editor", "south": "ingest"})["token"]
    with cubemill.Client(service.url, token) as sender:
        result = sender.upload(pl.DataFrame({"id": [1]}), to=name)
    assert (result.accepted, result.loaded) == (1, False)


def test_mistakes_are_refused_before_anything_is_sent(client, marks):
    frame = pl.DataFrame({"id": [1]})
    with pytest.raises(TypeError, match="no option 'dateformat'"):
        client.upload(frame, to=marks, dateformat="%d/%m/%Y")
    with pytest.raises(TypeError, match="not a list"):
        client.upload([{"id": 1}], to=marks)
    with pytest.raises(FileNotFoundError):
        client.upload("absent.csv", to=marks)
    with pytest.raises(cubemill.CubemillError, match="No spec is called 'absent'"):
        client.upload(frame, to="absent")
    assert client.get("/ingestion/files", ingestion_name=marks)["files"] == []


def test_a_query_filters_sorts_and_has_no_page_limit(client, marks):
    frame = pd.DataFrame({"id": range(10_050), "name": ["a", "b", None] * 3350})
    client.upload(frame, to=marks)

    def ids(**query):
        return client.query(marks, **query)["id"].to_list()

    assert len(ids()) == 10_050
    assert ids(where={"name": "b"}, sort="id:desc", limit=2) == [10_048, 10_045]
    assert ids(where={"name": ["a"], "id": frame["id"].head(6)}, sort=["id"]) == [0, 3]
    assert ids(where={"id": {"<": 2}}, sort="id") == [0, 1]
    assert client.query(marks, where="name is null", measures={"n": {"count": "*"}}).rows() == [(3350,)]
    assert ids(where={"name": frame["name"][2]}, sort="id", limit=2) == [2, 5]
    assert ids(where={"id": frame["id"].max()}) == [10_049]
    assert ids(where=[{"column": "id", "operator": "<", "value": 1}]) == [0]
    assert ids(where="id * 2 = 6") == [3]
    assert client.query(marks, where={"id": -1}).schema["name"] == pl.String
    with pytest.raises(cubemill.ErrorResponse, match="colour"):
        client.query(marks, colour="red")


def test_the_manual_works_as_written(start_service, monkeypatch):
    service = start_service()
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("CUBEMILL_TOKEN", TOKEN)
    assert main(["apply", "examples/attendance/specs", "--url", service.url]) == 0
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.MULTILINE | re.DOTALL)
    names = {}

    exec("".join(blocks).replace("http://127.0.0.1:3000", service.url), names)

    with names["client"] as client:
        assert client.query("attendance", where={"date": date(2024, 4, 3)})["present"].to_list() == [28]
    assert names["rows"].shape == (3, 2)
